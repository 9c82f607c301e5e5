// The standard passes in their order. They need the operators of <reflir/ops.hpp> in one source file of the program.
#pragma once

#include <reflir/transform/passes/constants.hpp>
#include <reflir/transform/passes/dead_code.hpp>
#include <reflir/transform/passes/duplicates.hpp>
#include <reflir/transform/passes/identities.hpp>
#include <reflir/transform/passes/reshapes.hpp>
#include <reflir/transform/passes/scales.hpp>
#include <reflir/transform/passes/shapes.hpp>
#include <vector>

namespace reflir {

/// Constants settle shapes, which give more constants. Dead code goes again before scales are folded, because a dead
/// user of a layer would stand in the way.
[[nodiscard]] inline std::vector<Pass> StandardPasses(FoldOptions options = {}) {
  return {RemoveDeadCode(), RemoveIdentities(), FoldConstants(options), FoldShapes(), FoldConstants(options),
          MergeReshapes(),  MergeDuplicates(),  RemoveDeadCode(),       FoldScales()};
}

[[nodiscard]] inline Module Optimize(const Module& module, const PassOptions& options = {}) {
  return RunPasses(module, StandardPasses(), options).module;
}

}  // namespace reflir
