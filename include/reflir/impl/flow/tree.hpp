// A tree over numbers, and the dominators of a graph as one.
#pragma once

#include <reflir/impl/flow/body.hpp>
#include <reflir/impl/structure/immediate_dominators.hpp>

namespace reflir::detail::flow {

class Tree {
 public:
  Tree() = default;
  /// `members` has the root first, and each after its parent. Siblings keep that order.
  Tree(LeanSpan<const Id> members, LeanSpan<const Id> parents) : order(members.size()), nodes_(parents.size()) {
    for (std::size_t i = members.size(); i-- > 1;) nodes_[parents[members[i]]].size += nodes_[members[i]].size;
    LeanVector<Id> next(parents.size());
    for (const Id id : members) {
      Node& node = nodes_[id];
      if (id == members[0]) {
        node.position = 0;
        node.skip = id;
      } else {
        const Node& parent = nodes_[node.parent = parents[id]];
        const Node& skipped = nodes_[parent.skip];
        node.depth = parent.depth + 1;
        node.position = Exchange(next[node.parent], next[node.parent] + node.size);
        node.skip =
            parent.depth - skipped.depth == skipped.depth - nodes_[skipped.skip].depth ? skipped.skip : node.parent;
      }
      next[id] = node.position + 1;
      order[node.position] = id;
    }
  }

  [[nodiscard]] bool Has(Id id) const { return id < nodes_.size() && nodes_[id].position != kNone; }
  [[nodiscard]] Id ParentOf(Id id) const { return nodes_[id].parent; }
  [[nodiscard]] Id DepthOf(Id id) const { return nodes_[id].depth; }
  /// For members. Each covers itself.
  [[nodiscard]] bool IsAncestor(Id above, Id id) const {
    return nodes_[id].position - nodes_[above].position < nodes_[above].size;
  }
  /// The places in `order` of what it covers.
  [[nodiscard]] Ids SubtreeOf(Id id) const { return {nodes_[id].position, nodes_[id].size}; }

  /// The last for which the test holds on the way up, in logarithmic time. It must hold for `id` itself.
  template <class Test>
  Id Highest(Id id, Test holds) const {
    while (nodes_[id].parent != kNone && holds(nodes_[id].parent))
      id = holds(nodes_[id].skip) ? nodes_[id].skip : nodes_[id].parent;
    return id;
  }
  /// The first for which it holds. It must hold for the root.
  template <class Test>
  Id Lowest(Id id, Test holds) const {
    return holds(id) ? id : ParentOf(Highest(id, [&](Id above) { return !holds(above); }));
  }

  LeanVector<Id> order;  ///< Preorder.

 private:
  struct Node {
    Id parent = kNone;
    Id skip = kNone;  ///< An ancestor, as in Myers's skew-binary lists.
    Id depth = 0;
    Id position = kNone;
    Id size = 1;
  };

  LeanVector<Node> nodes_;
};

/// Of the vertices that vertex 0 reaches.
struct Dominance {
  Dominance() = default;
  Dominance(std::size_t count, const Adjacency& successors) {
    LeanVector<Id> numbers(count, kNone);
    LeanVector<std::pair<Id, Id>> found{{0, 0}};  // A vertex, and its parent's number.
    numbers[0] = 0;
    // The last successor comes first, so that the reverse of the post-order keeps theirs.
    for (LeanVector<std::pair<Id, std::size_t>> open{{0, successors[0].size()}}; !open.empty();) {
      auto& [vertex, left] = open.back();
      if (left == 0) {
        order.push_back(open.Pop().first);
      } else if (const Id next = successors[vertex][--left]; numbers[next] == kNone) {
        numbers[next] = static_cast<Id>(found.size());
        found.push_back({next, numbers[vertex]});
        open.push_back({next, successors[next].size()});
      }
    }
    Reverse(order.begin(), order.end());
    const Adjacency predecessors(found.size(), [&](auto add) {
      for (const Id number : IdsOf(found)) add(number, found[number].second);
      for (const Id number : IdsOf(found)) {
        for (const Id next : successors[found[number].first]) add(numbers[next], number);
      }
    });
    const LeanVector<Id> above = ImmediateDominators(predecessors, static_cast<Id>(found.size()));
    LeanVector<Id> parents(count);
    for (const Id number : IdsOf(found)) parents[found[number].first] = found[above[number]].first;
    tree = Tree(order, parents);
  }

  LeanVector<Id> order;  ///< Reverse post-order.
  Tree tree;
};

}  // namespace reflir::detail::flow
