// Defines what <reflir/analysis/children.hpp> declares.
#pragma once

#include <cstddef>
#include <reflir/analysis/children.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/structure/children.hpp>

namespace reflir::detail {

REFLIR_ENGINE void VisitEachChild(const ObjectRef& node, Callback<void(const ObjectRef&)> visit) {
  const ObjectRef held = node;  // NOLINT(performance-unnecessary-copy-initialization): the callback may reset it.
  ChildList pending;
  // Children are pushed in reverse, so that they are popped in field order. A container is replaced by its items.
  const auto open = [&](const Object* vertex) {
    const std::size_t first = pending.nodes.size();
    pending.AddChildrenOf(vertex);
    Reverse(pending.nodes.begin() + first, pending.nodes.end());
  };
  for (open(&*held); !pending.nodes.empty();) {
    const Object* child = pending.nodes.Pop();
    if (IsNode(child)) {
      visit(Share(child));
    } else {
      open(child);
    }
  }
}

}  // namespace reflir::detail
