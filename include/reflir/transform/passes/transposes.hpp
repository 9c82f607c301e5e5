// Moving transposes past elementwise operators, until they meet and cancel.
#pragma once

#include <reflir/analysis/users.hpp>
#include <reflir/ir/type_codes.hpp>
#include <reflir/transform/passes/constants.hpp>
#include <reflir/transform/passes/scales.hpp>

namespace reflir {

/// Moves transposes so that they cancel, and never adds to their number. Simplify does this too.
///
/// A transpose with a single reader moves past an elementwise operator whose other operands are constants, single
/// numbers, or transposed in the same way. Inverse transposes around a region of such operators cancel, however often
/// its values are read inside it.
[[nodiscard]] REFLIR_TENSOR_API Pass MoveTransposes();

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/transposes.ipp>
#endif
