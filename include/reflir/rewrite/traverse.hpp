// A recursive visit with a case for each kind of node that matters.
#pragma once

#include <concepts>
#include <reflir/impl/rules/cases.hpp>
#include <reflir/reflect/register.hpp>
#include <type_traits>

namespace reflir {

/// The second argument of a case of Traverse, which the case calls to recurse. It is valid only during that Traverse,
/// and on its thread.
class Traverser : public detail::CaseVisitor {
 public:
  explicit Traverser(detail::Adopt tag) : CaseVisitor(tag) {}

  /// Visits a node, or each node in a value of any field type, such as a vector. A null is skipped.
  template <class Value>
  void operator()(const Value& value) {
    Value held = value;  // NOLINT(performance-unnecessary-copy-initialization): a case may change it.
    if constexpr (detail::Handle<Value>) {
      if (held.defined()) recursion->Visit(static_cast<const ObjectRef&>(held).get(), held.use_count() > 2);
    } else {
      recursion->VisitValue(detail::Described<Value>::kType, &held, &value);
    }
  }

  /// Visits the node's children in field order, as happens for a node without a case.
  void Children(const ObjectRef& node) {
    const ObjectRef held = node;  // NOLINT(performance-unnecessary-copy-initialization): a case may reset it.
    recursion->Children(&*held);
  }

 private:
  friend struct detail::Dispatch;

  template <class Subject, class Call>
  static detail::Outcome Take(const Object* /*node*/, const Call& call) {
    call();
    return {};
  }

  detail::Outcome WithoutCase(const Object& node) { return recursion->WithoutCase(&node); }
};

template <class... Cases>
void Traverse(const ObjectRef& root, VisitOptions options, Cases&&... cases) {
  constexpr bool kFit = (detail::CaseFor<std::remove_reference_t<Cases>, Traverser> && ...);
  static_assert(kFit, "reflir: write a case of Traverse as [&](const Ref<T>& node, reflir::Traverser& traverse) {...}");
  if constexpr (kFit) {
    Traverser traverser(detail::Adopt{});
    detail::Recursion::Traverse(root, options, [&](detail::Recursion& recursion, const Object* node) {
      return detail::Dispatch::Run(recursion, traverser, node, cases...);
    });
  }
}

/// Visits a graph by recursion, with a case for each type of node that matters. A case is chosen as by Match, and takes
/// `(const Ref<T>&, Traverser&)` or `(const T&, Traverser&)`.
///
///     int loops = 0;
///     Traverse(root, [&](const Ref<Loop>& loop, Traverser& traverse) {
///       ++loops;
///       traverse.Children(loop);
///     });
///
/// The children of a node with a case are visited only if the case asks for that. A node without a case has all its
/// children visited. The recursion may go to any depth.
template <class... Cases>
  requires(!(std::same_as<std::remove_cvref_t<Cases>, VisitOptions> || ...))
void Traverse(const ObjectRef& root, Cases&&... cases) {
  Traverse(root, VisitOptions{}, cases...);
}

}  // namespace reflir
