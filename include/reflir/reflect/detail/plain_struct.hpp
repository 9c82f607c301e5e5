// Reading a plain struct's members, and their names, through Boost.PFR.
#pragma once

#include <array>
#include <boost/pfr/core.hpp>
#include <cstddef>
#include <cstdint>
#include <reflir/reflect/detail/scope_notes.hpp>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace reflir::detail {

/// Storage for a T that is never constructed. Only its members' addresses are used. Unlike an undefined extern,
/// it also works for a struct in an anonymous namespace.
template <class T>
union Unbuilt {
  constexpr Unbuilt() : nothing() {}
  constexpr ~Unbuilt() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
  char nothing;
  T reflir_value;
};

// Neither form runs any code at start or exit. Clang 16 takes a union for a literal type only if all its members are.
#ifdef __clang__
template <class T>
[[clang::no_destroy]] REFLIR_LOCAL inline constinit const Unbuilt<T> kUnbuilt;
#else
template <class T>
REFLIR_LOCAL inline constexpr Unbuilt<T> kUnbuilt;
#endif

template <class Member>
struct MemberAddress {
  const Member* address;
};

/// The compiler spells out its template argument, which ends with the member's name. Boost.PFR offers names
/// only from 1.84, so this one way serves every version.
template <auto kAddress>
consteval auto SpellAddress() {
  return std::string_view(__PRETTY_FUNCTION__, sizeof __PRETTY_FUNCTION__ - 1);
}

/// With plain loops, which are much quicker to evaluate than string_view's searches.
consteval std::string_view LastIdentifier(std::string_view text) {
  const char* last = text.data() + text.size();
  while (last[-1] == ')' || last[-1] == '}' || last[-1] == ']') --last;
  const char* first = last;
  while (first[-1] != '.' && first[-1] != ':' && first[-1] != '>') --first;
  return {first, static_cast<std::size_t>(last - first)};
}

template <std::size_t kSize>
consteval std::array<char, kSize + 1> CopyText(const char* text) {
  std::array<char, kSize + 1> copy{};
  char* next = copy.data();
  for (std::size_t i = 0; i < kSize; ++i) next[i] = text[i];
  return copy;
}

template <class T, std::size_t kIndex>
consteval auto CopyMemberName() {
  constexpr auto* kMember = &boost::pfr::get<kIndex>(kUnbuilt<T>.reflir_value);
  constexpr std::string_view kName =
      LastIdentifier(SpellAddress<MemberAddress<std::remove_pointer_t<decltype(kMember)>>{kMember}>());
  return CopyText<kName.size()>(kName.data());  // So that the binary holds only the name.
}

template <class T, std::size_t kIndex>
inline constexpr auto kMemberChars = CopyMemberName<T, kIndex>();

template <class T, std::size_t kIndex>
inline constexpr std::string_view kMemberName{kMemberChars<T, kIndex>.data(), kMemberChars<T, kIndex>.size() - 1};

struct NameProbe {
  int the_first;
  double second2;
};
static_assert(kMemberName<NameProbe, 0> == "the_first" && kMemberName<NameProbe, 1> == "second2",
              "reflir: this compiler spells member names in an unknown way; use VisitAttrs, and report it");

template <class T>
using MemberIndices = std::make_index_sequence<boost::pfr::tuple_size_v<T>>;

/// It is never called, but Clang wants a body where T is local to a source file.
template <std::size_t kIndex>
struct Anything {
  template <class T>
  operator T&&() const&& {
    __builtin_unreachable();
  }
};

/// `{}` fills a whole C array where PFR counted each of its elements, which leaves too many initialisers.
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

template <auto>
struct IsConstant {};

/// A reference to a bit-field, or under GCC to a packed member, is to a copy, which has no constant address.
template <class T, std::size_t kIndex>
concept HasAddress =
    requires { typename IsConstant<MemberAddress<void>{&boost::pfr::get<kIndex>(kUnbuilt<T>.reflir_value)}>; };

template <class T, std::size_t... kIndex>
consteval bool MembersAreAligned(std::index_sequence<kIndex...> /*members*/) {
  if constexpr (!(HasAddress<T, kIndex> && ...)) {
    return false;
  } else {
    // Numbers are read and written bytewise, so they may lie anywhere.
    return ((std::is_scalar_v<boost::pfr::tuple_element_t<kIndex, T>> ||
             alignof(boost::pfr::tuple_element_t<kIndex, T>) <= alignof(T)) &&
            ...);
  }
}

