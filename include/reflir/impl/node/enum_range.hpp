// Finding, at compile time, the range of values that an enum can hold.
//
// An enum without a fixed underlying type (a NarrowEnum) has only the bits that its enumerators need:
// `enum E { kA = 5 }` holds 0 to 7. Casting another number to it is undefined behaviour, so a number from a file must
// be checked. C++ has no trait for the range, so RangeOfEnum uses whichever of these the compiler allows:
// - RangeOfConstants tests which casts are constant expressions. This is exact, with Clang 21 and later.
// - RangeOfEnumerators looks for the widest enumerator, by reading the compiler's text for candidate values.
// - RangeOfNarrowest tests which integer types take the enum without narrowing. This gives a range that may be too
//   wide.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <reflir/impl/node/function_text.hpp>
#include <string_view>
#include <type_traits>
#include <utility>

namespace reflir::detail {

template <std::same_as<std::int64_t>... Others>
constexpr std::int64_t Greatest(std::int64_t first, Others... others) {
  ((first = others > first ? others : first), ...);
  return first;
}

/// An enum without a fixed underlying type. Only an enum that has one can be brace-initialised from a number.
template <class E>
concept NarrowEnum = std::is_enum_v<E> && !requires(std::underlying_type_t<E> number) { E{number}; };

template <auto... kValues>
consteval auto SpellValues() {
  return REFLIR_SPELT_ARGUMENTS;
}

#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wenum-constexpr-conversion"
#endif

template <class E, std::int64_t kNumber>
concept IsConstantOf = requires { SpellValues<REFLIR_BIT_CAST(E, static_cast<std::underlying_type_t<E>>(kNumber))>(); };

/// From version 21, Clang refuses a constant outside an enum's range, which reveals the range exactly. kEnumsAreChecked
/// detects such a compiler.
enum RangeProbe { kRangeProbe };
inline constexpr bool kEnumsAreChecked = !IsConstantOf<RangeProbe, 4>;

/// Whether one of the numbers is an enumerator. A compiler spells any other as a cast, such as "(Operator)77".
template <class E, std::int64_t... kNumbers>
consteval bool NamesAny() {
  using Number = std::underlying_type_t<E>;
  constexpr std::string_view kText = SpellValues<REFLIR_BIT_CAST(E, static_cast<Number>(kNumbers))...>();
  std::size_t casts = 0;
  for (const char *c = kText.data(), *last = c + kText.size() - 1; c != last; ++c) {
    casts += c[0] == ')' && (c[1] == '-' || (c[1] >= '0' && c[1] <= '9'));
  }
  return casts < sizeof...(kNumbers);
}

#ifdef __clang__
#pragma clang diagnostic pop
#endif

/// Every number of up to this many bits is tried as an enumerator. For each greater width, only the smallest and the
/// largest number are tried.
inline constexpr int kTriedBits = 10;

/// Whether some enumerator needs exactly `kBits` bits, not counting the sign. `kFlip` is 0 to test the non-negative
/// numbers, and -1 to test the negative ones.
template <class E, int kBits, std::int64_t kFlip>
consteval bool HasWidth() {
  constexpr std::int64_t kFirst = static_cast<std::int64_t>(std::uint64_t{1} << kBits >> 1);
  if constexpr (kFlip < 0 && std::is_unsigned_v<std::underlying_type_t<E>>) {
    return false;
  } else if constexpr (kBits == 0 || kBits > kTriedBits) {
    return NamesAny<E, kFirst ^ kFlip, (kFirst + (kFirst > 0 ? kFirst - 1 : 0)) ^ kFlip>();
  } else {
    return []<std::int64_t... kStep>(std::integer_sequence<std::int64_t, kStep...>) {
      return NamesAny<E, ((kFirst + kStep) ^ kFlip)...>();
    }(std::make_integer_sequence<std::int64_t, kFirst>{});
  }
}

struct EnumRange {
  std::int64_t low = INT64_MIN;
  std::int64_t high = INT64_MAX;
  /// False if the enum may have a wide enumerator that was not tried.
  bool sure = true;

  /// Whether the enum certainly cannot hold `number`.
  [[nodiscard]] constexpr bool Excludes(std::int64_t number) const {
    constexpr std::int64_t kTried = std::int64_t{1} << kTriedBits;
    const auto magnitude = static_cast<std::uint64_t>(number < 0 ? ~number : number);
    const bool tried = magnitude < kTried || std::has_single_bit(magnitude) || std::has_single_bit(magnitude + 1);
    return (number < low || number > high) && (sure || tried);
  }
};

template <class E, int... kBits>
consteval EnumRange RangeOfEnumerators(std::integer_sequence<int, kBits...> /*widths*/) {
  const bool is_signed = std::is_signed_v<std::underlying_type_t<E>>;
  const std::int64_t bits =
      Greatest(is_signed ? 0 : 1, kBits * std::int64_t{HasWidth<E, kBits, 0>() || HasWidth<E, kBits, -1>()}...);
  const auto high = static_cast<std::int64_t>((std::uint64_t{1} << bits) - 1);
  return {is_signed ? ~high : 0, high};
}

template <class E, class Number>
concept FitsIn = requires(E value) { Number{value}; };

template <class E, class... Numbers>
consteval EnumRange RangeOfNarrowest() {
  return {
      Greatest(INT64_MIN, std::int64_t{FitsIn<E, Numbers> ? std::numeric_limits<Numbers>::min() : INT64_MIN}...),
      -Greatest(-INT64_MAX, -std::int64_t{FitsIn<E, Numbers> ? std::numeric_limits<Numbers>::max() : INT64_MAX}...)};
}

template <class E, int... kBits>
consteval EnumRange RangeOfConstants(std::integer_sequence<int, kBits...> /*widths*/) {
  const std::int64_t high =
      Greatest(0, (IsConstantOf<E, (INT64_MAX >> kBits)> &&
                           (INT64_MAX >> kBits) <= std::uint64_t{std::numeric_limits<std::underlying_type_t<E>>::max()}
                       ? INT64_MAX >> kBits
                       : 0)...);
  return {std::is_signed_v<std::underlying_type_t<E>> && IsConstantOf<E, -1> ? ~high : 0, high};
}

/// Picks the method. GCC's check for narrowing (FitsIn) reveals the narrowest integer type that holds the enum. Clang's
/// check does not, so there every width is searched for enumerators.
template <NarrowEnum E>
consteval EnumRange RangeOfEnum() {
  if constexpr (kEnumsAreChecked) {
    return RangeOfConstants<E>(std::make_integer_sequence<int, 63>{});
  } else if constexpr (FitsIn<E, std::int8_t> || FitsIn<E, std::uint8_t>) {
    return RangeOfEnumerators<E>(std::make_integer_sequence < int, FitsIn<E, std::int8_t> ? 8 : 9 > {});
#ifdef __clang__
  } else if constexpr (sizeof(E) <= 4) {
    EnumRange range = RangeOfEnumerators<E>(
        std::make_integer_sequence<int, std::numeric_limits<std::underlying_type_t<E>>::digits + 1>{});
    range.sure = false;
    return range;
#endif
  } else {
    return RangeOfNarrowest<E, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t>();
  }
}

template <NarrowEnum E>
inline constexpr EnumRange kEnumRange = RangeOfEnum<E>();

}  // namespace reflir::detail
