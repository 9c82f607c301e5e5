// The engines' growable array. A std::vector takes some twenty times as long to compile, for each type of item.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <new>
#include <reflir/impl/node/config.hpp>
#include <type_traits>

namespace reflir::detail {

/// The default storage policy (`Room`) of a LeanVector. The vector holds up to `kOwn` items inline, and more in a block
/// from `New`. `Growth` is the factor by which a full vector grows.
struct OnHeap {
  static constexpr std::size_t kOwn = 0;

  static std::size_t Growth(std::size_t /*bytes*/) { return 2; }
  static void* New(std::size_t bytes) { return ::operator new(bytes); }
  /// If this is inlined, GCC 12 wrongly warns that the block does not come from the heap.
  REFLIR_NOINLINE static void Free(void* block, std::size_t /*bytes*/) { ::operator delete(block); }
};

/// Moves `count` items to `to` unless that is null, and destroys them. It lets containers of all types share their
/// code.
using Relocate = void (*)(void* from, void* to, std::size_t count);

template <class T>
REFLIR_INLINE inline void RelocateAs(void* from, void* to, std::size_t count) {
  for (std::size_t i = 0; i != count; ++i) {
    if (to != nullptr) ::new (static_cast<T*>(to) + i) T(static_cast<T&&>(static_cast<T*>(from)[i]));
    static_cast<T*>(from)[i].~T();
  }
}

/// Null for a type whose bytes can just be copied.
template <class T, bool = REFLIR_IS_TRIVIALLY_COPYABLE(T)>
inline constexpr Relocate kRelocate = nullptr;
template <class T>
inline constexpr Relocate kRelocate<T, false> = &RelocateAs<T>;

/// Moves the items of a full LeanVector to a block with room for `more`, given the address of its ItemPointers.
template <class Room>
REFLIR_NOINLINE void GrowItems(void* pointers, const void* own, std::size_t item_size, Relocate relocate,
                               std::size_t more) {
  char* old[3];
  std::memcpy(old, pointers, sizeof old);
  constexpr std::size_t kLeastBytes = 24;  // An allocator gives about this much for any smaller request.
  const std::size_t used = old[1] - old[0];
  const std::size_t count = used / item_size, usual = count != 0 ? count * Room::Growth(used) : kLeastBytes / item_size;
  const std::size_t capacity = count + more > usual ? count + more : usual;
  if (capacity < more || capacity > static_cast<std::size_t>(PTRDIFF_MAX) / item_size) throw std::bad_alloc();
  char* const block = static_cast<char*>(Room::New(capacity * item_size));
  if (relocate != nullptr) {
    relocate(old[0], block, count);
  } else if (used != 0) {
    std::memcpy(block, old[0], used);
  }
  if (old[0] != own) Room::Free(old[0], old[2] - old[0]);
  char* const grown[] = {block, block + used, block + capacity * item_size};
  std::memcpy(pointers, grown, sizeof grown);
}

// NOLINTBEGIN(readability-identifier-naming): these are private members of LeanVector.
template <class T>
struct ItemPointers {
  T* first_;
  T* last_;
  T* limit_;
};
// NOLINTEND(readability-identifier-naming)

template <class T, std::size_t kCount>
struct InlineItems {
  alignas(T) std::byte own[kCount * sizeof(T)];  // NOLINT(bugprone-sizeof-expression)
};
template <class T>
struct InlineItems<T, 0> {
  static constexpr std::byte* own = nullptr;  // NOLINT(readability-identifier-naming): it stands in for the member.
};

/// The members with lower-case names work as in std::vector. But nothing is bounds-checked, moving an item must not
/// throw, and a const vector gives write access to its items. The members seldom call each other, since each call is
/// one more function to compile.
// NOLINTBEGIN(bugprone-sizeof-expression): an item may be a pointer.
template <class T, class Room = OnHeap>
class LeanVector : ItemPointers<T>, InlineItems<T, Room::kOwn> {
 public:
  REFLIR_THIN LeanVector() : ItemPointers<T>{Own(), Own(), Own() + Room::kOwn} {}
  explicit LeanVector(std::size_t count) : LeanVector() { resize(count); }
  LeanVector(std::size_t count, const T& value) : LeanVector() { resize(count, value); }
  template <class Iterator>
    requires(!std::is_integral_v<Iterator>)
  LeanVector(Iterator first, Iterator last) : LeanVector() {
    MakeRoom(last - first);
    for (; first != last; ++first, ++last_) ::new (last_) T(*first);
  }
  LeanVector(std::initializer_list<T> items) : LeanVector(items.begin(), items.end()) {}
  LeanVector(const LeanVector& other)
    requires(Room::kOwn == 0)
      : LeanVector(static_cast<const T*>(other.first_), static_cast<const T*>(other.last_)) {}
  LeanVector(LeanVector&& other) noexcept
    requires(Room::kOwn == 0)
      : ItemPointers<T>(other) {
    other.first_ = other.last_ = other.limit_ = nullptr;
  }
  LeanVector& operator=(LeanVector other) noexcept {
    swap(other);
    return *this;
  }
  ~LeanVector() {
    if constexpr (!REFLIR_IS_TRIVIALLY_COPYABLE(T)) Drop(last_ - first_);
    if (first_ != static_cast<void*>(this->own)) Room::Free(first_, (limit_ - first_) * sizeof(T));
  }

  void swap(LeanVector& other) noexcept {
    static_assert(Room::kOwn == 0);
    T* const old[] = {first_, last_, limit_};
    first_ = other.first_;
    last_ = other.last_;
    limit_ = other.limit_;
    other.first_ = old[0];
    other.last_ = old[1];
    other.limit_ = old[2];
  }

