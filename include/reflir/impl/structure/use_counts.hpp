// How often each node is used, in a graph that is being rewritten. A definition is not a use.
#pragma once

#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/structure/children.hpp>
#include <reflir/impl/structure/defined.hpp>
#include <reflir/impl/structure/pointer_map.hpp>

namespace reflir::detail {

/// Counts the edges to each vertex in two bits, which saturate at kMany. The counts are exact after the first Add.
/// Edges are never subtracted, so after a rewrite a count may be too high, but it is never too low.
class UseCounts {
 public:
  UseCounts() = default;
  /// Adds `root` at the first query or change, if there is one. So a sweep that finds no match walks the graph once.
  explicit UseCounts(const Object* root) : deferred_(root) {}

  /// Counts one edge to `root`, and the edges out of each vertex under it that has not been counted before. It calls
  /// `on_new(vertex)` for each such vertex.
  template <class OnNew = void (*)(const Object*)>
  void Add(
      const Object* root, OnNew on_new = [](const Object* /*vertex*/) {}) {
    pending_.Add(root);
    while (!pending_.nodes.empty()) {
      const Object* node = pending_.nodes.Pop();
      const unsigned before = counts_.Update(node, [](unsigned count) { return Min(count + 1, kMany); });
      if (before == 0) on_new(node);
      if (before == 0 && Has(node, kIsBinder)) NoteDefinitions(node);
      // Two nodes that share a container each use its items.
      if (before == 0 || (before == 1 && IsContainer(node))) pending_.AddChildrenOf(node);
    }
  }

  /// Gives `copy` the count of `node`. The copy has replaced the node, and its children have replaced the node's.
  void Rebuilt(const Object* node, const Object* copy) {
    counts_.Update(copy, [count = CountOf(node)](unsigned /*before*/) { return count; });
  }

  /// Counts a rule's result, which takes over the uses of `node`. Two edges are enough to stand for several.
  template <class OnNew>
  void Replaced(const Object* node, const Object* replacement, OnNew on_new) {
    if (!IsSingle(node)) Add(replacement, on_new);
    Add(replacement, on_new);
  }

  /// Call this before a node is freed, since another node may get its address.
  void Forget(const Object* node) {
    counts_.Clear(node);
    is_defined_.Clear(node);
  }

  [[nodiscard]] bool IsSingle(const Object* node) { return UsesOf(node) == 1; }
  [[nodiscard]] bool IsUsed(const Object* node) { return UsesOf(node) > 0; }

 private:
  static constexpr unsigned kMany = 3;

  unsigned CountOf(const Object* node) {
    if (deferred_ != nullptr) Add(Exchange(deferred_, nullptr));
    return counts_.Get(node);
  }

  int UsesOf(const Object* node) {
    const auto count = static_cast<int>(CountOf(node));
    return count - static_cast<int>(is_defined_.Get(node));
  }

  REFLIR_NOINLINE void NoteDefinitions(const Object* binder) {
    ForEachDefined(binder, [&](const Object* variable, const Object* /*holder*/) {
      is_defined_.Update(variable, [](unsigned /*before*/) { return 1U; });
    });
  }

  const Object* deferred_ = nullptr;
  AddressBits<2> counts_;  ///< The edges to each vertex, including a variable's definition.
  AddressBits<1> is_defined_;
  ChildList pending_;
};

}  // namespace reflir::detail
