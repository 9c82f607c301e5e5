// A plain struct's members, their names and their annotations, through the reflection of C++26.
//
// This file defines the same names as pfr_members.hpp, and plain_struct.hpp uses whichever is enabled.
#pragma once

#include <reflir/impl/node/config.hpp>

#ifdef REFLIR_HAS_REFLECTION

#include <array>
#include <cstddef>
#include <meta>
#include <reflir/impl/node/unbuilt.hpp>
#include <reflir/reflect/annotation.hpp>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// clang-format off
namespace reflir::detail {

inline constexpr std::meta::access_context kAnyAccess = std::meta::access_context::unchecked();

/// A base that is a node type is an ancestor, which has a table of its own.
consteval bool IsNodeType(std::meta::info type) {
  return std::meta::extract<bool>(std::meta::substitute(^^HasDeclaration, {type}));
}

/// Lists the bases of `type` whose members count as its own, which are those that are not node types, and then `type`.
consteval std::vector<std::meta::info> ClassesIn(std::meta::info type) {
  std::vector<std::meta::info> classes;
  for (const std::meta::info base : std::meta::bases_of(type, kAnyAccess)) {
    if (IsNodeType(std::meta::type_of(base))) continue;
    for (const std::meta::info inner : ClassesIn(std::meta::type_of(base))) classes.push_back(inner);
  }
  classes.push_back(type);
  return classes;
}

consteval std::vector<std::meta::info> MembersIn(std::meta::info type) {
  std::vector<std::meta::info> members;
  for (const std::meta::info owner : ClassesIn(type)) {
    for (const std::meta::info member : std::meta::nonstatic_data_members_of(owner, kAnyAccess)) members.push_back(member);
  }
  return members;
}

template <class T>
inline constexpr std::span<const std::meta::info> kMembers = std::define_static_array(MembersIn(^^T));

template <class T>
inline constexpr std::size_t kMemberCount = kMembers<T>.size();

template <class T>
inline constexpr bool kHasFewMembers = true;

template <class T, std::size_t kIndex>
using MemberType = typename [:std::meta::type_of(kMembers<T>[kIndex]):];

/// Returns a member by its index. The C-style cast is the only kind that can reach a private base.
template <std::size_t kIndex, class T>
constexpr const auto& MemberOf(const T& value) {
  constexpr std::meta::info kMember = kMembers<T>[kIndex];
  using Owner = typename [:std::meta::parent_of(kMember):];
  return ((const Owner&)value).[:kMember:];
}

/// The member's address inside kUnbuilt<T>. See unbuilt.hpp.
template <class T, std::size_t kIndex>
constexpr auto AddressOfMember() {
  return &MemberOf<kIndex>(kUnbuilt<T>.reflir_value);
}

inline constexpr bool kKnowsMemberNames = true;

template <class T, std::size_t kIndex>
consteval std::string_view SpellMember() {
  return std::meta::identifier_of(kMembers<T>[kIndex]);
}

template <class T, std::size_t... kIndex>
consteval bool HasOnlyWholeMembers(std::index_sequence<kIndex...> /*members*/) {
  return (!std::is_array_v<MemberType<T, kIndex>> && ...);
}

template <class T, std::size_t kIndex>
concept HasAddress = !std::meta::is_bit_field(kMembers<T>[kIndex]) && std::meta::has_identifier(kMembers<T>[kIndex]) &&
                     requires { typename IsConstant<MemberAddress<void>{&MemberOf<kIndex>(kUnbuilt<T>.reflir_value)}>; };

/// Where `base` lies in `type`, of which it is a direct base.
consteval std::ptrdiff_t OffsetOfBase(std::meta::info type, std::meta::info base) {
  for (const std::meta::info one : std::meta::bases_of(type, kAnyAccess)) {
    if (std::meta::type_of(one) == std::meta::dealias(base)) return std::meta::offset_of(one).bytes;
  }
  return -1;
}

/// Whether the parent's fields have the same offsets in Node<T> as in Node<Parent>. A struct that derives from its
/// parent contains those fields itself, and generic code finds them by the offsets in the parent's table.
template <class T>
consteval bool HasParentInPlace() {
  using Parent = typename T::ReflirParent;
  const std::ptrdiff_t inside = OffsetOfBase(^^T, ^^Parent);
  return std::is_convertible_v<const T*, const Parent*> && inside >= 0 &&
         (std::is_empty_v<Parent> || OffsetOfBase(^^Node<T>, ^^T) + inside == OffsetOfBase(^^Node<Parent>, ^^Parent));
}

template <class T>
consteval bool CheckBases() {
  constexpr auto kCount = [](auto is_counted) consteval {
    int count = 0;
    for (const std::meta::info owner : ClassesIn(^^T)) {
      for (const std::meta::info base : std::meta::bases_of(owner, kAnyAccess)) count += is_counted(base) ? 1 : 0;
    }
    return count;
  };
  constexpr int kNodes = kCount([](std::meta::info base) consteval { return IsNodeType(std::meta::type_of(base)); });
  if constexpr (std::is_polymorphic_v<T> || kCount([](std::meta::info base) consteval { return std::meta::is_virtual(base); }) != 0) {
    static_assert(kNever<T>, "reflir: a plain struct cannot have a virtual function or base; derive from reflir::Object instead");
    return false;
  } else if constexpr (kNodes != (HoldsItsParent<T> ? 1 : 0)) {
    static_assert(kNever<T>, "reflir: the only node type that a struct may derive from is the parent in its REFLIR_DECLARE_NODE");
    return false;
  } else if constexpr (HoldsItsParent<T>) {
    static_assert(HasParentInPlace<T>(),
                  "reflir: a struct that derives from its parent must have it as its first public base, and be aligned "
                  "no more than it; or else name the parent only in REFLIR_DECLARE_NODE");
    return HasParentInPlace<T>();
  }
  return true;
}

/// Adds the `kFieldNotes` that `Owner` declares itself, and not those that it inherits.
template <class Owner>
consteval void AddListedNotes(std::vector<FieldNote>& notes) {
  if constexpr (requires { Owner::kFieldNotes; }) {
    if (std::meta::parent_of(^^Owner::kFieldNotes) != ^^Owner) return;
    for (const FieldNote& note : Owner::kFieldNotes) notes.push_back(note);
  }
}

/// Collects T's notes in order of priority: annotations, then T's own `kFieldNotes`, then those of its bases. The first
/// note that names a member is the one that is used.
template <class T>
consteval std::vector<FieldNote> GatherNotes() {
  std::vector<FieldNote> notes;
  for (const std::meta::info member : kMembers<T>) {
    for (const std::meta::info annotation : std::meta::annotations_of(member)) {
      if (std::meta::remove_cv(std::meta::type_of(annotation)) != ^^Annotation) continue;
      const char* name = std::define_static_string(std::meta::identifier_of(member));
      notes.push_back({name, std::meta::extract<Annotation>(annotation).options()});
    }
  }
  static constexpr auto kClasses = std::define_static_array(ClassesIn(^^T));
  [&]<std::size_t... kIndex>(std::index_sequence<kIndex...> /*classes*/) consteval {
    (AddListedNotes<typename [:kClasses[kClasses.size() - 1 - kIndex]:]>(notes), ...);
  }(std::make_index_sequence<kClasses.size()>{});
  return notes;
}

template <class T>
REFLIR_LOCAL inline constexpr auto kNotes = []() consteval {
  std::array<FieldNote, GatherNotes<T>().size()> notes{};
  std::size_t next = 0;
  for (const FieldNote& note : GatherNotes<T>()) notes[next++] = note;
  return notes;
}();

template <class T>
constexpr std::span<const FieldNote> NotesOf() {
  return kNotes<T>;
}

}  // namespace reflir::detail
// clang-format on

#endif
