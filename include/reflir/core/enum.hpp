// The names of an enum's values, which need no declaration.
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

/// C++ cannot list an enum's values, so each candidate is tried: the small numbers, and then the powers of two.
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

  // Copies, so that the binary holds only the names.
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

constexpr std::string_view NameAmong(std::span<const Enumerator> enumerators, std::int64_t value) {
  for (const Enumerator& enumerator : enumerators) {
    if (enumerator.value == value) return enumerator.name;
  }
  return {};
}

}  // namespace detail

/// Those whose value is from -128 to 1023 or a power of two, in rising order. Of several with one value, the first.
template <class E>
  requires std::is_enum_v<E>
[[nodiscard]] constexpr std::span<const Enumerator> EnumeratorsOf() {
  return detail::EnumTable<E>::kList;
}

/// Empty for a value that is not among the EnumeratorsOf its type.
template <class E>
  requires std::is_enum_v<E>
[[nodiscard]] constexpr std::string_view EnumName(E value) {
  return detail::NameAmong(EnumeratorsOf<E>(), static_cast<std::int64_t>(value));
}

}  // namespace reflir
