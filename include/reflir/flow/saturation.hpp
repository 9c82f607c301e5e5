// Equality saturation on the pure instructions of a function in SSA form. No umbrella header includes it.
#pragma once

#include <memory>
#include <reflir/egraph/egraph.hpp>
#include <reflir/flow/region.hpp>
#include <reflir/flow/stock_passes.hpp>
#include <string>
#include <vector>

namespace reflir {
namespace detail::flow {

REFLIR_API AnyPass SaturationPass(std::string name, const std::vector<Rule>& rules, const SaturateOptions& options,
                                  const Cost& cost, const SharedHooks& hooks);

}  // namespace detail::flow

/// Makes a pass that optimises the pure instructions of a function with an e-graph. It adds each pure expression that a
/// result `stands_for`, saturates the graph, and keeps the cheapest expressions that the other instructions need.
///
///     const auto pass = SsaSaturationPass<Function>("simplify", instruction_set, rules);
///     const Ref<Function> simplified = RunPasses(function, {pass}).root;
///
/// A value is computed where an equal one was before, unless a dominating instruction already has it. New inner
/// expressions get their instructions from the hook `name`.
template <class Function, class Instruction, class Value, class Label>
[[nodiscard]] BasicPass<Function> SsaSaturationPass(const std::string& name,
                                                    const InstructionSet<Instruction, Value, Label>& set,
                                                    const std::vector<Rule>& rules, const SaturateOptions& options = {},
                                                    const Cost& cost = {}) {
  const auto hooks = std::make_shared<const detail::flow::Hooks>(detail::flow::Erased(set));
  return BasicPass<Function>(detail::flow::SaturationPass(name, rules, options, cost, hooks));
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/flow/saturation.ipp>
#endif
