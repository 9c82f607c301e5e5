// Defines what <reflir/algo/rewrite.hpp> declares.
#pragma once

#include <reflir/algo/equal.hpp>
#include <reflir/algo/rewrite.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/structure/bottom_up.hpp>
#include <reflir/impl/structure/copy_policy.hpp>
#include <reflir/impl/structure/id_table.hpp>
#include <reflir/impl/structure/rebuild.hpp>
#include <reflir/impl/structure/run_rewrite.hpp>
#include <utility>

namespace reflir {
namespace detail {

/// The BottomUp policy behind Rewrite and Substitute. A vertex is copied only if one of its children has changed.
REFLIR_LAZY
struct RewritePolicy {
  bool Enter(const Object* node, Outcome& outcome, ChildList& children) const {
    if (before && IsNode(node)) {
      if (ObjectRef replacement = before(Share(node))) {
        outcome.Set(node, std::move(replacement));
        return false;
      }
    }
    if (!IsSingleton(node)) children.AddChildrenOf(node);
    return true;
  }

  void Leave(const Object* node, Outcome& outcome, detail::LeanSpan<Outcome> results) const {
    if (AnyChanged(results)) outcome.Set(node, Rebuilder<>(results).Copy(node));
    if (after && IsNode(node)) outcome.Set(node, after(outcome.Or(node)));
  }

  RewriteCallback before;
  RewriteCallback after;
};

REFLIR_ENGINE ObjectRef RewriteGraph(const ObjectRef& root, RewriteCallback before, RewriteCallback after) {
  return RunRewrite(root, RewritePolicy<Late>{before, after});
}

REFLIR_ENGINE ObjectRef CopyGraph(const ObjectRef& root) { return RunRewrite(root, CopyPolicy<Late>{}); }

}  // namespace detail

REFLIR_ENGINE ObjectRef Substitute(const ObjectRef& root, const Map<ObjectRef, ObjectRef>& replacements) {
  const auto is_symbol = [](const ObjectRef& node) { return node->GetTypeInfo().kind == NodeKind::kSymbol; };
  // A symbol matches every equal one. Its id is its position in `symbols`, and its replacement follows it there.
  detail::LeanVector<detail::Lazily<ObjectRef, Late>> symbols;
  detail::Lazily<detail::IdTable<>, Late> ids;
  for (const auto& [key, value] : replacements) {
    if (!key.defined() || !value.defined()) throw ValueError("Substitute was given a null key or replacement");
    if (!is_symbol(key)) continue;
    ids.MakeRoom();
    ids.Add(StructuralHash(key), static_cast<std::uint32_t>(symbols.size()));
    symbols.push_back(key);
    symbols.push_back(value);
  }
  const auto find = [&](const ObjectRef& node) -> ObjectRef {
    if (!is_symbol(node)) return replacements.Get(node).value_or(nullptr);
    const auto* id = ids.Find(StructuralHash(node), [&](std::uint32_t i) { return StructuralEqual(symbols[i], node); });
    return id != nullptr ? symbols[*id + 1] : nullptr;
  };
  return detail::RewriteGraph(root, find, {});
}

}  // namespace reflir
