// The nodes directly inside a node.
#pragma once

#include <algorithm>
#include <cstddef>
#include <reflir/impl/structure/children.hpp>

namespace reflir {

/// Calls `visit(const ObjectRef&)` for each child that is not null, in field order, and again if it stands twice. Like
/// a walk, it goes through arrays and maps and leaves out caches.
template <class Visit>
void ForEachChild(const ObjectRef& node, Visit&& visit) {
  const ObjectRef held = node;  // NOLINT(performance-unnecessary-copy-initialization): the callback may reset it.
  detail::ChildList pending;
  const auto open = [&](const Object* vertex) {
    const std::size_t first = pending.nodes.size();
    pending.AddChildrenOf(vertex);
    std::reverse(pending.nodes.begin() + first, pending.nodes.end());
  };
  for (open(&*held); !pending.nodes.empty();) {
    const Object* child = pending.nodes.Pop();
    if (detail::IsNode(child)) {
      visit(static_cast<const ObjectRef&>(detail::Share(child)));
    } else {
      open(child);
    }
  }
}

}  // namespace reflir
