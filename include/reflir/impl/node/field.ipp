// Defines what <reflir/reflect/field.hpp> declares.
#pragma once

#include <cstddef>
#include <reflir/core/any.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/reflect/field.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir {

REFLIR_ENGINE const FieldInfo* FieldTable::FindAlias(std::string_view name) const {
  for (const FieldInfo& field : fields_) {
    if (field.options.alias == name && !name.empty()) return &field;
  }
  return nullptr;
}

REFLIR_ENGINE void FieldTable::ThrowUnknown(std::string_view name) const {
  detail::LeanVector<std::string_view> names;
  for (const FieldInfo& field : fields_) names.push_back(field.name);
  throw AttributeError(owner_, " has no field ", detail::Quoted(name), detail::Suggestion(name, names),
                       names.empty() ? "" : "; its fields are ", StrJoin(names));
}

namespace detail {

REFLIR_LAZY REFLIR_COLD void AppendName(std::string& out, const FieldType& type, int depth) {
  static constexpr const char* kNames[] = {"null",     "bool",    "int",        "uint", "float", "DataType", "string",
                                           "String",   "Ref",     "Array",      "Map",  "Any",   "Cache",    "sequence",
                                           "optional", "variant", "dictionary", "{",    "custom"};
  AppendPieces(out, {kNames[static_cast<std::size_t>(type.kind)]});
  if (type.kind >= FieldKind::kInt && type.kind <= FieldKind::kFloat) AppendPieces(out, {8 * type.size});
  if (type.kind == FieldKind::kRef || type.kind == FieldKind::kCache)
    AppendPieces(out, {'<', type.node_type->key, '>'});
  for (std::size_t i = 0; i < type.parts.size(); ++i) {
    AppendPieces(out, {i == 0 ? "<" : ", "});
    AppendName(out, *type.parts[i], depth);
  }
  if (!type.parts.empty()) AppendPieces(out, {'>'});
  if (type.kind != FieldKind::kStruct) return;
  if (depth == 0) return AppendPieces(out, {"...}"});  // A struct may hold a vector of itself.
  const char* separator = "";
  for (const FieldInfo& field : type.fields()) {
    AppendPieces(out, {detail::Exchange(separator, ", "), field.name, ": "});
    AppendName(out, *field.type, depth - 1);
  }
  AppendPieces(out, {'}'});
}

}  // namespace detail

REFLIR_ENGINE std::string FieldTypeName(const FieldType& type) {
  std::string name;
  detail::AppendName(name, type, 4);
  return name;
}

}  // namespace reflir
