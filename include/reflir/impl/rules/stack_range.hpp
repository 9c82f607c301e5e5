// The addresses of a stack, and the part of them that a recursion may use.
#pragma once

#include <cstddef>
#include <cstdint>

namespace reflir::detail {

struct StackRange {
  /// A stack that may grow without limit has no reliable end, so only this much of it counts.
  static constexpr std::size_t kMost = std::size_t{64} << 20;

  std::uintptr_t low = 0;
  std::size_t size = 0;

  [[nodiscard]] bool Contains(std::uintptr_t position) const { return position - low < size; }

  /// Returns the part that a recursion may fill, which is at most `most` bytes. The last quarter, and at least 128 KiB,
  /// is reserved for whatever the deepest case calls.
  [[nodiscard]] StackRange ForRecursion(std::size_t most = kMost) const {
    constexpr std::size_t kLeastReserve = std::size_t{128} << 10;
    const std::size_t reserve = size / 4 > kLeastReserve ? size / 4 : kLeastReserve;
    const std::size_t free = size > reserve ? size - reserve : 0;
    const std::size_t used = free < most ? free : most;
    return {low + size - used, used};
  }
};

}  // namespace reflir::detail
