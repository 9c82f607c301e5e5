// What an analysis remembers about the vertices of a graph that is being rewritten.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/closure.hpp>
#include <reflir/impl/structure/children.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <utility>

namespace reflir::detail {

/// A callback that keeps a vertex alive, so that no other vertex gets its address. Its owner must call Forget on each
/// memo before it releases the vertex.
using KeepAlive = Closure<void(const Object*)>;

/// Maps each vertex to up to `kTags` values.
///
/// The entries for the new vertices of a rule's result are provisional: they do not keep their vertices alive, and last
/// only until DropProvisional. The result may yet be refused, and if it is accepted it must still have a single owner,
/// so that its span and other carried fields can be filled in place.
template <class Value, std::size_t kTags = 1>
class VertexMemo {
 public:
  explicit VertexMemo(const KeepAlive& keep) : keep_(&keep) {}

  /// Whether the entries that are stored from now on are provisional.
  bool is_provisional = false;

  /// Returns the value, or null. The pointer is valid until the next change.
  [[nodiscard]] const Value* Find(const Object* node, std::size_t tag = 0) {
    const Entry* entry = entries_.Find(KeyOf(node, tag));
    return entry != nullptr ? &entry->value : nullptr;
  }

  [[nodiscard]] bool IsProvisional(const Object* node) { return entries_.Find(KeyOf(node, 0))->is_provisional; }

  void Store(const Object* node, std::size_t tag, Value value) {
    if (is_provisional) {
      provisional_.push_back(KeyOf(node, tag));
    } else {
      (*keep_)(node);
    }
    entries_[KeyOf(node, tag)] = {std::move(value), is_provisional};
  }

  void DropProvisional() {
    while (!provisional_.empty()) Erase(provisional_.Pop());
    is_provisional = false;
  }

  void Forget(const Object* node) {
    for (std::size_t tag = 0; tag < kTags; ++tag) Erase(KeyOf(node, tag));
  }

 private:
  struct Entry {
    Value value{};
    bool is_provisional = false;
  };

  static_assert(kTags <= sizeof(Object), "a key is an address within the vertex's header");
  static const void* KeyOf(const Object* node, std::size_t tag) { return reinterpret_cast<const char*>(node) + tag; }

  void Erase(const void* key) {
    if (Entry* entry = entries_.Find(key)) entries_.Take(entry);
  }

  const KeepAlive* keep_;
  PointerMap<Entry> entries_;
  Stack<const void*> provisional_;
};

}  // namespace reflir::detail
