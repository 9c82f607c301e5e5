// The standard passes in their order. They need the operators of <reflir/ops.hpp> in one source file of the program.
#pragma once

#include <reflir/transform/passes/constants.hpp>
#include <reflir/transform/passes/dead_code.hpp>
#include <reflir/transform/passes/duplicates.hpp>
#include <reflir/transform/passes/fusions.hpp>
#include <reflir/transform/passes/identities.hpp>
#include <reflir/transform/passes/reshapes.hpp>
#include <reflir/transform/passes/scales.hpp>
#include <reflir/transform/passes/shapes.hpp>
#include <reflir/transform/passes/simplify.hpp>
#include <vector>

namespace reflir {

/// Constants settle shapes, which give more constants. Dead code goes again before the passes that count users. The
/// `fusions`, such as FusionPasses, run where the graph is clean but still has the form that its exporter gave it.
[[nodiscard]] inline std::vector<Pass> StandardPasses(FoldOptions options, const std::vector<Pass>& fusions) {
  std::vector<Pass> passes{RemoveDeadCode(),       RemoveIdentities(), FoldConstants(options), FoldShapes(),
                           FoldConstants(options), MergeReshapes(),    MergeDuplicates(),      RemoveDeadCode()};
  passes.insert(passes.end(), fusions.begin(), fusions.end());
  passes.insert(passes.end(), {Simplify(options), RemoveDeadCode(), FoldScales()});
  return passes;
}

[[nodiscard]] inline std::vector<Pass> StandardPasses(FoldOptions options = {}) { return StandardPasses(options, {}); }

/// Runs StandardPasses.
[[nodiscard]] inline Module Optimize(const Module& module, const PassOptions& options = {}) {
  return RunPasses(module, StandardPasses(), options).module;
}

}  // namespace reflir
