// A growing buffer whose appends inline to a comparison and a copy.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail {

static_assert(std::endian::native == std::endian::little, "reflir: files hold tensors little-endian, as memory must");

class Output {
 public:
  /// Room for `count` bytes. Follow it with Advance.
  char* Reserve(std::size_t count) {
    if (buffer_.size() - size_ < count) Grow(count);
    return buffer_.data() + size_;
  }
  void AdvanceTo(const char* end) { size_ = end - buffer_.data(); }

  void Put(char c) {
    *Reserve(1) = c;
    ++size_;
  }
  void Put(std::string_view text) {
    if (!text.empty()) std::memcpy(Reserve(text.size()), text.data(), text.size());
    size_ += text.size();
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  std::string Take() {
    buffer_.resize(std::exchange(size_, 0));
    return std::move(buffer_);
  }

 private:
  /// The string doubles its own capacity. Growing its size in small steps zeroes only what is about to be used.
  [[gnu::noinline]] void Grow(std::size_t count) {
    buffer_.resize(size_ + count + std::min<std::size_t>(size_ + 256, 16384));
  }

  std::string buffer_;
  std::size_t size_ = 0;
};

}  // namespace reflir::detail
