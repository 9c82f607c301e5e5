// The explicit stack of the graph algorithms.
#pragma once

#include <cstddef>
#include <new>
#include <type_traits>
#include <utility>

namespace reflir::detail {

/// Like a std::vector, but a small graph needs no allocation, and it costs much less to compile.
template <class T>
class Stack {
 public:
  Stack() {}  // NOLINT(modernize-use-equals-default): value-initialising must not zero the storage.
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack() {
    PopTo(0);
    if (first_ != Own()) ::operator delete(first_);
  }

  [[nodiscard]] std::size_t size() const { return last_ - first_; }
  [[nodiscard]] bool empty() const { return last_ == first_; }
  [[nodiscard]] T* begin() const { return first_; }
  [[nodiscard]] T* end() const { return last_; }
  [[nodiscard]] T& back() const { return last_[-1]; }
  T& operator[](std::size_t index) const { return first_[index]; }

  [[gnu::always_inline]] T& Push(T value) {
    if (last_ == limit_) [[unlikely]] {
      Grow();
    }
    return *::new (last_++) T(std::move(value));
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

  T* Own() { return reinterpret_cast<T*>(own_); }

  [[gnu::noinline]] void Grow() {
    const std::size_t count = size();
    const std::size_t capacity = count < 4096 ? 4 * count : 2 * count;
    T* const grown = static_cast<T*>(::operator new(capacity * sizeof(T)));  // NOLINT(bugprone-sizeof-expression)
    for (std::size_t i = 0; i < count; ++i) ::new (grown + i) T(std::move(first_[i]));
    PopTo(0);
    if (first_ != Own()) ::operator delete(first_);
    first_ = grown;
    last_ = grown + count;
    limit_ = grown + capacity;
  }

  T* first_ = Own();
  T* last_ = first_;
  T* limit_ = first_ + kOwn;
  alignas(T) std::byte own_[kOwn * sizeof(T)];  // NOLINT(modernize-avoid-c-arrays,bugprone-sizeof-expression)
};

}  // namespace reflir::detail
