// Merging reshapes and transposes that follow each other, and removing those that change nothing.
#pragma once

#include <reflir/transform/pass.hpp>

namespace reflir {

/// Flatten, Squeeze and Unsqueeze count as reshapes.
[[nodiscard]] REFLIR_TENSOR_API Pass MergeReshapes();

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/reshapes.ipp>
#endif
