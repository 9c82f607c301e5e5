// The vertices that a root reaches, numbered depth first, with the edges that lead to each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/adjacency.hpp>
#include <reflir/impl/structure/children.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <utility>

namespace reflir::detail {

REFLIR_LAZY
class NumberedGraph {
 public:
  static constexpr std::uint32_t kAbsent = UINT32_MAX;

  /// The vertices in depth-first preorder. The root is 0.
  LeanVector<ObjectRef> vertices;
  /// For each vertex but the root, the first predecessor is its parent in the depth-first search.
  Adjacency predecessors;

  /// `successors(vertex, add)` must call `add(ObjectRef)` for each successor of the vertex. The graph may have cycles.
  template <class Successors>
  NumberedGraph(const ObjectRef& root, Successors successors) {
    if (!root.defined()) ThrowNull("root");
    LeanVector<std::pair<std::uint32_t, std::uint32_t>> edges;
    for (LeanVector<std::pair<ObjectRef, std::uint32_t>> pending{{root, kAbsent}}; !pending.empty();) {
      auto [vertex, from] = std::move(pending.back());
      pending.pop_back();
      const auto next = static_cast<std::uint32_t>(vertices.size());
      std::uint32_t& known = numbers_[vertex.get()];
      if (from != kAbsent) edges.push_back({known != 0 ? known - 1 : next, from});
      if (known != 0) continue;
      known = next + 1;
      const auto first = static_cast<std::ptrdiff_t>(pending.size());
      successors(vertices.push_back(std::move(vertex)), [&](ObjectRef to) {
        pending.push_back({std::move(to), next});
      });
      Reverse(pending.begin() + first, pending.end());
    }
    predecessors = Adjacency(vertices.size(), [&](auto add) {
      for (const auto& [to, from] : edges) add(to, from);
    });
  }

  /// Takes each vertex's children as its successors. Arrays and maps are vertices too.
  explicit NumberedGraph(const ObjectRef& root)
      : NumberedGraph(root, [](const ObjectRef& vertex, auto add) {
          ChildList children;
          children.AddChildrenOf(vertex.get());
          for (const Object* child : children.nodes) add(Share(child));
        }) {}

  [[nodiscard]] std::uint32_t Find(const ObjectRef& vertex) const {
    const std::uint32_t* known = vertex.defined() ? numbers_.Find(vertex.get()) : nullptr;
    return known != nullptr ? *known - 1 : kAbsent;
  }

  /// Whether users see this vertex. They see no container, unless it is the root.
  [[nodiscard]] bool IsVisible(std::uint32_t number) const {
    return number == 0 || !IsContainer(vertices[number].get());
  }

 private:
  mutable PointerMap<std::uint32_t> numbers_;  ///< Each vertex's number plus one.
};

}  // namespace reflir::detail
