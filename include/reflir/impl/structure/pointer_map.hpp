// Hash tables keyed by address, which the graph algorithms use as memos.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <reflir/core/object.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/hash.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/stack.hpp>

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

/// The part of PointerMap that does not depend on the type of the values, so that all of them share its code. It is an
/// open-addressing table with quadratic probing, whose slots start with the key. A null key marks an empty slot. An
/// erased entry leaves a tombstone only if the probe of some other key has passed over its slot, so a memo that erases
/// as fast as it adds seldom needs a rehash.
template <class Key>
class PointerTable {
 public:
  PointerTable(std::size_t slot_size, Relocate relocate) : slot_size_(slot_size), relocate_(relocate) {}
  PointerTable(PointerTable&& other) noexcept : PointerTable(other.slot_size_, other.relocate_) { Swap(other); }
  PointerTable& operator=(PointerTable&& other) noexcept {
    PointerTable(static_cast<PointerTable&&>(other)).Swap(*this);
    return *this;
  }
  ~PointerTable() {
    if (slots_ != nullptr) Free();
  }

  // These take the size of a slot again, so that it is a constant where they are inlined.

  /// The key's slot, or null.
  REFLIR_INLINE void* Find(Key key, std::size_t slot_size) {
    if (count_ == 0) return nullptr;
    Key* const slot = SlotOf(key, slot_size, false);
    return *slot == key ? slot : nullptr;
  }

  /// The key's slot, or the empty one in which to put it. The caller then fills that and calls NoteAdded.
  REFLIR_INLINE void* Place(Key key, std::size_t slot_size) {
    if (2 * used_ >= size_) Rehash();
    return SlotOf(key, slot_size, true);
  }
  REFLIR_INLINE void NoteAdded() {
    ++count_;
    ++used_;
  }

  /// Empties the slot that holds this address.
  REFLIR_INLINE void Erase(const void* within, std::size_t slot_size) {
    const std::size_t position = (static_cast<const char*>(within) - slots_) / slot_size;
    const bool passed = (passed_[position / 64] >> position % 64 & 1) != 0;
    *KeyAt(position, slot_size) = passed ? Erased() : Key{};
    used_ -= passed ? 0 : 1;
    --count_;
  }

  /// `size` is a power of two, and at least 16.
  void Resize(std::size_t size) {
    if (size > static_cast<std::size_t>(PTRDIFF_MAX) / 2 / slot_size_) throw std::bad_alloc();
    PointerTable old(slot_size_, relocate_);
    old.slots_ = static_cast<char*>(std::memset(NewScratch(BytesFor(size)), 0, BytesFor(size)));
    old.passed_ = reinterpret_cast<std::uint64_t*>(old.slots_ + size * slot_size_);
    old.size_ = size;
    Swap(old);
    used_ = count_ = Exchange(old.count_, 0);
    for (std::size_t position = 0; position != old.size_; ++position) {
      Key* const from = old.KeyAt(position, slot_size_);
      if (!IsEntry(*from)) continue;
      Key* const to = SlotOf(*from, slot_size_, true);
      if (relocate_ != nullptr) {
        relocate_(from, to, 1);
        continue;
      }
      for (std::size_t at = 0; at != slot_size_; at += sizeof(void*)) {
        std::memcpy(reinterpret_cast<char*>(to) + at, reinterpret_cast<char*>(from) + at, sizeof(void*));
      }
    }
  }

 private:
  /// The tombstone. No object has this address.
  static Key Erased() { return Key{reinterpret_cast<const void*>(1)}; }  // NOLINT(performance-no-int-to-ptr)
  static bool IsEntry(Key key) { return key != Key{} && key != Erased(); }

  /// Nodes that were made together are usually visited together, so addresses within one 4 KB page keep their
  /// order, and only the page is scattered.
  static std::size_t Position(const void* key) {
    const auto address = reinterpret_cast<std::uintptr_t>(key);
    return HashMix(0, address >> 12) + (address >> 4 & 0xFF);
  }
  static std::size_t Position(PointerPair key) {
    return Position(key.first) + HashMix(1, reinterpret_cast<std::uintptr_t>(key.second) >> 8);
  }

  REFLIR_THIN Key* KeyAt(std::size_t position, std::size_t slot_size) const {
    return reinterpret_cast<Key*>(slots_ + position * slot_size);
  }

  REFLIR_INLINE Key* SlotOf(Key key, std::size_t slot_size, bool to_add) {
    // Keys come in runs of up to 256 slots, and a step of kStride leaves such a run at once. Since it is odd, its
    // growing multiples reach every slot of a power-of-two table.
    constexpr std::size_t kStride = 257;
    const std::size_t mask = size_ - 1;
    std::size_t position = Position(key) & mask;
    for (std::size_t step = kStride;; position = (position + step) & mask, step += kStride) {
      Key* const slot = KeyAt(position, slot_size);
      if (*slot == key || *slot == Key{}) return slot;
      if (to_add) passed_[position / 64] |= std::uint64_t{1} << position % 64;
    }
  }

