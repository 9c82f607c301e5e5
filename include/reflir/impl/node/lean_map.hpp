// The engines' ordered map, for tables that are seldom read.
//
// Every LeanMap shares the code of one type-erased std::map. A std::map of its own would be some ninety functions to
// compile for each type of key and value.
#pragma once

#include <cstddef>
#include <map>
#include <reflir/impl/node/callback.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/owned.hpp>

namespace reflir::detail {

/// The shared std::map. It maps the address of a key to the heap-allocated entry that contains that key.
REFLIR_LAZY
class ErasedMap {
 public:
  using Less = bool (*)(const void*, const void*);

  explicit ErasedMap(Less less) : entries_(less) {}

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] void* Find(const void* key) const {
    const auto found = entries_.find(key);
    return found != entries_.end() ? found->second.get() : nullptr;
  }
  void Add(const void* key, Owned entry) { entries_.emplace(key, static_cast<Owned&&>(entry)); }
  void Erase(const void* key) { entries_.erase(key); }
  void ForEach(Callback<void(void*)> visit) const {
    for (const auto& entry : entries_) visit(entry.second.get());
  }

 private:
  Lazily<std::map<const void*, Owned, Less>, Late> entries_;
};

template <class Key>
bool IsLessAt(const void* a, const void* b) {
  return *static_cast<const Key*>(a) < *static_cast<const Key*>(b);
}

/// An ordered map whose keys need only `<`. Entries never move.
template <class Key, class Value>
class LeanMap {
 public:
  struct Entry {
    Key key;
    Value value{};
  };

  [[nodiscard]] std::size_t size() const { return map_.size(); }

  [[nodiscard]] Value* Find(const Key& key) const {
    void* entry = map_.Find(&key);
    return entry != nullptr ? &static_cast<Entry*>(entry)->value : nullptr;
  }

  /// Returns the key's entry, which is added with a default value if it is absent.
  Entry& EntryOf(const Key& key) {
    if (void* known = map_.Find(&key)) return *static_cast<Entry*>(known);
    auto* entry = new Entry{key};
    map_.Add(&entry->key, Owned(entry));
    return *entry;
  }
  REFLIR_THIN Value& operator[](const Key& key) { return EntryOf(key).value; }

  /// Calls `visit(key, value)` in the order of the keys.
  template <class Visit>
  void ForEach(Visit visit) const {
    map_.ForEach([&](void* entry) { visit(static_cast<Entry*>(entry)->key, static_cast<Entry*>(entry)->value); });
  }

 private:
  ErasedMap<Lazily<void, Key>> map_{&IsLessAt<Key>};
};

}  // namespace reflir::detail
