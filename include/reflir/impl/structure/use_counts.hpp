// How often each node of a graph is used while that is being rewritten. A definition is not a use.
#pragma once

#include <algorithm>
#include <reflir/impl/structure/children.hpp>
#include <reflir/impl/structure/defined.hpp>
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
      if (before == 0 && Has(node, kIsBinder)) NoteDefinitions(node);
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
  void Forget(const Object* node) {
    counts_.Clear(node);
    is_defined_.Clear(node);
  }

  [[nodiscard]] bool IsSingle(const Object* node) { return counts_.Get(node) == 1 + is_defined_.Get(node); }
  [[nodiscard]] bool IsUsed(const Object* node) { return counts_.Get(node) > is_defined_.Get(node); }

 private:
  static constexpr unsigned kMany = 3;

  REFLIR_NOINLINE void NoteDefinitions(const Object* binder) {
    ForEachDefined(binder, [&](const Object* variable, const Object* /*holder*/) {
      is_defined_.Update(variable, [](unsigned /*before*/) { return 1U; });
    });
  }

  AddressBits<2> counts_;  ///< Of edges.
  AddressBits<1> is_defined_;
  ChildList pending_;
};

}  // namespace reflir::detail
