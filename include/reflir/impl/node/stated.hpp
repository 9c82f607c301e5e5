// Which fields Make has given a value, so that `carry_over` leaves them alone though that value is their default.
//
// An argument for a member states it. C++ does not tell which members a constructor sets, or which an initialiser such
// as `Add{.a = x}` names, so those state nothing.
#pragma once

#include <cstddef>
#include <reflir/impl/node/plain_struct.hpp>
#include <reflir/reflect/field.hpp>
#include <type_traits>
#include <utility>

namespace reflir::detail {

template <class T>
consteval bool CarriesOver() {
  bool found = false;
  for (const FieldNote& note : NotesOf<T>()) found = found || note.options.carry_over;
  return found;
}

/// States the first `count` members of the struct T.
template <class T>
void StateMembers(const Object& node, std::size_t count) {
  const FieldInfo* first = FieldsOf(TypeInfoOf<T>()).end() - kMemberCount<T>;
  unsigned bits = Lifetime::Stated(node);
  for (std::size_t i = 0; i < count; ++i) bits |= first[i].stated_bit;
  Lifetime::SetStated(node, bits);
}

/// False for T's own struct, and where several arguments fill one member.
template <class T, class... Args, std::size_t... kIndex>
consteval bool AreMembers(std::index_sequence<kIndex...> /*arguments*/) {
  if constexpr (sizeof...(Args) > kMemberCount<T>) {
    return false;
  } else {
    return (std::is_convertible_v<Args, MemberType<T, kIndex>> && ...);
  }
}

template <class T, class... Args>
void StateArguments([[maybe_unused]] const Object& node) {
  if constexpr (CarriesOver<T>()) {
    if constexpr (AreMembers<T, Args...>(std::index_sequence_for<Args...>{})) StateMembers<T>(node, sizeof...(Args));
  }
}

/// A struct of one member is passed only to set that member.
template <class T>
void StateAncestor([[maybe_unused]] const Object& node) {
  if constexpr (CarriesOver<T>() && kMemberCount<T> == 1) StateMembers<T>(node, 1);
}

}  // namespace reflir::detail
