// Who reads each node of a graph.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <reflir/reflect/declare.hpp>
#include <vector>

namespace reflir {
namespace detail {
template <class>
class NumberedGraph;
class Adjacency;
}  // namespace detail

/// An index from each node under `root` to its users: the nodes that have it as a child, other than to define it. It
/// keeps the graph alive, and threads may share it.
///
///     const bool is_dead = Users(root).UseCount(variable) == 0;
class Users {
 public:
  REFLIR_API explicit Users(const ObjectRef& root);

  REFLIR_API [[nodiscard]] bool contains(const ObjectRef& node) const;

  /// Returns the node's users, each once, in the order in which a walk enters them. The root has none, and nor has a
  /// node outside the graph.
  REFLIR_API [[nodiscard]] std::vector<ObjectRef> Of(const ObjectRef& node) const;

  /// Returns the number of places in which users hold the node, which is 2 for the `x` of `x * x`.
  REFLIR_API [[nodiscard]] std::size_t UseCount(const ObjectRef& node) const;

 private:
  using Graph = detail::NumberedGraph<void>;

  /// Returns the number of the user for each use. A container that holds the node only through another container is
  /// followed once, since there can be exponentially many paths through nested containers.
  REFLIR_API [[nodiscard]] detail::LeanVector<std::uint32_t> Uses(const ObjectRef& node) const;

  std::shared_ptr<const Graph> graph_;
  std::shared_ptr<const detail::Adjacency> definers_;  ///< For each variable, the nodes that hold its definitions.
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/users.ipp>
#endif
