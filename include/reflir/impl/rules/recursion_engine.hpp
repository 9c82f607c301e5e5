// The engine of Mutate, Traverse, Fold and Lower.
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

/// Whether a shared vertex is worth remembering. Most are variables or leaves, which are as quick to visit again.
REFLIR_INLINE inline bool IsInner(const Object* node) {
  if (BuiltinOf(node) != Builtin::kNone) return IsContainer(node);
  return node->GetTypeInfo().kind < NodeKind::kVariable && !FieldsOf(node->GetTypeInfo()).links().empty();
}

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

REFLIR_LAZY
class RecursionEngine final : public Recursion {
 public:
  RecursionEngine(const Object* root, VisitOptions options, Choose choose, bool rebuilds)
      : options_(options), choose_(choose), root_(root), rebuilds_(rebuilds) {
    Registry::Get().Sync();
  }

  static RecursionEngine& Of(Recursion& base) { return static_cast<RecursionEngine&>(base); }

  [[nodiscard]] bool has_split_binder() const { return shared_.has_split_binder(); }
  /// Whether Visit would do nothing about a node that is not shared but call Choose.
  [[nodiscard]] bool is_plain() const { return !options_.memo && !is_in_shared_; }
  void CountCase() { ++cases_run_; }
  /// For when a node without a case may no longer become what it did.
  void ForgetResults() {
    caseless_ = {};
    results_ = {};
  }
  void NoteCaseless(const Object* node) { CaselessSlot(node) = &node->GetTypeInfo(); }

  REFLIR_INLINE Outcome Visit(const Object* node, bool is_shared) {
    if (options_.memo) return VisitOnce(node);
    return (is_shared && node != root_) || is_in_shared_ ? VisitShared(node, is_shared) : VisitAnew(node);
  }

  /// Plain handles that stay as they are need no list.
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
  /// A TypeInfo takes more than 256 bytes, so neighbours get different slots.
  REFLIR_INLINE const TypeInfo*& CaselessSlot(const Object* node) {
    return caseless_types_[reinterpret_cast<std::uintptr_t>(&node->GetTypeInfo()) / 256 % kTypeSlots];
  }
  REFLIR_INLINE bool MayHaveCase(const Object* node) {
    return CaselessSlot(node) != &node->GetTypeInfo() && IsNode(node);
  }

  static constexpr std::size_t kTypeSlots = 32;

  struct Known {
    ObjectRef node;  ///< So that no other gets its address.
    Outcome outcome;
  };

  /// For a vertex to which there may be several paths, because it or one above it is shared.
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

  /// Not a lambda, which the compiler would not inline.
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

  /// `next` is what became of the child after the unchanged ones, if it has been visited.
  REFLIR_NOINLINE Outcome VisitRest(const Object* node, std::size_t unchanged, Outcome* next) {
    const Rewind list(children_.nodes);
    const Rewind done(outcomes_);
    children_.AddChildrenOf(node);
    while (unchanged-- > 0) outcomes_.push_back({});
    if (next != nullptr) outcomes_.push_back(std::move(*next));
    return VisitListed(list.first, done.first, /*copies=*/0) ? Rebuild(node, done.first) : Outcome{};
  }

  /// Gives an outcome to each child from `first` on that has none yet, and says whether any has changed. `copies`
  /// is how many handles to each the caller has added.
  bool VisitListed(std::size_t first, std::size_t first_outcome, std::uint32_t copies) {
    for (std::size_t i = first + outcomes_.size() - first_outcome; i < children_.nodes.size(); ++i) {
      const Object* child = children_.nodes[i];
      outcomes_.push_back(Visit(child, Lifetime::Count(*child) > 1 + copies));
    }
    return AnyChanged({outcomes_.begin() + first_outcome, outcomes_.end()});
  }

  /// A variable is rebuilt once, since each of its occurrences would otherwise become a different one.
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
  bool rebuilds_;
  bool is_in_shared_ = false;
  /// The types that were lately found to have no case.
  const TypeInfo* caseless_types_[kTypeSlots] = {};
  /// The shared vertices in which no case runs, so that a second path to one costs nothing.
  PointerMap<Known> caseless_;
  SharedResults<Late> shared_;
  ChildList children_;
  Stack<Outcome> outcomes_;
  PointerMap<Known> results_;
  PointerMap<Known> variables_;
};

}  // namespace reflir::detail
