// Defines what <reflir/impl/node/alternatives.hpp> declares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/alternatives.hpp>
#include <reflir/impl/node/conversions.hpp>
#include <reflir/reflect/field.hpp>
#include <string>
#include <vector>

namespace reflir::detail {

REFLIR_ENGINE Any WithAlternatives(const FieldType& type, const Any& value, const Any& record) {
  if (record.as<ArrayNode>() == nullptr || !HasVariant(type)) return value;
  if (type.kind == FieldKind::kOptional) {
    return value.defined() ? WithAlternatives(*type.parts[0], value, record) : value;
  }
  const ArrayItems& records = record.as<ArrayNode>()->items;
  if (const Any index = RecordedIndex(record); index.defined()) {
    if (type.kind != FieldKind::kVariant) return WithAlternatives(type, value, records[2]);
    // The search starts at the recorded index, which therefore wins if two alternatives have the same type.
    for (std::size_t i = 0; i < type.parts.size(); ++i) {
      const auto at = static_cast<std::size_t>((index.bits() + i) % type.parts.size());
      if (AlternativeKey(*type.parts[at]) != records[0] || !type.parts[at]->holds(value)) continue;
      return Make<CaseNode>(static_cast<std::int64_t>(at), WithAlternatives(*type.parts[at], value, records[2]));
    }
    return value;
  }
  std::size_t next = 0;
  const auto marked = [&](const FieldType& part, const Any& item) {
    return next < records.size() ? WithAlternatives(part, item, records[next++]) : item;
  };
  if (type.kind == FieldKind::kSequence && value.as<ArrayNode>() != nullptr) {
    Array<Any> items;
    for (const Any& item : ItemsOf(value)) items.push_back(marked(*type.parts[0], item));
    return items;
  }
  if (type.kind < FieldKind::kDictionary || value.as<MapNode>() == nullptr) return value;
  Map<Any, Any> entries;
  for (const auto& [key, item] : EntriesOf(value)) {
    const bool is_struct = type.kind == FieldKind::kStruct;
    entries.Set(key,
                marked(is_struct ? *type.fields().Get(key.template cast<std::string>()).type : *type.parts[1], item));
  }
  return entries;
}

}  // namespace reflir::detail
