// The compile errors for arguments of Make that do not fit a plain struct.
#pragma once

#include <cstddef>
#include <reflir/impl/node/stated.hpp>
#include <type_traits>
#include <utility>

namespace reflir::detail {

REFLIR_ALLOW_SHORT_INITIALISERS

/// Whether member `kIndex` of T, which Make was not given, is an operand that would certainly be null. If its default
/// is not a constant expression, the answer is false, since that default may be anything.
///
/// A Ref member counts as an operand if it points at a base of T, or if another Ref was passed before it
/// (`kAfterOperand`). So `Make<Add>(a)` is refused, while `Make<Var>("x")` may leave out the variable's type. A Ref to
/// T itself never counts, since a linked list has to end somewhere, and neither does an ObjectRef.
template <class T, std::size_t kIndex, bool kAfterOperand>
consteval bool StaysNull() {
  if constexpr (Handle<MemberType<T, kIndex>> && kKnowsMemberNames) {
    using Held = typename MemberType<T, kIndex>::NodeType;
    if constexpr (std::is_same_v<Held, T> || std::is_same_v<Held, Object> || !(kAfterOperand || SubtypeOf<T, Held>)) {
      return false;
    } else if constexpr (requires { typename IsConstant<MemberOf<kIndex>(T{}).defined()>; }) {
      for (const FieldNote& note : NotesOf<T>()) {
        if (note.name == kMemberName<T, kIndex> && (note.options.optional || note.options.ignored)) return false;
      }
      return !MemberOf<kIndex>(T{}).defined();
    }
  }
  return false;
}

template <class T, class... Args, std::size_t... kIndex>
consteval bool LeavesOutOperand(std::index_sequence<kIndex...> /*rest*/) {
  [[maybe_unused]] constexpr bool kHasOperand = (Handle<std::remove_cvref_t<Args>> || ...);
  return (StaysNull<T, sizeof...(Args) + kIndex, kHasOperand>() || ...);
}

template <class T>
consteval bool InheritsFields() {
  using Parent = typename T::ReflirParent;
  if constexpr (DepthOf<T>() <= 1) {
    return false;
  } else {
    return kIsClassNode<Parent> || !std::is_empty_v<Parent> || InheritsFields<Parent>();
  }
}

/// Checks the arguments of Make<T>. It gives at most one compile error, and returns false if it gave one.
template <class T, class... Args>
consteval bool CheckMemberArguments() {
  constexpr std::size_t kGiven = sizeof...(Args);
  constexpr bool kIsCopy = kGiven == 1 && (std::is_base_of_v<T, std::remove_cvref_t<Args>> && ...);
  if constexpr (!kIsCopy && AreMembers<T, Args...>(std::index_sequence_for<Args...>{})) {
    constexpr bool kIsWhole = !LeavesOutOperand<T, Args...>(std::make_index_sequence<kMemberCount<T> - kGiven>{});
    static_assert(kIsWhole,
                  "reflir: Make is missing an operand, which would be null; pass it, or give its field the option "
                  "`optional`");
    return kIsWhole;
  } else if constexpr (kIsCopy || requires { T{std::declval<Args>()...}; }) {
    return true;
  } else if constexpr (InheritsFields<T>()) {
    static_assert(kNever<T>,
                  "reflir: these arguments of Make do not fit the struct's own members, in order; inherited fields go "
                  "first, in their own struct, as in Make<Add>(Located{span}, a, b)");
    return false;
  } else {
    static_assert(kNever<T>, "reflir: these arguments of Make do not fit the struct's members; pass them in order");
    return false;
  }
}

REFLIR_RESTORE_WARNINGS

}  // namespace reflir::detail
