// Who reads each node of a graph.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/structure/numbered_graph.hpp>
#include <utility>
#include <vector>

namespace reflir {

/// A node's users are the nodes under `root` that have it as a child. This keeps the graph alive, and threads may
/// share it.
class Users {
 public:
  template <class = void>
  explicit Users(const ObjectRef& root) : graph_(root) {}

  [[nodiscard]] bool contains(const ObjectRef& node) const { return graph_.Find(node) != Graph::kAbsent; }

  /// Each once, in the order in which a walk enters them. There are none for the root, or for a node outside the graph.
  [[nodiscard]] std::vector<ObjectRef> Of(const ObjectRef& node) const {
    std::vector<std::uint32_t> numbers = Uses(node);
    std::sort(numbers.begin(), numbers.end());
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    std::vector<ObjectRef> users;
    users.reserve(numbers.size());
    for (const std::uint32_t number : numbers) users.push_back(graph_.vertices[number]);
    return users;
  }

  /// In how many places they hold it, which is 2 for the `x` of `x * x`.
  [[nodiscard]] std::size_t UseCount(const ObjectRef& node) const { return Uses(node).size(); }

 private:
  using Graph = detail::NumberedGraph<>;

  /// A container that holds the node only through another counts once, since there can be too many paths to it.
  [[nodiscard]] std::vector<std::uint32_t> Uses(const ObjectRef& node) const {
    std::vector<std::uint32_t> uses;
    if (!contains(node)) return uses;
    const std::uint32_t used = graph_.Find(node);
    detail::PointerMap<bool> met;
    for (std::vector<std::uint32_t> pending{used}; !pending.empty();) {
      const std::uint32_t held = pending.back();
      pending.pop_back();
      for (const std::uint32_t holder : graph_.predecessors[held]) {
        if (graph_.Shows(holder)) {
          uses.push_back(holder);
        } else if (held == used || !std::exchange(met[graph_.vertices[holder].get()], true)) {
          pending.push_back(holder);
        }
      }
    }
    return uses;
  }

  Graph graph_;
};

}  // namespace reflir
