// How many edges lead to each node of a graph that is being rewritten.
#pragma once

#include <algorithm>
#include <cstdint>
#include <reflir/algo/detail/children.hpp>
#include <reflir/algo/detail/pointer_map.hpp>

namespace reflir::detail {

/// A count is exact after one Add. Edges are never taken away, so later it may be too high, but not too low.
class UseCounts {
 public:
  /// Counts an edge to `root`, and the edges of whatever under it is new.
  void Add(const Object* root) {
    pending_.Add(root);
    while (!pending_.nodes.empty()) {
      const Object* node = pending_.nodes.Pop();
      const std::uint8_t before = counts_[node];
      counts_[node] = std::min<std::uint8_t>(before + 1, kMany);
      // Two nodes that share a container each use its items.
      if (before == 0 || (before == 1 && IsContainer(node))) pending_.AddChildrenOf(node);
    }
  }

  /// `copy` takes the place of `node`, and its children have taken the places of that one's.
  void Rebuilt(const Object* node, const Object* copy) {
    const std::uint8_t count = counts_[node];
    counts_[copy] = count;
  }

  void Replaced(const Object* node, const Object* replacement) {
    if (!IsSingle(node)) Add(replacement);
    Add(replacement);
  }

  /// Call it before a node is freed, since another may get its address.
  void Forget(const Object* node) {
    if (std::uint8_t* count = counts_.Find(node)) *count = 0;
  }

  [[nodiscard]] bool IsSingle(const Object* node) {
    const std::uint8_t* count = counts_.Find(node);
    return count != nullptr && *count == 1;
  }

  void Clear() {
    counts_ = {};
    pending_.nodes.PopTo(0);
    pending_.temporaries.clear();
  }

 private:
  static constexpr std::uint8_t kMany = 2;

  PointerMap<std::uint8_t> counts_;
  ChildList pending_;
};

}  // namespace reflir::detail