  /// Removes the tombstones, and doubles the table unless they were most of the used slots.
  REFLIR_NOINLINE void Rehash() { Resize(size_ == 0 ? 16 : (4 * count_ < used_ ? 1 : 2) * size_); }

  [[nodiscard]] std::size_t BytesFor(std::size_t size) const { return size * slot_size_ + (size + 63) / 64 * 8; }

  REFLIR_NOINLINE void Free() {
    for (std::size_t position = 0; relocate_ != nullptr && count_ != 0 && position != size_; ++position) {
      if (IsEntry(*KeyAt(position, slot_size_))) relocate_(KeyAt(position, slot_size_), nullptr, 1);
    }
    FreeScratch(slots_, BytesFor(size_));
  }

  void Swap(PointerTable& other) {
    slots_ = Exchange(other.slots_, slots_);
    passed_ = Exchange(other.passed_, passed_);
    size_ = Exchange(other.size_, size_);
    count_ = Exchange(other.count_, count_);
    used_ = Exchange(other.used_, used_);
  }

  char* slots_ = nullptr;
  /// After the slots, a bit for each that an insertion has probed past. Erasing such a slot must leave a tombstone.
  std::uint64_t* passed_ = nullptr;
  std::size_t size_ = 0;
  std::size_t count_ = 0;
  std::size_t used_ = 0;  ///< The entries plus the tombstones.
  std::size_t slot_size_;
  Relocate relocate_;
};

/// A hash map whose keys are addresses, or pairs of them. Adding an entry invalidates pointers to the others.
template <class Value, class Key = const void*>
class PointerMap {
 public:
  REFLIR_THIN PointerMap() : table_(sizeof(Slot), kRelocate<Slot>) {}

  [[nodiscard]] Value* Find(Key key) {
    auto* const slot = static_cast<Slot*>(table_.Find(key, sizeof(Slot)));
    return slot != nullptr ? &slot->value : nullptr;
  }

  Value& operator[](Key key) {
    void* const place = table_.Place(key, sizeof(Slot));
    if (*static_cast<Key*>(place) != key) {
      ::new (place) Slot{key};
      table_.NoteAdded();
    }
    return static_cast<Slot*>(place)->value;
  }

  /// Removes the entry whose value Find has just returned, and returns that value.
  Value Take(Value* value) {
    Value taken = static_cast<Value&&>(*value);
    value->~Value();
    table_.Erase(value, sizeof(Slot));
    return taken;
  }

 private:
  struct Slot {
    Key key;
    Value value{};
  };

  PointerTable<Key> table_;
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

/// Stores a small, plain value for each object, which starts as zeros. Like AddressBits it is a sparse image of memory,
/// here with an array for each KiB that holds one of the objects. So the objects of one neighbourhood take one look-up
/// between them. That makes it quicker than a PointerMap for many objects, and slower for a few.
template <class Value>
class AddressArray {
 public:
  /// Returns null, or zeros, for an object that has not been given a value. Threads may call it at once.
  [[nodiscard]] REFLIR_INLINE Value* Find(const void* object) const {
    const std::size_t* first = firsts_.Find(KeyFor(PartOf(object)));
    return first != nullptr ? &values_[*first + IndexOf(object)] : nullptr;
  }

  /// The result is valid until the next call.
  REFLIR_INLINE Value& operator[](const void* object) {
    const std::uintptr_t part = PartOf(object);
    Pair<std::uintptr_t, std::size_t>& recent = recent_[part % kRecent];
    if (recent.first != part) [[unlikely]] {
      recent = {part, FirstOf(part)};
    }
    return values_[recent.second + IndexOf(object)];
  }

 private:
  static constexpr std::uintptr_t kPerArray = 64, kRecent = 32;

  static std::uintptr_t PartOf(const void* object) { return reinterpret_cast<std::uintptr_t>(object) / 16 / kPerArray; }
  static std::size_t IndexOf(const void* object) { return reinterpret_cast<std::uintptr_t>(object) / 16 % kPerArray; }

  REFLIR_NOINLINE std::size_t FirstOf(std::uintptr_t part) {
    if (const std::size_t* known = firsts_.Find(KeyFor(part))) return *known;
    const std::size_t first = values_.size();
    std::memset(static_cast<void*>(values_.Extend(kPerArray)), 0, kPerArray * sizeof(Value));
    return firsts_[KeyFor(part)] = first;
  }

  mutable PointerMap<std::size_t> firsts_;  ///< Where the array of each part starts in `values_`.
  Stack<Value> values_;
  /// A direct-mapped cache of `firsts_`. No object lies in part 0.
  Pair<std::uintptr_t, std::size_t> recent_[kRecent]{};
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
