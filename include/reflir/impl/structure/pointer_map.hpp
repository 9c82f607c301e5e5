// Hash tables keyed by address, which the graph algorithms use as memos.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/core/object.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/hash.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/stack.hpp>
#include <utility>

namespace reflir::detail {

struct PointerPair {
  const void* first = nullptr;
  const void* second = nullptr;
  bool operator==(const PointerPair&) const = default;
};

/// Returns a fake address for a number, so that a table which is keyed by address can serve for numbered things.
inline const Object* KeyFor(std::size_t number) {
  return reinterpret_cast<const Object*>((number + 1) * sizeof(Object));  // NOLINT(performance-no-int-to-ptr)
}

/// An open-addressing map with quadratic probing. A null key marks an empty slot. An erased entry leaves a tombstone
/// only if the probe of some other key has passed over its slot, so a memo that erases as fast as it adds seldom needs
/// a rehash. Adding an entry invalidates pointers to the others.
template <class Value, class Key = const void*>
class PointerMap {
 public:
  [[nodiscard]] Value* Find(Key key) {
    if (count_ == 0) return nullptr;
    Slot& slot = SlotOf(key, false);
    return slot.key == key ? &slot.value : nullptr;
  }

  Value& operator[](Key key) {
    if (2 * used_ >= slots_.size()) Rehash();
    Slot& slot = SlotOf(key, true);
    if (slot.key != key) {
      slot.key = key;
      ++count_;
      ++used_;
    }
    return slot.value;
  }

  /// Reserves room for this many entries. The map must be empty.
  void Expect(std::size_t count) {
    std::size_t size = 16;
    while (size < 2 * count) size *= 2;
    Resize(size);
  }

  /// Removes the entry whose value Find has just returned, and returns that value.
  Value Take(Value* value) {
    const std::size_t position =
        (reinterpret_cast<char*>(value) - reinterpret_cast<char*>(slots_.data())) / sizeof(Slot);
    const bool passed = (passed_[position / 64] >> position % 64 & 1) != 0;
    slots_[position].key = passed ? Erased() : Key{};
    used_ -= passed ? 0 : 1;
    --count_;
    Value taken = static_cast<Value&&>(*value);
    *value = {};
    return taken;
  }

 private:
  struct Slot {
    Key key{};
    Value value{};
  };

  /// The tombstone. No object has this address.
  static Key Erased() { return Key{reinterpret_cast<const void*>(1)}; }  // NOLINT(performance-no-int-to-ptr)

  /// Nodes that were made together are usually visited together, so addresses within one 4 KB page keep their
  /// order, and only the page is scattered.
  static std::size_t Position(const void* key) {
    const auto address = reinterpret_cast<std::uintptr_t>(key);
    return HashMix(0, address >> 12) + (address >> 4 & 0xFF);
  }
  static std::size_t Position(PointerPair key) {
    return Position(key.first) + HashMix(1, reinterpret_cast<std::uintptr_t>(key.second) >> 8);
  }

  REFLIR_INLINE Slot& SlotOf(Key key, bool to_add) {
    const std::size_t mask = slots_.size() - 1;
    // Keys come in runs of up to 256 slots, and a step of kStride leaves such a run at once. Since it is odd, its
    // growing multiples reach every slot of a power-of-two table.
    constexpr std::size_t kStride = 257;
    std::size_t position = Position(key) & mask;
    for (std::size_t step = kStride; slots_[position].key != key && slots_[position].key != Key{}; step += kStride) {
      if (to_add) passed_[position / 64] |= std::uint64_t{1} << position % 64;
      position = (position + step) & mask;
    }
    return slots_[position];
  }

  /// Removes the tombstones, and doubles the table unless they were most of the used slots.
  REFLIR_NOINLINE void Rehash() { Resize(slots_.empty() ? 16 : (4 * count_ < used_ ? 1 : 2) * slots_.size()); }

  void Resize(std::size_t size) {
    LeanVector<std::uint64_t> passed((size + 63) / 64);
    HashSlots<Slot> old(size);
    old.swap(slots_);
    passed_.swap(passed);
    for (Slot& slot : old) {
      if (slot.key != Key{} && slot.key != Erased()) SlotOf(slot.key, true) = static_cast<Slot&&>(slot);
    }
    used_ = count_;
  }

  HashSlots<Slot> slots_;
  /// A bit for each slot that an insertion has probed past. Erasing such a slot must leave a tombstone.
  LeanVector<std::uint64_t> passed_;
  std::size_t count_ = 0;
  std::size_t used_ = 0;  ///< The entries plus the tombstones.
};

/// Stores `kBits` bits for each object, which start as 0. Objects are at least 16 bytes apart, so this is a sparse
/// bitmap with `kBits` bits for every 16 bytes of memory. Neighbouring objects share one entry of the map.
template <unsigned kBits>
class AddressBits {
 public:
  [[nodiscard]] REFLIR_INLINE unsigned Get(const void* object) {
    const std::uint64_t* word = words_.Find(KeyOf(object));
    return word != nullptr ? *word >> ShiftOf(object) & kMask : 0;
  }

  /// Stores `change(before)`, and returns what was there before.
  template <class Change>
  REFLIR_INLINE unsigned Update(const void* object, Change change) {
    std::uint64_t& word = words_[KeyOf(object)];
    const unsigned before = word >> ShiftOf(object) & kMask;
    word ^= std::uint64_t{before ^ change(before)} << ShiftOf(object);
    return before;
  }

  /// Sets the object's bits to 0. It never allocates.
  void Clear(const void* object) {
    if (std::uint64_t* word = words_.Find(KeyOf(object))) *word &= ~(std::uint64_t{kMask} << ShiftOf(object));
  }

 private:
  static constexpr unsigned kMask = (1U << kBits) - 1;
  static constexpr std::uintptr_t kPerWord = 64 / kBits;

  /// The number of the word that has the object's bits. It is shifted left again because PointerMap ignores the low
  /// four bits, and keeps keys that are 16 apart next to each other.
  static const void* KeyOf(const void* object) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<const void*>((reinterpret_cast<std::uintptr_t>(object) >> 4) / kPerWord << 4);
  }
  static unsigned ShiftOf(const void* object) {
    return static_cast<unsigned>((reinterpret_cast<std::uintptr_t>(object) >> 4) % kPerWord * kBits);
  }

  PointerMap<std::uint64_t> words_;
};

/// A set of objects, by address.
REFLIR_LAZY
class AddressSet {
 public:
  /// Returns false if the object was in the set already.
  bool Add(const void* object) {
    return bits_.Update(object, [](unsigned /*before*/) { return 1U; }) == 0;
  }
  [[nodiscard]] bool Contains(const void* object) { return bits_.Get(object) != 0; }

 private:
  AddressBits<1> bits_;
};

}  // namespace reflir::detail
