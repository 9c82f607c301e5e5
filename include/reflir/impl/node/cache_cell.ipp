// Defines what <reflir/impl/node/cache_cell.hpp> declares.
//
// This code reads field tables, which the core cannot include. So it is <reflir/reflect/declare.hpp> that includes it.
#pragma once

#include <atomic>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/cache_cell.hpp>
#include <reflir/impl/node/edges.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/reflect/declare.hpp>
#include <utility>

namespace reflir::detail {

REFLIR_ENGINE void CacheCell::Raise(const Object* value, unsigned level) const {
  using Seen = LeanMap<const Object*, Lazily<ObjectRef, Late>>;
  struct Search {
    unsigned level;
    std::uint8_t raised = static_cast<std::uint8_t>(level < kTopLevel ? level + 1 : level);
    LeanVector<ObjectRef> open{};  ///< The nodes whose children are still to be visited.
    /// Used only at kTopLevel. Nothing can be raised above that, so levels no longer show which nodes were visited.
    Box<Seen> seen{};

    void Add(const Object* node) {
      if (node == nullptr) return;
      std::uint8_t old = Lifetime::Level(*node).load(std::memory_order_relaxed);
      if (old > level) return;
      while (old < raised && !Lifetime::Level(*node).compare_exchange_weak(old, raised, std::memory_order_relaxed)) {
      }
      if (level == kTopLevel) {
        if (seen == nullptr) seen = Box(new Seen());
        if (Exchange((*seen)[node], Share(node)).defined()) return;
      }
      open.push_back(Share(node));
    }
    void Edge(const FieldType& /*type*/, const void* /*field*/, const Object* child) { Add(child); }
    void Custom(const FieldType& type, const void* field) {
      ForEachEdge(*type.parts[0], type.encode(field).get(), *this);
    }
    void Cell(const CacheCell& cell) {
      const std::uintptr_t empty = std::uintptr_t{raised} << kLevelShift;
      std::uintptr_t word = cell.word_.load(std::memory_order_acquire);
      while (word < empty && !cell.word_.compare_exchange_weak(word, empty, std::memory_order_acq_rel)) {
      }
      Add(NodeIn(word));
    }
  } search{level};
  const TypeInfo* owner = nullptr;
  // The search continues after it has found the cell, so that no node is left at a higher level than its children.
  for (search.Add(value); !search.open.empty();) {
    const ObjectRef held = std::move(search.open.back());
    search.open.Drop(1);
    const Object* node = held.get();
    const TypeInfo& type = node->GetTypeInfo();
    if (reinterpret_cast<std::uintptr_t>(this) - reinterpret_cast<std::uintptr_t>(node) < type.size) owner = &type;
    if (type.builtin == Builtin::kArray) {
      for (const Any& item : ItemsOf(node)) search.Add(ChildOf(item));
    } else if (type.builtin == Builtin::kMap) {
      for (const auto& entry : EntriesOf(node)) {
        search.Add(ChildOf(entry.key));
        search.Add(ChildOf(entry.value));
      }
    }
    for (const FieldInfo& field : FieldsOf(type)) {
      if (field.is_cache()) search.Cell(*static_cast<const CacheCell*>(field.In(node)));
      ForEachEdge(*field.type, field.In(node), search);
    }
  }
  if (owner != nullptr) {
    throw ValueError(
        "this ", value->GetTypeKey(), " leads back to the ", owner->key,
        " whose cache it would fill, and neither could ever be freed; keep it in a table outside the node");
  }
}

}  // namespace reflir::detail
