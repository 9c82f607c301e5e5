// Replacing shape computations by what type inference knows of their results.
#pragma once

#include <reflir/transform/passes/reshapes.hpp>

namespace reflir {

/// A Shape of fixed sizes becomes a constant, and so does a fixed size that is picked from a symbolic shape. A
/// Reshape whose target is computed gets a constant one where 0 and -1 can say the same. It needs no kernels.
[[nodiscard]] REFLIR_TENSOR_API Pass FoldShapes();

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/shapes.ipp>
#endif
