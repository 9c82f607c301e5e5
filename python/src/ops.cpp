// The built-in operators, compiled once.
#include <reflir/ops.hpp>
#include <reflir/ops/microsoft.hpp>
