// What an analysis remembers about the vertices of a graph that is being rewritten.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <reflir/impl/structure/children.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <utility>

namespace reflir::detail {

/// Keeps a vertex alive, so that no other gets its address, until the memos have been told to Forget it.
using KeepAlive = std::function<void(const Object*)>;

/// A vertex has up to `kTags` values. Those of a rule's result are provisional: the result may be declined, and
/// otherwise has to keep its single owner so that it can be completed in place.
template <class Value, std::size_t kTags = 1>
class VertexMemo {
 public:
  explicit VertexMemo(const KeepAlive& keep) : keep_(&keep) {}

  /// Whether what is stored from now on lasts only until DropProvisional.
  bool is_provisional = false;

  /// The result is valid until the next change.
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
