// Removing what no result depends on.
#pragma once

#include <reflir/transform/pass.hpp>

namespace reflir {

/// Drops unused calls and constants, and lets whose variables are not read. Inputs and functions stay, and so do calls
/// that may have an effect: those of an impure operator other than a random one, and those of an unknown operator.
[[nodiscard]] REFLIR_TENSOR_API Pass RemoveDeadCode();

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/dead_code.ipp>
#endif
