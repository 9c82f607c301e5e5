// Defines what <reflir/pass/saturation_pass.hpp> declares.
#pragma once

#include <memory>
#include <reflir/egraph/egraph.hpp>
#include <reflir/impl/egraph/saturation.hpp>
#include <reflir/pass/basic_pass.hpp>
#include <reflir/pass/saturation_pass.hpp>
#include <vector>

namespace reflir::detail {

REFLIR_ENGINE AnyPass::Step SaturationStep(const TypeInfo& type, const std::vector<Rule>& rules,
                                           const std::shared_ptr<const Rewriter>& own, const SaturateOptions& options,
                                           const Cost& cost) {
  return [type = &type, rules, own, options, cost](const ObjectRef& root, Diagnostics&) {
    EGraph graph;
    const EGraph::Id id = graph.Add(own != nullptr ? egraph::Saturation::Begin(*own, root) : root);
    const SaturationReport report = own != nullptr ? graph.Saturate(*own, options) : graph.Saturate(rules, options);
    return Rewritten<ObjectRef>{static_cast<const RewriteReport&>(report), graph.Extract(id, *type, cost)};
  };
}

}  // namespace reflir::detail
