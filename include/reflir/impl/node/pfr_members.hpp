// A plain struct's members, and their names, through Boost.PFR. meta_members.hpp has the same through C++26.
//
// C++20 has no reflection, so three tricks stand in for it. For `struct Add { Ref<Term> lhs, rhs; }`:
// - The count. `Add{x, x}` compiles and `Add{x, x, x}` does not, where `x` converts to anything. So there are two
//   members.
// - The members. PFR takes the struct apart with a structured binding of that size, and returns references.
// - The names. A member's address is passed as a template argument, and the compiler's text for that function ends with
//   a name such as `reflir_value.lhs`. function_text.hpp parses that text.
#pragma once

#include <reflir/impl/node/config.hpp>

#ifndef REFLIR_HAS_REFLECTION

#include <boost/pfr/core.hpp>
#include <cstddef>
#include <reflir/impl/node/function_text.hpp>
#include <reflir/impl/node/unbuilt.hpp>
#include <reflir/reflect/field.hpp>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace reflir::detail {

/// Converts to any type, and so can initialise any member. The conversion is never called, but Clang wants a body for
/// it if T is local to a source file.
template <std::size_t kIndex>
struct Anything {
  template <class T>
  operator T&&() const&& {
    REFLIR_UNREACHABLE();
  }
};

REFLIR_ALLOW_SHORT_INITIALISERS

/// Counts the members by adding initialisers until one too many is refused. PFR's own count searches down from the
/// struct's size in bits, and would be the largest cost of compiling a declaration.
template <class T, std::size_t... kIndex>
consteval std::size_t CountMembers() {
  constexpr std::size_t kSoFar = sizeof...(kIndex);
  if constexpr (kSoFar <= FieldTable::kMaxFields && requires { T{Anything<kIndex>{}..., Anything<kSoFar>{}}; }) {
    return CountMembers<T, kIndex..., kSoFar>();
  } else {
    return kSoFar;
  }
}

REFLIR_RESTORE_WARNINGS

template <class T>
inline constexpr std::size_t kMemberCount = CountMembers<T>();

struct NameProbe {
  int the_first;
  double second2;
};

namespace pfr {

using namespace boost::pfr::detail;

/// Whether this version of PFR can be told the number of members.
template <class Probe = NameProbe>
concept TakesCount = requires(const Probe& probe) { tie_as_tuple(probe, std::integral_constant<std::size_t, 2>{}); };

/// A tuple of references to the members.
template <class T>
constexpr auto Tie(const T& value) {
  if constexpr (TakesCount<>) {
    return tie_as_tuple(value, std::integral_constant<std::size_t, kMemberCount<T>>{});
  } else {
    return boost::pfr::structure_tie(value);
  }
}

/// Whether PFR can take T apart. It has code for each count of members, up to 100 in Boost 1.81 and up to 200 later.
template <class T>
consteval bool CanTie() {
  if constexpr (kMemberCount<T> <= 100) {
    return true;
  } else if constexpr (TakesCount<>) {
    using Count = std::integral_constant<std::size_t, kMemberCount<T>>;
    return !std::is_void_v<decltype(tie_as_tuple(std::declval<const T&>(), Count{}))>;
  } else {
    return kMemberCount<T> <= 200;
  }
}

}  // namespace pfr

template <class T>
inline constexpr bool kHasFewMembers = pfr::CanTie<T>();

template <std::size_t kIndex, class T>
constexpr const auto& MemberOf(const T& value) {
  using std::get;
  return get<kIndex>(pfr::Tie(value));
}

/// The member's address inside kUnbuilt<T> (see unbuilt.hpp). The local variable is for nvcc, which refuses to take the
/// address of a call that returns `const auto&`.
template <class T, std::size_t kIndex>
constexpr auto AddressOfMember() {
  const auto& member = MemberOf<kIndex>(kUnbuilt<T>.reflir_value);
  return &member;
}

