// The interface of the engine behind Mutate, Traverse, Fold and Lower. recursion_engine.hpp describes the engine.
#pragma once

#include <cstddef>
#include <reflir/impl/node/callback.hpp>
#include <reflir/impl/node/outcome.hpp>
#include <reflir/reflect/declare.hpp>

namespace reflir {

/// Options for Mutate, Traverse and Fold.
struct VisitOptions {
  /// Runs the cases inside a shared node once, and not once for each path to it, which on a DAG can save exponential
  /// time. Use it only if the cases do not depend on where their node appears.
  bool memo = false;
};

namespace detail {

/// One run of Mutate or Traverse. A Traverse is a Mutate whose cases change nothing.
class Recursion {
 public:
  /// Runs the case for a node, or else WithoutCase, and returns what became of the node.
  using Choose = Callback<Outcome(Recursion&, const Object*)>;

  /// Returns what became of the root.
  REFLIR_API static ObjectRef Mutate(const ObjectRef& root, VisitOptions options, Choose choose);
  REFLIR_API static ObjectRef MapChildren(const ObjectRef& node, Callback<ObjectRef(const ObjectRef&)> change);
  /// Unlike Mutate, this also visits the children of singletons.
  REFLIR_API static void Traverse(const ObjectRef& root, VisitOptions options, Choose choose);

  /// Makes an engine and passes it to `start`. It is for Fold, which visits the root itself and builds no nodes.
  REFLIR_API static void Run(Choose choose, Callback<void(Recursion&)> start);

  /// Visits a node, which the caller must keep alive. `is_shared` says whether anything but its parent holds it.
  REFLIR_API Outcome Visit(const Object* node, bool is_shared);
  /// Visits the node's children, and rebuilds the node if any of them has changed.
  REFLIR_API Outcome Children(const Object* node);
  /// Like Children, for a node whose type has no case. The engine notes that, and seldom calls Choose for the type
  /// again.
  REFLIR_API Outcome WithoutCase(const Object* node);
  /// Visits the nodes in `copy` and replaces them by their results. `copy` is a copy of the value at `source`.
  REFLIR_API void VisitValue(const FieldType& type, void* copy, const void* source);

  /// Adds context to an error: the field of the running case's node that contains `source`, or else the case.
  REFLIR_API REFLIR_COLD void NameField(Error& error, const void* source) const;

  /// A guard that lives while a case runs. It throws if cases nest 1,000 deep on one node. Such an endless recursion
  /// would otherwise take all memory, since the stack grows without limit.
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
    /// The values of `running_` and `repeats_` to restore.
    const Object* node_;
    std::size_t repeats_;
  };

 protected:
  Recursion() = default;

  /// How many cases have begun.
  std::size_t cases_run_ = 0;

 private:
  REFLIR_API [[noreturn]] REFLIR_COLD static void ThrowEndless(const Object* node);

  /// The node of the innermost running case, and how many cases directly around that one have the same node.
  const Object* running_ = nullptr;
  std::size_t repeats_ = 0;
};

}  // namespace detail
}  // namespace reflir
