// Visiting a node's fields with their static types.
#pragma once

#include <concepts>
#include <reflir/impl/node/static_fields.hpp>
#include <reflir/reflect/declare.hpp>
#include <type_traits>

namespace reflir {

/// Calls `callback(std::string_view name, const auto& value)` for each field, the parent's first.
///
///     ForEachField(*add, [](std::string_view name, const auto& value) { std::cout << name << '\n'; });
///
/// For a plain struct, or a class whose VisitAttrs and its ancestors' are templates, the calls are inlined, `value` is
/// the field itself, and only the fields of the static type are visited. For an Object, a handle or any other class,
/// every field of the dynamic type is visited, and `value` is an Any.
template <class T, class Callback>
void ForEachField(const T& node, Callback&& callback) {
  using Type = detail::Declared<T>;
  if constexpr (detail::Handle<T>) {
    ForEachField(*static_cast<const ObjectRef&>(node), callback);
  } else if constexpr (!std::is_base_of_v<Object, T>) {
    if constexpr (detail::kReadableStruct<T>) detail::ForEachMember(node, callback, detail::MemberIndices<T>{});
  } else if constexpr (!detail::kWellDeclared<Type>) {
    return;
  } else if constexpr (!std::same_as<T, Object> && detail::HasStaticFields<Type>()) {
    detail::ForEachStaticField<Type>(node, callback);
  } else {
    const Object* object = &node;
    // A class that Make did not build has no dynamic type.
    const TypeInfo& type = object->GetTypeInfo().depth == 0 ? TypeInfoOf<T>() : object->GetTypeInfo();
    for (const FieldInfo& field : FieldsOf(type)) {
      const Any value = field.Read(object);
      callback(field.name, value);
    }
  }
}

}  // namespace reflir
