// Comparing graphs by structure.
#pragma once

#include <optional>
#include <reflir/impl/structure/comparer.hpp>
#include <string>

namespace reflir {

/// For StructuralEqual and FirstDifference.
struct EqualOptions {
  /// Lets free variables correspond one to one, where otherwise each equals only itself.
  bool map_free_vars = false;
};

/// Compares nodes by type and fields, whatever is shared, at any depth.
///
/// Floats compare by bits without a NaN's payload, tensors by content, and maps in any order. Ignored fields and
/// caches are left out. A bound variable matches by the position of its definition, within its scope.
/// A type can replace its fields by a value to compare and hash, with a member `Any StructuralKey() const`.
template <class Late = void>
[[nodiscard]] bool StructuralEqual(const Any& lhs, const Any& rhs, EqualOptions options = {}) {
  return detail::Comparer<false, Late>(options.map_free_vars).Run(lhs, rhs);
}

namespace detail {

/// StructuralEqual, for where a glance usually tells: the nodes have the very same children, or differ in a number or
/// in the type of a child.
template <class = void>
REFLIR_NOINLINE bool EqualNodes(const Object* a, const Object* b) {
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

/// For unordered containers, with StructuralHasher.
struct StructuralEqualTo {
  EqualOptions options;
  template <class = void>
  bool operator()(const Any& lhs, const Any& rhs) const {
    return StructuralEqual(lhs, rhs, options);
  }
};

/// What FirstDifference finds: a path from the roots, and the two values there.
struct Difference {
  /// From the root, such as `args[1].attrs.strides[0]`. Empty when the roots themselves differ.
  std::string path;
  Any lhs;
  Any rhs;
};

/// The first place, in field order with definitions first, where StructuralEqual fails; nothing if it holds. If one
/// list is the start of the other, that is the first item that only the longer one has, and the other side is null.
template <class Late = void>
[[nodiscard]] std::optional<Difference> FirstDifference(const Any& lhs, const Any& rhs, EqualOptions options = {}) {
  detail::Comparer<true, Late> comparer(options.map_free_vars);
  if (comparer.Run(lhs, rhs)) return std::nullopt;
  const auto& mismatch = comparer.mismatch();
  return Difference{comparer.PathText(mismatch.path), mismatch.left, mismatch.right};
}

}  // namespace reflir
