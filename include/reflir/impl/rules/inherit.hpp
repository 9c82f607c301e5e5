// What the nodes that a rule builds take from those that they replace.
#pragma once

#include <reflir/impl/rules/search.hpp>
#include <reflir/impl/structure/children.hpp>
#include <reflir/reflect/attrs.hpp>
#include <utility>

namespace reflir::detail {

/// The field from which a new node takes a value, if there is one.
struct Carried {
  const Object* node = nullptr;
  const FieldInfo* field = nullptr;

  [[nodiscard]] REFLIR_INLINE Any Read() const { return field != nullptr ? field->Read(node) : Any(); }
};

/// Whether a field that carries over was given a value in this new node, be it the default.
inline bool IsStated(const Object* node, const FieldInfo& field) {
  return (Lifetime::Stated(*node) & field.stated_bit) != 0;
}

/// What `from` has for a field of another node: its own carried field of that name, or for a span its span.
inline Carried CarriedValue(const Object* from, const FieldInfo& wanted) {
  const FieldInfo* span = nullptr;
  for (const FieldInfo& field : FieldsOf(from->GetTypeInfo()).carried()) {
    if (field.name.data() == wanted.name.data() || SameText(field.name, wanted.name)) return {from, &field};
    if (span == nullptr && HoldsSpan(field)) span = &field;
  }
  return {from, span != nullptr && HoldsSpan(wanted) ? span : nullptr};
}

/// For a new node under the root of a replacement. See CounterpartOf.
inline Carried InheritedBelowRoot(const FieldInfo& field, const Object* counterpart, const Object* replaced) {
  if (HoldsSpan(field)) return CarriedValue(replaced, field);
  if (!field.options.carry_over) return {};
  const Carried own = CarriedValue(counterpart, field);
  return own.Read().defined() ? own : CarriedValue(replaced, field);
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
    const Carried from = source(field);
    const Any value = from.Read();
    if (!value.defined() || IsDefault(table, field, value) || !IsDefault(table, field, field.Read(node))) continue;
    if (field.shortcut == Shortcut::kRef
            ? !value.object() || !value.object()->GetTypeInfo().IsSubtypeOf(*field.type->node_type)
            : !field.type->holds(value)) {
      continue;
    }
    if (!result.defined()) result = in_place ? Share(node) : ObjectRef(Adopt{}, Lifetime::NewCopy(*node));
    auto* target = const_cast<Object*>(result.get());
    if (!AssignAsItIs(field, target, value)) {
      const Any record = AlternativesOf(*from.field->type, from.field->In(from.node));
      ConvertAndAssign(table, field, target, WithAlternatives(*field.type, value, record));
    }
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
