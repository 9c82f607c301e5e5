// The CRC-32 of zlib and PNG, computed sixteen bytes at a time (slicing-by-16).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <reflir/core/process_wide.hpp>
#include <string_view>

namespace reflir::detail {

/// Row k holds the effect of a byte that is followed by k more. Built at run time, to keep compiles quick.
struct CrcTables {
  static constexpr std::string_view kStateName = "reflir.crc32";

  CrcTables() {
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t crc = byte;
      for (auto& row : rows) {
        for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0xEDB88320 : 0);
        row[byte] = crc;
      }
    }
  }
  std::array<std::array<std::uint32_t, 256>, 16> rows{};
};

inline std::uint32_t Crc32(std::string_view bytes) {
  const auto& rows = ProcessWide<CrcTables>().rows;
  std::uint32_t crc = ~0U;
  for (; bytes.size() >= 16; bytes.remove_prefix(16)) {
    std::array<std::uint32_t, 4> words{};
    std::memcpy(words.data(), bytes.data(), 16);
    const auto effect = [&](std::uint32_t word, std::size_t row) {
      return rows[row + 3][word & 0xFF] ^ rows[row + 2][word >> 8 & 0xFF] ^ rows[row + 1][word >> 16 & 0xFF] ^
             rows[row][word >> 24];
    };
    crc = effect(words[3], 0) ^ effect(words[2], 4) ^ effect(words[1], 8) ^ effect(words[0] ^ crc, 12);
  }
  for (const char c : bytes) crc = (crc >> 8) ^ rows[0][(crc ^ static_cast<unsigned char>(c)) & 0xFF];
  return ~crc;
}

}  // namespace reflir::detail
