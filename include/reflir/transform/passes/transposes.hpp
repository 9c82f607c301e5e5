// Moving transposes past elementwise operators, until they meet and cancel.
#pragma once

#include <reflir/analysis/users.hpp>
#include <reflir/ir/type_codes.hpp>
#include <reflir/transform/passes/constants.hpp>
#include <reflir/transform/passes/scales.hpp>

namespace reflir {

/// A transpose that nothing else reads moves behind an elementwise operator whose other operands are constants, single
/// numbers, or transposed alike. Those around a region of such operators cancel, however often its values are read
/// inside it. So their number never grows. Simplify does this too.
[[nodiscard]] REFLIR_TENSOR_API Pass MoveTransposes();

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/transposes.ipp>
#endif
