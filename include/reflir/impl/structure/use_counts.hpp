// How many edges lead to each node of a graph that is being rewritten.
#pragma once

#include <algorithm>
#include <reflir/impl/structure/children.hpp>
#include <reflir/impl/structure/pointer_map.hpp>

namespace reflir::detail {

/// A count is exact after one Add. Edges are never taken away, so later it may be too high, but not too low.
class UseCounts {
 public:
  /// Counts an edge to `root`, and the edges of whatever under it is new. `on_new(vertex)` hears of those.
  template <class OnNew = void (*)(const Object*)>
  void Add(
      const Object* root, OnNew on_new = [](const Object* /*vertex*/) {}) {
    pending_.Add(root);
    while (!pending_.nodes.empty()) {
      const Object* node = pending_.nodes.Pop();
      const unsigned before = counts_.Update(node, [](unsigned count) { return std::min(count + 1, kMany); });
      if (before == 0) on_new(node);
      // Two nodes that share a container each use its items.
      if (before == 0 || (before == 1 && IsContainer(node))) pending_.AddChildrenOf(node);
    }
  }

  /// `copy` takes the place of `node`, and its children have taken the places of that one's.
  void Rebuilt(const Object* node, const Object* copy) {
    counts_.Update(copy, [count = counts_.Get(node)](unsigned /*before*/) { return count; });
  }

  template <class OnNew>
  void Replaced(const Object* node, const Object* replacement, OnNew on_new) {
    if (!IsSingle(node)) Add(replacement, on_new);
    Add(replacement, on_new);
  }

  /// Call it before a node is freed, since another may get its address.
  void Forget(const Object* node) { counts_.Clear(node); }

  [[nodiscard]] bool IsSingle(const Object* node) { return counts_.Get(node) == 1; }

 private:
  static constexpr unsigned kMany = 2;

  AddressBits<2> counts_;
  ChildList pending_;
};

}  // namespace reflir::detail
