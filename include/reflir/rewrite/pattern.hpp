// Patterns over any node type. They are immutable values, which compose and which threads may share.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <reflir/rewrite/detail/search.hpp>
#include <string_view>
#include <type_traits>
#include <utility>

namespace reflir {
namespace pattern {

template <class T>
class Pattern;
template <class T>
class Capture;

}  // namespace pattern

namespace detail {

/// A node type stands for its handle.
template <class T>
using PatternValue =
    typename std::conditional_t<HasDeclaration<T>, std::type_identity<Ref<T>>, std::type_identity<T>>::type;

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

/// The type of what is both an A and a B, and that of what is either.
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

/// For a place that holds a `Place`: a pattern, or a value to equal.
template <class Place, class P>
Search SearchFor(const P& pattern) {
  if constexpr (PatternLike<P>) {
    static_assert(CanBeBoth<Place, typename P::Value>(),
                  "reflir: this pattern or capture can never match here; give it the type of the field or operand");
    return pattern.search();
  } else if constexpr (std::same_as<Place, Any> || (std::is_arithmetic_v<Place> && std::is_arithmetic_v<P>)) {
    return MatchLiteral(Any::From(pattern));
  } else if constexpr (std::is_convertible_v<const P&, Place>) {
    return MatchLiteral(Any::From(Place(pattern)));
  } else {
    static_assert(kNever<P>, "reflir: this is neither a pattern nor a value of the field's type");
    return MatchNull();
  }
}

template <class T>
Search MatchValuesOf() {
  if constexpr (Handle<T>) {
    return MatchType(TypeInfoOf<typename T::NodeType>());
  } else {
    return MatchIf([](const Any& value) { return value.is<T>(); });
  }
}

}  // namespace detail

/// What a successful match captured. A failed one gives no Matched, so it can leave nothing behind.
class Matched {
 public:
  Matched(ObjectRef root, detail::CaptureList captures) : root_(std::move(root)), captures_(std::move(captures)) {}

  /// The node that the whole pattern matched.
  [[nodiscard]] const ObjectRef& root() const { return root_; }

  /// False for a capture in an alternative that was not taken, or in an Optional that was absent.
  template <class T>
  [[nodiscard]] bool has(const pattern::Capture<T>& capture) const {
    return detail::FindCapture(captures_, capture.id()) != nullptr;
  }

  /// If the capture holds nothing, a node is null and any other type throws a KeyError.
  template <class T>
  [[nodiscard]] detail::PatternValue<T> operator[](const pattern::Capture<T>& capture) const {
    using Value = detail::PatternValue<T>;
    if (const Any* value = detail::FindCapture(captures_, capture.id())) return value->cast<Value>();
    if constexpr (detail::Handle<Value> || std::same_as<Value, Any>) {
      return Value();
    } else {
      throw KeyError("this capture took no part in the match; ask has() first");
    }
  }

 private:
  ObjectRef root_;
  detail::CaptureList captures_;
};

namespace pattern {

/// Matches some values of type T, which is a handle or any other field type.
template <class T>
class Pattern {
 public:
  using Value = T;

  explicit Pattern(detail::Search search) : search_(std::move(search)) {}
  /// A pattern for a subtype is one for its base, and any pattern is one for Any.
  template <class U>
    requires(std::same_as<T, Any> || (detail::Handle<U> && std::convertible_to<U, T>))
  Pattern(const Pattern<U>& other) : search_(other.search()) {}

  /// Also requires `test(const T&)`.
  template <class Test>
  [[nodiscard]] Pattern Where(Test test) const {
    const auto typed = [test = std::move(test)](const Any& value) -> bool {
      return value.defined() && test(value.cast<T>());
    };
    return Pattern(detail::MatchBoth(search_, detail::MatchIf(typed)));
  }

  /// SingleUse counts the users in `graph`, or else in `node`, which takes a walk of it.
  [[nodiscard]] std::optional<Matched> Match(const ObjectRef& node, const ObjectRef& graph = nullptr) const {
    detail::MatchState state;
    if (search_.counts_uses()) state.uses.Add((graph.defined() ? graph : node).get());
    if (!search_(node, state, [] { return true; })) return std::nullopt;
    return Matched(node, std::move(state.captures));
  }

