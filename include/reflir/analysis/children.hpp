// The nodes directly inside a node.
#pragma once

#include <reflir/impl/node/callback.hpp>
#include <reflir/reflect/declare.hpp>

namespace reflir {
namespace detail {
REFLIR_API void VisitEachChild(const ObjectRef& node, Callback<void(const ObjectRef&)> visit);
}  // namespace detail

/// Calls `visit(const ObjectRef&)` for each child of the node that is not null, in field order. A child that appears
/// twice is visited twice. Like a walk, it goes through arrays and maps and leaves out caches.
template <class Visit>
void ForEachChild(const ObjectRef& node, Visit&& visit) {
  detail::VisitEachChild(node, [&](const ObjectRef& child) { visit(child); });
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/children.ipp>
#endif
