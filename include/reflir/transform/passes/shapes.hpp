// Replacing shape computations by what type inference knows of their results.
#pragma once

#include <reflir/transform/passes/reshapes.hpp>

namespace reflir {

/// Replaces shape computations by constants, without using kernels. A Shape of constant dimensions is folded, and so is
/// a constant dimension that is picked from a symbolic shape. A Reshape whose target is computed gets a constant target
/// if 0 and -1 can express it.
[[nodiscard]] REFLIR_TENSOR_API Pass FoldShapes();

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/shapes.ipp>
#endif
