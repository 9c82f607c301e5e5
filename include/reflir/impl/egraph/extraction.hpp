// The cheapest term of a class, by Knuth's generalisation of Dijkstra's algorithm. Of equal costs, the oldest node
// wins.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <queue>
#include <reflir/egraph/options.hpp>
#include <reflir/impl/egraph/state.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <utility>
#include <vector>

namespace reflir::detail::egraph {

class Extraction {
 public:
  Extraction(State& state, const Cost& cost)
      : graph_(state.graph), members_(state.members), cost_(cost.function()), view_(state, graph_) {
    Registry::Get().Sync();
    state.members.Update(graph_);
    if (cost_) state.UpdateFacts();
  }

  /// Null if the class has no node of this type.
  ObjectRef Run(Id root, const TypeInfo& type) {
    root_ = root;
    type_ = &type;
    for (const Id leaf : Reach()) Offer(leaf);
    LeanVector<Id> order;
    const auto is_answered = [&] { return ClassAt(root).is_settled && ClassAt(root).best.second == answer_.second; };
    while (!offers_.empty() && !is_answered()) {
      const Id id = offers_.top().second;
      offers_.pop();
      const Id found = graph_.Find(id);
      Class& own = ClassAt(found);
      if (Exchange(own.is_settled, true)) continue;
      order.push_back(found);
      if (order.size() % 4096 == 0) CheckInterrupt();
      graph_.ForEachUse(found, [&](Id user) {
        if (waiting_[user] != 0 && --waiting_[user] == 0) Offer(user);
      });
    }
    if (answer_.second == kNone) return nullptr;
    if (!cost_) BuildOperands(order);
    return graph_.WithSeparateBinders(Build(answer_.second).term);
  }

 private:
  using Price = std::pair<double, Id>;

  struct Built {
    ObjectRef term;
    bool is_as_given = false;
  };
  struct Class {
    Price best{0, kNone};
    Built built{};
    bool is_settled = false;
    bool is_used = false;
  };

  Class& ClassAt(Id root) { return classes_[positions_[root]]; }
  static bool Beats(const Price& offer, const Price& best) { return best.second == kNone || offer < best; }

  /// Finds the classes that a term of the root may use, and gives their leaves.
  LeanVector<Id> Reach() {
    positions_.assign(graph_.size(), kNone);
    waiting_.assign(graph_.size(), 0);
    LeanVector<Id> found{root_};
    LeanVector<Id> leaves;
    positions_[root_] = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
      for (const Members::Member& member : members_.Of(found[i])) {
        if (waiting_[member.id] = graph_.nodes[member.id].arity; waiting_[member.id] == 0) leaves.push_back(member.id);
        for (const Slot& slot : graph_.SlotsOf(member.id)) {
          if (positions_[slot.now] != kNone) continue;
          positions_[slot.now] = static_cast<Id>(found.size());
          found.push_back(slot.now);
        }
      }
    }
    classes_.resize(found.size());
    return leaves;
  }

  /// For a node whose operands are all settled.
  void Offer(Id id) {
    const Id root = graph_.Find(id);
    Class& own = ClassAt(root);
    if (own.is_settled && root != root_) return;
    costs_.clear();
    for (const Slot& slot : graph_.SlotsOf(id)) costs_.push_back(ClassAt(slot.now).best.first);
    Built built = cost_ ? Build(id) : Built{};
    const Price price{cost_ ? Ask(built.term, id) : std::accumulate(costs_.begin(), costs_.end(), 1.0), id};
    if (root == root_ && graph_.OperatorOf(id).type->IsSubtypeOf(*type_) && Beats(price, answer_)) answer_ = price;
    if (own.is_settled || !Beats(price, own.best)) return;
    own.best = price;
    own.built = std::move(built);
    offers_.push(price);
  }

  double Ask(const ObjectRef& term, Id id) {
    view_.scope = graph_.nodes[id].scope;
    const double cost = cost_(view_.Show(term, id), costs_);
    view_.Clear();
    if (IsNan(cost)) throw ValueError("the cost of a ", term->GetTypeKey(), " is not a number");
    const double least = costs_.empty() ? 0 : std::ranges::max(costs_);
    if (cost < least)
      throw ValueError("the cost of a ", term->GetTypeKey(), " is ", FormatFloat(cost), ", but must be at least ",
                       FormatFloat(least), costs_.empty() ? "" : ", that of an operand");
    return cost;
  }

  void BuildOperands(const LeanVector<Id>& order) {
    const auto use = [&](Id id) {
      for (const Slot& slot : graph_.SlotsOf(id)) ClassAt(slot.now).is_used = true;
    };
    use(answer_.second);
    for (auto root = order.rbegin(); root != order.rend(); ++root) {
      if (ClassAt(*root).is_used) use(ClassAt(*root).best.second);
    }
    for (const Id root : order) {
      if (Class& own = ClassAt(root); own.is_used) own.built = Build(own.best.second);
    }
  }

  /// What has not changed is the very node that was added, and so keeps its own span though an equal one is older.
  Built Build(Id id) {
    const bool has_own = graph_.origins[id].has_term && graph_.origins[id].is_exact;
    const LeanVector<ObjectRef> own = has_own ? graph_.OperandsOf(id) : LeanVector<ObjectRef>();
    LeanVector<ObjectRef> operands;
    bool is_as_given = has_own;
    for (const Slot& slot : graph_.SlotsOf(id)) {
      const Class& operand = ClassAt(slot.now);
      const bool stays = operands.size() < own.size() && operand.best.second == slot.given && operand.built.is_as_given;
      operands.push_back(stays ? own[operands.size()] : operand.built.term);
      if (cost_) view_.Show(operands.back(), slot.now);
      is_as_given = is_as_given && stays;
    }
    if (is_as_given || graph_.IsPinned(id)) return {graph_.Term(id), true};
    if (!graph_.OperatorOf(id).binds) return {graph_.With(id, operands)};
    // A binder that stands in two scopes stays one node, or it would define its variables twice.
    ObjectRef& binder = binders_[graph_.nodes[id].outline];
    return {binder.defined() ? binder : binder = graph_.With(id, operands)};
  }

  Terms& graph_;
  const Members& members_;
  const Cost::Function& cost_;
  View view_;
  Id root_ = kNone;
  const TypeInfo* type_ = nullptr;
  Price answer_{0, kNone};
  LeanVector<Id> positions_;
  LeanVector<std::uint32_t> waiting_;  ///< By node, how many of its operands are not settled.
  LeanVector<Class> classes_;
  std::priority_queue<Price, std::vector<Price>, std::greater<>> offers_;
  LeanVector<double> costs_;
  std::map<std::uint32_t, ObjectRef> binders_;
};

}  // namespace reflir::detail::egraph
