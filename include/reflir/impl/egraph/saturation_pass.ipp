// Defines what <reflir/pass/saturation_pass.hpp> declares: add the root to a new e-graph, saturate, and extract.
#pragma once

#include <memory>
#include <reflir/egraph/egraph.hpp>
#include <reflir/impl/egraph/extraction.hpp>
#include <reflir/impl/egraph/saturation.hpp>
#include <reflir/impl/node/shared.hpp>
#include <reflir/pass/basic_pass.hpp>
#include <reflir/pass/saturation_pass.hpp>
#include <vector>

namespace reflir::detail {

REFLIR_ENGINE AnyPass::Step SaturationStep(const TypeInfo& type, const std::vector<Rule>& rules,
                                           const std::shared_ptr<const Rewriter>& own, const SaturateOptions& options,
                                           const Cost& cost) {
  if (!options.goals.empty()) throw ValueError("a pass makes its own e-graph, so it can have no goals");
  const auto rewriter = own != nullptr ? own : Shared(new const Rewriter(rules));
  // A rule with Elsewhere runs only in an e-graph.
  const bool suits_rewriter =
      AllOf(rules, [](const Rule& rule) { return egraph::Query(*rule.pattern.search()).depth != egraph::kNone; });
  return [=, type = &type, is_plain = own == nullptr](const ObjectRef& given, Diagnostics&) {
    const auto state = Box(new egraph::State(EGraphOptions()));
    const ObjectRef root = egraph::Saturation::Begin(*rewriter, given);
    egraph::CheckTerm(root);
    const egraph::Id id = state->Add(root);
    Rewritten<ObjectRef> result{egraph::Saturation(*state, *rewriter, is_plain, options).Run(), nullptr};
    result.root = egraph::Extraction(*state, {&id, 1}, *type).Cheapest(cost)[0];
    if (!suits_rewriter || (result.converged && !state->graph.nodes[id].is_impure)) return result;
    // Saturation was cut short, or the root has effects and so no rule could match it. A Rewriter may then do better,
    // so run one from the extracted term and from the input, and keep the cheapest of the three results.
    const auto price_of = [&](const ObjectRef& term) {
      state->Add(term);  // The cost function may ask for facts about the term.
      const egraph::View view(*state, state->graph);
      return egraph::PriceOf(cost, {&term, 1});
    };
    for (const ObjectRef& start : {ObjectRef(result.root), root}) {
      Rewritten<ObjectRef> other;
      try {
        other = (*rewriter)(start);
      } catch (const TypeError&) {  // A result does not fit its field. The e-graph counted that as refused.
        continue;
      }
      if (!other.root->GetTypeInfo().IsSubtypeOf(*type) || other.root.same_as(result.root)) continue;
      if (!price_of(other.root).IsBelow(price_of(result.root))) continue;
      result.root = other.root;
      for (const auto& [name, count] : other.fired) result.fired[name] += count;
    }
    return result;
  };
}

}  // namespace reflir::detail
