// The built-in operators, compiled once.
#include <reflir/ops.hpp>
