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

/// Reads a field by name. For an unknown name it throws an AttributeError that lists the fields.
///
///     GetAttr(num, "value").cast<std::int64_t>();
[[nodiscard]] inline Any GetAttr(const ObjectRef& node, std::string_view name) {
  return FieldsOf(node->GetTypeInfo()).Get(name).Read(node.get());
}

/// Returns the names of the node's fields: the parent's first, each in the order of declaration.
REFLIR_API [[nodiscard]] Array<String> ListAttrNames(const ObjectRef& node);

/// Makes a node from its type key and the values of its fields. A field that is left out takes its default. If
/// FieldTable::IsRequired holds for that field, this throws an AttributeError instead.
///
///     ObjectRef sum = MakeNode("calc.Add", {{"lhs", a}, {"rhs", b}});
REFLIR_API [[nodiscard]] ObjectRef MakeNode(std::string_view type_key, std::span<const NamedValue> fields);

REFLIR_API [[nodiscard]] ObjectRef MakeNode(std::string_view type_key, std::initializer_list<NamedValue> fields = {});

namespace detail {
REFLIR_API ObjectRef CopyWith(const Object& node, std::span<const NamedValue> fields);
}  // namespace detail

/// Returns a copy of the node with these fields replaced. The copy has the same dynamic type, and empty caches.
///
///     Ref<Add> changed = WithAttrs(add, {{"rhs", Make<Num>(2)}});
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

/// Shows every field of any node to `visitor`. If the visitor changes a field, this throws a TypeError and the field
/// keeps its value.
REFLIR_API void VisitAttrs(const Object& node, AttrVisitor* visitor);

/// The same for `*ref.CopyOnWrite()`, whose fields the visitor may change while the node has one owner.
REFLIR_API void VisitAttrs(Object& node, AttrVisitor* visitor);

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/attrs.ipp>
#endif
