// Computing calls whose arguments are all constants.
#pragma once

#include <cstddef>
#include <reflir/eval/evaluate_call.hpp>
#include <reflir/transform/pass.hpp>

namespace reflir {

/// For FoldConstants, and the passes that use it.
struct FoldOptions {
  /// A call is not folded if its results take more bytes than this and more than its arguments do. Unless this limit is
  /// raised, one run of passes also adds at most 2% plus 64 KiB to a module's constants.
  std::size_t max_bytes = std::size_t{1} << 20;
};

/// Replaces each call whose arguments are all constants by its result. It uses the evaluator's kernels, and leaves a
/// call that has no kernel.
[[nodiscard]] REFLIR_TENSOR_API Pass FoldConstants(FoldOptions options = {});

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/constants.ipp>
#endif