  [[nodiscard]] REFLIR_THIN std::size_t size() const { return last_ - first_; }
  [[nodiscard]] REFLIR_THIN bool empty() const { return last_ == first_; }
  [[nodiscard]] REFLIR_THIN T* data() const { return first_; }
  [[nodiscard]] REFLIR_THIN T* begin() const { return first_; }
  [[nodiscard]] REFLIR_THIN T* end() const { return last_; }
  [[nodiscard]] auto rbegin() const { return std::reverse_iterator<T*>(last_); }
  [[nodiscard]] auto rend() const { return std::reverse_iterator<T*>(first_); }
  [[nodiscard]] REFLIR_THIN T& front() const { return *first_; }
  [[nodiscard]] REFLIR_THIN T& back() const { return last_[-1]; }
  REFLIR_THIN T& operator[](std::size_t index) const { return first_[index]; }

  REFLIR_INLINE T& push_back(T value) {
    if (last_ == limit_) [[unlikely]] {
      Grow(1);
    }
    return *::new (last_++) T(static_cast<T&&>(value));
  }

  /// Constructs an item in place. Building it first and copying it would stall the processor, whose wide loads cannot
  /// be served from the narrower stores that have just written the fields.
  template <class... Fields>
  REFLIR_INLINE T& Emplace(Fields... fields) {
    if (last_ == limit_) [[unlikely]] {
      Grow(1);
    }
    ::new (last_) T{fields...};
    return *last_++;
  }

  /// Adds this many items, which the caller initialises.
  REFLIR_INLINE T* Extend(std::size_t count) {
    static_assert(REFLIR_IS_TRIVIALLY_COPYABLE(T));
    MakeRoom(count);
    return (last_ += count) - count;
  }

  /// Appends a range, which must not be part of this vector.
  template <class Iterator>
  void Append(Iterator first, Iterator last) {
    MakeRoom(last - first);
    for (; first != last; ++first, ++last_) ::new (last_) T(*first);
  }

  void insert(const T* place, T value) {
    const std::size_t index = place - first_;
    push_back(static_cast<T&&>(value));
    T added = static_cast<T&&>(last_[-1]);
    for (T* item = last_ - 1; item != first_ + index; --item) *item = static_cast<T&&>(item[-1]);
    first_[index] = static_cast<T&&>(added);
  }

  /// Reserves capacity for `count` more items.
  REFLIR_THIN REFLIR_INLINE void MakeRoom(std::size_t count) {
    if (count > static_cast<std::size_t>(limit_ - last_)) Grow(count);
  }

  template <class... Value>
  void resize(std::size_t count, Value... value) {
    const std::size_t old = last_ - first_;
    if (count <= old) return Drop(old - count);
    if (count > static_cast<std::size_t>(limit_ - first_)) Grow(count - old);
    T* item = last_;
    for (T* const end = first_ + count; item != end; ++item) {
      ::new (item) T(value...);
      if constexpr (!REFLIR_IS_TRIVIALLY_COPYABLE(T)) last_ = item + 1;
    }
    last_ = item;
  }

  void assign(std::size_t count, T value) {
    clear();
    resize(count, value);
  }

  REFLIR_INLINE T Pop() {
    T value = static_cast<T&&>(last_[-1]);
    (--last_)->~T();
    return value;
  }
  REFLIR_INLINE void pop_back() { (--last_)->~T(); }

  /// Drop removes the last `count` items, and PopTo keeps only the first `count`.
  REFLIR_THIN REFLIR_INLINE void Drop(std::size_t count) {
    if constexpr (!REFLIR_IS_TRIVIALLY_COPYABLE(T)) RelocateAs<T>(last_ - count, nullptr, count);
    last_ -= count;
  }
  REFLIR_THIN void PopTo(std::size_t count) { Drop(last_ - first_ - count); }
  REFLIR_THIN void clear() { Drop(last_ - first_); }

  void erase(const T* first, const T* last) {
    const std::size_t count = last - first;
    if (count == 0) return;
    for (T* item = const_cast<T*>(first); item + count != last_; ++item) *item = static_cast<T&&>(item[count]);
    Drop(count);
  }

  template <class Test>
  void EraseIf(Test test) {
    T* kept = first_;
    for (T* item = first_; item != last_; ++item) {
      if (test(*item)) continue;
      if (kept != item) *kept = static_cast<T&&>(*item);
      ++kept;
    }
    Drop(last_ - kept);
  }

  bool operator==(const LeanVector& other) const {
    bool is_same = last_ - first_ == other.last_ - other.first_;
    for (std::ptrdiff_t i = 0; is_same && i < last_ - first_; ++i) is_same = first_[i] == other.first_[i];
    return is_same;
  }

  /// Lexicographic order.
  bool operator<(const LeanVector& other) const {
    for (const T *a = first_, *b = other.first_; b != other.last_; ++a, ++b) {
      if (a == last_ || *a < *b) return true;
      if (*b < *a) break;
    }
    return false;
  }

 private:
  REFLIR_THIN REFLIR_INLINE void Grow(std::size_t more) {
    GrowItems<Room>(static_cast<ItemPointers<T>*>(this), this->own, sizeof(T), kRelocate<T>, more);
  }

  REFLIR_THIN T* Own() { return static_cast<T*>(static_cast<void*>(this->own)); }

  using ItemPointers<T>::first_;
  using ItemPointers<T>::last_;
  using ItemPointers<T>::limit_;
};
// NOLINTEND(bugprone-sizeof-expression)

}  // namespace reflir::detail
