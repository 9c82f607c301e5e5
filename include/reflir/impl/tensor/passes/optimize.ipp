// Defines what <reflir/transform/optimize.hpp> declares.
#pragma once

#include <reflir/transform/optimize.hpp>
#include <vector>

namespace reflir {

REFLIR_TENSOR_API std::vector<Pass> StandardPasses(FoldOptions options, const std::vector<Pass>& fusions) {
  std::vector<Pass> passes{RemoveDeadCode(),       RemoveIdentities(), FoldConstants(options), FoldShapes(),
                           FoldConstants(options), MergeReshapes(),    MergeDuplicates(),      RemoveDeadCode()};
  passes.insert(passes.end(), fusions.begin(), fusions.end());
  passes.insert(passes.end(), {Simplify(options), RemoveDeadCode(), FoldScales()});
  return passes;
}

REFLIR_TENSOR_API std::vector<Pass> StandardPasses(FoldOptions options) { return StandardPasses(options, {}); }

REFLIR_TENSOR_API Module Optimize(const Module& module, const PassOptions& options) {
  return RunPasses(module, StandardPasses(), options).module;
}

}  // namespace reflir
