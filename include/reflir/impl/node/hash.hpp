// Hash functions that give the same result in every process.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <reflir/impl/node/bytes.hpp>
#include <string_view>

namespace reflir::detail {

/// Folds `value` into `state`. The order of calls matters, and no input erases the state.
constexpr std::uint64_t HashMix(std::uint64_t state, std::uint64_t value) {
  const std::uint64_t product = (std::rotl(state, 23) + value + 0x632BE59BD9B4E019) * 0x9E3779B97F4A7C15;
  return product ^ (product >> 32);
}

/// The hash of a type key. Never 0, which marks an unused depth in a lineage.
constexpr std::uint64_t HashKey(std::string_view key) {
  std::uint64_t state = key.size();
  for (const char c : key) state = HashMix(state, static_cast<unsigned char>(c));
  return state == 0 ? 1 : state;
}

inline std::uint64_t HashBytes(std::string_view bytes) {
  const auto word = [&](std::size_t offset) { return ReadAs<std::uint64_t>(bytes.data() + offset); };
  std::uint64_t state = bytes.size();
  if (bytes.size() >= 64) {  // Independent lanes hide the latency of the multiplication.
    std::array<std::uint64_t, 4> lanes{1, 2, 3, 4};
    for (; bytes.size() >= 32; bytes.remove_prefix(32)) {
      for (std::size_t i = 0; i < 4; ++i) lanes[i] = HashMix(lanes[i], word(8 * i));
    }
    for (const std::uint64_t lane : lanes) state = HashMix(state, lane);
  }
  for (; bytes.size() > 8; bytes.remove_prefix(8)) state = HashMix(state, word(0));
  return HashMix(state, ShortWord(bytes.data(), bytes.size()));
}

/// Unlike the others, this depends on where memory is, and so differs between runs.
inline std::uint64_t HashAddress(const void* address) { return HashMix(0, reinterpret_cast<std::uintptr_t>(address)); }

}  // namespace reflir::detail
