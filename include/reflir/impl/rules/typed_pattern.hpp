// Checking the types of a pattern's parts at compile time, and turning them into plain data.
#pragma once

#include <concepts>
#include <cstddef>
#include <reflir/impl/rules/positions.hpp>
#include <string>
#include <type_traits>
#include <utility>

namespace reflir::detail {

template <class T>
inline constexpr bool kIsText = std::same_as<T, String> || std::same_as<T, std::string>;

/// Whether one value can be both an A and a B.
template <class A, class B>
consteval bool CanBeBoth() {
  if constexpr (Handle<A> && Handle<B>) {
    return SubtypeOf<typename A::NodeType, typename B::NodeType> ||
           SubtypeOf<typename B::NodeType, typename A::NodeType>;
  } else if constexpr (kIsText<A> || kIsText<B>) {
    return (kIsText<A> && kIsText<B>) || std::same_as<A, Any> || std::same_as<B, Any>;
  } else if constexpr (requires {
                         typename A::value_type;
                         typename B::value_type;
                       }) {
    return CanBeBoth<typename A::value_type, typename B::value_type>();
  } else {
    return std::same_as<A, B> || std::same_as<A, Any> || std::same_as<B, Any>;
  }
}

/// Narrower is the value type of `a & b`, and Wider is that of `a | b`.
template <class A, class B>
using Narrower = std::conditional_t<std::same_as<A, Any> || (Handle<B> && std::is_convertible_v<B, A>), B, A>;

template <class A, class B>
using Wider = std::conditional_t<
    std::same_as<A, B> || (Handle<A> && Handle<B> && std::is_convertible_v<B, A>), A,
    std::conditional_t<Handle<A> && Handle<B>, std::conditional_t<std::is_convertible_v<A, B>, B, ObjectRef>, Any>>;

template <class P>
concept PatternLike = requires(const P& pattern) {
  typename P::Value;
  { pattern.search() } -> std::same_as<const Search&>;
};

/// Converts an argument of a combinator, which is either a pattern or a value to equal, for a position that holds an
/// `Expected`.
template <class Expected, class P>
Search SearchFor(const P& pattern) {
  if constexpr (PatternLike<P>) {
    static_assert(CanBeBoth<Expected, typename P::Value>(),
                  "reflir: this pattern or capture can never match here; give it the type of the field or operand");
    return pattern.search();
  } else if constexpr (std::is_floating_point_v<Expected> && std::is_arithmetic_v<P> && !std::same_as<P, bool>) {
    using Encoded = std::conditional_t<std::same_as<Expected, float>, float, double>;
    return MatchNumber(Described<Encoded>::kType, Any::From(pattern));
  } else if constexpr (std::same_as<Expected, Any> || (std::is_arithmetic_v<Expected> && std::is_arithmetic_v<P>)) {
    return MatchLiteral(Any::From(pattern));
  } else if constexpr (std::is_convertible_v<const P&, Expected>) {
    return MatchLiteral(Any::From(Expected(pattern)));
  } else {
    static_assert(kNever<P>, "reflir: this is neither a pattern nor a value of the field's type");
    return MatchAll({});
  }
}

template <class T>
Search MatchValuesOf() {
  if constexpr (Handle<T>) {
    return MatchType(TypeInfoOf<typename T::NodeType>());
  } else {
    if constexpr (std::same_as<T, Any>) return MatchAll({});
    return NewPattern({.kind = PatternNode::kHolds, .holds = &AnyTraits<T>::Holds});
  }
}

/// Whether another node type may inherit T's members in C++. Under PFR, a plain struct cannot have a base.
template <class T>
inline constexpr bool kMayBeBase =
#ifdef __cpp_impl_reflection
    !std::is_final_v<T>;
#else
    kIsClassNode<T> && !std::is_final_v<T>;
#endif

/// Returns the field that this member pointer refers to, or null if the type does not list the member as a field.
template <class Owner, class Member>
const FieldInfo* FieldAt(Member Owner::*member) {
  const FieldTable& table = FieldsOf(TypeInfoOf<Owner>());
  const auto& sample = static_cast<const NodeOf<Owner>&>(*static_cast<const Object*>(table.defaults()));
  constexpr FieldKind kKind = decltype(ShapeOf<Member>())::kKind;
  const void* address = &(static_cast<const Owner&>(sample).*member);
  for (const FieldInfo& field : table.stored()) {
    if (field.In(table.defaults()) == address && field.type->kind == kKind) return &field;
  }
  return nullptr;
}

/// Whether `kCount` positions are sure to be the first members of the plain struct T, so that their types can be
/// checked at compile time. See PositionsOf.
template <class T, std::size_t kCount>
consteval bool PositionsAreMembers() {
  if constexpr (kIsClassNode<T>) {
    return false;
  } else {
    return []<std::size_t... kIndex>(std::index_sequence<kIndex...> /*members*/) {
      return kCount <= sizeof...(kIndex) && ((!std::is_constructible_v<MemberType<T, kIndex>, Span> &&
                                              !std::derived_from<MemberType<T, kIndex>, CacheCell>)&&...);
    }(MemberIndices<T>{});
  }
}

template <class T, std::size_t... kIndex, class... Parts>
Search SearchByPosition(bool commutes, std::index_sequence<kIndex...> /*positions*/, const Parts&... parts) {
  if constexpr (PositionsAreMembers<T, sizeof...(Parts)>()) {
    return MatchPositions(TypeInfoOf<T>(), {SearchFor<MemberType<T, kIndex>>(parts)...}, commutes);
  } else {
    return MatchPositions(TypeInfoOf<T>(), {SearchFor<Any>(parts)...}, commutes);
  }
}

}  // namespace reflir::detail
