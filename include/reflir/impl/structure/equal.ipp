// Defines what <reflir/algo/equal.hpp> declares.
#pragma once

#include <cstdint>
#include <optional>
#include <reflir/algo/equal.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/structure/comparer.hpp>
#include <span>

namespace reflir {

REFLIR_ENGINE bool StructuralEqual(const Any& lhs, const Any& rhs, EqualOptions options) {
  return detail::Comparer<false, Late>(options.map_free_vars).Run(lhs, rhs);
}

namespace detail {

REFLIR_ENGINE bool EqualNodes(const Object* a, const Object* b) {
  if (a->GetTypeInfo().hash() != b->GetTypeInfo().hash()) return false;
  const FieldTable& table = FieldsOf(a->GetTypeInfo());
  bool is_certain = table.compares_plainly() && !table.may_hide_fields();
  for (const FieldInfo& field : is_certain ? table.compared() : std::span<const FieldInfo>()) {
    const bool is_word = field.shortcut == Shortcut::kRef || field.shortcut == Shortcut::kInt64;
    is_certain = is_certain && is_word;
    if (field.shortcut == Shortcut::kInt64 && ReadAs<std::int64_t>(field.In(a)) != ReadAs<std::int64_t>(field.In(b)))
      return false;
    if (field.shortcut != Shortcut::kRef || RefAt(field, a) == RefAt(field, b)) continue;
    is_certain = false;
    const Object* left = RefAt(field, a);
    const Object* right = RefAt(field, b);
    if (left == nullptr || right == nullptr || left->GetTypeInfo().hash() != right->GetTypeInfo().hash()) return false;
  }
  return is_certain || StructuralEqual(Share(a), Share(b));
}

}  // namespace detail

REFLIR_ENGINE std::optional<Difference> FirstDifference(const Any& lhs, const Any& rhs, EqualOptions options) {
  detail::Comparer<true, Late> comparer(options.map_free_vars);
  if (comparer.Run(lhs, rhs)) return std::nullopt;
  const auto& mismatch = comparer.mismatch();
  return Difference{comparer.PathText(mismatch.path), mismatch.left, mismatch.right};
}

}  // namespace reflir
