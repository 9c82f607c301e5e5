// Converting a pattern's numbers to the type of the field that they are compared with, so that matching can be exact.
#pragma once

#include <cstdint>
#include <reflir/algo/equal.hpp>
#include <reflir/core/array.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/floats.hpp>
#include <reflir/impl/structure/children.hpp>
#include <reflir/reflect/field.hpp>
#include <vector>

namespace reflir::detail {

inline bool IsInteger(const Any& value) { return value.kind() == Any::Kind::kInt || value.kind() == Any::Kind::kUInt; }

/// Converts a number to a floating-point field's type. 0.1 becomes 0.1F for a float, since that is how people write it.
/// An integer that the type would round, and a number that is out of its range, stay as they are and so match nothing.
inline Any AsFloatOf(const FieldType& type, const Any& number) {
  const double wide = number.cast<double>();
  const double own = type.size == sizeof(float) ? Widen(Narrow(wide)) : wide;
  if (!IsInteger(number)) {
    const bool is_lost = IsFinite(own) != IsFinite(wide) || (BitsOf(own) << 1 == 0 && BitsOf(wide) << 1 != 0);
    return is_lost ? number : Any(own);
  }
  const bool is_exact =
      number.kind() == Any::Kind::kInt
          ? own < 0x1p63 && static_cast<std::uint64_t>(static_cast<std::int64_t>(own)) == number.bits()
          : own < 0x1p64 && static_cast<std::uint64_t>(own) == number.bits();
  return is_exact ? Any(own) : number;
}

/// Returns the item type of the list that this field can hold, or null if it can hold none.
inline const FieldType* ItemTypeOf(const FieldType& type) {
  if (type.kind == FieldKind::kArray || type.kind == FieldKind::kSequence) return type.parts[0];
  if (type.kind == FieldKind::kMap || type.kind == FieldKind::kDictionary) return nullptr;
  for (const FieldType* part : type.parts) {
    if (const FieldType* item = ItemTypeOf(*part)) return item;
  }
  return nullptr;
}

/// Returns the type in which a field would hold the number, or null. Among the alternatives of a variant or a union, an
/// integer takes an integer type if there is one, and otherwise a number takes the widest floating-point type.
inline const FieldType* NumberTypeOf(const FieldType& type, const Any& number) {
  const bool is_integer = type.kind == FieldKind::kInt || type.kind == FieldKind::kUInt;
  if (type.kind == FieldKind::kFloat || (is_integer && IsInteger(number))) return &type;
  if (type.kind != FieldKind::kOptional && type.kind != FieldKind::kVariant && type.kind != FieldKind::kCustom &&
      type.kind != FieldKind::kAny) {
    return nullptr;
  }
  const FieldType* best = nullptr;
  for (const FieldType* part : type.parts) {
    const FieldType* own = NumberTypeOf(*part, number);
    if (own != nullptr && own->kind != FieldKind::kFloat) return own;
    if (own != nullptr && (best == nullptr || own->size > best->size)) best = own;
  }
  return best;
}

/// Returns the literal with its numbers, also those in a list, converted for a field of this type.
inline Any LiteralIn(const FieldType& type, const Any& literal) {
  if (const FieldType* item = literal.as<ArrayNode>() != nullptr ? ItemTypeOf(type) : nullptr) {
    Array<Any> items;
    for (const Any& one : ItemsOf(literal.object())) items.push_back(LiteralIn(*item, one));
    return items;
  }
  const FieldType* own =
      IsInteger(literal) || literal.kind() == Any::Kind::kFloat ? NumberTypeOf(type, literal) : nullptr;
  return own != nullptr && own->kind == FieldKind::kFloat ? AsFloatOf(*own, literal) : literal;
}

/// Compares as StructuralEqual does, except that a string in the literal also matches the DataType of that name.
inline bool EqualsLiteral(const Any& value, const Any& literal) {
  const auto same = [](const Any& a, const Any& b) {
    if (a == b) return true;
    if (a.kind() == Any::Kind::kDataType && b.is<String>()) return a.cast<DataType>().name() == b.cast<std::string>();
    return a.object() != nullptr && b.object() != nullptr && b.object()->GetTypeInfo().kind < NodeKind::kVariable &&
           StructuralEqual(a, b);
  };
  if (value.as<ArrayNode>() == nullptr || literal.as<ArrayNode>() == nullptr) return same(value, literal);
  return SameItems(ItemsOf(value.object()), ItemsOf(literal.object()), same);
}

}  // namespace reflir::detail
