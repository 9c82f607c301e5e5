// What Mutate and Traverse share: choosing a case, and knowing which one is running.
#pragma once

#include <cstddef>
#include <reflir/algo/match.hpp>
#include <reflir/impl/rules/deep_call.hpp>
#include <reflir/impl/structure/children.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <type_traits>
#include <utility>

namespace reflir {

/// For Mutate and Traverse.
struct VisitOptions {
  /// Run the cases in a shared node once, and not once for each path to it, which on a DAG can save exponential time.
  /// It is for cases that do not depend on where their node stands.
  bool memo = false;
};

namespace detail {

/// A handle to a node that something else keeps alive.
template <class H = ObjectRef>
struct Borrowed {
  explicit Borrowed(const Object* node) : handle(Adopt{}, node) {}
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  ~Borrowed() { static_cast<void>(handle.Detach()); }

  H handle;
};

/// The innermost case that is running.
struct RunningCase {
  const Object* node = nullptr;
  std::size_t repeats = 0;
};

/// Remembers the shared vertices in which no case runs, so that a second path to one costs nothing.
class CaselessNodes {
 public:
  /// How many cases have begun. A vertex is caseless if visiting it leaves this as it was.
  std::size_t cases_run = 0;

  [[nodiscard]] bool Contains(const Object* node) { return nodes_.Find(node) != nullptr; }
  void Add(const Object* node) { nodes_[node] = Share(node); }

 private:
  PointerMap<ObjectRef> nodes_;
};

/// Whether a shared vertex is worth remembering. Most are variables or leaves, which are as quick to visit again.
REFLIR_INLINE inline bool IsInner(const Object* node) {
  if (BuiltinOf(node) != Builtin::kNone) return IsContainer(node);
  return node->GetTypeInfo().kind < NodeKind::kVariable && !FieldsOf(node->GetTypeInfo()).links().empty();
}

/// Lives while a case runs. A case that calls itself for ever would take all memory, as no stack limits it.
class CaseGuard {
 public:
  CaseGuard(RunningCase& running, const Object* node) : running_(&running), outer_(running) {
    constexpr std::size_t kMostRepeats = 1000;
    if (node == outer_.node && outer_.repeats == kMostRepeats) ThrowEndless(node);
    running = {node, node == outer_.node ? outer_.repeats + 1 : 0};
  }
  CaseGuard(const CaseGuard&) = delete;
  CaseGuard& operator=(const CaseGuard&) = delete;
  ~CaseGuard() { *running_ = outer_; }

 private:
  [[noreturn]] REFLIR_COLD static void ThrowEndless(const Object* node) {
    throw ValueError("the case for ", node->GetTypeKey(), " keeps visiting its own node; visit its children instead");
  }

  RunningCase* running_;
  RunningCase outer_;
};

/// Puts a list back to its length, also when a case throws and another catches it.
template <class T>
struct Rewind {
  explicit Rewind(Stack<T>& stack) : stack(stack), first(stack.size()) {}
  Rewind(const Rewind&) = delete;
  Rewind& operator=(const Rewind&) = delete;
  ~Rewind() { stack.PopTo(first); }

  Stack<T>& stack;
  std::size_t first;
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

/// Turns a `case(node, visitor)` into one for Match. The engine's `Finish(node, call)` runs it.
template <class Engine, class Case>
struct BoundCase {
  decltype(auto) operator()(const NodeOf<CaseNodeType<Case>>& node) const {
    using Subject = typename SubjectOf<Case>::type;
    return engine.Finish(&node, [&](auto& visitor) -> decltype(auto) {
      if constexpr (Handle<Subject>) {
        // By value, since it may return the handle that it is given.
        const Borrowed<Subject> borrowed(&node);
        const auto call = [&] { return function(borrowed.handle, visitor); };
        return call();
      } else {
        return function(node, visitor);
      }
    });
  }

  Engine& engine;
  Case& function;
};

/// Runs the case for the node, or else `engine.Default(node)`.
template <class Engine, class... Cases>
decltype(auto) RunCase(Engine& engine, const Object* node, Cases&... cases) {
  const Borrowed<> borrowed(node);
  if constexpr ((std::same_as<CaseNodeType<Cases>, Object> || ...)) {
    return Match(borrowed.handle, BoundCase<Engine, Cases>{engine, cases}...);
  } else {
    return Match(borrowed.handle, BoundCase<Engine, Cases>{engine, cases}...,
                 [&](const Object& other) { return engine.Default(&other); });
  }
}

}  // namespace detail
}  // namespace reflir