  [[nodiscard]] const detail::Search& search() const { return search_; }

 private:
  detail::Search search_;
};

/// Matches any T that is not null, and remembers it. Where one capture appears twice in a pattern, both places must
/// hold the very same node, or equal values. Copies of a capture are the same capture.
template <class T = Any>
class Capture : public Pattern<detail::PatternValue<T>> {
 public:
  Capture() : Capture(std::make_shared<char>()) {}
  [[nodiscard]] const void* id() const { return id_; }

 private:
  using Base = Pattern<detail::PatternValue<T>>;

  explicit Capture(const std::shared_ptr<const void>& id)
      : Base(detail::MatchBoth(detail::MatchValuesOf<detail::PatternValue<T>>(), detail::MatchCapture(id))),
        id_(id.get()) {}

  const void* id_;
};

/// The wildcard. It matches null too.
[[nodiscard]] inline Pattern<Any> Anything() { return Pattern<Any>(detail::MatchAnything()); }

/// Both, on one value. `capture & pattern` remembers what the pattern matched.
template <class A, class B>
[[nodiscard]] auto operator&(const Pattern<A>& a, const Pattern<B>& b) {
  return Pattern<detail::Narrower<A, B>>(detail::MatchBoth(a.search(), detail::SearchFor<A>(b)));
}

/// Either, the left one first.
template <class A, class B>
[[nodiscard]] auto operator|(const Pattern<A>& a, const Pattern<B>& b) {
  return Pattern<detail::Wider<A, B>>(detail::MatchEither(a.search(), b.search()));
}

/// A T, or a subtype, that matches all of `parts`.
template <class T, class... Parts>
[[nodiscard]] Pattern<detail::PatternValue<T>> Is(const Parts&... parts) {
  using Value = detail::PatternValue<T>;
  detail::Search all = detail::MatchValuesOf<Value>();
  ((all = detail::MatchBoth(all, detail::SearchFor<Value>(parts))), ...);
  return Pattern<Value>(all);
}

/// An Owner whose member matches a pattern or equals a value: `Field(&Number::value, 0)`.
template <class Owner, class Member, class P>
[[nodiscard]] Pattern<Ref<Owner>> Field(Member Owner::*member, const P& part) {
  const auto read = [member](const Any& node) {
    return Any::From(static_cast<const Owner&>(*node.as<Owner>()).*member);
  };
  return Pattern<Ref<Owner>>(detail::MatchBoth(detail::MatchType(TypeInfoOf<Owner>()),
                                               detail::MatchPart(read, detail::SearchFor<Member>(part))));
}

/// The same for a type that is known only at run time. An unknown type or field throws at once.
template <class P>
[[nodiscard]] Pattern<ObjectRef> Field(std::string_view type_key, std::string_view name, const P& part) {
  return Pattern<ObjectRef>(detail::MatchField(GetTypeInfo(type_key), name, detail::SearchFor<Any>(part)));
}

/// Two members that match `a` and `b` in either order.
template <class Owner, class Member, class A, class B>
[[nodiscard]] Pattern<Ref<Owner>> Commutative(Member Owner::*first, Member Owner::*second, const A& a, const B& b) {
  return (Field(first, a) & Field(second, b)) | (Field(first, b) & Field(second, a));
}

/// An Array or a std::vector with just these items. Those past its end count as null.
template <class... Parts>
[[nodiscard]] Pattern<Any> Items(const Parts&... parts) {
  return Pattern<Any>(detail::MatchItems({detail::SearchFor<Any>(parts)...}));
}

/// The pattern, or null.
template <class T>
[[nodiscard]] Pattern<T> Optional(const Pattern<T>& pattern) {
  return Pattern<T>(detail::MatchEither(pattern.search(), detail::MatchNull()));
}

/// The pattern, on a node that has no other user: one edge of the graph leads to it.
template <class T>
[[nodiscard]] Pattern<T> SingleUse(const Pattern<T>& pattern) {
  return Pattern<T>(detail::MatchBoth(pattern.search(), detail::MatchSingleUse()));
}

}  // namespace pattern
}  // namespace reflir
