// Visiting a node's fields with their static types.
#pragma once

#include <reflir/reflect/declare.hpp>
#include <string_view>
#include <type_traits>

namespace reflir {
namespace detail {

/// Whether the compiler can see every field of T and its ancestors.
template <class T>
consteval bool HasStaticFields() {
  if constexpr (std::same_as<T, Object>) {
    return true;
  } else if constexpr (kIsClassNode<T> && !HasTemplateVisitAttrs<T>) {
    return false;
  } else {
    return HasStaticFields<typename T::ReflirParent>();
  }
}

template <class Callback>
struct InlineVisitor {
  template <class Field>
  void Visit(const char* name, Field* field, const FieldOptions& /*options*/ = {}) {
    callback(std::string_view(name), std::as_const(*field));
  }
  Callback& callback;
};

template <class T, class Callback>
void ForEachStaticField(const NodeOf<T>& node, Callback& callback) {
  if constexpr (!std::same_as<T, Object>) {
    using Parent = typename T::ReflirParent;
    ForEachStaticField<Parent>(static_cast<const NodeOf<Parent>&>(static_cast<const Object&>(node)), callback);
    if constexpr (kIsClassNode<T>) {
      // A parent's field that is listed again counts once. The addresses are constants, so the search folds away.
      auto own_only = [&](std::string_view name, const auto& field) {
        bool inherited = false;
        auto compare = [&](std::string_view /*name*/, const auto& other) {
          inherited = inherited || static_cast<const void*>(&other) == &field;
        };
        ForEachStaticField<Parent>(node, compare);
        if (!inherited) callback(name, field);
      };
      InlineVisitor<decltype(own_only)> visitor{own_only};
      const_cast<T&>(node).T::VisitAttrs(&visitor);
    } else {
      ForEachMember(static_cast<const T&>(node), callback, MemberIndices<T>{});
    }
  }
}

}  // namespace detail

/// Calls `callback(std::string_view name, const auto& value)` for each field, the parent's first.
///
/// For a plain struct, or a class whose VisitAttrs and its ancestors' are templates, it inlines, passes the fields
/// themselves, and covers the static type only. For an Object, a handle or any other class, it passes each field
/// of the dynamic type as an Any.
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
