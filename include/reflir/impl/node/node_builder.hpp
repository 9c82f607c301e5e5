// Building a node from values for its fields.
#pragma once

#include <reflir/impl/node/assign.hpp>
#include <reflir/impl/node/stated.hpp>
#include <reflir/reflect/register.hpp>
#include <utility>

namespace reflir::detail {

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

  /// Each has a `name` and a `value`.
  template <class NamedValues>
  void SetAll(const NamedValues& values) {
    for (const auto& named : values) Set(table().Get(named.name), named.value);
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

}  // namespace reflir::detail
