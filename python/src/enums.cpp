// Giving the value of an enum field its name.
#include <reflir/reflect/field.hpp>
#include <unordered_map>

#include "bindings.hpp"

namespace reflir::python {

nb::object FieldToPython(const FieldType& type, const void* field) {
  if (type.kind == FieldKind::kOptional || type.kind == FieldKind::kVariant) {
    const FieldType::Contents held = type.open(field);
    if (held.data != nullptr)
      return FieldToPython(*type.parts[type.kind == FieldKind::kVariant ? held.count : 0], held.data);
  }
  nb::object value = ToPython(type.get(field));
  if (type.enumerators.empty()) return value;
  static auto* members = new std::unordered_map<const FieldType*, nb::object>();  // Never destroyed, like the classes.
  if (!members->contains(&type)) {
    Map<String, Any> values;
    for (const auto& [number, name] : type.enumerators) {
      values.Set(name, type.kind == FieldKind::kUInt ? Any(static_cast<std::uint64_t>(number)) : Any(number));
    }
    const nb::object made = CallPython(GetHooks().make_enum, nb::make_tuple(String(type.enum_name), values));
    members->try_emplace(&type, made);
  }
  return members->at(&type).attr("get")(value, value);
}

}  // namespace reflir::python
