// Defines what <reflir/analysis/dominators.hpp> declares.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <reflir/analysis/dominators.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/shared.hpp>
#include <reflir/impl/structure/immediate_dominators.hpp>
#include <reflir/impl/structure/numbered_graph.hpp>
#include <utility>

namespace reflir::detail {

/// The dominator tree over the numbers of a NumberedGraph. ImmediateDominators finds the parents. Containers are then
/// cut out of the tree, and the tree is numbered in preorder, so that a dominance query is one comparison of intervals.
template <class Late>
struct Dominators::Tree {
  using Graph = NumberedGraph<Late>;

  Tree(const ObjectRef& entry, Callback<void(const ObjectRef&, Add)> successors)
      : graph(successors ? Graph(entry, successors) : Graph(entry)) {
    const auto count = static_cast<std::uint32_t>(graph.vertices.size());
    parents = ImmediateDominators(graph.predecessors, count);
    // A dominator has a lower number than what it dominates, so one pass in order skips all containers.
    for (std::uint32_t& parent : parents) parent = graph.IsVisible(parent) ? parent : parents[parent];
    children = Adjacency(count, [&](auto add) {
      for (std::uint32_t v = 1; v < count; ++v) {
        if (graph.IsVisible(v)) add(parents[v], v);
      }
    });
    size.assign(count, 1);
    for (std::uint32_t v = count; v-- > 1;) size[parents[v]] += size[v];
    position.resize(count);
    for (std::uint32_t v = 0; v < count; ++v) {
      std::uint32_t next = position[v] + 1;
      for (const std::uint32_t child : children[v]) position[child] = Exchange(next, next + size[child]);
    }
  }

  [[nodiscard]] bool IsVisible(std::uint32_t number) const {
    return number != Graph::kAbsent && graph.IsVisible(number);
  }

  [[nodiscard]] std::uint32_t NumberOf(const ObjectRef& node) const {
    const std::uint32_t number = graph.Find(node);
    if (!IsVisible(number)) throw KeyError("this ", node->GetTypeKey(), " cannot be reached from the entry");
    return number;
  }

  Graph graph;
  LeanVector<std::uint32_t> parents;  ///< The immediate dominator of each vertex.
  Adjacency children;
  /// The preorder position of each vertex, and the size of its subtree. A vertex dominates those whose positions lie in
  /// the `size` positions that start at its own.
  LeanVector<std::uint32_t> position;
  LeanVector<std::uint32_t> size;
};

REFLIR_ENGINE Dominators::Dominators(const ObjectRef& entry, Callback<void(const ObjectRef&, Add)> successors)
    : tree_(Shared(new const Tree<Late>(entry, successors))) {}

REFLIR_ENGINE bool Dominators::Contains(const ObjectRef& node) const {
  return tree_->IsVisible(tree_->graph.Find(node));
}

REFLIR_ENGINE void Dominators::ForEachNode(Add add) const {
  for (std::uint32_t v = 0; v < tree_->parents.size(); ++v) {
    if (tree_->IsVisible(v)) add(tree_->graph.vertices[v]);
  }
}

REFLIR_ENGINE void Dominators::ForEachChild(const ObjectRef& node, Add add) const {
  for (const std::uint32_t child : tree_->children[tree_->NumberOf(node)]) add(tree_->graph.vertices[child]);
}

REFLIR_ENGINE ObjectRef Dominators::Parent(const ObjectRef& node) const {
  const std::uint32_t number = tree_->NumberOf(node);
  return number != 0 ? tree_->graph.vertices[tree_->parents[number]] : nullptr;
}

REFLIR_ENGINE bool Dominators::Dominates(const ObjectRef& dominator, const ObjectRef& node) const {
  const std::uint32_t above = tree_->NumberOf(dominator);
  return tree_->position[tree_->NumberOf(node)] - tree_->position[above] < tree_->size[above];
}

}  // namespace reflir::detail
