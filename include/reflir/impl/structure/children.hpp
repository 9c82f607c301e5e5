// The edges of a node graph, found through the field table.
//
// Arrays and maps are vertices, since they can be shared and nested without limit. A string is one only in an
// ObjectRef. The nesting inside one field is bounded by its C++ type, so these functions may recurse over it.
#pragma once

#include <reflir/core/array.hpp>
#include <reflir/core/map.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/stack.hpp>
#include <reflir/reflect/declare.hpp>
#include <vector>

namespace reflir::detail {

/// Holds what FieldTraits and StructuralKey return, so that pointers into it stay valid for a whole job.
using Temporaries = LeanVector<Owned>;

inline const Any& KeepIn(Temporaries& temporaries, Any value) {
  return *temporaries.push_back(Owned(new Any(std::move(value)))).get<Any>();
}

inline Builtin BuiltinOf(const Object* node) { return node->GetTypeInfo().builtin; }
inline bool IsContainer(const Object* node) {
  return BuiltinOf(node) == Builtin::kArray || BuiltinOf(node) == Builtin::kMap;
}

/// Whether users' callbacks see this vertex.
inline bool IsNode(const Object* node) {
  return BuiltinOf(node) == Builtin::kNone || BuiltinOf(node) == Builtin::kNDArray;
}

inline bool IsSingleton(const Object* node) { return node->GetTypeInfo().kind == NodeKind::kSingleton; }

/// A node with one owner cannot be reached by two edges, so it needs no memo entry.
inline bool IsShared(const Object* node) { return Lifetime::Count(*node) != 1; }

/// A graph that was built, copied or loaded children first lies in memory in about the order of a traversal, but with
/// jumps that defeat the processor's own prefetching.
REFLIR_INLINE inline void PrefetchNear(const Object* node, std::intptr_t distance) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie outside any object.
  REFLIR_PREFETCH(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(node) + distance));
}
REFLIR_INLINE inline void PrefetchAfter(const Object* node) { PrefetchNear(node, 1024); }
REFLIR_INLINE inline void PrefetchBefore(const Object* node) { PrefetchNear(node, -1024); }

/// The plans of the commonest nodes, a literal and a binary operator.
inline constexpr std::size_t kNumberWords = sizeof(std::int64_t) / sizeof(void*);
inline constexpr WordPlan kOneNumber =
    kNumberWords == 1 ? 1 << 2 | kNumberWord : 1 << 4 | kNumberWord << 2 | kNumberWord;
inline constexpr WordPlan kTwoRefs = 1 << 4 | kRefWord << 2 | kRefWord;

inline WordPlan PlanOf(const TypeInfo& type) { return type.words.load(std::memory_order_relaxed); }

REFLIR_INLINE inline bool LiesBelow(const Object* a, const Object* b) {
  return reinterpret_cast<std::uintptr_t>(a) < reinterpret_cast<std::uintptr_t>(b);
}

inline const std::vector<Any>& ItemsOf(const Object* node) { return static_cast<const ArrayNode*>(node)->items; }
inline std::span<const MapNode::Entry> EntriesOf(const Object* node) {
  return static_cast<const MapNode*>(node)->entries();
}

inline const Object* ChildOf(const Any& value) {
  const Object* object = value.object();
  return object != nullptr && BuiltinOf(object) != Builtin::kString ? object : nullptr;
}

/// For Shortcut::kRef, and for the node of an Array.
inline const Object* RefAt(const FieldInfo& field, const void* origin) {
  return static_cast<const ObjectRef*>(field.In(origin))->get();
}

/// For kRef, kArray and kMap, each of which is one pointer. An empty container counts as none, whether or not
/// it has a node.
inline const Object* ChildAt(const FieldType& type, const void* field) {
  const Object* object = static_cast<const ObjectRef*>(field)->get();
  if (type.kind == FieldKind::kRef || object == nullptr) return object;
  return (type.kind == FieldKind::kArray ? ItemsOf(object).empty() : EntriesOf(object).empty()) ? nullptr : object;
}

/// Calls `visitor.Edge(type, field, child)` for each edge in a field, and `visitor.Custom(type, field)` for each
/// value with FieldTraits. The order is the same for a node and its copy. A visitor that has `List(items)` and
/// `Struct(table, origin)` is left to go into those itself.
template <class Visitor>
void ForEachEdge(const FieldType& type, const void* field, Visitor& visitor) {
  constexpr bool kOutlines = requires { &Visitor::Struct; };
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
      if constexpr (kOutlines) {
        if (type.kind == FieldKind::kSequence) return visitor.List(items);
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
      if constexpr (kOutlines) return visitor.Struct(type.fields(), field);
      for (const FieldInfo& member : type.fields().links()) ForEachEdge(*member.type, member.In(field), visitor);
      return;
    case FieldKind::kCustom: return visitor.Custom(type, field);
    default: return;
  }
}

/// Appends the children of vertices to a list.
class ChildList {
 public:
  Stack<const Object*> nodes;
  Temporaries temporaries;

  REFLIR_INLINE void Add(const Object* child) {
    if (child != nullptr) nodes.push_back(child);
  }

  REFLIR_INLINE void AddChildrenOf(const Object* node) {
    const TypeInfo& type = node->GetTypeInfo();
    if (type.builtin != Builtin::kNone) return AddItemsOf(node);
    const FieldTable& table = FieldsOf(type);
    if (table.may_hide_links()) CheckVisitAttrs(*node);
    for (const FieldInfo& field : table.links()) {
      if (field.shortcut == Shortcut::kRef) {
        Add(RefAt(field, node));
      } else if (field.type->kind == FieldKind::kArray) {
        if (RefAt(field, node) != nullptr && !ItemsOf(RefAt(field, node)).empty()) nodes.push_back(RefAt(field, node));
      } else {
        ForEachEdge(*field.type, field.In(node), *this);
      }
    }
  }

  void AddItemsOf(const Object* node) {
    if (BuiltinOf(node) == Builtin::kArray) {
      for (const Any& item : ItemsOf(node)) Add(ChildOf(item));
    } else if (BuiltinOf(node) == Builtin::kMap) {
      for (const auto& [key, value] : EntriesOf(node)) {
        Add(ChildOf(key));
        Add(ChildOf(value));
      }
    }
  }

  void Edge(const FieldType& /*type*/, const void* /*field*/, const Object* child) { nodes.push_back(child); }
  void Custom(const FieldType& type, const void* field) {
    ForEachEdge(*type.parts[0], temporaries.push_back(type.encode(field)).get(), *this);
  }
};

}  // namespace reflir::detail
