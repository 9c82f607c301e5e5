// Choosing and calling a case of Mutate, Traverse, Fold or Lower.
#pragma once

#include <concepts>
#include <reflir/algo/match.hpp>
#include <reflir/core/ndarray.hpp>
#include <reflir/impl/node/borrowed.hpp>
#include <reflir/impl/rules/recursion.hpp>
#include <type_traits>

namespace reflir::detail {

/// A lambda whose second parameter alone is `auto&`. No parameter that is deduced can take the braces.
template <class Case, class Visitor>
concept DeducesVisitor = !HasSignature<Case> && requires(Case& own, Visitor& visitor) {
  own({}, visitor);
  &Case::template operator()<Visitor>;
};

/// The first parameter of a case. A generic lambda is the case for Object.
template <class Case, class Visitor>
struct SubjectOf : std::type_identity<ObjectRef> {};
template <HasSignature Case, class Visitor>
struct SubjectOf<Case, Visitor> : std::remove_cvref<FirstParameter<Case>> {};
template <class Case, class Visitor>
  requires DeducesVisitor<Case, Visitor>
struct SubjectOf<Case, Visitor> : std::remove_cvref<FirstParameter<decltype(&Case::template operator()<Visitor>)>> {};

template <class Case, class Visitor>
using CaseNodeType = typename CaseParameter<typename SubjectOf<Case, Visitor>::type>::Type;

template <class Case, class Visitor>
concept CaseFor = std::is_invocable_v<Case&, const typename SubjectOf<Case, Visitor>::type&, Visitor&>;

/// What the second arguments of cases have in common. One serves for a whole run, so a case may keep its address.
struct CaseVisitor {
  explicit CaseVisitor(Adopt /*tag*/) {}
  CaseVisitor(const CaseVisitor&) = delete;
  CaseVisitor& operator=(const CaseVisitor&) = delete;
  ~CaseVisitor() = default;

  Recursion* recursion = nullptr;
};

/// For a node that is known to be of the case's type.
template <class Case, class Visitor>
decltype(auto) CallCase(Case& function, const Object* node, Visitor& visitor) {
  using Subject = typename SubjectOf<Case, Visitor>::type;
  if constexpr (Handle<Subject>) {
    // The result is taken by value, since it may be the handle that the case is given.
    const Borrowed<Subject> borrowed(node);
    return static_cast<std::decay_t<decltype(function(borrowed.handle, visitor))>>(function(borrowed.handle, visitor));
  } else {
    return function(static_cast<const NodeOf<CaseNodeType<Case, Visitor>>&>(*node), visitor);
  }
}

/// The visitor says in `Take<Subject>(node, call)` what a case's result means, and in `WithoutCase(node)` what becomes
/// of a node that has none.
struct Dispatch {
  template <class Visitor, class... Cases>
  static Outcome Run(Recursion& recursion, Visitor& visitor, const Object* node, Cases&... cases) {
    visitor.recursion = &recursion;
    const Borrowed<> borrowed(node);
    if constexpr ((std::same_as<CaseNodeType<Cases, Visitor>, Object> || ...)) {
      return Match(borrowed.handle, Bound<Visitor, Cases>{visitor, cases}...);
    } else {
      return Match(borrowed.handle, Bound<Visitor, Cases>{visitor, cases}...,
                   [&](const Object& other) { return visitor.WithoutCase(other); });
    }
  }

  /// Turns a `case(node, visitor)` into one for Match.
  template <class Visitor, class Case>
  struct Bound {
    using Subject = CaseNodeType<Case, Visitor>;

    Outcome operator()(const NodeOf<Subject>& node) const {
      const Recursion::InCase running(*visitor.recursion, &node);
      // Take gets it by reference: a copy would stay poisoned for AddressSanitizer when a thread is cancelled.
      return visitor.template Take<Subject>(&node,
                                            [&]() -> decltype(auto) { return CallCase(function, &node, visitor); });
    }

    Visitor& visitor;
    Case& function;
  };
};

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/rules/cases.ipp>
#endif
