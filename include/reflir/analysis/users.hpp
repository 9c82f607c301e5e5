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

/// A node's users are the nodes under `root` that have it as a child, other than to define it. This keeps the graph
/// alive, and threads may share it.
class Users {
 public:
  REFLIR_API explicit Users(const ObjectRef& root);

  REFLIR_API [[nodiscard]] bool contains(const ObjectRef& node) const;

  /// Each once, in the order in which a walk enters them. There are none for the root, or for a node outside the graph.
  REFLIR_API [[nodiscard]] std::vector<ObjectRef> Of(const ObjectRef& node) const;

  /// In how many places they hold it, which is 2 for the `x` of `x * x`.
  REFLIR_API [[nodiscard]] std::size_t UseCount(const ObjectRef& node) const;

 private:
  using Graph = detail::NumberedGraph<void>;

  /// A container that holds the node only through another counts once, since there can be too many paths to it.
  REFLIR_API [[nodiscard]] detail::LeanVector<std::uint32_t> Uses(const ObjectRef& node) const;

  std::shared_ptr<const Graph> graph_;
  std::shared_ptr<const detail::Adjacency> definers_;  ///< For each variable, the nodes that hold its definitions.
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/users.ipp>
#endif
