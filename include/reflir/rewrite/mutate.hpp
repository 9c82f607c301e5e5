// A recursive rewrite with a case for each kind of node that matters.
#pragma once

#include <concepts>
#include <reflir/impl/rules/cases.hpp>
#include <reflir/reflect/register.hpp>
#include <type_traits>
#include <utility>

namespace reflir {

/// The second argument of a case of Mutate, which the case calls to recurse. It is valid only during that Mutate, and
/// on its thread.
class Mutator : public detail::CaseVisitor {
 public:
  explicit Mutator(detail::Adopt tag) : CaseVisitor(tag) {}

  /// Mutates a node, or each node in a value of any field type, such as a vector. A null stays null. Throws a TypeError
  /// if the result is not a `Value`, so pass a node as its base type if it may become a node of another type.
  template <class Value>
  [[nodiscard]] Value operator()(const Value& value) {
    Value result = value;
    if constexpr (detail::Handle<Value>) {
      const Object* node = static_cast<const ObjectRef&>(result).get();
      if (node == nullptr) return result;
      detail::Outcome outcome = recursion->Visit(node, result.use_count() > 2);
      try {
        if (outcome.changed) result = Downcast<Value>(std::move(outcome.node));
      } catch (Error& error) {
        recursion->NameField(error, &value);
        throw;
      }
    } else {
      recursion->VisitValue(detail::Described<Value>::kType, &result, &value);
    }
    return result;
  }

  /// Mutates the node's children in field order, as happens for a node without a case, and returns the node with the
  /// new children. That is the same node if no child has changed.
  template <class T>
  [[nodiscard]] Ref<T> Children(const Ref<T>& node) {
    Ref<T> held = node;
    detail::Outcome outcome = recursion->Children(&*static_cast<const ObjectRef&>(held));
    if (outcome.changed) return Downcast<T>(std::move(outcome.node));
    return held;
  }

 private:
  friend struct detail::Dispatch;

  template <class Subject, class Call>
  static detail::Outcome Take(const Object* node, const Call& call) {
    using Result = std::decay_t<decltype(call())>;
    static_assert(std::convertible_to<Result, ObjectRef>,
                  "reflir: a case of Mutate returns the node to use, which may be the one that it was given");
    if constexpr (detail::Handle<Result>) {
      static_assert(!detail::AreApart<Subject, typename Result::NodeType>(),
                    "reflir: this case of Mutate returns a node from another hierarchy than the one that it takes; use "
                    "Lower to change languages, or return an ObjectRef if its field can hold both");
    }
    detail::Outcome outcome;
    if constexpr (std::convertible_to<Result, ObjectRef>) outcome.Set(node, call());
    return outcome;
  }

  detail::Outcome WithoutCase(const Object& node) { return recursion->WithoutCase(&node); }
};

template <class T, class... Cases>
[[nodiscard]] Ref<T> Mutate(const Ref<T>& root, VisitOptions options, Cases&&... cases) {
  constexpr bool kFit = (detail::CaseFor<std::remove_reference_t<Cases>, Mutator> && ...);
  static_assert(kFit, "reflir: write a case of Mutate as [&](const Ref<T>& node, reflir::Mutator& mutate) {...}");
  if constexpr (kFit) {
    Mutator mutator(detail::Adopt{});
    return Downcast<T>(detail::Recursion::Mutate(root, options, [&](detail::Recursion& recursion, const Object* node) {
      return detail::Dispatch::Run(recursion, mutator, node, cases...);
    }));
  } else {
    return root;
  }
}

/// Rewrites a graph by recursion, with a case for each type of node that matters. A case is chosen as by Match. It
/// takes `(const Ref<T>&, Mutator&)` or `(const T&, Mutator&)`, and returns the node to use in place of its own.
///
///     const Ref<Expr> result = Mutate(root, [](const Neg& neg, Mutator& mutate) {
///       return Make<Sub>(Make<Num>(0), mutate(neg.operand));
///     });
///
/// The children of a node with a case are mutated only if the case asks for that. A node without a case has all its
/// children mutated. The recursion may go to any depth. Untouched nodes are reused, and a result that does not fit its
/// field is a TypeError that names the field.
///
/// The cases inside a shared node run once for each path to it. If the results are identical, they become one node
/// again.
template <class T, class... Cases>
  requires(!(std::same_as<std::remove_cvref_t<Cases>, VisitOptions> || ...))
[[nodiscard]] Ref<T> Mutate(const Ref<T>& root, Cases&&... cases) {
  return Mutate(root, VisitOptions{}, cases...);
}

/// Returns the node with `change(const ObjectRef& child)` in place of each child that ForEachChild visits. That is the
/// same node if no child has changed.
template <class T, class Change>
[[nodiscard]] Ref<T> MapChildren(const Ref<T>& node, Change&& change) {
  return Downcast<T>(
      detail::Recursion::MapChildren(node, [&](const ObjectRef& child) -> ObjectRef { return change(child); }));
}

}  // namespace reflir
