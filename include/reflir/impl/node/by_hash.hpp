// The hash table in which the registry finds things by the hash of a type key.
#pragma once

#include <cstddef>
#include <cstdint>

namespace reflir::detail {

/// A chained hash table of fixed size. Like the rest of the registry it is never destroyed. Entries are never moved or
/// removed, so a reference to a value stays valid.
template <class Value>
class ByHash {
 public:
  [[nodiscard]] Value* Find(std::uint64_t hash) const {
    Entry* entry = chains_[hash % kChains];
    while (entry != nullptr && entry->hash != hash) entry = entry->next;
    return entry != nullptr ? &entry->value : nullptr;
  }

  Value& operator[](std::uint64_t hash) {
    if (Value* value = Find(hash)) return *value;
    Entry*& chain = chains_[hash % kChains];
    chain = new Entry{hash, chain, {}};
    return chain->value;
  }

 private:
  static constexpr std::size_t kChains = 2048;

  struct Entry {
    std::uint64_t hash;
    Entry* next;
    Value value;
  };

  Entry* chains_[kChains] = {};
};

}  // namespace reflir::detail
