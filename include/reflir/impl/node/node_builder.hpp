// Building a node from values for its fields.
#pragma once

#include <reflir/impl/node/assign.hpp>
#include <reflir/reflect/register.hpp>
#include <utility>

namespace reflir::detail {

/// Makes a default-constructed node, whose one reference the caller owns.
inline Object* NewDraft(const TypeInfo& type) {
  if (type.hooks == nullptr) ThrowAbout(type, " is not made from fields");
  return Lifetime::NewDefault(type);
}

/// A node under construction. If anything throws, the node is dropped.
class NodeBuilder : public FieldAssigner {
 public:
  /// Takes over the only reference to a new node or a copy.
  explicit NodeBuilder(Object* draft) : NodeBuilder(ObjectRef(Adopt{}, draft), draft) {}

  static NodeBuilder Blank(const TypeInfo& type) { return NodeBuilder(NewDraft(type)); }

  /// Sets several fields. Each item of `values` has a `name` and a `value`.
  template <class NamedValues>
  void SetAll(const NamedValues& values) {
    for (const auto& named : values) Set(table().Get(named.name), named.value);
  }

  void CheckRequiredGiven() const {
    CheckGiven([&](const FieldInfo& field) { return table().IsRequired(field); });
  }

  /// Records which `carry_over` fields were given (see stated.hpp), and passes the node to its type's creator.
  ObjectRef Finish() {
    unsigned stated = Lifetime::Stated(*draft_);
    for (const FieldInfo& field : table().carried()) {
      if (field.stated_bit != 0 && IsGiven(table().Find(field.name) - table().begin())) stated |= field.stated_bit;
    }
    Lifetime::SetStated(*draft_, stated);
    return Created(std::move(draft_));
  }

 private:
  NodeBuilder(ObjectRef owner, Object* draft)
      : FieldAssigner(FieldsOf(draft->GetTypeInfo()), draft), draft_(std::move(owner)) {}

  ObjectRef draft_;
};

}  // namespace reflir::detail
