// Defines what <reflir/algo/walk.hpp> declares.
#pragma once

#include <reflir/algo/walk.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/structure/bottom_up.hpp>

namespace reflir::detail {

/// The BottomUp policy behind Walk and PostOrderVisit.
REFLIR_LAZY
struct Walker {
  struct NoValue {};

  bool Enter(const Object* node, NoValue& /*value*/, ChildList& children) {
    if (!Ask(before, node)) return false;
    children.AddChildrenOf(node);
    return true;
  }
  void Leave(const Object* node, NoValue& /*value*/, LeanSpan<NoValue> /*results*/) { Ask(after, node); }

  /// Calls the callback if there is one and the vertex is a node. Returns whether to go on into the children.
  REFLIR_INLINE bool Ask(const WalkCallback& callback, const Object* node) {
    if (!callback || !IsNode(node)) return true;
    const WalkAction action = callback(Share(node));
    if (action == WalkAction::kStop) {
      bottom_up.Stop();
      finished = false;
    }
    return action == WalkAction::kContinue;
  }

  WalkCallback before;
  WalkCallback after;
  BottomUp<NoValue> bottom_up{};
  bool finished = true;
};

REFLIR_ENGINE bool WalkGraph(const ObjectRef& root, WalkCallback before, WalkCallback after) {
  const ObjectRef held = root;  // NOLINT(performance-unnecessary-copy-initialization): a callback may reset it.
  Walker<Late> walker{before, after};
  if (held.defined()) walker.bottom_up.Run(held.get(), walker);
  return walker.finished;
}

}  // namespace reflir::detail
