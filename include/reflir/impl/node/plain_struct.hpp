// The members of a plain struct, however they are found, and the checks on them.
//
// The members come from pfr_members.hpp or, with C++26 reflection, from meta_members.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/meta_members.hpp>
#include <reflir/impl/node/pfr_members.hpp>
#include <reflir/impl/node/scope_notes.hpp>
#include <string_view>
#include <type_traits>
#include <utility>

namespace reflir::detail {

template <class T>
using MemberIndices = std::make_index_sequence<kMemberCount<T>>;

template <std::size_t kSize>
consteval std::array<char, kSize + 1> CopyText(const char* text) {
  std::array<char, kSize + 1> copy{};
  char* next = copy.data();
  for (std::size_t i = 0; i != kSize; ++i) next[i] = text[i];
  return copy;
}

template <class T, std::size_t kIndex>
consteval auto CopyMemberName() {
  constexpr std::string_view kName = SpellMember<T, kIndex>();
  return CopyText<kName.size()>(kName.data());  // So that the binary holds only the name.
}

template <class T, std::size_t kIndex>
inline constexpr auto kMemberChars = CopyMemberName<T, kIndex>();

template <class T, std::size_t kIndex>
inline constexpr std::string_view kMemberName{kMemberChars<T, kIndex>.data(), kMemberChars<T, kIndex>.size() - 1};

template <class T, std::size_t... kIndex>
consteval bool MembersAreAligned(std::index_sequence<kIndex...> /*members*/) {
  if constexpr (!(HasAddress<T, kIndex> && ...)) {
    return false;
  } else {
    // Numbers are read and written bytewise, so they may lie anywhere.
    return ((std::is_scalar_v<MemberType<T, kIndex>> || alignof(MemberType<T, kIndex>) <= alignof(T)) && ...);
  }
}

template <class T, std::size_t... kIndex>
consteval std::uint64_t HashOfMembers(std::index_sequence<kIndex...> /*members*/) {
  std::uint64_t hash = 0;
  ((hash = HashMix(HashMix(hash, HashKey(kMemberName<T, kIndex>)), kNameHash<MemberType<T, kIndex>>)), ...);
  return hash;
}

template <class T, std::size_t... kIndex>
consteval bool NotesNameMembers(std::index_sequence<kIndex...> /*members*/) {
  if constexpr (kKnowsMemberNames && !NotesOf<T>().empty()) {
    for (const FieldNote& note : NotesOf<T>()) {
      if (!((note.name == kMemberName<T, kIndex>) || ...)) return false;
    }
  }
  return true;
}

/// Whether T or an ancestor has a field of this name. It is also true if an ancestor is a class node, whose fields are
/// known only at run time.
template <class T, std::size_t... kIndex>
constexpr bool MayHaveField(std::string_view name, std::index_sequence<kIndex...> /*members*/) {
  if (!kKnowsMemberNames || ((name == kMemberName<T, kIndex>) || ...)) return true;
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
  if constexpr (!NotesOf<T>().empty()) {
    for (const FieldNote& note : NotesOf<T>()) {
      for (std::string_view rest = note.options.scope; !rest.empty();) {
        if (!MayHaveField<T>(TakeName(rest), MemberIndices<T>{})) return false;
      }
    }
  }
  return true;
}

/// Checks that T's members can be reflected. It gives at most one compile error, and returns false if it gave one.
template <class T>
consteval bool CheckPlainStruct() {
  if constexpr (!CheckBases<T>()) {
    return false;
  } else if constexpr (!DefaultConstructible<T>) {
    static_assert(kNever<T>, "reflir: a plain struct must be default-constructible; give each member a default");
    return false;
  } else if constexpr (!HasOnlyWholeMembers<T>(MemberIndices<T>{})) {
    static_assert(kNever<T>, "reflir: a plain struct cannot have a C array member; use std::array");
    return false;
  } else if constexpr (!kHasFewMembers<T>) {
    static_assert(
        kNever<T>,
        "reflir: this plain struct has more members than Boost.PFR can list; move some into a nested struct or "
        "into a parent");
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

template <class T>
inline constexpr bool kReadableStruct = CheckPlainStruct<T>();

/// Calls `visit(name, member)` for each member.
template <class T, class Visit, std::size_t... kIndex>
void ForEachMember(const T& value, Visit& visit, std::index_sequence<kIndex...> /*members*/) {
  (static_cast<void>(visit(kMemberName<T, kIndex>, MemberOf<kIndex>(value))), ...);
}

}  // namespace reflir::detail
