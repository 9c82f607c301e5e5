// Finding the nodes that a field holds.
//
// An edge leads from a field to a node, a tensor, or a non-empty Array or Map. Strings count as values and not as
// children. The nesting inside one field is bounded by its C++ type, so this code may recurse over it.
#pragma once

#include <reflir/core/array.hpp>
#include <reflir/core/map.hpp>
#include <reflir/reflect/field.hpp>
#include <span>
#include <vector>

namespace reflir::detail {

inline Builtin BuiltinOf(const Object* node) { return node->GetTypeInfo().builtin; }

inline const ArrayItems& ItemsOf(const Object* node) { return static_cast<const ArrayNode*>(node)->items; }
inline std::span<const MapNode::Entry> EntriesOf(const Object* node) {
  return static_cast<const MapNode*>(node)->entries();
}

/// The child that an Any leads to, or null if it holds a scalar or a string.
inline const Object* ChildOf(const Any& value) {
  const Object* object = value.object();
  return object != nullptr && BuiltinOf(object) != Builtin::kString ? object : nullptr;
}

/// Reads the pointer in a field that is a Ref (Shortcut::kRef) or an Array.
inline const Object* RefAt(const FieldInfo& field, const void* origin) {
  return static_cast<const ObjectRef*>(field.In(origin))->get();
}

/// The node in a field of any type that holds one, or null. For a Ref, this changes no reference count.
REFLIR_INLINE inline const Object* NodeAt(const FieldInfo& field, const void* origin) {
  return field.shortcut == Shortcut::kRef ? RefAt(field, origin) : field.Read(origin).object();
}

/// The child in a field of kind kRef, kArray or kMap, each of which is one pointer. An empty container gives null,
/// whether or not it has storage.
inline const Object* ChildAt(const FieldType& type, const void* field) {
  const Object* object = static_cast<const ObjectRef*>(field)->get();
  if (type.kind == FieldKind::kRef || object == nullptr) return object;
  return (type.kind == FieldKind::kArray ? ItemsOf(object).empty() : EntriesOf(object).empty()) ? nullptr : object;
}

/// Calls `visitor.Edge(type, field, child)` for each edge in a field, and `visitor.Custom(type, field)` for each value
/// with FieldTraits. The order is the same for a node and its copy.
///
/// A visitor may also have `List(type, field, items)` and `Struct(table, origin)`. It then descends into sequences and
/// structs itself, and calling `items()` visits the sequence's items.
template <class Visitor>
void ForEachEdge(const FieldType& type, const void* field, Visitor& visitor) {
  constexpr bool kVisitorDescends = requires { &Visitor::Struct; };
  if (!type.may_hold_nodes) return;
  switch (type.kind) {
    case FieldKind::kRef:
    case FieldKind::kArray:
    case FieldKind::kMap:
    case FieldKind::kAny: {
      const Object* child =
          type.kind == FieldKind::kAny ? ChildOf(*static_cast<const Any*>(field)) : ChildAt(type, field);
      if (child != nullptr) visitor.Edge(type, field, child);
      return;
    }
    case FieldKind::kSequence:
    case FieldKind::kOptional: {
      const FieldType::Contents contents = type.open(field);
      const auto items = [&] {
        for (std::size_t i = 0; i < contents.count; ++i)
          ForEachEdge(*type.parts[0], ItemAt(type, contents, i), visitor);
      };
      if constexpr (kVisitorDescends) {
        if (type.kind == FieldKind::kSequence) return visitor.List(type, field, items);
      }
      return items();
    }
    case FieldKind::kVariant: {
      const FieldType::Contents contents = type.open(field);
      const FieldType& held = *type.parts[contents.count];
      if (held.kind != FieldKind::kRef) return ForEachEdge(held, contents.data, visitor);
      // The edge belongs to the whole variant, so that a rewrite can move to another alternative.
      if (const Object* child = ChildAt(held, contents.data)) visitor.Edge(type, field, child);
      return;
    }
    case FieldKind::kDictionary:
      for (const auto& entry : type.entries(field)) ForEachEdge(*type.parts[1], entry.second, visitor);
      return;
    case FieldKind::kStruct:
      if constexpr (kVisitorDescends) return visitor.Struct(type.fields(), field);
      for (const FieldInfo& member : type.fields().links()) ForEachEdge(*member.type, member.In(field), visitor);
      return;
    case FieldKind::kCustom: return visitor.Custom(type, field);
    default: return;
  }
}

}  // namespace reflir::detail
