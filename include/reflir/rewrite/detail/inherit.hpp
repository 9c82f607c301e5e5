// What the nodes that a rule builds take from those that they replace.
#pragma once

#include <reflir/reflect/attrs.hpp>
#include <reflir/rewrite/detail/search.hpp>
#include <utility>

namespace reflir::detail {

/// What `from` has for a field of another node: its own carried field of that name, or for a span its span.
inline Any CarriedValue(const Object* from, const FieldInfo& wanted) {
  const FieldInfo* span = nullptr;
  for (const FieldInfo& field : FieldsOf(from->GetTypeInfo()).carried()) {
    if (field.name.data() == wanted.name.data() || SameText(field.name, wanted.name)) return field.Read(from);
    if (span == nullptr && HoldsSpan(field)) span = &field;
  }
  return span != nullptr && HoldsSpan(wanted) ? span->Read(from) : Any();
}

/// For a new node under the root of a replacement. See CounterpartOf.
inline Any InheritedBelowRoot(const FieldInfo& field, const Object* counterpart, const Object* replaced) {
  if (HoldsSpan(field)) return CarriedValue(replaced, field);
  Any value = field.options.carry_over ? CarriedValue(counterpart, field) : Any();
  return value.defined() || !field.options.carry_over ? value : CarriedValue(replaced, field);
}

REFLIR_INLINE inline bool IsDefault(const FieldTable& table, const FieldInfo& field, const Any& value) {
  const Any usual = table.DefaultOf(field);
  return value == usual || (ChildOf(value) != nullptr && ChildOf(usual) != nullptr && StructuralEqual(value, usual));
}

/// `node`, with `source(field)` in each carried field that it leaves at its default, or null if that changes nothing.
/// With `in_place` it is the same node, unless its creator gives another.
template <class Source>
ObjectRef Completed(const Object* node, bool in_place, Source source) {
  const TypeInfo& type = node->GetTypeInfo();
  const FieldTable& table = FieldsOf(type);
  ObjectRef result;
  if (type.kind != NodeKind::kValue) return result;
  for (const FieldInfo& field : table.carried()) {
    const Any value = source(field);
    if (!value.defined() || IsDefault(table, field, value) || !IsDefault(table, field, field.Read(node))) continue;
    if (field.shortcut == Shortcut::kRef
            ? !value.object() || !value.object()->GetTypeInfo().IsSubtypeOf(*field.type->node_type)
            : !field.type->holds(value)) {
      continue;
    }
    if (!result.defined()) result = in_place ? Share(node) : ObjectRef(Adopt{}, Lifetime::NewCopy(*node));
    auto* target = const_cast<Object*>(result.get());
    if (!AssignAsItIs(field, target, value)) ConvertAndAssign(table, field, target, value);
    if (in_place && !HoldsSpan(field)) ClearCaches(*target);
  }
  return result.defined() ? Created(std::move(result)) : result;
}

/// What a child of a new node replaces: the child in the same field of `old` if the two are of one type, or else `old`.
inline const Object* CounterpartOf(const Object* child, const Object* parent, const Object* old) {
  if (parent->GetTypeInfo().hash() != old->GetTypeInfo().hash()) return old;
  for (const FieldInfo& field : FieldsOf(parent->GetTypeInfo()).links()) {
    const bool is_direct = field.shortcut == Shortcut::kRef || field.type->kind == FieldKind::kAny;
    if (!is_direct || field.Read(parent).object() != child) continue;
    const Object* other = field.Read(old).object();
    return other != nullptr && IsNode(other) ? other : old;
  }
  return old;
}

}  // namespace reflir::detail
