// Visiting each distinct node of a graph once, at any depth.
//
// Walks follow every field but caches. Callbacks see nodes and tensors. They do not see arrays and maps, only the
// items.
#pragma once

#include <cstdint>
#include <reflir/impl/node/callback.hpp>
#include <reflir/reflect/declare.hpp>
#include <type_traits>

namespace reflir {

/// What a callback of a walk may return. `kSkip` leaves out what is under the node.
enum class WalkAction : std::uint8_t {
  kContinue,
  kSkip,  ///< From `before`: leave out this node's `after`, and whatever is reached only through it.
  kStop,
};

namespace detail {

template <class Visit>
WalkAction CallWalker(Visit& visit, const ObjectRef& node) {
  if constexpr (std::is_same_v<decltype(visit(node)), WalkAction>) {
    return visit(node);
  } else {
    static_assert(std::is_void_v<decltype(visit(node))>, "reflir: a walk's callback returns a WalkAction or nothing");
    visit(node);
    return WalkAction::kContinue;
  }
}

using WalkCallback = Callback<WalkAction(const ObjectRef&)>;

/// Either callback may be empty.
REFLIR_API bool WalkGraph(const ObjectRef& root, WalkCallback before, WalkCallback after);

}  // namespace detail

/// Visits each distinct node once, in field order. It calls `before(node)` on the way down, and `after(node)` once the
/// node's children are done. Each callback takes a `const ObjectRef&`, and returns a WalkAction or nothing. Returns
/// false if a callback has stopped the walk.
template <class Before, class After>
bool Walk(const ObjectRef& root, Before&& before, After&& after) {
  return detail::WalkGraph(
      root, [&](const ObjectRef& node) { return detail::CallWalker(before, node); },
      [&](const ObjectRef& node) { return detail::CallWalker(after, node); });
}

/// Visits each distinct node once, parents before children.
///
///     int sums = 0;
///     Walk(root, [&](const ObjectRef& node) { sums += node->IsInstance<Add>() ? 1 : 0; });
template <class Before>
bool Walk(const ObjectRef& root, Before&& before) {
  return detail::WalkGraph(root, [&](const ObjectRef& node) { return detail::CallWalker(before, node); }, {});
}

/// Visits each distinct node once, children before parents, which is a topological order.
template <class Visit>
bool PostOrderVisit(const ObjectRef& root, Visit&& visit) {
  return detail::WalkGraph(root, {}, [&](const ObjectRef& node) { return detail::CallWalker(visit, node); });
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/walk.ipp>
#endif
