// The BottomUp policy behind DeepCopy, which copies every vertex but singletons and strings.
#pragma once

#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/structure/rebuild.hpp>

namespace reflir::detail {

REFLIR_LAZY
struct CopyPolicy {
  static bool Enter(const Object* node, Outcome& /*outcome*/, ChildList& children) {
    if (IsSingleton(node) || BuiltinOf(node) == Builtin::kString) return false;
    children.AddChildrenOf(node);
    return true;
  }
  static void Leave(const Object* node, Outcome& outcome, LeanSpan<Outcome> results) {
    outcome.Set(node, Rebuilder<Late>(results).Copy(node));
  }
};

}  // namespace reflir::detail
