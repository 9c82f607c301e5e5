// Extraction: chooses one e-node for each class, so that the terms of some root classes are as cheap as possible.
//
// With an additive cost, a class that is used twice is paid for once. The best choice is then NP-hard to find, so
// Cheapest uses these steps:
//
//     1. Collect the classes that the roots can reach (reachable.hpp).
//     2. Choose the cheapest tree for each class, ignoring sharing. For a cost that is not additive, go to step 4.
//     3. Improve that choice by a local search that counts shared classes once (sharing.hpp). Do the same starting
//        from the terms that were added, and keep the cheaper outcome.
//     4. Build the terms. If they cost more than the added terms or leave a variable unbound, return the added terms.
//
// For example, let each node cost 1, and let the root be `pair(P, h(h(x)))`, where the class P holds `f(h(h(x)))` and
// `g(y)`. Step 2 chooses `g(y)`, a tree of 2 nodes against 4, for a total of 6. Step 3 finds that `h(h(x))` is needed
// anyway, so that choosing `f` adds 1 node and frees 2. The result has 5 distinct nodes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/egraph/options.hpp>
#include <reflir/impl/egraph/pricing.hpp>
#include <reflir/impl/egraph/sharing.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <span>
#include <utility>

namespace reflir::detail::egraph {

/// One extraction of the classes of `ids`, whose terms must be of `type`.
class Extraction {
 public:
  Extraction(State& state, std::span<const Id> ids, const TypeInfo& type)
      : state_(Prepared(state)),
        graph_(state.graph),
        ids_(ids),
        type_(type),
        reachable_(state, ids, type),
        view_(state, graph_) {}

  /// Returns a term for each id. Throws a TypeError if it finds none of the wanted type.
  LeanVector<ObjectRef> Cheapest(const Cost& cost) {
    if (cost.function()) state_.UpdateFacts();
    LeanVector<ObjectRef> inputs;
    for (const Id id : ids_) inputs.push_back(graph_.Term(id));
    const bool inputs_fit =
        AllOf(inputs, [&](const ObjectRef& term) { return term->GetTypeInfo().IsSubtypeOf(type_); });
    const Choices choices = Choose(cost, inputs_fit);
    // The input may have had separate copies of equal subterms. Keeping them separate preserves their spans, but may
    // cost more than was saved. In that case the terms are built again with the copies shared.
    for (const bool keeps_copies : {true, false}) {
      LeanVector<ObjectRef> terms = Built(choices, keeps_copies);
      if (terms.empty() || !AreInScope(terms, inputs)) break;
      const bool is_same =
          SameItems(terms, inputs, [](const ObjectRef& a, const ObjectRef& b) { return a.same_as(b); });
      LeanVector<ObjectRef> results = ForUser(terms);
      if (!inputs_fit || is_same || !PriceOf(cost, inputs).IsBelow(PriceOf(cost, results))) {
        RegisterBinders();
        return results;
      }
    }
    for (const ObjectRef& input : inputs) {
      if (!input->GetTypeInfo().IsSubtypeOf(type_))
        throw TypeError("the class of this ", input->GetTypeKey(), " holds no ", type_.key);
    }
    return ForUser(inputs);
  }

  /// Builds the term of the first root from the user's own choices. `choose(class)` returns an e-node of that class.
  ObjectRef Chosen(Callback<Id(Id)> choose) {
    Choices choices(reachable_.classes.size(), kNone);
    for (LeanVector<LocalId> pending = reachable_.roots; !pending.empty();) {
      const LocalId own = pending.Pop();
      if (choices[own] != kNone) continue;
      choices[own] = NodeIn(own, choose(reachable_.classes[own].root));
      if (choices[own] == kNone) throw ValueError("the node that was chosen is not one of those listed for its class");
      for (const LocalId operand : reachable_.OperandsOf(choices[own])) pending.push_back(operand);
    }
    const LeanVector<ObjectRef> terms = Built(choices, true);
    if (terms.empty()) throw ValueError("the nodes that were chosen form a cycle");
    if (!AreInScope(terms, {graph_.Term(ids_[0])}))
      throw ValueError("the nodes that were chosen leave a variable unbound");
    RegisterBinders();
    return ForUser(terms)[0];
  }

 private:
  /// A sum below this is exact enough that small costs still count in it. A larger one needs Price::detail.
  static constexpr double kExact = 1e12;

  /// The term that was built for a class. `is_as_given` says that it is the very term that its e-node already had.
  struct Made {
    ObjectRef term;
    bool is_as_given = false;
  };

  static State& Prepared(State& state) {
    Registry::Get().Sync();
    state.Rebuild();
    state.members.Update(state.graph);
    return state;
  }

  /// Steps 2 and 3. `inputs_fit` says that the added terms have the wanted type, and so can be a starting point.
  Choices Choose(const Cost& cost, bool inputs_fit) {
    Choices choices(reachable_.classes.size(), kNone);
    LeanVector<Price> own(reachable_.nodes.size(), Price{0, 1});
    LeanVector<Price> trees(reachable_.nodes.size());
    LeanVector<double> costs;
    made_.resize(reachable_.classes.size());
    const auto price_of = [&](LocalId node) {
      if (!cost.is_additive() && choices[reachable_.nodes[node].owner] != kNone) return Price{};
      Price sum;
      costs.clear();
      for (const LocalId operand : reachable_.OperandsOf(node)) {
        sum += trees[choices[operand]];
        costs.push_back(trees[choices[operand]].finite);
      }
      if (cost.function()) {
        view_.Clear();
        own[node] = PriceOf(cost, view_.Show(Make(node, choices, true).term, reachable_.nodes[node].id), costs);
      }
      if (!cost.is_additive()) return trees[node] = own[node];
      sum += own[node];
      if (sum.finite < kExact) return trees[node] = sum;
      sum.detail = own[node].finite;
      for (const double operand : costs) sum.detail += operand < kExact ? operand : 0;
      return trees[node] = sum;
    };
    reachable_.Choose(choices, price_of, [&](LocalId node, const Price& /*price*/) {
      if (cost.function()) made_[reachable_.nodes[node].owner] = Make(node, choices, true);
    });
    LeanVector<LocalId> order;
    if (!cost.is_additive() || reachable_.nodes.size() == reachable_.classes.size() ||
        !reachable_.Order(choices, order))
      return choices;
    Choices given = inputs_fit ? AsGiven(choices) : choices;
    const bool has_other_start = !(given == choices) && reachable_.Order(given, order);
    SharingSearch search(reachable_, own, trees);
    const Price price = search.Run(choices);
    return has_other_start && search.Run(given).IsBelow(price) ? given : choices;
  }

