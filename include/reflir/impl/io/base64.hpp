// Base64 as in RFC 4648, with padding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/core/error.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

inline constexpr std::string_view kBase64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

inline std::string ToBase64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  for (std::size_t i = 0, out = 0; i < bytes.size(); i += 3, out += 4) {
    const std::size_t count = Min<std::size_t>(3, bytes.size() - i);
    std::uint32_t group = 0;
    for (std::size_t j = 0; j < count; ++j) group |= static_cast<unsigned char>(bytes[i + j]) << (16 - 8 * j);
    for (std::size_t j = 0; j <= count; ++j) text[out + j] = kBase64[group >> (18 - 6 * j) & 63];
  }
  return text;
}

inline std::string FromBase64(std::string_view text) {
  static constexpr LeanArray<std::uint8_t, 256> kValues = [] {
    LeanArray<std::uint8_t, 256> values{};
    for (std::uint8_t& value : values) value = 64;
    for (std::uint8_t i = 0; i < 64; ++i) values[static_cast<unsigned char>(kBase64[i])] = i;
    return values;
  }();
  if (text.size() % 4 != 0) throw ValueError("base64 text has a length of ", text.size(), ", not a multiple of 4");
  for (int i = 0; i < 2 && text.ends_with('='); ++i) text.remove_suffix(1);
  std::string bytes;
  bytes.reserve(text.size() * 3 / 4);
  std::uint32_t pending = 0;
  int bits = 0;
  for (const char c : text) {
    const std::uint8_t value = kValues[static_cast<unsigned char>(c)];
    if (value == 64) throw ValueError(Quoted(std::string(1, c)), " is not a base64 digit");
    pending = pending << 6 | value;
    bits += 6;
    if (bits >= 8) bytes += static_cast<char>(pending >> (bits -= 8));
  }
  return bytes;
}

}  // namespace reflir::detail
