// Finding an enumerator by its name, for pickles.
#include <cstdint>
#include <reflir/reflir.hpp>
#include <set>

#include "bindings.hpp"

namespace reflir::python {
namespace {

/// Adds `type`, and the types of all that it holds by value.
void AddFieldTypes(const FieldType& type, std::set<const FieldType*>& found) {
  if (!found.insert(&type).second) return;
  for (const FieldType* part : type.parts) AddFieldTypes(*part, found);
  if (type.kind != FieldKind::kStruct) return;
  for (const FieldInfo& member : type.fields()) AddFieldTypes(*member.type, found);
}

const Binder kEnumsBinder([](nb::module_& m) {
  m.def("enumerator_numbers", [](const String& enum_name, const String& name) {
    std::set<const FieldType*> types;
    for (const std::string_view key : ListTypeKeys()) {
      for (const FieldInfo& field : FieldsOf(GetTypeInfo(key))) AddFieldTypes(*field.type, types);
    }
    Array<Any> numbers;
    for (const FieldType* type : types) {
      for (const Enumerator& each : type->enumerators) {
        if (enum_name == type->enum_name && name == each.name) numbers.push_back(detail::ValueOf(*type, each));
      }
    }
    return numbers;
  });
});

}  // namespace
}  // namespace reflir::python
