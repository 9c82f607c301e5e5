// Patterns over any node type. They are immutable values, which compose and which threads may share.
#pragma once

#include <concepts>
#include <optional>
#include <reflir/impl/rules/typed_pattern.hpp>
#include <reflir/rewrite/mismatch.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir {
namespace pattern {

/// A pattern that matches some values of type T, which is a handle or any other field type.
///
///     const Capture<Expr> x;
///     if (const auto matched = Of<Add>(x, Of<Int>(0)).Match(node)) return (*matched)[x];
template <class T>
class Pattern {
 public:
  using Value = T;

  explicit Pattern(detail::Search search) : search_(std::move(search)) {}
  /// A pattern for a subtype is one for its base, and any pattern is one for Any.
  template <class U>
    requires(std::same_as<T, Any> || (detail::Handle<U> && std::convertible_to<U, T>))
  Pattern(const Pattern<U>& other) : search_(other.search()) {}

  /// Returns a pattern that also requires `test(const T&)` to be true.
  template <class Test>
  [[nodiscard]] Pattern Where(Test test) const {
    const auto typed = [test = std::move(test)](const Any& value, const detail::MatchContext& /*context*/) -> Any {
      return value.defined() && static_cast<bool>(test(value.cast<T>()));
    };
    return And({.kind = detail::PatternNode::kTest, .function = typed});
  }

  /// Returns a pattern that also requires `guard(const Matched&)` to be true. Wherever this pattern appears in a larger
  /// one, the guard is called last, and so sees all captures.
  template <class Guard>
  [[nodiscard]] Pattern When(Guard guard) const {
    const auto ask = [guard = std::move(guard)](const Any& /*value*/, const detail::MatchContext& context) -> Any {
      return static_cast<bool>(guard(context.matched));
    };
    return And({.kind = detail::PatternNode::kGuard, .function = ask});
  }

  /// Matches the pattern against `node`, and returns the captures or nothing. A SingleUse counts the users in `graph`,
  /// or in `node` if that is null, which takes a walk of the whole graph.
  [[nodiscard]] std::optional<Matched> Match(const ObjectRef& node, const ObjectRef& graph = nullptr) const {
    return detail::FindMatch(*search_, node, graph);
  }

  /// Explains a failed match: returns the first part of the pattern that fails and what was found there, or nothing if
  /// the pattern matches. Of several alternatives, it reports the one that got furthest.
  [[nodiscard]] std::optional<Mismatch> WhyNot(const ObjectRef& node, const ObjectRef& graph = nullptr) const {
    return detail::FindMismatch(*search_, node, graph);
  }

  /// The pattern as plain data, for the engines that run it.
  [[nodiscard]] const detail::Search& search() const { return search_; }

 private:
  [[nodiscard]] Pattern And(detail::PatternNode test) const {
    return Pattern(detail::MatchAll({search_, detail::NewPattern(std::move(test))}));
  }

  detail::Search search_;
};

/// Options for a Capture.
struct CaptureOptions {
  /// The name in messages, and for Matched::Get.
  std::string name{};
  /// If the capture appears twice, the two terms need only be StructuralEqual, and not the very same node.
  bool equal_terms = false;
};

/// Matches any T that is not null, and remembers it. Where one capture appears twice in a pattern, both places must
/// hold the very same node, or equal values. Copies of a capture are the same capture.
template <class T = Any>
class Capture : public Pattern<detail::PatternValue<T>> {
 public:
  Capture() : Capture(CaptureOptions{}) {}
  explicit Capture(const CaptureOptions& options)
      : Pattern<detail::PatternValue<T>>(detail::MatchCapture(options.name, options.equal_terms,
                                                              detail::MatchValuesOf<detail::PatternValue<T>>())) {}

