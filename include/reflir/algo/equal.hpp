// Comparing graphs by structure.
#pragma once

#include <optional>
#include <reflir/algo/hash.hpp>
#include <reflir/core/any.hpp>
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
REFLIR_API [[nodiscard]] bool StructuralEqual(const Any& lhs, const Any& rhs, EqualOptions options = {});

namespace detail {

/// StructuralEqual, for where a glance usually tells: the nodes have the very same children, or differ in a number or
/// in the type of a child.
REFLIR_API REFLIR_NOINLINE bool EqualNodes(const Object* a, const Object* b);

}  // namespace detail

/// For unordered containers, with StructuralHasher.
struct StructuralEqualTo {
  EqualOptions options;
  REFLIR_LAZY
  bool operator()(const Any& lhs, const Any& rhs) const { return StructuralEqual(lhs, rhs, options); }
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
REFLIR_API [[nodiscard]] std::optional<Difference> FirstDifference(const Any& lhs, const Any& rhs,
                                                                   EqualOptions options = {});

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/equal.ipp>
#endif
