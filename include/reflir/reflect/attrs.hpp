// Reading, listing and setting the fields of any node by name.
#pragma once

#include <initializer_list>
#include <reflir/impl/node/assign.hpp>
#include <reflir/impl/node/stated.hpp>
#include <reflir/reflect/register.hpp>
#include <span>
#include <string_view>
#include <utility>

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
[[nodiscard]] inline Array<String> ListAttrNames(const ObjectRef& node) {
  Array<String> names;
  for (const FieldInfo& field : FieldsOf(node->GetTypeInfo())) names.push_back(field.name);
  return names;
}

namespace detail {

/// A node with its defaults, and one count.
inline Object* NewDraft(const TypeInfo& type) {
  if (type.hooks == nullptr) ThrowAbout(type, " is not made from fields");
  return Lifetime::NewDefault(type);
}

/// A node under construction. If anything throws, the node is dropped.
class NodeBuilder : public FieldAssigner {
 public:
  /// Takes the only count on the copy of a node.
  explicit NodeBuilder(Object* copy) : NodeBuilder(copy, true) {}

  static NodeBuilder Blank(const TypeInfo& type) { return {NewDraft(type), false}; }

  void SetAll(std::span<const NamedValue> values) {
    for (const NamedValue& named : values) Set(table().Get(named.name), named.value);
  }

  void CheckRequiredGiven() const {
    CheckGiven([&](const FieldInfo& field) { return table().IsRequired(field); });
  }

  ObjectRef Finish() {
    ObjectRef node = Created(std::move(draft_));
    for (const FieldInfo& field : table().carried()) {
      if (field.options.carry_over && (is_copy_ || IsGiven(table().Find(field.name) - table().begin()))) {
        NoteStated(node.get(), field);
      }
    }
    return node;
  }

 private:
  NodeBuilder(Object* draft, bool is_copy) : NodeBuilder(ObjectRef(Adopt{}, draft), draft, is_copy) {}
  NodeBuilder(ObjectRef owner, Object* draft, bool is_copy)
      : FieldAssigner(FieldsOf(draft->GetTypeInfo()), draft), draft_(std::move(owner)), is_copy_(is_copy) {}

  ObjectRef draft_;
  bool is_copy_;
};

}  // namespace detail

/// Makes a node by its key. A field that is left out takes its default, unless FieldTable::IsRequired.
[[nodiscard]] inline ObjectRef MakeNode(std::string_view type_key, std::span<const NamedValue> fields) {
  detail::NodeBuilder builder = detail::NodeBuilder::Blank(GetTypeInfo(type_key));
  builder.SetAll(fields);
  builder.CheckRequiredGiven();
  return builder.Finish();
}

[[nodiscard]] inline ObjectRef MakeNode(std::string_view type_key, std::initializer_list<NamedValue> fields = {}) {
  return MakeNode(type_key, std::span(fields.begin(), fields.size()));
}

/// A copy of the node's dynamic type with these fields replaced and its caches empty.
template <class T>
[[nodiscard]] Ref<T> WithAttrs(const Ref<T>& node, std::span<const NamedValue> fields) {
  detail::Registry::Get().Sync();
  detail::NodeBuilder builder(detail::Lifetime::NewCopy(*node));
  builder.SetAll(fields);
  return Downcast<T>(builder.Finish());
}

template <class T>
[[nodiscard]] Ref<T> WithAttrs(const Ref<T>& node, std::initializer_list<NamedValue> fields) {
  return WithAttrs(node, std::span(fields.begin(), fields.size()));
}

/// Throws a ValueError for a field outside its bounds. MakeNode, WithAttrs and the loaders check the fields that
/// they set; Make and CopyOnWrite check nothing.
inline void CheckBounds(const Object& node) {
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

inline void VisitFields(const Object& node, AttrVisitor* visitor, bool is_writable) {
  for (const FieldInfo& field : FieldsOf(node.GetTypeInfo())) {
    visitor->VisitField(field.name.data(), {field.type, field.In(&node), is_writable}, field.options);
  }
}

}  // namespace detail

/// Shows every field of any node to `visitor`. If that changes one, this throws a TypeError and the node keeps its
/// value.
inline void VisitAttrs(const Object& node, AttrVisitor* visitor) { detail::VisitFields(node, visitor, false); }

/// The same for `*ref.CopyOnWrite()`, whose fields the visitor may change while the node has one owner.
inline void VisitAttrs(Object& node, AttrVisitor* visitor) {
  detail::VisitFields(node, visitor, detail::Lifetime::Count(node) <= 1);
}

}  // namespace reflir
