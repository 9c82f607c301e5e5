// A growing buffer whose appends inline to a comparison and a copy.
#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/config.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail {

static_assert(std::endian::native == std::endian::little, "reflir: files hold tensors little-endian, as memory must");

class Output {
 public:
  Output() = default;
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() = default;

  /// Reserves memory for a guess at the final size. Call it before anything is written. A guess that is too high is
  /// harmless, since pages that are never touched cost nothing.
  void Expect(std::size_t size) { buffer_.reserve(size); }

  /// Returns a pointer at which up to `count` bytes may be written. Then call AdvanceTo with the end of what was
  /// written.
  REFLIR_INLINE char* Reserve(std::size_t count) {
    if (static_cast<std::size_t>(limit_ - next_) < count) Grow(count);
    return next_;
  }
  void AdvanceTo(char* end) { next_ = end; }

  REFLIR_INLINE void Put(char c) {
    char* next = Reserve(1);
    *next = c;
    next_ = next + 1;
  }
  REFLIR_INLINE void Put(std::string_view text) {
    if (text.empty()) return;
    char* next = Reserve(text.size());
    std::memcpy(next, text.data(), text.size());
    next_ = next + text.size();
  }

  std::string Take() {
    buffer_.resize(size());
    next_ = limit_ = nullptr;
    return std::move(buffer_);
  }

  [[nodiscard]] REFLIR_INLINE std::size_t size() const { return next_ != nullptr ? next_ - buffer_.data() : 0; }

 private:
  /// The string doubles its own capacity. Growing its size in small steps zeroes only what is about to be used.
  REFLIR_NOINLINE void Grow(std::size_t count) {
    const std::size_t used = size();
    buffer_.resize(used + count + Min<std::size_t>(used + 256, 16384));
    next_ = buffer_.data() + used;
    limit_ = buffer_.data() + buffer_.size();
  }

  std::string buffer_;
  char* next_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace reflir::detail
