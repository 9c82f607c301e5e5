// A hash table of ids, for things that are stored elsewhere: the names of a text, interned nodes and e-nodes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/structure/stack.hpp>

namespace reflir::detail {

/// An open-addressing table with quadratic probing. It stores only ids and the low 32 bits of their hashes, and its
/// owner keeps the things themselves. Several ids may have the same hash. If hashes come in runs of consecutive values,
/// a larger odd `kStride` makes a probe leave the run sooner.
template <std::size_t kStride = 1>
class IdTable {
 public:
  /// Returns the first id with this hash for which `is_it(id)` holds, or null. The caller may overwrite the id with
  /// that of an equal thing.
  template <class Test>
  REFLIR_INLINE std::uint32_t* Find(std::uint64_t hash, const Test& is_it) const {
    const auto low = static_cast<std::uint32_t>(hash);
    for (std::size_t position = low, step = 0;; position += step += kStride) {
      Entry& entry = entries_[position & mask_];
      if (entry.id == kFree) return nullptr;
      if (entry.hash == low && is_it(entry.id)) return &entry.id;
    }
  }

  REFLIR_INLINE void Prefetch(std::uint64_t hash) const { REFLIR_PREFETCH(&entries_[hash & mask_]); }

  /// Adds an id, and never fails. The caller must have made room with MakeRoom or Reset.
  REFLIR_INLINE void Add(std::uint64_t hash, std::uint32_t id) {
    const auto low = static_cast<std::uint32_t>(hash);
    std::size_t position = low;
    for (std::size_t step = 0; entries_[position & mask_].id != kFree;) position += step += kStride;
    entries_[position & mask_] = {low, id};
    ++size_;
  }

  /// Makes room for a few more ids, by growing the table if it is half full.
  REFLIR_INLINE void MakeRoom() {
    if (2 * size_ > mask_) Grow();
  }

  /// Empties the table. `capacity` must be a power of two.
  void Reset(std::size_t capacity) {
    if (capacity > entries_.size()) {
      HashSlots<Entry> larger;
      larger.MakeRoom(capacity);
      entries_ = static_cast<HashSlots<Entry>&&>(larger);
    }
    entries_.assign(capacity, Entry{});
    mask_ = capacity - 1;
    size_ = 0;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t capacity() const { return mask_ + 1; }

 private:
  static constexpr std::uint32_t kFree = UINT32_MAX;

  struct Entry {
    std::uint32_t hash = 0;
    std::uint32_t id = kFree;
  };

  REFLIR_NOINLINE void Grow() {
    IdTable larger;
    larger.Reset(4 * capacity());
    for (const Entry& entry : entries_) {
      if (entry.id != kFree) larger.Add(entry.hash, entry.id);
    }
    *this = static_cast<IdTable&&>(larger);
  }

  HashSlots<Entry> entries_ = HashSlots<Entry>(16);
  std::size_t mask_ = 15;
  std::size_t size_ = 0;
};

}  // namespace reflir::detail
