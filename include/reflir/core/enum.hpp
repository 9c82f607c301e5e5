// The names of an enum's values, which need no declaration.
//
// C++20 cannot list an enum's values. So candidate numbers are cast to the enum and passed as template arguments to a
// function, and the names are read from the compiler's text for that function (see impl/node/function_text.hpp). For
// `enum class Op { kAdd, kMul = 2 }` the text has "Op::kAdd, (Op)1, Op::kMul, (Op)3", in which each item that is not a
// cast is an enumerator.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/enum_range.hpp>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace reflir {

/// One item of EnumeratorsOf.
struct Enumerator {
  std::int64_t value = 0;
  std::string_view name;
};

namespace detail {

/// The numbers that are tried as enumerators, in rising order: all the small ones, and then the powers of two.
template <class Number>
struct EnumCandidates {
  static constexpr int kBits = std::numeric_limits<Number>::digits;
  static constexpr std::int64_t kFirst = std::is_signed_v<Number> ? -128 : 0;
  static constexpr std::int64_t kSmall = (std::int64_t{1} << (kBits < kTriedBits ? kBits : kTriedBits)) - kFirst;
  static constexpr std::int64_t kCount = kSmall + (kBits > kTriedBits ? kBits - kTriedBits : 0);
  using Positions = std::make_integer_sequence<std::int64_t, kCount>;

  static constexpr Number At(std::int64_t position) {
    return static_cast<Number>(position < kSmall ? kFirst + position
                                                 : std::uint64_t{1} << (position - kSmall + kTriedBits));
  }
};

/// False for a number that this compiler would refuse to cast to E in a constant expression.
template <class E>
constexpr bool IsCandidate([[maybe_unused]] std::int64_t position) {
  if constexpr (NarrowEnum<E> && kEnumsAreChecked) {
    return !kEnumRange<E>.Excludes(static_cast<std::int64_t>(EnumCandidates<std::underlying_type_t<E>>::At(position)));
  } else {
    return true;
  }
}

#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wenum-constexpr-conversion"
#endif

/// The compiler's text for all candidates. A refused number is replaced by 0, so that the others keep their positions.
template <class E, std::int64_t... kPosition>
constexpr std::string_view SpellCandidates(std::integer_sequence<std::int64_t, kPosition...> /*positions*/) {
  using Number = std::underlying_type_t<E>;
  if constexpr (NarrowEnum<E> && kEnumsAreChecked) {
    return SpellValues<REFLIR_BIT_CAST(
        E, IsCandidate<E>(kPosition) ? EnumCandidates<Number>::At(kPosition) : Number{})...>();
  } else {
    return SpellValues<REFLIR_BIT_CAST(E, EnumCandidates<Number>::At(kPosition))...>();
  }
}

#ifdef __clang__
#pragma clang diagnostic pop
#endif

/// The enumerators of E, found at compile time. Only kList and kLetters reach the binary.
template <class E>
struct EnumTable {
  using Candidates = EnumCandidates<std::underlying_type_t<E>>;

  struct Found {
    std::size_t count = 0;
    std::size_t letters = 0;
    Enumerator list[Candidates::kCount];
  };
  static constexpr Found kFound = [] {
    Found found{};
    ScanEnumerators(SpellCandidates<E>(typename Candidates::Positions{}), [&](auto position, std::string_view name) {
      if (!IsCandidate<E>(position)) return;
      found.list[found.count++] = {static_cast<std::int64_t>(Candidates::At(position)), name};
      found.letters += name.size();
    });
    return found;
  }();

  // The names are copied out of the compiler's text, so that the binary does not hold all of that text.
  static constexpr auto kLetters = [] {
    std::array<char, kFound.letters + 1> letters{};
    char* next = letters.data();
    for (std::size_t i = 0; i != kFound.count; ++i) {
      for (const char c : kFound.list[i].name) *next++ = c;
    }
    return letters;
  }();
  static constexpr auto kList = [] {
    std::array<Enumerator, kFound.count> list{};
    for (std::size_t i = 0, start = 0; i != list.size(); start += list[i++].name.size()) {
      list[i] = {kFound.list[i].value, {kLetters.data() + start, kFound.list[i].name.size()}};
    }
    return list;
  }();
};

/// The name of the enumerator with this value, or "".
constexpr std::string_view NameAmong(std::span<const Enumerator> enumerators, std::int64_t value) {
  for (const Enumerator& enumerator : enumerators) {
    if (enumerator.value == value) return enumerator.name;
  }
  return {};
}

}  // namespace detail

/// Lists the enumerators of E in rising order. Only those whose value is from -128 to 1023 or a power of two are found.
/// If several have the same value, only the first is listed.
template <class E>
  requires std::is_enum_v<E>
[[nodiscard]] constexpr std::span<const Enumerator> EnumeratorsOf() {
  return detail::EnumTable<E>::kList;
}

/// Returns the name of an enumerator, or "" for a value that EnumeratorsOf does not list.
///
///     enum class Op { kAdd, kMul };
///     static_assert(EnumName(Op::kMul) == "kMul");
template <class E>
  requires std::is_enum_v<E>
[[nodiscard]] constexpr std::string_view EnumName(E value) {
  return detail::NameAmong(EnumeratorsOf<E>(), static_cast<std::int64_t>(value));
}

}  // namespace reflir
