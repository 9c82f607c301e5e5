// The edges of a node graph, found through the field table.
//
// The engines in this folder share these terms:
//
// - A vertex is any object that a traversal steps on: a node, a tensor, an Array or a Map. Arrays and maps are vertices
//   because they can be shared and nested without limit. A string is a vertex only if an ObjectRef holds it.
// - A node is a vertex that users' callbacks see. See IsNode.
// - The owners of a vertex are the handles to it. A vertex with more than one is shared.
// - A temporary is a value that FieldTraits or a StructuralKey creates during a traversal. The graph does not own it.
#pragma once

#include <reflir/impl/node/edges.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/stack.hpp>
#include <reflir/reflect/declare.hpp>

namespace reflir::detail {

/// Owns the values that FieldTraits and StructuralKey return, so that pointers into them stay valid for a whole job.
using Temporaries = LeanVector<Owned>;

inline const Any& KeepIn(Temporaries& temporaries, Any value) {
  return *temporaries.push_back(Owned(new Any(std::move(value)))).get<Any>();
}

inline bool IsContainer(const Object* node) {
  return BuiltinOf(node) == Builtin::kArray || BuiltinOf(node) == Builtin::kMap;
}

/// Whether users' callbacks see this vertex. They see declared nodes and tensors, but no container or string.
inline bool IsNode(const Object* node) {
  return BuiltinOf(node) == Builtin::kNone || BuiltinOf(node) == Builtin::kNDArray;
}

inline bool IsSingleton(const Object* node) { return node->GetTypeInfo().kind == NodeKind::kSingleton; }

/// Whether the vertex has several owners. Otherwise only one edge leads to it, and it needs no memo entry.
inline bool IsShared(const Object* node) { return Lifetime::Count(*node) != 1; }

/// Prefetches the memory at `distance` bytes from the node. A graph that was built, copied or loaded children first
/// lies in memory in about the order of a traversal, but with jumps that defeat the processor's own prefetching.
REFLIR_INLINE inline void PrefetchNear(const void* node, std::intptr_t distance) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie outside any object.
  REFLIR_PREFETCH(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(node) + distance));
}
REFLIR_INLINE inline void PrefetchAfter(const void* node) { PrefetchNear(node, 1024); }
REFLIR_INLINE inline void PrefetchBefore(const Object* node) { PrefetchNear(node, -4096); }

/// kOneNumber and kTwoRefs are the WordPlans of the commonest nodes: an integer literal and a binary operator.
inline constexpr std::size_t kNumberWords = sizeof(std::int64_t) / sizeof(void*);
inline constexpr WordPlan kOneNumber =
    kNumberWords == 1 ? 1 << 2 | kNumberWord : 1 << 4 | kNumberWord << 2 | kNumberWord;
inline constexpr WordPlan kTwoRefs = 1 << 4 | kRefWord << 2 | kRefWord;

inline WordPlan PlanOf(const TypeInfo& type) { return type.words.load(std::memory_order_relaxed); }

/// Whether `a` has the lower address.
REFLIR_INLINE inline bool LiesBelow(const Object* a, const Object* b) {
  return reinterpret_cast<std::uintptr_t>(a) < reinterpret_cast<std::uintptr_t>(b);
}

/// A list to which the children of vertices are appended, in field order and without nulls.
class ChildList {
 public:
  Stack<const Object*> nodes;
  Temporaries temporaries;

  REFLIR_INLINE void Add(const Object* child) {
    if (child != nullptr) nodes.push_back(child);
  }

  /// Adds the children of any vertex. An empty Array in a field is left out, like a null.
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

  /// Adds the children of an Array or a Map, and does nothing for any other vertex.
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

  // The callbacks of ForEachEdge.
  void Edge(const FieldType& /*type*/, const void* /*field*/, const Object* child) { nodes.push_back(child); }
  void Custom(const FieldType& type, const void* field) {
    ForEachEdge(*type.parts[0], temporaries.push_back(type.encode(field)).get(), *this);
  }
};

}  // namespace reflir::detail
