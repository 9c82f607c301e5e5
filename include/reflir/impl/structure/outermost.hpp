// Finding the functions of a module, or any other outermost nodes of a kind.
#pragma once

#include <reflir/algo/rewrite.hpp>
#include <reflir/algo/walk.hpp>
#include <vector>

namespace reflir::detail {

/// Returns the nodes that pass `is_one`, without looking inside them. Each is listed once, in the order of a walk. The
/// root itself may be one.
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

/// Returns the root with each `before[i]` replaced by `after[i]`.
template <class Nodes>
ObjectRef WithOutermost(const ObjectRef& root, const Nodes& before, const Nodes& after) {
  if (before == after) return root;
  Map<ObjectRef, ObjectRef> replacements;
  for (std::size_t i = 0; i < before.size(); ++i) replacements.Set(before[i], after[i]);
  return Substitute(root, replacements);
}

}  // namespace reflir::detail
