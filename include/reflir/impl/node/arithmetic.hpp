// Integer arithmetic that C++20 has no operator for.
#pragma once

#include <cstdint>
#include <reflir/impl/node/config.hpp>

namespace reflir::detail {

constexpr bool SumOverflows(std::int64_t a, std::int64_t b) { return b > 0 ? a > INT64_MAX - b : a < INT64_MIN - b; }
constexpr bool DifferenceOverflows(std::int64_t a, std::int64_t b) {
  return b < 0 ? a > INT64_MAX + b : a < INT64_MIN + b;
}

struct WideProduct {
  std::uint64_t high;
  std::uint64_t low;
};

/// The full 128-bit product.
constexpr WideProduct MultiplyWide(std::uint64_t a, std::uint64_t b) {
#ifdef REFLIR_UINT128
  return {static_cast<std::uint64_t>(REFLIR_UINT128{a} * b >> 64), a * b};
#else
  constexpr std::uint64_t kLow = UINT32_MAX;
  const std::uint64_t first = (a >> 32) * (b & kLow) + ((a & kLow) * (b & kLow) >> 32);
  const std::uint64_t second = (a & kLow) * (b >> 32) + (first & kLow);
  return {(a >> 32) * (b >> 32) + (first >> 32) + (second >> 32), a * b};
#endif
}

constexpr bool ProductOverflows(std::int64_t a, std::int64_t b) {
  const auto magnitude = [](std::int64_t number) {
    return number < 0 ? 0 - static_cast<std::uint64_t>(number) : static_cast<std::uint64_t>(number);
  };
  const WideProduct product = MultiplyWide(magnitude(a), magnitude(b));
  return product.high != 0 || product.low > std::uint64_t{INT64_MAX} + ((a < 0) != (b < 0) ? 1 : 0);
}

}  // namespace reflir::detail
