// A growing array. A std::vector takes some twenty times as long to compile, for each type of item.
#pragma once

#include <cstddef>
#include <cstring>
#include <new>
#include <reflir/impl/node/config.hpp>
#include <type_traits>

namespace reflir::detail {

/// Where a LeanVector keeps its items: `kOwn` of them in itself, and more in a block from `New`.
struct OnHeap {
  static constexpr std::size_t kOwn = 0;

  static std::size_t Growth(std::size_t /*bytes*/) { return 2; }
  static void* New(std::size_t bytes) { return ::operator new(bytes); }
  static void Free(void* block, std::size_t /*bytes*/) { ::operator delete(block); }
};

template <class T, std::size_t kCount>
struct OwnItems {
  T* own() { return reinterpret_cast<T*>(bytes); }
  alignas(T) std::byte bytes[kCount * sizeof(T)];  // NOLINT(bugprone-sizeof-expression)
};
template <class T>
struct OwnItems<T, 0> {
  static T* own() { return nullptr; }
};

/// Nothing is checked, and moving an item may not throw.
template <class T, class Room = OnHeap>
class LeanVector : OwnItems<T, Room::kOwn> {
 public:
  LeanVector() {}  // NOLINT(modernize-use-equals-default): value-initialising must not zero the storage.
  explicit LeanVector(std::size_t count) : LeanVector() {
    Reserve(count);
    for (; count > 0; --count) ::new (last_++) T();
  }
  LeanVector(const LeanVector& other)
    requires(Room::kOwn == 0 && requires(const T& item) { T(item); })
      : LeanVector() {
    Reserve(other.size());
    for (const T& item : other) Push(item);
  }
  LeanVector(LeanVector&& other) noexcept
    requires(Room::kOwn == 0)
  {
    Swap(other);
  }
  LeanVector& operator=(LeanVector other) noexcept {
    Swap(other);
    return *this;
  }
  ~LeanVector() {
    PopTo(0);
    Release();
  }

  [[nodiscard]] std::size_t size() const { return last_ - first_; }
  [[nodiscard]] bool empty() const { return last_ == first_; }
  [[nodiscard]] T* begin() const { return first_; }
  [[nodiscard]] T* end() const { return last_; }
  [[nodiscard]] T& back() const { return last_[-1]; }
  T& operator[](std::size_t index) const { return first_[index]; }

  REFLIR_INLINE T& Push(T value) {
    if (last_ == limit_) [[unlikely]] {
      Grow(1);
    }
    return *::new (last_++) T(static_cast<T&&>(value));
  }

  /// In place. An item that was just put together field by field would stall the wide loads that copy it.
  template <class... Fields>
  REFLIR_INLINE T& Emplace(Fields... fields) {
    Reserve(1);
    return *::new (last_++) T{fields...};
  }

  /// Adds this many items, which the caller initialises.
  REFLIR_INLINE T* Extend(std::size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    Reserve(count);
    return (last_ += count) - count;
  }

  /// Room for this many more.
  REFLIR_INLINE void Reserve(std::size_t count) {
    if (count * kSize > Bytes(last_, limit_)) Grow(count);
  }

  REFLIR_INLINE T Pop() {
    T value = static_cast<T&&>(back());
    Drop(1);
    return value;
  }

  REFLIR_INLINE void Drop(std::size_t count) {
    T* const last = last_ - count;
    for (T* item = last; item != last_; ++item) item->~T();
    last_ = last;
  }

  void PopTo(std::size_t count) { Drop(size() - count); }

  /// The later items move up.
  void Erase(std::size_t index) {
    for (T* item = first_ + index; item + 1 != last_; ++item) *item = static_cast<T&&>(item[1]);
    Drop(1);
  }

 private:
  static constexpr std::size_t kSize = sizeof(T);  // NOLINT(bugprone-sizeof-expression)

  void Swap(LeanVector& other) noexcept {
    Trade(first_, other.first_);
    Trade(last_, other.last_);
    Trade(limit_, other.limit_);
  }

  static void Trade(T*& a, T*& b) {
    T* const old = a;
    a = b;
    b = old;
  }

  static std::size_t Bytes(const T* from, const T* to) {
    return reinterpret_cast<const char*>(to) - reinterpret_cast<const char*>(from);
  }

  void Release() {
    if (first_ != this->own()) Room::Free(first_, Bytes(first_, limit_));
  }

  REFLIR_NOINLINE void Grow(std::size_t more) {
    const std::size_t count = size();
    const std::size_t usual = count * Room::Growth(count * kSize);
    const std::size_t capacity = count + more > usual ? count + more : usual;
    if (capacity > ~std::size_t{0} / kSize) throw std::bad_alloc();
    T* const grown = static_cast<T*>(Room::New(capacity * kSize));
    if constexpr (std::is_trivially_copyable_v<T>) {
      if (count != 0) std::memcpy(static_cast<void*>(grown), first_, count * kSize);
    } else {
      for (std::size_t i = 0; i < count; ++i) ::new (grown + i) T(static_cast<T&&>(first_[i]));
    }
    PopTo(0);
    Release();
    first_ = grown;
    last_ = grown + count;
    limit_ = grown + capacity;
  }

  T* first_ = this->own();
  T* last_ = first_;
  T* limit_ = first_ + Room::kOwn;
};

}  // namespace reflir::detail
