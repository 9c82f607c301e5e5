// Floating-point values handled through their bits, so that -ffast-math and flush-to-zero change nothing.
#pragma once

#include <bit>
#include <cstdint>
#include <reflir/core/text.hpp>
#include <string>

namespace reflir::detail {

inline constexpr std::uint64_t kSignBit = 1ULL << 63;
inline constexpr std::uint64_t kInfinityBits = 0x7FFULL << 52;
inline constexpr std::uint64_t kNanBits = 0xFFFULL << 51;

/// The bits of `value`, hidden from an optimiser that has been told that NaN and -0.0 do not exist.
inline std::uint64_t BitsOf(double value) {
  auto bits = std::bit_cast<std::uint64_t>(value);
#ifdef __FAST_MATH__
  asm("" : "+r"(bits));
#endif
  return bits;
}

inline bool IsNan(double value) { return (BitsOf(value) & ~kSignBit) > kInfinityBits; }
inline bool IsFinite(double value) { return (BitsOf(value) & ~kSignBit) < kInfinityBits; }
inline bool IsSubnormal(double value) { return (BitsOf(value) & ~kSignBit) - 1 < (1ULL << 52) - 1; }

/// Whether a finite value is an integer.
inline bool IsWhole(double value) {
  const int exponent = static_cast<int>(BitsOf(value) >> 52 & 0x7FF) - 1023;
  return exponent >= 52 || (exponent < 0 ? BitsOf(value) << 1 : BitsOf(value) << (12 + exponent)) == 0;
}

/// What equality and hashing see: the bits, with one pattern for the NaNs of each sign.
inline std::uint64_t CanonicalBits(double value) {
  return IsNan(value) ? kNanBits | (BitsOf(value) & kSignBit) : BitsOf(value);
}

/// Converts to double. A subnormal float is converted through its bits, since the processor may treat it as zero.
inline double Widen(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if ((bits & 0x7F800000) != 0) return value;
  const double magnitude = static_cast<double>(bits & 0x7FFFFF) * 0x1p-149;
  return std::bit_cast<double>(BitsOf(magnitude) | std::uint64_t{bits >> 31} << 63);
}

/// Converts to float. A result that is subnormal is built from bits, since the processor may flush it to zero.
inline float Narrow(double value) {
  const std::uint64_t magnitude = BitsOf(value) & ~kSignBit;
  if (magnitude >= std::bit_cast<std::uint64_t>(0x1p-126)) return static_cast<float>(value);
  // Adding 2^52 rounds to an integer and leaves it in the low bits.
  const std::uint64_t units = BitsOf(std::bit_cast<double>(magnitude) * 0x1p149 + 0x1p52);
  return std::bit_cast<float>(static_cast<std::uint32_t>((units & 0xFFFFFF) | (BitsOf(value) >> 63 << 31)));
}

/// The shortest text that reads back as `value`, or as the float that it came from if `single` is set.
/// It never looks like an integer.
REFLIR_API std::string FormatFloat(double value, bool single = false);

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/floats.ipp>
#endif
