// Reading, listing and setting the fields of any node by name.
#pragma once

#include <initializer_list>
#include <reflir/core/array.hpp>
#include <reflir/reflect/register.hpp>
#include <span>
#include <string_view>

namespace reflir {

/// A field for MakeNode or WithAttrs, as in `{"size", 12}`.
struct NamedValue {
  std::string_view name;
  Any value;
};

/// Throws an AttributeError that lists the fields.
[[nodiscard]] inline Any GetAttr(const ObjectRef& node, std::string_view name) {
  return FieldsOf(node->GetTypeInfo()).Get(name).Read(node.get());
}

/// The parent's fields first, each in the order of declaration.
REFLIR_API [[nodiscard]] Array<String> ListAttrNames(const ObjectRef& node);

/// Makes a node by its key. A field that is left out takes its default, unless FieldTable::IsRequired.
REFLIR_API [[nodiscard]] ObjectRef MakeNode(std::string_view type_key, std::span<const NamedValue> fields);

REFLIR_API [[nodiscard]] ObjectRef MakeNode(std::string_view type_key, std::initializer_list<NamedValue> fields = {});

namespace detail {
REFLIR_API ObjectRef CopyWith(const Object& node, std::span<const NamedValue> fields);
}  // namespace detail

/// A copy of the node's dynamic type with these fields replaced and its caches empty.
template <class T>
[[nodiscard]] Ref<T> WithAttrs(const Ref<T>& node, std::span<const NamedValue> fields) {
  return Downcast<T>(detail::CopyWith(*node, fields));
}

template <class T>
[[nodiscard]] Ref<T> WithAttrs(const Ref<T>& node, std::initializer_list<NamedValue> fields) {
  return WithAttrs(node, std::span(fields.begin(), fields.size()));
}

/// Throws a ValueError for a field outside its bounds. MakeNode, WithAttrs and the loaders check the fields that
/// they set; Make and CopyOnWrite check nothing.
REFLIR_API void CheckBounds(const Object& node);

/// Shows every field of any node to `visitor`. If that changes one, this throws a TypeError and the node keeps its
/// value.
REFLIR_API void VisitAttrs(const Object& node, AttrVisitor* visitor);

/// The same for `*ref.CopyOnWrite()`, whose fields the visitor may change while the node has one owner.
REFLIR_API void VisitAttrs(Object& node, AttrVisitor* visitor);

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/attrs.ipp>
#endif
