// The cheapest header that needs Eigen.
#include <reflir/eval/detail/eigen_product.hpp>
