// Making a changed graph from an old one, which is left as it was.
#pragma once

#include <concepts>
#include <reflir/algo/equal.hpp>
#include <reflir/impl/node/callback.hpp>
#include <reflir/reflect/register.hpp>
#include <utility>

namespace reflir {
namespace detail {

using RewriteCallback = Callback<ObjectRef(ObjectRef&&)>;

/// Either callback may be empty.
REFLIR_API ObjectRef RewriteGraph(const ObjectRef& root, RewriteCallback before, RewriteCallback after);
REFLIR_API ObjectRef CopyGraph(const ObjectRef& root);

}  // namespace detail

/// Like the one below, but first asks `before(node)` on the way down. A non-null answer replaces the node, and
/// nothing under it is visited; answer with the node itself to leave it alone.
template <class Before, class After>
[[nodiscard]] ObjectRef Rewrite(const ObjectRef& root, Before&& before, After&& after) {
  return detail::RewriteGraph(
      root, [&](ObjectRef&& node) { return ObjectRef(before(std::move(node))); },
      [&](ObjectRef&& node) -> ObjectRef { return after(std::move(node)); });
}

/// Bottom-up: `after(node)` gets each distinct node once, with its children already rewritten, and returns the
/// node to use. Sharing is kept, untouched nodes are reused, and a rebuilt node keeps its other fields and has
/// empty caches. Throws a TypeError if a result does not fit the field that it goes in. Null fits only a field
/// that is `optional` or `ignored`, and clears it.
template <class After>
[[nodiscard]] ObjectRef Rewrite(const ObjectRef& root, After&& after) {
  return detail::RewriteGraph(root, {}, [&](ObjectRef&& node) -> ObjectRef { return after(std::move(node)); });
}

/// Replaces each key by its value, all at once and everywhere, definitions included. Replacements are not
/// searched. Keys are found by identity, and those of NodeKind::kSymbol by their fields.
REFLIR_API [[nodiscard]] ObjectRef Substitute(const ObjectRef& root, const Map<ObjectRef, ObjectRef>& replacements);

/// A graph with the same structure and sharing, and only singletons in common. Variables and tensors are copied
/// too, so the copy of a graph with free variables equals it only under `map_free_vars`.
template <class H>
  requires std::convertible_to<H, ObjectRef>
[[nodiscard]] H DeepCopy(const H& root) {
  return Downcast<H>(detail::CopyGraph(root));
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/rewrite.ipp>
#endif
