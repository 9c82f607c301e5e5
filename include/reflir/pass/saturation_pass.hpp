// Equality saturation as a pass. Of the umbrella headers, only <reflir/egraph.hpp> has it.
#pragma once

#include <concepts>
#include <reflir/egraph/egraph.hpp>
#include <reflir/pass/basic_pass.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

template <class OwnRewriter>
AnyPass::Step SaturationStep(const TypeInfo& type, const std::vector<Rule>& rules, const SaturateOptions& options,
                             const Cost& cost) {
  return [type = &type, rules, rewriter = OwnRewriter(rules), options, cost](const ObjectRef& root, Diagnostics&) {
    EGraph graph;
    const EGraph::Id id = graph.Add(egraph::Saturation::Begin(rewriter, root));
    const SaturationReport report =
        std::same_as<OwnRewriter, Rewriter> ? graph.Saturate(rules, options) : graph.Saturate(rewriter, options);
    return Rewritten<ObjectRef>{static_cast<const RewriteReport&>(report), graph.Extract(id, *type, cost)};
  };
}

}  // namespace detail

/// Saturates an e-graph of the root, and gives its cheapest T. At a bound, its report is not `converged`.
template <class T>
[[nodiscard]] BasicPass<T> SaturationPass(std::string name, const std::vector<Rule>& rules,
                                          const SaturateOptions& options = {}, const Cost& cost = {}) {
  using Own = typename PassTraits<T>::Rewriter;
  return BasicPass<T>(AnyPass(std::move(name), detail::SaturationStep<Own>(TypeInfoOf<T>(), rules, options, cost)));
}

}  // namespace reflir
