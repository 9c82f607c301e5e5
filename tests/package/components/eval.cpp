// The cheapest header that needs Eigen.
#include <reflir/impl/tensor/eval/eigen_product.hpp>
