// The engine of Mutate, Traverse, Fold and Lower.
//
// The *outcome* of a vertex is what it becomes: another vertex, or itself unchanged (impl/node/outcome.hpp).
//
// The engine recurses, since the user's cases do; deep_call.hpp makes that safe at any depth. At each node it runs the
// case for the node's type. Without one, it visits the children, and copies the node if any of them has changed.
//
// A case may depend on its context, so a shared node is visited once for each path to it, unless the options say
// `memo`. Two things keep that from blowing a DAG up into a tree. Take `s + s`, where `s` is one node, `-1`:
//
// - If no case runs anywhere in `s`, its outcome is stored in `caseless_`, and the second path costs nothing.
// - If a case turns each 1 into a 2, both paths build a `-2`. SharedResults finds that the second is identical to the
//   first and returns the first, so the new sum again has one node as both operands.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/rules/deep_call.hpp>
#include <reflir/impl/rules/recursion.hpp>
#include <reflir/impl/rules/shared_results.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/structure/rebuild.hpp>
#include <reflir/impl/structure/renamer.hpp>
#include <utility>

namespace reflir::detail {

/// Whether a vertex can have children and is not a variable or singleton. Only such a vertex is worth memoising: most
/// shared vertices are variables or leaves, which are as quick to visit again.
REFLIR_INLINE inline bool IsInner(const Object* node) {
  if (BuiltinOf(node) != Builtin::kNone) return IsContainer(node);
  return node->GetTypeInfo().kind < NodeKind::kVariable && !FieldsOf(node->GetTypeInfo()).links().empty();
}

/// Cuts a stack back to its original length at the end of a block, even if a case throws and an outer one catches.
template <class T>
struct Rewind {
  explicit Rewind(Stack<T>& stack) : stack(stack), first(stack.size()) {}
  Rewind(const Rewind&) = delete;
  Rewind& operator=(const Rewind&) = delete;
  ~Rewind() { stack.PopTo(first); }

  Stack<T>& stack;
  std::size_t first;
};

REFLIR_LAZY
class RecursionEngine final : public Recursion {
 public:
  RecursionEngine(const Object* root, VisitOptions options, Choose choose, bool rebuilds)
      : options_(options), choose_(choose), root_(root), rebuilds_(rebuilds) {
    Registry::Get().Sync();
  }

  static RecursionEngine& Of(Recursion& base) { return static_cast<RecursionEngine&>(base); }

  [[nodiscard]] bool has_split_binder() const { return shared_.has_split_binder(); }
  /// Whether Visit would only call Choose for an unshared node, so that a caller may bypass it.
  [[nodiscard]] bool is_plain() const { return !options_.memo && !is_in_shared_; }
  void CountCase() { ++cases_run_; }
  /// Drops the memoised outcomes. Lower calls this when a variable is mapped anew, which may change them.
  void ForgetResults() {
    caseless_ = {};
    results_ = {};
  }
  void NoteCaseless(const Object* node) { CaselessSlot(node) = &node->GetTypeInfo(); }

  REFLIR_INLINE Outcome Visit(const Object* node, bool is_shared) {
    if (options_.memo) return VisitOnce(node);
    return (is_shared && node != root_) || is_in_shared_ ? VisitShared(node, is_shared) : VisitAnew(node);
  }

  /// The fast path visits plain Ref fields without listing the children. At the first child that changes, or the first
  /// field of another kind, VisitRest takes over.
  Outcome VisitChildren(const Object* node) {
    const TypeInfo& type = node->GetTypeInfo();
    if (type.kind == NodeKind::kSingleton && rebuilds_) return {};
    if (type.builtin != Builtin::kNone) return VisitRest(node, 0, nullptr);
    PrefetchAfter(node);
    std::size_t unchanged = 0;
    const FieldTable& table = FieldsOf(type);
    if (table.may_hide_links()) CheckVisitAttrs(*node);
    for (const FieldInfo& field : table.links()) {
      if (field.shortcut != Shortcut::kRef) return VisitRest(node, unchanged, nullptr);
      if (const Object* child = RefAt(field, node)) {
        Outcome outcome = Visit(child, IsShared(child));
        if (outcome.changed) return VisitRest(node, unchanged, &outcome);
        ++unchanged;
      }
    }
    return {};
  }

  void VisitValue(const FieldType& type, void* copy, const void* source) {
    const Rewind list(children_.nodes);
    const Rewind done(outcomes_);
    ForEachEdge(type, copy, children_);
    if (!VisitListed(list.first, done.first, /*copies=*/1)) return;
    Rebuilder<Late> rebuilder({outcomes_.begin() + done.first, outcomes_.end()});
    try {
      ForEachEdge(type, copy, rebuilder);
    } catch (Error& error) {
      NameField(error, source);
      throw;
    }
  }

