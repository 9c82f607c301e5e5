// Moving a file's attributes into an operator's struct, by reflection.
#pragma once

#include <reflir/impl/node/node_builder.hpp>
#include <reflir/ir/op.hpp>
#include <reflir/reflect/attrs.hpp>
#include <span>

namespace reflir::detail {

/// The operator's attribute struct with these fields set, or null if the operator takes no attributes. Files hold flags
/// as integers, so an integer is accepted for a bool field.
inline ObjectRef MakeAttrs(const OpNode& op, std::span<const NamedValue> values) {
  if (op.attrs_type == nullptr) {
    if (values.empty()) return nullptr;
    throw AttributeError(op.name, " has no attribute ", Quoted(values[0].name));
  }
  NodeBuilder builder = NodeBuilder::Blank(*op.attrs_type);
  for (const NamedValue& named : values) {
    const FieldInfo& field = builder.table().Get(named.name);
    const bool flag = field.declared_type().kind == FieldKind::kBool && named.value.kind() == Any::Kind::kInt;
    builder.Set(field, flag ? Any(named.value.bits() != 0) : named.value);
  }
  builder.CheckRequiredGiven();
  return builder.Finish();
}

}  // namespace reflir::detail
