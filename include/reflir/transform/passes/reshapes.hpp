// Merging reshapes and transposes that follow each other, and removing those that change nothing.
#pragma once

#include <reflir/transform/pass.hpp>

namespace reflir {

/// Merges consecutive reshapes, and consecutive transposes, and removes those that change nothing. Flatten, Squeeze and
/// Unsqueeze count as reshapes.
[[nodiscard]] REFLIR_TENSOR_API Pass MergeReshapes();

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/reshapes.ipp>
#endif
