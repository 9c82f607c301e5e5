// The part of an e-graph that terms of some classes may use, numbered by itself. Work on it is linear in its size.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <queue>
#include <reflir/impl/egraph/state.hpp>
#include <reflir/impl/structure/adjacency.hpp>
#include <span>
#include <tuple>
#include <vector>

namespace reflir::detail::egraph {

/// A sum of costs. The infinite ones are counted apart, so that they hide no saving.
struct Price {
  double infinite = 0;
  double finite = 0;
  /// Of a tree: its root and its small operands alone. It breaks the ties that rounding makes in a large one.
  double detail = 0;

  static Price Of(double cost) { return cost > std::numeric_limits<double>::max() ? Price{1, 0} : Price{0, cost}; }
  Price& operator+=(const Price& other) {
    infinite += other.infinite;
    finite += other.finite;
    return *this;
  }
  /// By more than the rounding of a sum.
  [[nodiscard]] bool IsBelow(const Price& other) const {
    return infinite != other.infinite ? infinite < other.infinite : finite < other.finite * (1 - 1e-14);
  }
};

/// A place in a Cone: of a class or of a node.
using LocalId = std::uint32_t;
/// By class, one of its nodes or kNone.
using Choices = LeanVector<LocalId>;

class ReachableGraph {
 public:
  /// Only nodes of this type may stand at the roots.
  ReachableGraph(State& state, std::span<const Id> ids, const TypeInfo& type) : state_(state) {
    Terms& graph = state.graph;
    state.local_ids.resize(graph.size());
    // A root that may hold other types is a class of its own, which nothing uses.
    for (const Id id : ids) {
      const Id root = graph.Find(id);
      const bool is_narrowed = !graph.CommonTypeOf(root).IsSubtypeOf(type);
      roots.push_back(is_narrowed ? static_cast<LocalId>(classes.size()) : Reach(root));
      if (is_narrowed) classes.push_back({root, 0, 0, true});
    }
    for (LocalId own = 0; own < classes.size(); ++own) {
      if (own % 4096 == 4095) CheckInterrupt();
      classes[own].first = static_cast<LocalId>(nodes.size());
      for (const Members::Member& member : state.members.Of(classes[own].root)) {
        const bool fits = !classes[own].is_narrowed || graph.operators[member.op_id]->type->IsSubtypeOf(type);
        if (!fits || (!classes[own].is_narrowed && !state.smallest.IsInScope(member.id))) continue;
        nodes.push_back({member.id, own, static_cast<std::uint32_t>(operands_.size()), graph.nodes[member.id].arity});
        for (const Id operand : graph.ClassesIn(member.id)) operands_.push_back(Reach(operand));
      }
      classes[own].end = static_cast<LocalId>(nodes.size());
    }
    uses_ = Adjacency(classes.size(), [&](auto add) {
      for (LocalId node = 0; node < nodes.size(); ++node) {
        for (const LocalId operand : OperandsOf(node)) add(operand, node);
      }
    });
  }

  struct Class {
    Id root;
    LocalId first;  ///< Its nodes.
    LocalId end;
    bool is_narrowed;
  };
  struct Node {
    Id id;
    LocalId owner;
    std::uint32_t first_operand;
    std::uint32_t arity;
  };

  LeanVector<LocalId> roots;
  Stack<Class> classes;
  Stack<Node> nodes;

  [[nodiscard]] std::span<const LocalId> OperandsOf(LocalId node) const {
    return {operands_.begin() + nodes[node].first_operand, nodes[node].arity};
  }

  /// kNone for a class outside it.
  [[nodiscard]] LocalId LocalIdOf(Id root) const {
    const LocalId local = state_.local_ids[root];
    return local < classes.size() && classes[local].root == root && !classes[local].is_narrowed ? local : kNone;
  }

  /// Chooses the cheapest node for each class that has no choice, by Knuth's generalisation of Dijkstra's algorithm.
  /// `price(node)` is asked once all its operands have their choices, and `chosen(node, price)` is told each.
  /// Of equal prices the oldest node wins.
  template <class PriceOf, class Chosen>
  void Choose(Choices& choices, const PriceOf& price_of, const Chosen& chosen) const {
    using Offer = std::tuple<double, double, double, Id, LocalId>;
    std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
    LeanVector<std::uint32_t> waiting(nodes.size());
    LeanVector<Offer> best(classes.size(), Offer{HUGE_VAL, HUGE_VAL, 0, kNone, kNone});
    const auto offer = [&](LocalId node) {
      const Price price = price_of(node);
      const Offer own{price.infinite, price.finite, price.detail, nodes[node].id, node};
      if (choices[nodes[node].owner] == kNone && own < best[nodes[node].owner])
        offers.push(best[nodes[node].owner] = own);
    };
    for (LocalId node = 0; node < nodes.size(); ++node) {
      for (const LocalId operand : OperandsOf(node)) waiting[node] += choices[operand] == kNone ? 1 : 0;
      if (waiting[node] == 0) offer(node);
    }
    for (std::size_t steps = 1; !offers.empty(); ++steps) {
      if (steps % 4096 == 0) CheckInterrupt();
      const auto [infinite, finite, detail, id, node] = offers.top();
      offers.pop();
      if (choices[nodes[node].owner] != kNone) continue;
      choices[nodes[node].owner] = node;
      chosen(node, Price{infinite, finite});
      for (const LocalId user : uses_[nodes[node].owner]) {
        if (--waiting[user] == 0) offer(user);
      }
    }
  }

  /// The classes that the roots use, each after its operands. False if the choices have a gap or a cycle.
  bool Order(const Choices& choices, LeanVector<LocalId>& order) const {
    enum Mark : std::uint8_t { kNew, kOpen, kDone };
    LeanVector<Mark> marks(classes.size(), kNew);
    order.clear();
    for (LeanVector<LocalId> pending(roots.rbegin(), roots.rend()); !pending.empty();) {
      const LocalId own = pending.back();
      if (marks[own] != kNew) {
        if (Exchange(marks[pending.Pop()], kDone) == kOpen) order.push_back(own);
        continue;
      }
      if (choices[own] == kNone) return false;
      marks[own] = kOpen;
      for (const LocalId operand : OperandsOf(choices[own])) {
        if (marks[operand] == kOpen) return false;
        if (marks[operand] == kNew) pending.push_back(operand);
      }
    }
    return true;
  }

 private:
  LocalId Reach(Id root) {
    if (LocalIdOf(root) == kNone) {
      state_.local_ids[root] = static_cast<LocalId>(classes.size());
      classes.push_back({root, 0, 0, false});
    }
    return state_.local_ids[root];
  }

  State& state_;
  Stack<LocalId> operands_;
  Adjacency uses_;
};

}  // namespace reflir::detail::egraph
