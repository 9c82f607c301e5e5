// The part of an e-graph that is reachable from the classes to extract. See extraction.hpp for the overview.
//
// Its classes and e-nodes are numbered from 0, so that the cost of an extraction depends on the size of this part and
// not on that of the whole graph.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <reflir/impl/egraph/state.hpp>
#include <reflir/impl/structure/adjacency.hpp>
#include <span>
#include <vector>

namespace reflir::detail::egraph {

/// An e-node at a price. The cheaper of two comes first, or else the older.
struct Offer {
  double infinite, finite, detail;
  Id id;
  std::uint32_t node;  ///< Its LocalId.

  bool operator<(const Offer& other) const {
    if (infinite != other.infinite) return infinite < other.infinite;
    if (finite != other.finite) return finite < other.finite;
    if (detail != other.detail) return detail < other.detail;
    return id != other.id ? id < other.id : node < other.node;
  }
};

/// A sum of costs. Infinite costs are counted separately, so that a saving beside one of them still shows.
struct Price {
  double infinite = 0;
  double finite = 0;
  /// For a huge tree, the cost of its root and its cheap operands alone. It breaks the ties that rounding causes.
  double detail = 0;

  static Price Of(double cost) { return cost > std::numeric_limits<double>::max() ? Price{1, 0} : Price{0, cost}; }
  Price& operator+=(const Price& other) {
    infinite += other.infinite;
    finite += other.finite;
    return *this;
  }
  /// Whether this price is lower by more than the rounding error of a sum.
  [[nodiscard]] bool IsBelow(const Price& other) const {
    return infinite != other.infinite ? infinite < other.infinite : finite < other.finite * (1 - 1e-14);
  }
};

/// The index of a class or of an e-node in a ReachableGraph.
using LocalId = std::uint32_t;
/// For each class of a ReachableGraph, the e-node that is chosen for it, or kNone.
using Choices = LeanVector<LocalId>;

class ReachableGraph {
 public:
  /// Collects all that is reachable from the classes of `ids`, leaving out the e-nodes that could be out of scope. Only
  /// e-nodes of `type` may be chosen at the roots. State::members must be up to date.
  ReachableGraph(State& state, std::span<const Id> ids, const TypeInfo& type) : state_(state) {
    Terms& graph = state.graph;
    state.local_ids.resize(graph.size());
    // If a root's class also holds other types, the root gets a narrowed copy of the class, which no e-node uses.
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
    LocalId first;  ///< Its e-nodes are those from `first` up to `end`.
    LocalId end;
    bool is_narrowed;  ///< It is the copy of a root's class that has only the e-nodes of the wanted type.
  };
  struct Node {
    Id id;
    LocalId owner;  ///< The class that the e-node is in.
    std::uint32_t first_operand;
    std::uint32_t arity;
  };

  LeanVector<LocalId> roots;
  Stack<Class> classes;
  Stack<Node> nodes;

  [[nodiscard]] std::span<const LocalId> OperandsOf(LocalId node) const {
    return {operands_.begin() + nodes[node].first_operand, nodes[node].arity};
  }

  /// Returns the local id of a class of the e-graph, or kNone if it is not reachable.
  [[nodiscard]] LocalId LocalIdOf(Id root) const {
    const LocalId local = state_.local_ids[root];
    return local < classes.size() && classes[local].root == root && !classes[local].is_narrowed ? local : kNone;
  }

  /// Chooses the cheapest e-node for each class that has no choice yet, by Knuth's generalisation of Dijkstra's
  /// algorithm. `price_of(node)` is called once all operands of the e-node have their choices, so the new choices form
  /// no cycle. `chosen(node, price)` is called for each choice. Among equal prices the oldest e-node wins.
  template <class PriceOf, class Chosen>
  void Choose(Choices& choices, const PriceOf& price_of, const Chosen& chosen) const {
    LeanVector<Offer> offers;  // A heap.
    LeanVector<std::uint32_t> waiting(nodes.size());
    LeanVector<Offer> best(classes.size(), Offer{HUGE_VAL, HUGE_VAL, 0, kNone, kNone});
    const auto offer = [&](LocalId node) {
      const Price price = price_of(node);
      const Offer own{price.infinite, price.finite, price.detail, nodes[node].id, node};
      if (choices[nodes[node].owner] == kNone && own < best[nodes[node].owner])
        PushHeap(offers, best[nodes[node].owner] = own, Ascending());
    };
    for (LocalId node = 0; node < nodes.size(); ++node) {
      for (const LocalId operand : OperandsOf(node)) waiting[node] += choices[operand] == kNone ? 1 : 0;
      if (waiting[node] == 0) offer(node);
    }
    for (std::size_t steps = 1; !offers.empty(); ++steps) {
      if (steps % 4096 == 0) CheckInterrupt();
      const auto [infinite, finite, detail, id, node] = PopHeap(offers, Ascending());
      if (choices[nodes[node].owner] != kNone) continue;
      choices[nodes[node].owner] = node;
      chosen(node, Price{infinite, finite});
      for (const LocalId user : uses_[nodes[node].owner]) {
        if (--waiting[user] == 0) offer(user);
      }
    }
  }

  /// Sets `order` to the classes that the roots use under these choices, each after its operands. Returns false if one
  /// of them has no choice, or if the choices form a cycle.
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
  /// Returns the local id of a class, and adds the class if it is new.
  LocalId Reach(Id root) {
    if (LocalIdOf(root) == kNone) {
      state_.local_ids[root] = static_cast<LocalId>(classes.size());
      classes.push_back({root, 0, 0, false});
    }
    return state_.local_ids[root];
  }

  State& state_;
  Stack<LocalId> operands_;
  Adjacency uses_;  ///< For each class, the e-nodes that have it as an operand.
};

}  // namespace reflir::detail::egraph
