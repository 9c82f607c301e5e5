// Reading and comparing bytes at any alignment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <reflir/impl/node/config.hpp>
#include <string_view>

namespace reflir::detail {

template <class T>
REFLIR_INLINE inline T ReadAs(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

/// Packs a text of at most 8 bytes into a word, with overlapping loads. Two texts of the same size are equal exactly
/// when their words are.
REFLIR_INLINE inline std::uint64_t ShortWord(const char* text, std::size_t size) {
  if (size >= 4) return std::uint64_t{ReadAs<std::uint32_t>(text)} << 32 | ReadAs<std::uint32_t>(text + size - 4);
  const auto* const bytes = reinterpret_cast<const unsigned char*>(text);
  return size == 0 ? 0 : std::uint64_t{bytes[0]} << 16 | std::uint64_t{bytes[size / 2]} << 8 | bytes[size - 1];
}

/// `a == b`, without the call to memcmp that would be most of the cost for a name.
REFLIR_INLINE inline bool SameText(std::string_view a, std::string_view b) {
  const std::size_t size = b.size();
  if (a.size() != size) return false;
  if (size <= 8) return ShortWord(a.data(), size) == ShortWord(b.data(), size);
  const auto same = [&](std::size_t i) {
    return ReadAs<std::uint64_t>(a.data() + i) == ReadAs<std::uint64_t>(b.data() + i);
  };
  for (std::size_t i = 0; i + 8 < size; i += 8) {
    if (!same(i)) return false;
  }
  return same(size - 8);
}

}  // namespace reflir::detail
