// Defines what <reflir/reflect/attrs.hpp> declares.
#pragma once

#include <initializer_list>
#include <reflir/impl/node/assign.hpp>
#include <reflir/impl/node/node_builder.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/reflect/register.hpp>
#include <span>
#include <string_view>

namespace reflir {

REFLIR_ENGINE Array<String> ListAttrNames(const ObjectRef& node) {
  Array<String> names;
  for (const FieldInfo& field : FieldsOf(node->GetTypeInfo())) names.push_back(field.name);
  return names;
}

REFLIR_ENGINE ObjectRef MakeNode(std::string_view type_key, std::span<const NamedValue> fields) {
  detail::NodeBuilder builder = detail::NodeBuilder::Blank(GetTypeInfo(type_key));
  builder.SetAll(fields);
  builder.CheckRequiredGiven();
  return builder.Finish();
}

REFLIR_ENGINE ObjectRef MakeNode(std::string_view type_key, std::initializer_list<NamedValue> fields) {
  return MakeNode(type_key, std::span(fields.begin(), fields.size()));
}

REFLIR_ENGINE void CheckBounds(const Object& node) {
  for (const FieldInfo& field : FieldsOf(node.GetTypeInfo()).stored()) {
    try {
      detail::CheckFieldBounds(field, &node);
    } catch (Error& error) {
      error.AddContext(node.GetTypeKey(), '.', field.name);
      throw;
    }
  }
}

namespace detail {

REFLIR_LAZY void VisitFields(const Object& node, AttrVisitor* visitor, bool is_writable) {
  for (const FieldInfo& field : FieldsOf(node.GetTypeInfo())) {
    visitor->VisitField(field.name.data(), {field.type, field.In(&node), is_writable}, field.options);
  }
}

}  // namespace detail

REFLIR_ENGINE void VisitAttrs(const Object& node, AttrVisitor* visitor) { detail::VisitFields(node, visitor, false); }

REFLIR_ENGINE void VisitAttrs(Object& node, AttrVisitor* visitor) {
  detail::VisitFields(node, visitor, detail::Lifetime::Count(node) <= 1);
}

namespace detail {

REFLIR_ENGINE ObjectRef CopyWith(const Object& node, std::span<const NamedValue> fields) {
  Registry::Get().Sync();
  NodeBuilder builder(Lifetime::NewCopy(node));
  builder.SetAll(fields);
  return builder.Finish();
}

}  // namespace detail
}  // namespace reflir
