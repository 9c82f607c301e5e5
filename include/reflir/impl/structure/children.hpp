// The edges of a node graph, found through the field table.
//
// Arrays and maps are vertices, since they can be shared and nested without limit. A string is one only in an
// ObjectRef.
#pragma once

#include <reflir/impl/node/edges.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/stack.hpp>
#include <reflir/reflect/declare.hpp>

namespace reflir::detail {

/// Holds what FieldTraits and StructuralKey return, so that pointers into it stay valid for a whole job.
using Temporaries = LeanVector<Owned>;

inline const Any& KeepIn(Temporaries& temporaries, Any value) {
  return *temporaries.push_back(Owned(new Any(std::move(value)))).get<Any>();
}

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
