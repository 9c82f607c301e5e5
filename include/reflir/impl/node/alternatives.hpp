// Keeping the alternatives of variants while a field's value passes through an Any, which forgets them.
//
// An Any holds a variant's value but not its index, so alternative 1 of a `variant<int32_t, int64_t>` would come back
// as alternative 0. To prevent that, AlternativesOf makes a record of the indices in a field, which travels beside the
// value. WithAlternatives then wraps each variant's value in a CaseNode that names the alternative.
//
// For a variant, the record is [AlternativeKey of the alternative, its index, the record of its value]. For a sequence,
// a dictionary or a struct it is a list with a record for each item. For a value without variants it is `false`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/conversions.hpp>
#include <reflir/reflect/field.hpp>

namespace reflir::detail {

/// Whether there is a variant anywhere in the type. The search stops after four levels of structs, since a struct may
/// hold a vector of itself.
inline bool HasVariant(const FieldType& type, int depth = 0) {
  if (type.kind < FieldKind::kSequence || type.kind == FieldKind::kCustom) return false;
  bool found = type.kind == FieldKind::kVariant;
  for (const FieldType* part : type.parts) found = found || HasVariant(*part, depth);
  if (type.kind != FieldKind::kStruct || depth == 4) return found;
  for (const FieldInfo& field : type.fields()) found = found || HasVariant(*field.type, depth + 1);
  return found;
}

/// A hash that identifies an alternative's type. It is the same in every module, and in every variant that has the
/// type.
inline Any AlternativeKey(const FieldType& type) {
  std::uint64_t hash = HashMix(HashMix(HashBytes(type.enum_name), static_cast<std::uint64_t>(type.kind)), type.size);
  if (type.node_type != nullptr) hash = HashMix(hash, type.node_type->hash());
  for (const FieldType* part : type.parts) hash = HashMix(hash, AlternativeKey(*part).bits());
  return static_cast<std::int64_t>(hash);
}

/// Returns the record for the field at `field`.
REFLIR_LAZY
Any AlternativesOf(const FieldType& type, const void* field) {
  if (!HasVariant(type)) return false;
  Array<Any> records;
  if (type.kind == FieldKind::kStruct) {
    for (const FieldInfo& member : type.fields()) records.push_back(AlternativesOf(*member.type, member.In(field)));
  } else if (type.kind == FieldKind::kDictionary) {
    for (const auto& entry : type.entries(field)) records.push_back(AlternativesOf(*type.parts[1], entry.second));
  } else if (const FieldType::Contents held = type.open(field); type.kind == FieldKind::kSequence) {
    for (std::size_t i = 0; i < held.count; ++i) {
      records.push_back(AlternativesOf(*type.parts[0], ItemAt(type, held, i)));
    }
  } else if (type.kind == FieldKind::kOptional) {
    return held.count != 0 ? AlternativesOf(*type.parts[0], held.data) : Any(false);
  } else {
    const FieldType& alternative = *type.parts[held.count];
    records = {AlternativeKey(alternative), held.count, AlternativesOf(alternative, held.data)};
  }
  return records;
}

/// The index of the alternative, or null unless this is the record of a variant.
inline Any RecordedIndex(const Any& record) {
  const ArrayNode* list = record.as<ArrayNode>();
  return list != nullptr && !list->items.empty() && list->items[0].kind() == Any::Kind::kInt ? list->items[1] : Any();
}

/// Returns `value` with the alternatives in `record` marked, ready to be assigned to a field of this type. That may be
/// another type than the record came from. If a variant lacks the recorded alternative, the value stays unmarked, and
/// the assignment picks an alternative as usual.
REFLIR_API Any WithAlternatives(const FieldType& type, const Any& value, const Any& record);

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/alternatives.ipp>
#endif
