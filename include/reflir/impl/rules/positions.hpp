// Matching the fields of a node type by their positions.
#pragma once

#include <cstddef>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/rules/search.hpp>
#include <string_view>

namespace reflir::detail {

/// Whether a field of this type could equal the literal, which is a number, a bool or a string.
REFLIR_API bool MayHoldScalar(const FieldType& type, const Any& literal);

REFLIR_API [[noreturn]] REFLIR_COLD void ThrowNeverMatches(const TypeInfo& owner, const FieldInfo& field,
                                                           std::string_view found);

/// Throws a TypeError if the pattern is a number, a bool or a string, and the field cannot hold such a value.
REFLIR_API void CheckLiteral(const TypeInfo& owner, const FieldInfo& field, const PatternNode& pattern);

/// Throws a TypeError if the pattern can plainly never match a value of this field.
REFLIR_API REFLIR_COLD void CheckCanMatchField(const TypeInfo& owner, const FieldInfo& field,
                                               const PatternNode& pattern);

/// Returns the fields that `count` positions refer to. These are the type's own fields. If it has fewer than `count`,
/// its parent's come before them, and so on. Spans and caches have no position, and nor does an inherited field that is
/// `ignored`, `carry_over` or `keyword_only`.
REFLIR_API REFLIR_COLD LeanVector<const FieldInfo*> PositionsOf(const TypeInfo& type, std::size_t count);

/// Builds the pattern for `Of<T>(parts...)`. With `commutes`, the last two parts match in either order.
REFLIR_API REFLIR_COLD Search MatchPositions(const TypeInfo& type, const LeanVector<Search>& parts, bool commutes);

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/rules/positions.ipp>
#endif
