// Visiting each distinct node of a graph once, at any depth.
//
// Walks follow every field but caches. They go through arrays and maps without showing them, and do show tensors.
#pragma once

#include <cstdint>
#include <reflir/impl/structure/fold.hpp>
#include <span>
#include <type_traits>

namespace reflir {

/// What a callback of a walk may return. `kSkip` leaves out what is under the node.
enum class WalkAction : std::uint8_t {
  kContinue,
  kSkip,  ///< From `before`: leave out this node's `after`, and whatever is reached only through it.
  kStop,
};

namespace detail {

template <class Callback>
WalkAction CallWalker(Callback& callback, const Object* node) {
  if (!IsNode(node)) return WalkAction::kContinue;
  const ObjectRef handle = Share(node);
  if constexpr (std::is_same_v<decltype(callback(handle)), WalkAction>) {
    return callback(handle);
  } else {
    static_assert(std::is_void_v<decltype(callback(handle))>,
                  "reflir: a walk's callback returns a WalkAction or nothing");
    callback(handle);
    return WalkAction::kContinue;
  }
}

struct NoValue {};

template <class Before, class After>
struct Walker {
  bool Enter(const Object* node, NoValue& /*value*/, ChildList& children) {
    if (!Obey(CallWalker(before, node))) return false;
    children.AddChildrenOf(node);
    return true;
  }
  void Leave(const Object* node, NoValue& /*value*/, std::span<NoValue> /*results*/) { Obey(CallWalker(after, node)); }

  bool Obey(WalkAction action) {
    if (action == WalkAction::kStop) {
      fold.Stop();
      finished = false;
    }
    return action == WalkAction::kContinue;
  }

  Before& before;
  After& after;
  Fold<NoValue> fold{};
  bool finished = true;
};

}  // namespace detail

/// Calls `before(node)` on the way down and `after(node)` once the node's children are done, in field order.
/// Each takes a `const ObjectRef&` and returns a WalkAction or nothing. Returns false if one of them stopped it.
template <class Before, class After>
bool Walk(const ObjectRef& root, Before&& before, After&& after) {
  const ObjectRef held = root;  // NOLINT(performance-unnecessary-copy-initialization): a callback may reset it.
  detail::Walker<Before, After> walker{before, after};
  if (held.defined()) walker.fold.Run(held.get(), walker);
  return walker.finished;
}

/// Parents before children.
template <class Before>
bool Walk(const ObjectRef& root, Before&& before) {
  return Walk(root, before, [](const ObjectRef& /*node*/) {});
}

/// Children before parents, which is a topological order.
template <class Visit>
bool PostOrderVisit(const ObjectRef& root, Visit&& visit) {
  return Walk(
      root, [](const ObjectRef& /*node*/) {}, visit);
}

}  // namespace reflir
