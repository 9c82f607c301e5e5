// The explicit stack of the graph algorithms.
#pragma once

#include <cstddef>
#include <cstring>
#include <new>
#include <reflir/core/detail/mapping.hpp>
#include <type_traits>
#include <utility>

namespace reflir::detail {

inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

/// Touching a large block for the first time would cost more in page faults than the work that it serves.
[[gnu::noinline]] inline void* NewScratch(std::size_t size) {
  if (size < kHugePage) return ::operator new(size);
  void* const block = ::operator new(size, std::align_val_t{kHugePage});
#ifdef __linux__
  constexpr int kUseHugePages = 14;
  ReflirAdvise(block, size, kUseHugePages);
#endif
  return block;
}

inline void FreeScratch(void* block, std::size_t size) {
  // As the two arms of a ?:, Clang 16 would make both calls.
  if (size < kHugePage) return ::operator delete(block);
  ::operator delete(block, std::align_val_t{kHugePage});
}

/// Like a std::vector, but a small graph needs no allocation, and it costs much less to compile.
template <class T>
class Stack {
 public:
  Stack() {}  // NOLINT(modernize-use-equals-default): value-initialising must not zero the storage.
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack() {
    PopTo(0);
    Release();
  }

  [[nodiscard]] std::size_t size() const { return last_ - first_; }
  [[nodiscard]] bool empty() const { return last_ == first_; }
  [[nodiscard]] T* begin() const { return first_; }
  [[nodiscard]] T* end() const { return last_; }
  [[nodiscard]] T& back() const { return last_[-1]; }
  T& operator[](std::size_t index) const { return first_[index]; }

  [[gnu::always_inline]] T& Push(T value) {
    if (last_ == limit_) [[unlikely]] {
      Grow(1);
    }
    return *::new (last_++) T(std::move(value));
  }

  /// In place. An item that was just put together field by field would stall the wide loads that copy it.
  template <class... Fields>
  [[gnu::always_inline]] T& Emplace(Fields... fields) {
    Reserve(1);
    return *::new (last_++) T{fields...};
  }

  /// Adds this many items, which the caller initialises.
  [[gnu::always_inline]] T* Extend(std::size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    Reserve(count);
    return std::exchange(last_, last_ + count);
  }

  /// Room for this many more.
  [[gnu::always_inline]] void Reserve(std::size_t count) {
    if (count * kSize > Bytes(last_, limit_)) Grow(count);
  }

  [[gnu::always_inline]] T Pop() {
    T value = std::move(back());
    Drop(1);
    return value;
  }

  [[gnu::always_inline]] void Drop(std::size_t count) {
    T* const last = last_ - count;
    if constexpr (!std::is_trivially_destructible_v<T>) {
      for (T* item = last; item != last_; ++item) item->~T();
    }
    last_ = last;
  }

  void PopTo(std::size_t count) { Drop(size() - count); }

 private:
  static constexpr std::size_t kOwn = 16;
  static constexpr std::size_t kSize = sizeof(T);  // NOLINT(bugprone-sizeof-expression)

  T* Own() { return reinterpret_cast<T*>(own_); }

  static std::size_t Bytes(const T* from, const T* to) {
    return reinterpret_cast<const char*>(to) - reinterpret_cast<const char*>(from);
  }

  void Release() {
    if (first_ != Own()) FreeScratch(first_, Bytes(first_, limit_));
  }

  [[gnu::noinline]] void Grow(std::size_t more) {
    const std::size_t count = size();
    const std::size_t usual = count * kSize < 8 * kHugePage ? 4 * count : 2 * count;
    const std::size_t capacity = count + more > usual ? count + more : usual;
    T* const grown = static_cast<T*>(NewScratch(capacity * kSize));
    if constexpr (std::is_trivially_copyable_v<T>) {
      std::memcpy(static_cast<void*>(grown), first_, count * kSize);
    } else {
      for (std::size_t i = 0; i < count; ++i) ::new (grown + i) T(std::move(first_[i]));
    }
    PopTo(0);
    Release();
    first_ = grown;
    last_ = grown + count;
    limit_ = grown + capacity;
  }

  T* first_ = Own();
  T* last_ = first_;
  T* limit_ = first_ + kOwn;
  alignas(T) std::byte own_[kOwn * kSize];  // NOLINT(modernize-avoid-c-arrays)
};

}  // namespace reflir::detail
