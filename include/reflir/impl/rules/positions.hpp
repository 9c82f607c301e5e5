// Matching the fields of a node type by their positions.
#pragma once

#include <cstddef>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/rules/search.hpp>
#include <string_view>

namespace reflir::detail {

/// Whether a value of this type may be a number, a bool or a string, as the literal is.
REFLIR_API bool MayHoldScalar(const FieldType& type, const Any& literal);

REFLIR_API [[noreturn]] REFLIR_COLD void ThrowNeverMatches(const TypeInfo& owner, const FieldInfo& field,
                                                           std::string_view found);

/// Throws a TypeError if the pattern is a number, a bool or a string, and the field holds no such thing.
REFLIR_API void CheckLiteral(const TypeInfo& owner, const FieldInfo& field, const PatternNode& pattern);

/// Throws a TypeError if the pattern can plainly never match a value of this field.
REFLIR_API REFLIR_COLD void CheckPlace(const TypeInfo& owner, const FieldInfo& field, const PatternNode& pattern);

/// A type's own fields. If they are fewer than `count`, its parent's come first, and so on. Spans have no position.
REFLIR_API REFLIR_COLD LeanVector<const FieldInfo*> PositionsOf(const TypeInfo& type, std::size_t count);

/// With `commutes`, the last two parts match in either order.
REFLIR_API REFLIR_COLD Search MatchPositions(const TypeInfo& type, const LeanVector<Search>& parts, bool commutes);

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/rules/positions.ipp>
#endif
