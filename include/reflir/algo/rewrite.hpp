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

/// Rewrites a graph like the overload below, but first calls `before(node)` on the way down. A result that is not null
/// replaces the node, and nothing under the node is visited. Return the node itself to leave it alone, or null to go on
/// into its children.
template <class Before, class After>
[[nodiscard]] ObjectRef Rewrite(const ObjectRef& root, Before&& before, After&& after) {
  return detail::RewriteGraph(
      root, [&](ObjectRef&& node) { return ObjectRef(before(std::move(node))); },
      [&](ObjectRef&& node) -> ObjectRef { return after(std::move(node)); });
}

/// Rewrites a graph bottom-up. `after(node)` is called once for each distinct node, whose children have been rewritten
/// already, and returns the node to use in its place.
///
///     const ObjectRef doubled = Rewrite(root, [](const ObjectRef& node) -> ObjectRef {
///       if (const Num* num = node.as<Num>()) return Make<Num>(2 * num->value);
///       return node;
///     });
///
/// Sharing is kept, and untouched nodes are reused. A rebuilt node keeps its other fields, and has empty caches. Throws
/// a TypeError if a result does not fit the field that it goes in. Null fits only a field that is `optional` or
/// `ignored`, and clears that field.
template <class After>
[[nodiscard]] ObjectRef Rewrite(const ObjectRef& root, After&& after) {
  return detail::RewriteGraph(root, {}, [&](ObjectRef&& node) -> ObjectRef { return after(std::move(node)); });
}

/// Replaces each key by its value, all at once and everywhere, even at a variable's definition. The replacements are
/// not searched for further keys. Keys are found by identity, except that those of NodeKind::kSymbol are found by their
/// fields. To respect scopes, use SubstituteFree.
///
///     const ObjectRef swapped = Substitute(root, {{x, y}, {y, x}});
REFLIR_API [[nodiscard]] ObjectRef Substitute(const ObjectRef& root, const Map<ObjectRef, ObjectRef>& replacements);

/// Returns a graph with the same structure and sharing, which has only singletons in common with the original.
/// Variables and tensors are copied too, so the copy of a graph with free variables equals the original only under
/// `map_free_vars`.
template <class H>
  requires std::convertible_to<H, ObjectRef>
[[nodiscard]] H DeepCopy(const H& root) {
  return Downcast<H>(detail::CopyGraph(root));
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/rewrite.ipp>
#endif
