// Floating-point values handled through their bits, so that -ffast-math and flush-to-zero change nothing.
#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstdio>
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

/// What equality and hashing see: the bits, with one pattern for every NaN.
inline std::uint64_t CanonicalBits(double value) { return IsNan(value) ? kNanBits : BitsOf(value); }

inline double Widen(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if ((bits & 0x7F800000) != 0) return value;
  const double magnitude = static_cast<double>(bits & 0x7FFFFF) * 0x1p-149;
  return std::bit_cast<double>(BitsOf(magnitude) | std::uint64_t{bits >> 31} << 63);
}

inline float Narrow(double value) {
  const std::uint64_t magnitude = BitsOf(value) & ~kSignBit;
  if (magnitude >= std::bit_cast<std::uint64_t>(0x1p-126)) return static_cast<float>(value);
  // Adding 2^52 rounds to an integer and leaves it in the low bits.
  const std::uint64_t units = BitsOf(std::bit_cast<double>(magnitude) * 0x1p149 + 0x1p52);
  return std::bit_cast<float>(static_cast<std::uint32_t>((units & 0xFFFFFF) | (BitsOf(value) >> 63 << 31)));
}

/// The shortest text that reads back as `value`, or as the float that it came from if `single` is set.
/// It never looks like an integer.
inline std::string FormatFloat(double value, bool single = false) {
  const std::uint64_t bits = BitsOf(value);
  if (IsNan(value)) return "nan";
  if (!IsFinite(value)) return (bits & kSignBit) != 0 ? "-inf" : "inf";
  if ((bits & ~kSignBit) == 0) return bits == 0 ? "0.0" : "-0.0";
  std::array<char, 40> buffer{};
  char* const first = buffer.data();
  char* const last = first + buffer.size();
  if (IsSubnormal(value)) {  // Under flush-to-zero, to_chars takes these for zero.
    std::snprintf(first, buffer.size(), "%.16e", value);
    std::string text = first;
    text[text.find_first_not_of("-0123456789")] = '.';  // Whatever the locale uses.
    return text;
  }
  const bool as_float = single && (bits & ~kSignBit) >= std::bit_cast<std::uint64_t>(0x1p-126);
  std::string text(first,
                   as_float ? std::to_chars(first, last, Narrow(value)).ptr : std::to_chars(first, last, value).ptr);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return text;
}

}  // namespace reflir::detail
