// What the templates of Mutate and Traverse need: the engine's interface, and choosing a case.
#pragma once

#include <cstddef>
#include <reflir/algo/match.hpp>
#include <reflir/impl/node/borrowed.hpp>
#include <reflir/impl/node/callback.hpp>
#include <reflir/impl/node/outcome.hpp>
#include <reflir/reflect/declare.hpp>
#include <type_traits>
#include <utility>

namespace reflir {

class Mutator;
class Traverser;

/// For Mutate and Traverse.
struct VisitOptions {
  /// Run the cases in a shared node once, and not once for each path to it, which on a DAG can save exponential time.
  /// It is for cases that do not depend on where their node stands.
  bool memo = false;
};

namespace detail {

/// One run of Mutate or Traverse. A Traverse is a Mutate whose cases change nothing.
class Recursion {
 public:
  /// Gives what became of a node, from a case or from WithoutCase.
  using Choose = Callback<Outcome(Recursion&, const Object*)>;

  /// The root's result.
  REFLIR_API static ObjectRef Mutate(const ObjectRef& root, VisitOptions options, Choose choose);
  REFLIR_API static ObjectRef MapChildren(const ObjectRef& node, Callback<ObjectRef(const ObjectRef&)> change);
  /// Unlike Mutate, it goes into singletons.
  REFLIR_API static void Traverse(const ObjectRef& root, VisitOptions options, Choose choose);

  /// `is_shared` says whether anything but its parent holds it. The caller keeps the node alive.
  REFLIR_API Outcome Visit(const Object* node, bool is_shared);
  REFLIR_API Outcome Children(const Object* node);
  /// The same for a node whose type has no case. Choose is then seldom asked about that type again.
  REFLIR_API Outcome WithoutCase(const Object* node);
  /// Replaces the nodes in `copy`, which is a copy of the value at `source`.
  REFLIR_API void VisitValue(const FieldType& type, void* copy, const void* source);

  /// Adds the field of the running case's node that `source` lies in, if there is one.
  REFLIR_API REFLIR_COLD void NameField(Error& error, const void* source) const;

  /// Lives while a case runs. A case that calls itself for ever would take all memory, as no stack limits it.
  class InCase {
   public:
    InCase(Recursion& owner, const Object* node) : owner_(&owner), node_(owner.running_), repeats_(owner.repeats_) {
      constexpr std::size_t kMostRepeats = 1000;
      if (node == node_ && repeats_ == kMostRepeats) ThrowEndless(node);
      owner.running_ = node;
      owner.repeats_ = node == node_ ? repeats_ + 1 : 0;
      ++owner.cases_run_;
    }
    InCase(const InCase&) = delete;
    InCase& operator=(const InCase&) = delete;
    ~InCase() {
      owner_->running_ = node_;
      owner_->repeats_ = repeats_;
    }

   private:
    Recursion* owner_;
    /// Those of the case around this one.
    const Object* node_;
    std::size_t repeats_;
  };

 protected:
  Recursion() = default;

  /// How many cases have begun.
  std::size_t cases_run_ = 0;

 private:
  REFLIR_API [[noreturn]] REFLIR_COLD static void ThrowEndless(const Object* node);

  /// The node of the innermost case, and how many cases around that have the same.
  const Object* running_ = nullptr;
  std::size_t repeats_ = 0;
};

/// A generic lambda is the case for Object.
template <class Case>
struct SubjectOf : std::type_identity<ObjectRef> {};
template <HasSignature Case>
struct SubjectOf<Case> : std::remove_cvref<FirstParameter<Case>> {};

template <class Case>
using CaseNodeType = typename CaseParameter<typename SubjectOf<Case>::type>::Type;

template <class Case, class Visitor>
concept CaseFor = std::is_invocable_v<Case&, const typename SubjectOf<Case>::type&, Visitor&>;

/// What Mutator and Traverser have in common. One serves for a whole run, so a case may keep its address.
struct CaseVisitor {
  explicit CaseVisitor(Adopt /*tag*/) {}
  CaseVisitor(const CaseVisitor&) = delete;
  CaseVisitor& operator=(const CaseVisitor&) = delete;
  ~CaseVisitor() = default;

  Recursion* recursion = nullptr;
};

/// What a case's result says of its node. A copy of `call` would stay poisoned for AddressSanitizer when a thread is
/// cancelled in the case.
template <class Call>
Outcome OutcomeOf(Mutator& /*mutate*/, const Object* node, const Call& call) {
  static_assert(std::convertible_to<decltype(call()), ObjectRef>,
                "reflir: a case of Mutate returns the node to use, which may be the one that it was given");
  Outcome outcome;
  if constexpr (std::convertible_to<decltype(call()), ObjectRef>) outcome.Set(node, call());
  return outcome;
}
template <class Call>
Outcome OutcomeOf(Traverser& /*traverse*/, const Object* /*node*/, const Call& call) {
  call();
  return {};
}

/// Turns a `case(node, visitor)` into one for Match. The Visitor is Mutator or Traverser.
template <class Visitor, class Case>
struct BoundCase {
  Outcome operator()(const NodeOf<CaseNodeType<Case>>& node) const {
    using Subject = typename SubjectOf<Case>::type;
    const Recursion::InCase running(*visitor.recursion, &node);
    if constexpr (Handle<Subject>) {
      // The result is taken by value, since it may be the handle that the case is given.
      const Borrowed<Subject> borrowed(&node);
      return OutcomeOf(visitor, &node, [&] { return function(borrowed.handle, visitor); });
    } else {
      return OutcomeOf(visitor, &node, [&]() -> decltype(auto) { return function(node, visitor); });
    }
  }

  Visitor& visitor;
  Case& function;
};

/// Runs the case for the node, or else visits its children.
template <class Visitor, class... Cases>
Outcome RunCase(Recursion& recursion, Visitor& visitor, const Object* node, Cases&... cases) {
  visitor.recursion = &recursion;
  const Borrowed<> borrowed(node);
  if constexpr ((std::same_as<CaseNodeType<Cases>, Object> || ...)) {
    return Match(borrowed.handle, BoundCase<Visitor, Cases>{visitor, cases}...);
  } else {
    return Match(borrowed.handle, BoundCase<Visitor, Cases>{visitor, cases}...,
                 [&](const Object& other) { return recursion.WithoutCase(&other); });
  }
}

}  // namespace detail
}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/rules/cases.ipp>
#endif
