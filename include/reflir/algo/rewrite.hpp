// Making a changed graph from an old one, which is left as it was.
#pragma once

#include <cstdint>
#include <reflir/algo/equal.hpp>
#include <reflir/impl/structure/fold.hpp>
#include <reflir/impl/structure/rebuild.hpp>
#include <span>
#include <unordered_map>
#include <utility>

namespace reflir {
namespace detail {

inline bool IsSingleton(const Object* node) { return node->GetTypeInfo().kind == NodeKind::kSingleton; }

template <class Policy>
ObjectRef RunRewrite(ObjectRef root, Policy policy) {  // NOLINT(performance-unnecessary-value-param): it holds it.
  if (!root.defined()) return nullptr;
  Registry::Get().Sync();
  return Lazily<Fold<Outcome>, Policy>().Run(root.get(), policy).Or(root.get());
}

/// Stands for an absent callback, which then costs nothing.
struct NoCallback {};

template <class Before, class After>
struct RewritePolicy {
  bool Enter(const Object* node, Outcome& outcome, ChildList& children) {
    if constexpr (!std::same_as<Before, NoCallback>) {
      if (ObjectRef replacement = IsNode(node) ? ObjectRef(before(Share(node))) : nullptr) {
        outcome.Set(node, std::move(replacement));
        return false;
      }
    }
    if (!IsSingleton(node)) children.AddChildrenOf(node);
    return true;
  }

  void Leave(const Object* node, Outcome& outcome, std::span<Outcome> results) {
    if (AnyChanged(results)) outcome.Set(node, Rebuilder<>(results).Copy(node));
    if constexpr (!std::same_as<After, NoCallback>) {
      if (IsNode(node)) outcome.Set(node, after(outcome.Or(node)));
    }
  }

  Before& before;
  After& after;
};

template <class Late = void>
struct CopyPolicy {
  static bool Enter(const Object* node, Outcome& /*outcome*/, ChildList& children) {
    if (IsSingleton(node) || BuiltinOf(node) == Builtin::kString) return false;
    children.AddChildrenOf(node);
    return true;
  }
  static void Leave(const Object* node, Outcome& outcome, std::span<Outcome> results) {
    outcome.Set(node, Rebuilder<Late>(results).Copy(node));
  }
};

}  // namespace detail

/// Like the one below, but first asks `before(node)` on the way down. A non-null answer replaces the node, and
/// nothing under it is visited; answer with the node itself to leave it alone.
template <class Before, class After>
[[nodiscard]] ObjectRef Rewrite(const ObjectRef& root, Before&& before, After&& after) {
  using Policy = detail::RewritePolicy<std::remove_reference_t<Before>, std::remove_reference_t<After>>;
  return detail::RunRewrite(root, Policy{before, after});
}

/// Bottom-up: `after(node)` gets each distinct node once, with its children already rewritten, and returns the
/// node to use. Sharing is kept, untouched nodes are reused, and a rebuilt node keeps its other fields and has
/// empty caches. Throws a TypeError if a result does not fit the field that it goes in. Null fits only a field
/// that is `optional` or `ignored`, and clears it.
template <class After>
[[nodiscard]] ObjectRef Rewrite(const ObjectRef& root, After&& after) {
  return Rewrite(root, detail::NoCallback{}, after);
}

/// Replaces each key by its value, all at once and everywhere, definitions included. Replacements are not
/// searched. Keys are found by identity, and those of NodeKind::kSymbol by their fields.
template <class Late = void>
[[nodiscard]] ObjectRef Substitute(const ObjectRef& root, const Map<ObjectRef, ObjectRef>& replacements) {
  const auto is_symbol = [](const ObjectRef& node) { return node->GetTypeInfo().kind == NodeKind::kSymbol; };
  detail::Lazily<std::unordered_map<ObjectRef, ObjectRef, StructuralHasher, StructuralEqualTo>, Late> symbols;
  for (const auto& [key, value] : replacements) {
    if (!key.defined() || !value.defined()) throw ValueError("Substitute was given a null key or replacement");
    if (is_symbol(key)) symbols.emplace(key, value);
  }
  const auto find = [&](const ObjectRef& node) -> ObjectRef {
    if (!is_symbol(node)) return replacements.Get(node).value_or(nullptr);
    const auto symbol = symbols.find(node);
    return symbol != symbols.end() ? symbol->second : nullptr;
  };
  return Rewrite(root, find, detail::NoCallback{});
}

/// A graph with the same structure and sharing, and only singletons in common. Variables and tensors are copied
/// too, so the copy of a graph with free variables equals it only under `map_free_vars`.
template <class H>
  requires std::convertible_to<H, ObjectRef>
[[nodiscard]] H DeepCopy(const H& root) {
  return Downcast<H>(detail::RunRewrite(root, detail::CopyPolicy<>{}));
}

}  // namespace reflir