  /// Identifies the capture. All its copies have the same id.
  [[nodiscard]] const void* id() const { return this->search().get(); }
};

/// The wildcard. It matches null too.
[[nodiscard]] inline Pattern<Any> Anything() { return Pattern<Any>(detail::MatchAll({})); }

/// Matches a value that both patterns match. `capture & pattern` captures what the pattern has matched.
template <class A, class B>
[[nodiscard]] auto operator&(const Pattern<A>& a, const Pattern<B>& b) {
  return Pattern<detail::Narrower<A, B>>(detail::MatchAll({a.search(), detail::SearchFor<A>(b)}));
}

/// Matches a value that either pattern matches. The left one is tried first.
template <class A, class B>
[[nodiscard]] auto operator|(const Pattern<A>& a, const Pattern<B>& b) {
  return Pattern<detail::Wider<A, B>>(detail::MatchEither({a.search(), b.search()}));
}

/// Matches a T, or a subtype, that also matches all of `parts`.
template <class T, class... Parts>
[[nodiscard]] Pattern<detail::PatternValue<T>> Is(const Parts&... parts) {
  using Value = detail::PatternValue<T>;
  return Pattern<Value>(detail::MatchAll({detail::MatchValuesOf<Value>(), detail::SearchFor<Value>(parts)...}));
}

/// Matches a T, or a subtype, whose own fields match the parts by position: `Of<Add>(x, Of<Int>(0))`. Fields that are
/// left out match anything, and a span has no position. If T has fewer fields than there are parts, its parent's fields
/// come first.
template <class T, class... Parts>
[[nodiscard]] auto Of(const Parts&... parts) {
  using Type = typename detail::HandleOf<T>::NodeType;
  return Pattern<Ref<Type>>(detail::SearchByPosition<Type>(false, std::index_sequence_for<Parts...>{}, parts...));
}

/// Like Of, but the last two parts match in either order: `Commutative<Add>(x, Of<Int>(0))`.
template <class T, class... Parts>
  requires(sizeof...(Parts) >= 2 && (detail::HasDeclaration<T> || detail::Handle<T>))
[[nodiscard]] auto Commutative(const Parts&... parts) {
  using Type = typename detail::HandleOf<T>::NodeType;
  return Pattern<Ref<Type>>(detail::SearchByPosition<Type>(true, std::index_sequence_for<Parts...>{}, parts...));
}

/// Matches an Owner whose member matches a pattern or equals a value: `Field(&Number::value, 0)`.
///
/// The Owner of an inherited member is the base class. If that has several subtypes, put the pattern in `Is<T>` to say
/// which you mean, or use `Of<T>`. Otherwise a rule or a match with the pattern throws a TypeError.
template <class Owner, class Member, class P>
[[nodiscard]] Pattern<Ref<Owner>> Field(Member Owner::*member, const P& part) {
  const detail::Search search = detail::SearchFor<Member>(part);
  const TypeInfo& type = TypeInfoOf<Owner>();
  if (const FieldInfo* field = detail::FieldAt(member)) {
    detail::CheckLiteral(type, *field, *search);
    return Pattern<Ref<Owner>>(detail::MatchField(type, *field, search, detail::kMayBeBase<Owner>));
  }
  const auto read = [member](const Any& node) {
    return Any::From(static_cast<const Owner&>(*node.as<Owner>()).*member);
  };
  return Pattern<Ref<Owner>>(detail::MatchAll({detail::MatchType(type), detail::MatchPart("(member)", read, search)}));
}

/// Matches a field by name, for a type that is known only at run time. An unknown type or field throws at once.
template <class P>
[[nodiscard]] Pattern<ObjectRef> Field(std::string_view type_key, std::string_view name, const P& part) {
  const TypeInfo& type = GetTypeInfo(type_key);
  const detail::Search search = detail::SearchFor<Any>(part);
  detail::CheckLiteral(type, FieldsOf(type).Get(name), *search);
  return Pattern<ObjectRef>(detail::MatchField(type, FieldsOf(type).Get(name), search));
}

/// Matches an Owner in which two members match `a` and `b` in either order. As with Field, inherited members need an
/// `Is<T>` around the pattern.
template <class Owner, class Member, class A, class B>
[[nodiscard]] Pattern<Ref<Owner>> Commutative(Member Owner::*first, Member Owner::*second, const A& a, const B& b) {
  return (Field(first, a) & Field(second, b)) | (Field(first, b) & Field(second, a));
}

/// Matches an Array or a std::vector with just these items. If the list is shorter, the missing items count as null.
template <class... Parts>
[[nodiscard]] Pattern<Any> Items(const Parts&... parts) {
  return Pattern<Any>(detail::MatchItems({detail::SearchFor<Any>(parts)...}));
}

/// Matches what the pattern does, or null.
template <class T>
[[nodiscard]] Pattern<T> Optional(const Pattern<T>& pattern) {
  return Pattern<T>(detail::MatchEither({pattern.search(), detail::MatchLiteral({})}));
}

/// Matches what the pattern does, but only a node with no other user: one edge of the graph leads to the node, not
/// counting its definition.
template <class T>
[[nodiscard]] Pattern<T> SingleUse(const Pattern<T>& pattern) {
  return Pattern<T>(detail::MatchAll({pattern.search(), detail::MatchSingleUse()}));
}

}  // namespace pattern
}  // namespace reflir
