// Defines what <reflir/impl/node/floats.hpp> declares.
#pragma once

#include <bit>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <reflir/core/text.hpp>
#include <reflir/impl/node/floats.hpp>
#include <string>

namespace reflir::detail {

REFLIR_ENGINE std::string FormatFloat(double value, bool single) {
  const std::uint64_t bits = BitsOf(value);
  if (!IsFinite(value)) return StrCat((bits & kSignBit) != 0 ? "-" : "", IsNan(value) ? "nan" : "inf");
  if ((bits & ~kSignBit) == 0) return StrCat(bits == 0 ? "0.0" : "-0.0");
  char first[40] = {};
  if (IsSubnormal(value)) {  // Under flush-to-zero, to_chars takes these for zero.
    int digits = 0;
    do {
      std::snprintf(first, sizeof first, "%.*e", digits, value);
    } while (BitsOf(std::strtod(first, nullptr)) != bits && ++digits <= 16);
    if (digits != 0) first[std::strspn(first, "-0123456789")] = '.';  // Whatever the locale uses.
  } else if (single && (bits & ~kSignBit) >= std::bit_cast<std::uint64_t>(0x1p-126)) {
    std::to_chars(first, first + sizeof first, Narrow(value));
  } else {
    std::to_chars(first, first + sizeof first, value);
  }
  return StrCat(first, std::strpbrk(first, ".e") == nullptr ? ".0" : "");
}

}  // namespace reflir::detail
