// A tree over ids with fast ancestor queries, and the dominator tree of a graph. cfg.hpp uses both.
//
// The members are laid out in preorder, so each subtree is one range of positions and IsAncestor is one comparison. If
// 0 has the children 1 and 2, and 1 has the child 3, then `order` is 0, 1, 3, 2. The subtree of 1 has the positions 1
// and 2.
#pragma once

#include <reflir/impl/flow/body.hpp>
#include <reflir/impl/structure/immediate_dominators.hpp>

namespace reflir::detail::flow {

class Tree {
 public:
  Tree() = default;
  /// `members` lists the root first, and each other member after its parent. Siblings keep that order. `parents` is
  /// indexed by id.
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
  /// Whether `above` is `id` or one of its ancestors. Both must be members. The subtraction is unsigned, so a position
  /// before that of `above` wraps around and fails the test.
  [[nodiscard]] bool IsAncestor(Id above, Id id) const {
    return nodes_[id].position - nodes_[above].position < nodes_[above].size;
  }
  /// The positions in `order` of a member and all its descendants.
  [[nodiscard]] Ids SubtreeOf(Id id) const { return {nodes_[id].position, nodes_[id].size}; }

  /// Walks up from `id` while `holds` is true, and returns the last member for which it is. The test must hold for
  /// `id`, and once it fails it must fail all the way to the root. This takes logarithmic time.
  template <class Test>
  Id Highest(Id id, Test holds) const {
    while (nodes_[id].parent != kNone && holds(nodes_[id].parent))
      id = holds(nodes_[id].skip) ? nodes_[id].skip : nodes_[id].parent;
    return id;
  }
  /// Returns the first member on the way up from `id` for which `holds` is true. It must be true from there to the
  /// root.
  template <class Test>
  Id Lowest(Id id, Test holds) const {
    return holds(id) ? id : ParentOf(Highest(id, [&](Id above) { return !holds(above); }));
  }

  LeanVector<Id> order;  ///< The members in preorder.

 private:
  struct Node {
    Id parent = kNone;
    Id skip = kNone;  ///< A jump pointer to an ancestor, spaced as in Myers's skew-binary lists.
    Id depth = 0;
    Id position = kNone;
    Id size = 1;
  };

  LeanVector<Node> nodes_;
};

/// The reverse post-order and the dominator tree of the vertices that vertex 0 reaches. A depth-first search numbers
/// the vertices, and ImmediateDominators then runs the algorithm of Lengauer and Tarjan.
struct Dominance {
  Dominance() = default;
  Dominance(std::size_t count, const Adjacency& successors) {
    LeanVector<Id> numbers(count, kNone);
    LeanVector<std::pair<Id, Id>> found{{0, 0}};  // By number: a vertex, and the number of its parent in the search.
    numbers[0] = 0;
    // The last successor is searched first, so that the reverse post-order has the successors in their own order.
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
    // ImmediateDominators needs each vertex's parent in the search as its first predecessor.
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
