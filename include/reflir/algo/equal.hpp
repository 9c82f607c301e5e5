// Comparing graphs by structure.
#pragma once

#include <optional>
#include <reflir/algo/hash.hpp>
#include <reflir/core/any.hpp>
#include <string>

namespace reflir {

/// Options for StructuralEqual and FirstDifference.
struct EqualOptions {
  /// Lets the free variables of the two graphs correspond one to one. Otherwise a free variable equals only itself.
  bool map_free_vars = false;
};

/// Whether two values have the same structure: nodes of the same types, with equal fields. It does not matter which
/// nodes are shared, and the graphs may have any depth.
///
///     StructuralEqual(Make<Let>(x, one, x), Make<Let>(y, one, y));  // True: both are `let v = 1 in v`.
///
/// Floats compare by their bits, except for a NaN's payload. Tensors compare by content, and maps in any order. Ignored
/// fields and caches are left out. Two bound variables are equal if they are defined at the same position. A type can
/// supply a value to be compared and hashed in place of its fields, with a member `Any StructuralKey() const`.
REFLIR_API [[nodiscard]] bool StructuralEqual(const Any& lhs, const Any& rhs, EqualOptions options = {});

namespace detail {

/// StructuralEqual with a fast path, for callers whose nodes usually have the very same children, or differ in a number
/// or in the type of a child.
REFLIR_API REFLIR_NOINLINE bool EqualNodes(const Object* a, const Object* b);

}  // namespace detail

/// StructuralEqual as a function object, for unordered containers. Use it with StructuralHasher.
struct StructuralEqualTo {
  EqualOptions options;
  REFLIR_LAZY
  bool operator()(const Any& lhs, const Any& rhs) const { return StructuralEqual(lhs, rhs, options); }
};

/// What FirstDifference finds: a path from the roots, and the two values there.
struct Difference {
  /// The path from the root, such as `args[1].attrs.strides[0]`. It is empty if the roots themselves differ.
  std::string path;
  Any lhs;
  Any rhs;
};

/// Returns the first place at which two values differ, or nothing if they are StructuralEqual. Fields are searched in
/// order, with definitions first. If one list is a prefix of the other, the place is the first item that only the
/// longer list has, and the other side is null.
///
///     if (const auto difference = FirstDifference(got, wanted)) std::cerr << difference->path;
REFLIR_API [[nodiscard]] std::optional<Difference> FirstDifference(const Any& lhs, const Any& rhs,
                                                                   EqualOptions options = {});

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/equal.ipp>
#endif
