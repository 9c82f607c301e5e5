// Computing calls whose arguments are all constants.
#pragma once

#include <cstddef>
#include <reflir/eval/evaluate_call.hpp>
#include <reflir/transform/pass.hpp>

namespace reflir {

/// For FoldConstants, and the passes that use it.
struct FoldOptions {
  /// A call stays if its results take more bytes than this and more than its arguments do. Unless this is raised,
  /// one run of passes also adds at most 2% and 64 KiB to a module's constants.
  std::size_t max_bytes = std::size_t{1} << 20;
};

/// It uses the evaluator's kernels, and leaves the calls that have none.
[[nodiscard]] REFLIR_TENSOR_API Pass FoldConstants(FoldOptions options = {});

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/constants.ipp>
#endif
