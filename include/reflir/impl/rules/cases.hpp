// Choosing and calling a case of Mutate, Traverse, Fold or Lower. recursion_engine.hpp describes the traversal.
#pragma once

#include <concepts>
#include <reflir/algo/match.hpp>
#include <reflir/core/ndarray.hpp>
#include <reflir/impl/node/borrowed.hpp>
#include <reflir/impl/rules/recursion.hpp>
#include <type_traits>

namespace reflir::detail {

/// Holds for a lambda such as `[](const Add&, auto&)`, in which only the second parameter is generic. The test passes
/// `{}` as the first argument, from which a generic parameter could not be deduced.
template <class Case, class Visitor>
concept DeducesVisitor = !HasSignature<Case> && requires(Case& own, Visitor& visitor) {
  own({}, visitor);
  &Case::template operator()<Visitor>;
};

/// The type of a case's first parameter. A lambda in which that is generic is the case for Object.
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

/// The base of Mutator, Traverser, Folder and Lowerer, which cases get as their second argument. One visitor serves a
/// whole run, so a case may keep its address.
struct CaseVisitor {
  explicit CaseVisitor(Adopt /*tag*/) {}
  CaseVisitor(const CaseVisitor&) = delete;
  CaseVisitor& operator=(const CaseVisitor&) = delete;
  ~CaseVisitor() = default;

  Recursion* recursion = nullptr;
};

/// Calls a case. The node must be of the type that the case takes.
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

/// Finds the case for a node with Match, and runs it. The visitor's `Take<Subject>(node, call)` calls the case and
/// turns its result into an Outcome. Its `WithoutCase(node)` handles a node that has no case.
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

  /// Binds the visitor to a `case(node, visitor)`, which gives a case of one parameter for Match.
  template <class Visitor, class Case>
  struct Bound {
    using Subject = CaseNodeType<Case, Visitor>;

    Outcome operator()(const NodeOf<Subject>& node) const {
      const Recursion::InCase running(*visitor.recursion, &node);
      // Take gets the lambda by reference. AddressSanitizer would leave a copy's memory poisoned if the thread were
      // cancelled.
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
