// All that an e-graph holds.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <reflir/egraph/options.hpp>
#include <reflir/impl/egraph/fact_table.hpp>
#include <reflir/impl/egraph/members.hpp>
#include <reflir/impl/egraph/smallest.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <utility>

namespace reflir::detail::egraph {

struct State {
  explicit State(const EGraphOptions& options) : graph(options.explain), variables(graph, options.own_variables) {}

  Terms graph;
  Variables variables;
  Smallest smallest{graph, variables};
  Members members;
  /// Each with what defines its Fact.
  LeanVector<std::pair<const void*, std::unique_ptr<FactTable>>> facts;
  /// For a Cone: the place of each class in it. Any other entry is left over.
  Stack<std::uint32_t> local_ids;
  std::atomic<bool> is_busy = false;

  Id Add(const ObjectRef& term) {
    Registry::Get().Sync();
    if (const Id known = graph.binders.empty() ? graph.Known(term.get()) : kNone; known != kNone) return known;
    Rebuild();
    // A graph's only binder has waited for this.
    if (graph.binders.size() == 1 && graph.Known(term.get()) == kNone) smallest.MergeBinders();
    return variables.Add(term);
  }

  /// Restores congruence, also of binders.
  void Rebuild(bool needs_smallest = false) {
    do {
      graph.Rebuild();
      if (!needs_smallest && graph.binders.empty() && !variables.scopes_all) return;
      smallest.Update();
      const std::size_t version = graph.version();
      if (graph.binders.size() > 1) smallest.MergeBinders();
      if (graph.version() == version) return;
    } while (true);
  }

  void UpdateFacts() {
    for (std::size_t i = 0; i < facts.size(); ++i)  // NOLINT(modernize-loop-convert): a fact may ask for another.
      facts[i].second->Update(*this, graph);
  }

  void Answer(const FactQuery& query, Id id) {
    auto known = std::ranges::find(facts, query.key, [](const auto& entry) { return entry.first; });
    const bool is_new = known == facts.end();
    if (is_new) {
      known =
          &facts.push_back({query.key, std::make_unique<FactTable>(std::unique_ptr<FactValues>(query.new_values()))});
    }
    FactTable& table = *known->second;
    if (is_new || !table.Has(graph.Find(id))) table.Update(*this, graph);
    query.read(table.values(), graph.Find(id));
  }
};

}  // namespace reflir::detail::egraph
