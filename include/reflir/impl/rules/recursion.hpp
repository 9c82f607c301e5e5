// The interface of the engine behind Mutate, Traverse, Fold and Lower.
#pragma once

#include <cstddef>
#include <reflir/impl/node/callback.hpp>
#include <reflir/impl/node/outcome.hpp>
#include <reflir/reflect/declare.hpp>

namespace reflir {

/// For Mutate, Traverse and Fold.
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

  /// For a caller that visits the root itself, and builds nothing.
  REFLIR_API static void Run(Choose choose, Callback<void(Recursion&)> start);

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

}  // namespace detail
}  // namespace reflir
