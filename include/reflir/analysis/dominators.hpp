// Which nodes lie on every path from the entry to another.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <reflir/impl/structure/numbered_graph.hpp>
#include <type_traits>
#include <vector>

namespace reflir {
namespace detail {

/// Each vertex's immediate dominator, by Lengauer and Tarjan's algorithm with path compression. The root's is itself.
template <class = void>
std::vector<std::uint32_t> ImmediateDominators(const Adjacency& predecessors, std::uint32_t count) {
  std::vector<std::uint32_t> semi(count);
  std::iota(semi.begin(), semi.end(), 0);
  // The vertices that are done form a forest. `least` has the lowest semidominator between each and its `ancestor`.
  std::vector<std::uint32_t> least = semi;
  std::vector<std::uint32_t> ancestor(count);
  std::vector<std::uint32_t> dominator(count);
  // Lists of the vertices that wait for their semidominator, which end with 0.
  std::vector<std::uint32_t> first_waiting(count);
  std::vector<std::uint32_t> next_waiting(count);
  std::vector<std::uint32_t> path;
  const auto lowest_above = [&](std::uint32_t vertex, std::uint32_t first_done) {
    for (std::uint32_t v = vertex; v >= first_done && ancestor[v] >= first_done; v = ancestor[v]) path.push_back(v);
    for (; !path.empty(); path.pop_back()) {
      const std::uint32_t v = path.back();
      if (semi[least[ancestor[v]]] < semi[least[v]]) least[v] = least[ancestor[v]];
      ancestor[v] = ancestor[ancestor[v]];
    }
    return least[vertex];
  };
  for (std::uint32_t v = count; v-- > 1;) {
    for (const std::uint32_t from : predecessors[v]) semi[v] = std::min(semi[v], semi[lowest_above(from, v + 1)]);
    next_waiting[v] = std::exchange(first_waiting[semi[v]], v);
    const std::uint32_t parent = ancestor[v] = predecessors[v][0];
    for (std::uint32_t w = std::exchange(first_waiting[parent], 0); w != 0; w = next_waiting[w]) {
      const std::uint32_t lowest = lowest_above(w, v);
      dominator[w] = semi[lowest] < semi[w] ? lowest : parent;
    }
  }
  for (std::uint32_t v = 1; v < count; ++v) {
    if (dominator[v] != semi[v]) dominator[v] = dominator[dominator[v]];
  }
  return dominator;
}

}  // namespace detail

/// A node dominates another if every path from the entry to that one leads through it. This keeps the nodes alive, and
/// threads may share it. A query about a node that it does not contain is a KeyError.
template <class T = Object>
class DominatorTree {
 public:
  /// Of a graph, along the edges from each node to its children. In a dataflow graph, where those are operands, a
  /// node's dominator is where all its uses meet.
  explicit DominatorTree(const ObjectRef& root)
    requires std::same_as<T, Object>
      : graph_(root) {
    Build();
  }

  /// Of a control-flow graph. `successors(const Ref<T>&)` is called once for each block that the entry reaches, and
  /// returns a range of blocks.
  template <class Successors>
  DominatorTree(const Ref<T>& entry, Successors&& successors)
      : graph_(entry, [&](const ObjectRef& block, auto add) {
          const Ref<T> typed = Downcast<T>(block);
          for (const auto& next : successors(typed)) {
            if (!next.defined()) throw ValueError("a successor of a ", block->GetTypeKey(), " is null");
            add(Downcast<T>(next));
          }
        }) {
    Build();
  }

  [[nodiscard]] bool contains(const ObjectRef& node) const {
    const std::uint32_t number = graph_.Find(node);
    return number != Graph::kAbsent && graph_.Shows(number);
  }

  /// The entry first, and each after its dominators.
  [[nodiscard]] std::vector<Ref<T>> nodes() const {
    std::vector<Ref<T>> all;
    for (std::uint32_t v = 0; v < parent_.size(); ++v) {
      if (graph_.Shows(v)) all.push_back(At(v));
    }
    return all;
  }

  /// The nearest dominator other than the node itself. Null for the entry.
  [[nodiscard]] Ref<T> ImmediateDominator(const ObjectRef& node) const {
    const std::uint32_t number = NumberOf(node);
    return number != 0 ? At(parent_[number]) : nullptr;
  }

  /// Those whose immediate dominator it is.
  [[nodiscard]] std::vector<Ref<T>> Children(const ObjectRef& node) const {
    std::vector<Ref<T>> children;
    for (const std::uint32_t child : children_[NumberOf(node)]) children.push_back(At(child));
    return children;
  }

  /// In constant time. Each node dominates itself.
  [[nodiscard]] bool Dominates(const ObjectRef& dominator, const ObjectRef& node) const {
    const std::uint32_t above = NumberOf(dominator);
    return position_[NumberOf(node)] - position_[above] < size_[above];
  }

 private:
  using Graph = detail::NumberedGraph<>;

  void Build() {
    const auto count = static_cast<std::uint32_t>(graph_.vertices.size());
    parent_ = detail::ImmediateDominators(graph_.predecessors, count);
    for (std::uint32_t& parent : parent_) parent = graph_.Shows(parent) ? parent : parent_[parent];
    children_ = detail::Adjacency(count, [&](auto add) {
      for (std::uint32_t v = 1; v < count; ++v) {
        if (graph_.Shows(v)) add(parent_[v], v);
      }
    });
    size_.assign(count, 1);
    for (std::uint32_t v = count; v-- > 1;) size_[parent_[v]] += size_[v];
    position_.resize(count);
    for (std::uint32_t v = 0; v < count; ++v) {
      std::uint32_t next = position_[v] + 1;
      for (const std::uint32_t child : children_[v]) position_[child] = std::exchange(next, next + size_[child]);
    }
  }

  [[nodiscard]] std::uint32_t NumberOf(const ObjectRef& node) const {
    if (!contains(node)) throw KeyError("this ", node->GetTypeKey(), " cannot be reached from the entry");
    return graph_.Find(node);
  }
  [[nodiscard]] Ref<T> At(std::uint32_t number) const { return detail::Share<Ref<T>>(graph_.vertices[number].get()); }

  Graph graph_;
  std::vector<std::uint32_t> parent_;
  detail::Adjacency children_;
  /// What a node dominates has the `size_` positions from its own.
  std::vector<std::uint32_t> position_;
  std::vector<std::uint32_t> size_;
};

template <class T>
DominatorTree(const Ref<T>&) -> DominatorTree<Object>;
template <class T, class Successors>
DominatorTree(const Ref<T>&, Successors&&) -> DominatorTree<T>;

}  // namespace reflir