template <class T, std::size_t... kIndex>
consteval std::uint64_t HashOfMembers(std::index_sequence<kIndex...> /*members*/) {
  std::uint64_t hash = 0;
  ((hash = HashMix(HashMix(hash, HashKey(kMemberName<T, kIndex>)), kNameHash<boost::pfr::tuple_element_t<kIndex, T>>)),
   ...);
  return hash;
}

template <class T>
struct AnyBaseOf {
  template <class Base>
    requires(std::is_base_of_v<Base, T> && !std::is_same_v<Base, T>)
  operator Base() const;
};

template <class T, std::size_t... kIndex>
consteval bool NotesNameMembers(std::index_sequence<kIndex...> /*members*/) {
  if constexpr (requires { T::kFieldNotes; }) {
    for (const FieldNote& note : T::kFieldNotes) {
      if (!((note.name == kMemberName<T, kIndex>) || ...)) return false;
    }
  }
  return true;
}

/// Also true if an ancestor is a class, whose fields are known only at run time.
template <class T, std::size_t... kIndex>
constexpr bool MayHaveField(std::string_view name, std::index_sequence<kIndex...> /*members*/) {
  if (((name == kMemberName<T, kIndex>) || ...)) return true;
  if constexpr (DepthOf<T>() <= 1) {
    return false;
  } else if constexpr (kIsClassNode<typename T::ReflirParent>) {
    return true;
  } else {
    return MayHaveField<typename T::ReflirParent>(name, MemberIndices<typename T::ReflirParent>{});
  }
}

template <class T>
consteval bool ScopesNameFields() {
  if constexpr (requires { T::kFieldNotes; }) {
    for (const FieldNote& note : T::kFieldNotes) {
      for (std::string_view rest = note.options.scope; !rest.empty();) {
        if (!MayHaveField<T>(TakeName(rest), MemberIndices<T>{})) return false;
      }
    }
  }
  return true;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wmissing-braces"

template <class T>
consteval bool CheckPlainStruct() {
  if constexpr (requires { T{AnyBaseOf<T>{}}; }) {
    static_assert(kNever<T>,
                  "reflir: a plain struct cannot have a base class; remove it, and name the parent only in "
                  "REFLIR_DECLARE_NODE");
    return false;
  } else if constexpr (!std::is_default_constructible_v<T>) {
    static_assert(kNever<T>, "reflir: a plain struct must be default-constructible; give each member a default");
    return false;
  } else if constexpr (!HasOnlyWholeMembers<T>(MemberIndices<T>{})) {
    static_assert(kNever<T>, "reflir: a plain struct cannot have a C array member; use std::array");
    return false;
  } else if constexpr (!MembersAreAligned<T>(MemberIndices<T>{})) {
    static_assert(kNever<T>,
                  "reflir: a plain struct cannot have a bit-field or a packed member; make it an ordinary member, or "
                  "put such members in a type of your own and specialise reflir::FieldTraits for that");
    return false;
  } else if constexpr (!NotesNameMembers<T>(MemberIndices<T>{})) {
    static_assert(kNever<T>, "reflir: kFieldNotes names something that is not a member; check its spelling");
    return false;
  } else if constexpr (!ScopesNameFields<T>()) {
    static_assert(kNever<T>, "reflir: a scope names something that is not a field; list fields as in \"cond, body\"");
    return false;
  }
  return true;
}

#pragma GCC diagnostic pop

template <class T>
inline constexpr bool kReadableStruct = CheckPlainStruct<T>();

template <class T>
constexpr std::span<const FieldNote> NotesOf() {
  if constexpr (requires { T::kFieldNotes; }) {
    return T::kFieldNotes;
  } else {
    return {};
  }
}

/// Calls `visit(name, member)` for each member.
template <class T, class Visit, std::size_t... kIndex>
void ForEachMember(const T& value, Visit& visit, std::index_sequence<kIndex...> /*members*/) {
  (static_cast<void>(visit(kMemberName<T, kIndex>, boost::pfr::get<kIndex>(value))), ...);
}

}  // namespace reflir::detail
