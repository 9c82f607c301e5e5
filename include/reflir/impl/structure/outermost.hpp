// Finding the functions of a module, or any other outermost nodes of a kind.
#pragma once

#include <reflir/algo/rewrite.hpp>
#include <reflir/algo/walk.hpp>
#include <vector>

namespace reflir::detail {

/// Each once, in the order of a walk. The root counts.
template <class Test>
std::vector<ObjectRef> Outermost(const ObjectRef& root, Test is_one) {
  std::vector<ObjectRef> found;
  Walk(root, [&](const ObjectRef& node) {
    if (!is_one(node)) return WalkAction::kContinue;
    found.push_back(node);
    return WalkAction::kSkip;
  });
  return found;
}

/// The root with each of `after` in the place of that of `before`.
template <class Nodes>
ObjectRef WithOutermost(const ObjectRef& root, const Nodes& before, const Nodes& after) {
  if (before == after) return root;
  Map<ObjectRef, ObjectRef> replacements;
  for (std::size_t i = 0; i < before.size(); ++i) replacements.Set(before[i], after[i]);
  return Substitute(root, replacements);
}

}  // namespace reflir::detail
