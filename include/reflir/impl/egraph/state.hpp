// All the state of one e-graph, and an overview of how its parts work together.
//
// An e-graph stores many equal terms compactly. The design follows egg (Willsey et al.): hash-consed e-nodes, a
// union-find over their classes, and congruence that is restored in batches. The files of this folder use these words:
//
//     term       An ordinary reflir node with everything below it, as the user's code sees it.
//     operator   A node without its operands: its type and the values of its other fields.
//     e-node     An operator and one class for each operand. An `Id` is the index of an e-node.
//     class      An e-class: a set of e-nodes that are known to be equal. Its id, or root, is its oldest e-node.
//     use        An operand of an e-node. That e-node is a user of the operand's class.
//     binder     A node that defines variables for its operands, such as a `let` or a lambda.
//     fact       An e-class analysis: a value for each class, such as a constant or an interval.
//
// This is what happens to the term `a * 1` under the rule `?x * 1 => ?x`:
//
//     Step      Where                            What happens
//     Add       terms.hpp, classes.hpp           Three e-nodes, each in its own class: 0 is a, 1 is 1, 2 is Mul(0, 1).
//     List      members.hpp                      A snapshot records the e-nodes of each class.
//     Search    frontier.hpp, matcher.hpp        The pattern matches e-node 2, with ?x as class 0.
//     Apply     saturation.hpp, recipe.hpp       The right side is class 0, so class 2 is merged into class 0.
//     Rebuild   classes.hpp                      Class 2 has no users, so no e-node needs repair.
//     Repeat    saturation.hpp                   The second iteration changes nothing: the graph is saturated.
//     Extract   extraction.hpp, sharing.hpp      Class 0 holds a and Mul(0, 1). The cheaper term is `a`.
//
// The other parts do work only when they are needed: variables.hpp, smallest.hpp and alpha_index.hpp for binders,
// fact_table.hpp and view.hpp for facts, and proof.hpp and explanation.hpp for EGraph::Explain.
//
// The lists Classes::nodes and Classes::merged only grow. Members, Smallest and each FactTable remember how much of the
// two they have read, and catch up in their `Update`. The user's code may throw during such an update, so each of them
// can also recover from one that did not finish.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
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
  /// The table of each Fact that has been asked for, with the FactQuery::key that identifies the Fact.
  LeanVector<std::pair<const void*, Box<FactTable>>> facts;
  /// Scratch space for ReachableGraph: the local id of each class in it. It is never cleared, so the entries of other
  /// classes are left over from earlier extractions.
  Stack<std::uint32_t> local_ids;
  /// Set while a call of EGraph runs, to detect re-entry and use from a second thread.
  std::atomic<bool> is_busy = false;

  /// Adds a term that comes from the user, and returns its e-node.
  Id Add(const ObjectRef& term) {
    Registry::Get().Sync();
    if (const Id known = graph.binders.empty() ? graph.Known(term.get()) : kNone; known != kNone) return known;
    Rebuild();
    // Rebuild skips MergeBinders while the graph has one binder. The new term may bring a second, so catch up now.
    if (graph.binders.size() == 1 && graph.Known(term.get()) == kNone) smallest.MergeBinders();
    return variables.Add(term);
  }

  /// Restores congruence, and merges the binders that have become alpha-equivalent, until neither changes the graph.
  /// Smallest is updated only if `needs_smallest` is set or the graph has scoped variables.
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

  /// Passes the value of a fact for the class of `id` to `query.read`. The fact's table is made on first use.
  void Answer(const FactQuery& query, Id id) {
    auto* known = FindIf(facts, [&](const auto& entry) { return entry.first == query.key; });
    const bool is_new = known == nullptr;
    if (is_new) {
      known = &facts.push_back({query.key, Box(new FactTable(Box(query.new_values())))});
    }
    FactTable& table = *known->second;
    if (is_new || !table.Has(graph.Find(id))) table.Update(*this, graph);
    query.read(table.values(), graph.Find(id));
  }
};

}  // namespace reflir::detail::egraph
