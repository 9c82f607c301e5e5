// Telling inference that the dimensions of a model's inputs are not 0.
#pragma once

#include <reflir/algo/rewrite.hpp>
#include <reflir/algo/walk.hpp>
#include <reflir/ir/infer_type.hpp>

namespace reflir {

/// Promises that no symbolic dimension of an input of "main" will be 0, by rewriting each `n` as `max(n, 1)`. Passes
/// can then fold more: `WithPlainSizes(Optimize(WithPositiveSizes(module)))`.
[[nodiscard]] REFLIR_TENSOR_API Module WithPositiveSizes(const Module& module);

/// Reverses WithPositiveSizes: each such `max(n, 1)` becomes `n` again.
[[nodiscard]] REFLIR_TENSOR_API Module WithPlainSizes(const Module& module);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/positive_sizes.ipp>
#endif