 private:
  /// Returns the type's slot in `caseless_types_`. A TypeInfo takes more than 256 bytes, so neighbours get different
  /// slots.
  REFLIR_INLINE const TypeInfo*& CaselessSlot(const Object* node) {
    return caseless_types_[reinterpret_cast<std::uintptr_t>(&node->GetTypeInfo()) / 256 % kTypeSlots];
  }
  REFLIR_INLINE bool MayHaveCase(const Object* node) {
    return CaselessSlot(node) != &node->GetTypeInfo() && IsNode(node);
  }

  static constexpr std::size_t kTypeSlots = 32;

  struct Known {
    ObjectRef node;  ///< Held so that no other node gets its address.
    Outcome outcome;
  };

  /// Visits a vertex to which there may be several paths, because it or a vertex above it is shared.
  REFLIR_NOINLINE Outcome VisitShared(const Object* node, bool is_shared) {
    const bool is_junction = is_shared && IsInner(node);
    if (const Known* known = is_junction ? caseless_.Find(node) : nullptr) return known->outcome;
    struct Restore {
      bool& flag;
      bool outer;
      ~Restore() { flag = outer; }
    } restore{is_in_shared_, Exchange(is_in_shared_, true)};
    const std::size_t before = cases_run_;
    Outcome outcome = VisitAnew(node);
    if (is_junction && cases_run_ == before) {
      caseless_[node] = {Share(node), outcome};
    } else if (rebuilds_ && (is_junction || outcome.changed)) {
      shared_.Unify(node, outcome);
    }
    return outcome;
  }

  /// The argument of DeepCall. It is not a lambda, because the compiler would not inline one.
  struct Descent {
    REFLIR_INLINE Outcome operator()() const {
      return engine->MayHaveCase(node) ? engine->choose_(*engine, node) : engine->VisitChildren(node);
    }

    RecursionEngine* engine;
    const Object* node;
  };

  REFLIR_INLINE Outcome VisitAnew(const Object* node) { return DeepCall(Descent{this, node}); }

  REFLIR_NOINLINE Outcome VisitOnce(const Object* node) {
    if (const Known* known = results_.Find(node)) return known->outcome;
    Outcome outcome = VisitAnew(node);
    results_[node] = {Share(node), outcome};
    return outcome;
  }

  /// Finishes VisitChildren. The first `unchanged` children have been visited and stay as they are. `next` is the
  /// outcome of the child after them, or null if that has not been visited.
  REFLIR_NOINLINE Outcome VisitRest(const Object* node, std::size_t unchanged, Outcome* next) {
    const Rewind list(children_.nodes);
    const Rewind done(outcomes_);
    children_.AddChildrenOf(node);
    while (unchanged-- > 0) outcomes_.push_back({});
    if (next != nullptr) outcomes_.push_back(std::move(*next));
    return VisitListed(list.first, done.first, /*copies=*/0) ? Rebuild(node, done.first) : Outcome{};
  }

  /// Visits each listed child from `first` on that has no outcome yet, and returns whether any child has changed.
  /// `copies` is the number of extra handles that the caller holds to each child, which do not make it shared.
  bool VisitListed(std::size_t first, std::size_t first_outcome, std::uint32_t copies) {
    for (std::size_t i = first + outcomes_.size() - first_outcome; i < children_.nodes.size(); ++i) {
      const Object* child = children_.nodes[i];
      outcomes_.push_back(Visit(child, Lifetime::Count(*child) > 1 + copies));
    }
    return AnyChanged({outcomes_.begin() + first_outcome, outcomes_.end()});
  }

  /// Copies a node with its new children. A variable is copied only once, since each of its occurrences would otherwise
  /// become a different variable.
  REFLIR_NOINLINE Outcome Rebuild(const Object* node, std::size_t first) {
    const bool is_variable = node->GetTypeInfo().kind == NodeKind::kVariable;
    if (const Known* known = is_variable ? variables_.Find(node) : nullptr) return known->outcome;
    Outcome outcome;
    outcome.Set(node, Rebuilder<>({outcomes_.begin() + first, outcomes_.end()}).Copy(node));
    if (is_variable) variables_[node] = {Share(node), outcome};
    return outcome;
  }

  VisitOptions options_;
  Choose choose_;
  const Object* root_;
  bool rebuilds_;              ///< False for Traverse and Fold.
  bool is_in_shared_ = false;  ///< Whether the current vertex lies under a shared one.
  /// A direct-mapped cache of the types that have no case.
  const TypeInfo* caseless_types_[kTypeSlots] = {};
  /// The outcomes of the shared vertices in which no case runs.
  PointerMap<Known> caseless_;
  SharedResults<Late> shared_;
  ChildList children_;
  Stack<Outcome> outcomes_;
  PointerMap<Known> results_;    ///< With `memo`, the outcome of every vertex.
  PointerMap<Known> variables_;  ///< The variables that have been rebuilt.
};

}  // namespace reflir::detail
