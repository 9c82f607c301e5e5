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

/// Returns the passes that Optimize runs. Constants are folded before and after shapes, since each enables the other.
/// Dead code is removed again before the passes that count users. The `fusions`, such as FusionPasses, run when the
/// graph is clean but still has the form that its exporter gave it.
[[nodiscard]] REFLIR_TENSOR_API std::vector<Pass> StandardPasses(FoldOptions options, const std::vector<Pass>& fusions);

[[nodiscard]] REFLIR_TENSOR_API std::vector<Pass> StandardPasses(FoldOptions options = {});

/// Runs StandardPasses, and returns the optimised module.
///
///     const Reflector optimised(Optimize(graph.module()));
[[nodiscard]] REFLIR_TENSOR_API Module Optimize(const Module& module, const PassOptions& options = {});

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/optimize.ipp>
#endif