  /// Returns the local id of the e-node `id` in the class `own`, or kNone.
  [[nodiscard]] LocalId NodeIn(LocalId own, Id id) const {
    for (LocalId node = reachable_.classes[own].first; node != reachable_.classes[own].end; ++node) {
      if (reachable_.nodes[node].id == id) return node;
    }
    return kNone;
  }

  /// Changes the choices to the e-nodes of the added terms. If several of those are in one class, the oldest is taken,
  /// since it cannot lead to a cycle.
  Choices AsGiven(Choices choices) {
    LeanVector<Id> oldest(reachable_.classes.size(), kNone);
    AddressSet<> seen;
    for (LeanVector<Id> pending(ids_.begin(), ids_.end()); !pending.empty();) {
      const Id id = pending.Pop();
      const LocalId own = reachable_.LocalIdOf(graph_.Find(id));
      if (own == kNone || !seen.Add(KeyFor(id))) continue;
      oldest[own] = std::min(oldest[own], id);
      pending.Append(graph_.GivenTo(id).begin(), graph_.GivenTo(id).end());
    }
    for (LocalId own = 0; own < oldest.size(); ++own) {
      const LocalId node = oldest[own] != kNone ? NodeIn(own, graph_.LiveNodeOf(oldest[own])) : kNone;
      if (node != kNone) choices[own] = node;
    }
    return choices;
  }

  /// Builds the term of each root. The result is empty if a class has no choice, or if the choices form a cycle.
  LeanVector<ObjectRef> Built(const Choices& choices, bool keeps_copies) {
    LeanVector<LocalId> order;
    if (!reachable_.Order(choices, order)) return {};
    made_.resize(reachable_.classes.size());
    binders_.clear();
    for (const LocalId own : order) {
      const Id id = reachable_.nodes[choices[own]].id;
      made_[own] = Make(choices[own], choices, keeps_copies);
      view_.Show(made_[own].term, id);
      if (graph_.OperatorOf(id).binds && !graph_.nodes[id].is_impure && !made_[own].is_as_given)
        binders_.push_back({made_[own].term, id});
    }
    LeanVector<ObjectRef> terms;
    for (const LocalId root : reachable_.roots) terms.push_back(made_[root].term);
    return terms;
  }

  /// Builds the term of one e-node from the terms in `made_`. If no operand has changed, that is the very node that was
  /// added. With `keeps_copies`, an unchanged operand also stays the node that it was, with its own span, even if the
  /// graph has an older equal one.
  Made Make(LocalId node, const Choices& choices, bool keeps_copies) {
    const Id id = reachable_.nodes[node].id;
    const bool has_own = graph_.origins[id].has_term && graph_.origins[id].is_exact;
    const LeanVector<ObjectRef> own =
        has_own && reachable_.nodes[node].arity != 0 ? graph_.OperandsOf(id) : LeanVector<ObjectRef>();
    LeanVector<ObjectRef> operands;
    bool is_as_given = has_own;
    for (const LocalId operand : reachable_.OperandsOf(node)) {
      const std::size_t i = operands.size();
      const bool is_unchanged =
          reachable_.nodes[choices[operand]].id == graph_.GivenTo(id)[i] && made_[operand].is_as_given;
      const bool stays = i < own.size() && (own[i].same_as(made_[operand].term) || (keeps_copies && is_unchanged));
      view_.Show(operands.push_back(stays ? own[i] : made_[operand].term), reachable_.classes[operand].root);
      is_as_given = is_as_given && stays;
    }
    if (is_as_given || graph_.IsPinned(id)) return {graph_.Term(id), true};
    return {graph_.With(id, operands)};
  }

  bool AreInScope(const LeanVector<ObjectRef>& terms, const LeanVector<ObjectRef>& inputs) {
    return state_.variables.AreScopedAs(terms, inputs);
  }

  LeanVector<ObjectRef> ForUser(LeanVector<ObjectRef> terms) {
    for (ObjectRef& term : terms) term = state_.variables.ForUser(term);
    return terms;
  }

  /// Indexes the binders that Built has made. If the user adds the result again, it is then found in its class,
  /// whatever variables its binders have been given.
  void RegisterBinders() {
    for (auto binder = binders_.rbegin(); binder != binders_.rend() && graph_.binders.size() > 1; ++binder)
      graph_.MergeAlphaEquivalent(binder->first, binder->second);
  }

  State& state_;
  Terms& graph_;
  std::span<const Id> ids_;
  const TypeInfo& type_;
  ReachableGraph reachable_;
  View view_;
  LeanVector<Made> made_;                         ///< Indexed by class.
  LeanVector<std::pair<ObjectRef, Id>> binders_;  ///< The new binders of the last Built, each with its e-node.
};

}  // namespace reflir::detail::egraph