/// MemberOf returns a const reference, which hides whether the member itself is const. A struct that can be assigned
/// has no const member, so MemberTypeOf uses MemberOf for those, and asks PFR for the others.
template <class T>
concept Assignable = requires(T& value) { value = static_cast<T&&>(value); };

template <class T, std::size_t kIndex, bool = Assignable<T>>
struct MemberTypeOf : boost::pfr::tuple_element<kIndex, T> {};
template <class T, std::size_t kIndex>
struct MemberTypeOf<T, kIndex, true>
    : std::remove_const<std::remove_reference_t<decltype(MemberOf<kIndex>(kUnbuilt<T>.reflir_value))>> {};

template <class T, std::size_t kIndex>
using MemberType = typename MemberTypeOf<T, kIndex>::type;

/// Returns the compiler's text for the address, which ends with the member's name. Boost.PFR offers names only from
/// 1.84, so this method is used with every version.
template <auto kAddress>
consteval auto SpellAddress() {
  return REFLIR_SPELT_ARGUMENTS;
}

template <class T, std::size_t kIndex>
consteval std::string_view SpellMember() {
  constexpr auto* kMember = AddressOfMember<T, kIndex>();
  return LastMemberName(SpellAddress<MemberAddress<std::remove_pointer_t<decltype(kMember)>>{kMember}>());
}

/// False in nvcc's front end, which prints an offset in place of the name. That front end only checks a source file and
/// splits it. The host compiler then compiles the file again, knows the names, and makes the checks that need them.
inline constexpr bool kKnowsMemberNames =
    LastMemberName(SpellAddress<MemberAddress<double>{&kUnbuilt<NameProbe>.reflir_value.second2}>()) == "second2";

#ifndef __NVCC__
static_assert(kKnowsMemberNames,
              "reflir: this compiler spells member names in an unknown way; use VisitAttrs, and report it");
#endif

/// Detects a C array at one position. Brace elision made CountMembers count each element as a member, but `{}`
/// initialises the whole array. With `{}` at an array's position there are therefore too many initialisers.
template <class T, std::size_t... kBefore, std::size_t... kAfter>
consteval bool TakesBraces(std::index_sequence<kBefore...> /*before*/, std::index_sequence<kAfter...> /*after*/) {
  return requires { T{Anything<kBefore>{}..., {}, Anything<kAfter>{}...}; };
}

template <class T, std::size_t... kIndex>
consteval bool HasOnlyWholeMembers(std::index_sequence<kIndex...> /*members*/) {
  // A failure at the last position cannot be an array of several elements.
  return (
      (kIndex + 1 == sizeof...(kIndex) || TakesBraces<T>(std::make_index_sequence<kIndex>{},
                                                         std::make_index_sequence<sizeof...(kIndex) - kIndex - 1>{})) &&
      ...);
}

/// False for a bit-field and, under GCC, for a packed member. A reference to either binds to a temporary copy, whose
/// address is not a constant.
template <class T, std::size_t kIndex>
concept HasAddress = requires { typename IsConstant<MemberAddress<void>{AddressOfMember<T, kIndex>()}>; };

/// Converts only to the bases of T. It can be T's first initialiser only if T has a base.
template <class T>
struct AnyBaseOf {
  template <class Base>
    requires(std::is_base_of_v<Base, T> && !std::is_same_v<Base, T>)
  operator Base() const;
};

REFLIR_ALLOW_SHORT_INITIALISERS

template <class T>
consteval bool CheckBases() {
  constexpr bool kHasBase = requires { T{AnyBaseOf<T>{}}; };
  static_assert(!kHasBase,
                "reflir: a plain struct cannot have a base class; remove it, and name the parent only in "
                "REFLIR_DECLARE_NODE");
  return !kHasBase;
}

REFLIR_RESTORE_WARNINGS

template <class T>
constexpr std::span<const FieldNote> NotesOf() {
  if constexpr (requires { T::kFieldNotes; }) {
    return T::kFieldNotes;
  } else {
    return {};
  }
}

}  // namespace reflir::detail

#endif
