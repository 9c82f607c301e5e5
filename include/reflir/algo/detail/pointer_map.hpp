// The memo of the graph algorithms: an open-addressing map that only grows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/core/detail/hash.hpp>
#include <utility>
#include <vector>

namespace reflir::detail {

struct PointerPair {
  const void* first = nullptr;
  const void* second = nullptr;
  bool operator==(const PointerPair&) const = default;
};

/// A null key marks an empty slot. Adding an entry invalidates pointers to the others.
template <class Value, class Key = const void*>
class PointerMap {
 public:
  [[nodiscard]] Value* Find(Key key) {
    if (count_ == 0) return nullptr;
    Slot& slot = SlotOf(key);
    return slot.key == key ? &slot.value : nullptr;
  }

  Value& operator[](Key key) {
    if (2 * count_ >= slots_.size()) Grow();
    Slot& slot = SlotOf(key);
    if (slot.key != key) {
      slot.key = key;
      ++count_;
    }
    return slot.value;
  }

 private:
  struct Slot {
    Key key{};
    Value value{};
  };

  /// Nodes that were made together are usually visited together, so addresses within one 4 KB page keep their
  /// order, and only the page is scattered.
  static std::size_t Position(const void* key) {
    const auto address = reinterpret_cast<std::uintptr_t>(key);
    return HashMix(0, address >> 12) + (address >> 4 & 0xFF);
  }
  static std::size_t Position(PointerPair key) {
    return Position(key.first) + HashMix(1, reinterpret_cast<std::uintptr_t>(key.second) >> 8);
  }

  Slot& SlotOf(Key key) {
    const std::size_t mask = slots_.size() - 1;
    // Growing steps leave a crowded stretch quickly, and reach every slot of a power-of-two table.
    std::size_t position = Position(key) & mask;
    for (std::size_t step = 1; slots_[position].key != key && slots_[position].key != Key{}; ++step) {
      position = (position + step) & mask;
    }
    return slots_[position];
  }

  void Grow() {
    std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(slots_.empty() ? 16 : 2 * slots_.size()));
    for (Slot& slot : old) {
      if (slot.key != Key{}) SlotOf(slot.key) = std::move(slot);
    }
  }

  std::vector<Slot> slots_;
  std::size_t count_ = 0;
};

}  // namespace reflir::detail
