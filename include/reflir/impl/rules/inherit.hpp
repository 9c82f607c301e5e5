// What the nodes that a rule builds inherit from the nodes that they replace.
//
// A carried field is one that is `ignored`, such as a span or a name, or that has the option `carry_over`. A new node
// inherits such a field if the rule has left it at its default. The root of a replacement inherits all carried fields
// from the matched node. A new node under that root inherits only the span and the `carry_over` fields.
#pragma once

#include <reflir/impl/rules/search.hpp>
#include <reflir/impl/structure/children.hpp>
#include <reflir/reflect/attrs.hpp>
#include <utility>

namespace reflir::detail {

/// The node and the field from which a new node takes a value. `field` is null if there is no such value.
struct Carried {
  const Object* node = nullptr;
  const FieldInfo* field = nullptr;

  [[nodiscard]] REFLIR_INLINE Any Read() const { return field != nullptr ? field->Read(node) : Any(); }
};

/// Whether a `carry_over` field was given a value explicitly when this node was made, even if that was the default.
inline bool IsStated(const Object* node, const FieldInfo& field) {
  return (Lifetime::Stated(*node) & field.stated_bit) != 0;
}

/// Finds the value that `from` offers for a field of another node: its own carried field of the same name, or else, if
/// a span is wanted, its span.
inline Carried CarriedValue(const Object* from, const FieldInfo& wanted) {
  const FieldInfo* span = nullptr;
  for (const FieldInfo& field : FieldsOf(from->GetTypeInfo()).carried()) {
    if (field.name.data() == wanted.name.data() || SameText(field.name, wanted.name)) return {from, &field};
    if (span == nullptr && HoldsSpan(field)) span = &field;
  }
  return {from, span != nullptr && HoldsSpan(wanted) ? span : nullptr};
}

/// Finds the value for a field of a new node under the root of a replacement. A span comes from the matched node,
/// `replaced`. A `carry_over` field comes from the counterpart (see CounterpartOf), or else from the matched node.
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

/// Returns `node` with the value of `source(field)` in each carried field that has its default, or null if that changes
/// nothing. With `in_place` the node itself is changed and returned, unless its type's creator returns another.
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

/// Returns the old node that a child of a new node corresponds to. `old` is the counterpart of `parent`. If those two
/// have the same type, the result is the child in the same field of `old`, and otherwise it is `old` itself.
inline const Object* CounterpartOf(const Object* child, const Object* parent, const Object* old) {
  if (parent->GetTypeInfo().hash() != old->GetTypeInfo().hash()) return old;
  for (const FieldInfo& field : FieldsOf(parent->GetTypeInfo()).links()) {
    const bool is_direct = field.shortcut == Shortcut::kRef || field.type->kind == FieldKind::kAny;
    if (!is_direct || NodeAt(field, parent) != child) continue;
    const Object* other = NodeAt(field, old);
    return other != nullptr && IsNode(other) ? other : old;
  }
  return old;
}

}  // namespace reflir::detail
