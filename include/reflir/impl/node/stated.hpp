// Recording which `carry_over` fields of a node were set explicitly.
//
// A rule's result takes each `carry_over` field from the node that it replaces, unless the rule set that field. The
// value cannot show this, since a rule may set a field to its default on purpose. So each such field has a bit in the
// node's header, and a field whose bit is set is called stated.
//
// If such a field is the third member of Add, `Make<Add>(a, b, 0)` states it and `Make<Add>(a, b)` does not. C++ does
// not reveal which members a constructor sets, or which an initialiser such as `Add{.a = x}` names, so those state
// nothing.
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

/// Marks the first `count` of the struct T's own members as stated.
template <class T>
void StateMembers(const Object& node, std::size_t count) {
  const FieldInfo* first = FieldsOf(TypeInfoOf<T>()).end() - kMemberCount<T>;
  unsigned bits = Lifetime::Stated(node);
  for (std::size_t i = 0; i < count; ++i) bits |= first[i].stated_bit;
  Lifetime::SetStated(node, bits);
}

/// Whether the arguments initialise T's leading members, one each. It is false if the argument is a whole T, or if
/// several arguments fill one member through brace elision.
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

/// For an ancestor's struct that was passed to Make. If it has just one member, it can only have been passed to set
/// that member, which is therefore stated.
template <class T>
void StateAncestor([[maybe_unused]] const Object& node) {
  if constexpr (CarriesOver<T>() && kMemberCount<T> == 1) StateMembers<T>(node, 1);
}

}  // namespace reflir::detail
