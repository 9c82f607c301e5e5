#include <reflir/ops.hpp>
