// Capture-avoiding substitution, and giving binders fresh variables.
//
// Renamer does the work, for SubstituteFree, RenewBinders and SeparateBinders. To renew a binder is to give it a fresh
// copy of its variable.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/rebuild.hpp>
#include <reflir/impl/structure/scoped_walk.hpp>
#include <utility>

namespace reflir::detail {

/// Identifies one visit of a vertex by a ScopedWalk. A shared vertex may be visited several times.
struct VertexVisit {
  const Object* node = nullptr;
  std::uint64_t time = 0;

  /// Given two visits that define one variable, whether the variable is bound twice. Two visits of one shared binder
  /// count as one binding, while two definitions in a single visit count as two.
  [[nodiscard]] bool ClashesWith(const VertexVisit& other) const { return node != other.node || time == other.time; }
};

/// Records for each variable of a graph whether it is free, bound, or bound twice. The root must outlive the census.
REFLIR_LAZY
class VariableCensus : public ScopedVisitor {
 public:
  struct Entry {
    VertexVisit binder{};  ///< The binder that was visited last.
    bool is_free = false;
    bool is_bound = false;
    bool is_bound_twice = false;
    bool is_handed_up = false;  ///< The root hands its definition up.
  };
  using VisitState = VertexVisit;

  explicit VariableCensus(const Object* root) { ScopedWalk(*this).Run(root); }

  /// All variables, in the order of their first occurrences.
  LeanVector<const Object*> variables;
  bool binds_one_twice = false;

  [[nodiscard]] Entry Of(const Object* variable) {
    const Entry* entry = entries_.Find(variable);
    return entry != nullptr ? *entry : Entry();
  }

  // The policy for ScopedWalk.
  VisitState Enter(const Object* node, const VisitState* /*parent*/) { return {node, ++clock_}; }
  Value Free(const Object* variable, const VisitState* /*parent*/) {
    At(variable).is_free = true;
    return Value();
  }
  void Repeat(const Object* variable, const VisitState* /*parent*/) {
    At(variable).is_bound_twice = binds_one_twice = true;
  }
  Value Define(const Object* variable, const VisitState& /*state*/, LeanSpan<Value> /*edges*/, const VisitState* owner,
               const Value* /*hidden*/) {
    Entry& entry = At(variable);
    const VertexVisit binder = owner != nullptr ? *owner : VertexVisit();
    if (Exchange(entry.is_bound, true) && entry.binder.ClashesWith(binder)) Repeat(variable, owner);
    if (owner == nullptr) entry.is_handed_up = true;
    entry.binder = binder;
    return {};
  }

 private:
  Entry& At(const Object* variable) {
    if (entries_.Find(variable) == nullptr) variables.push_back(variable);
    return entries_[variable];
  }

  PointerMap<Entry> entries_;
  std::uint64_t clock_ = 0;
};

/// A ScopedWalk policy that replaces free variables and renews some binders. Configure it with Replace, Renew and
/// Expect, and then call Run once.
///
/// When the walk reaches a binder, it does not yet know whether anything will be replaced under it. So a binder that
/// might capture is renewed tentatively, and the renaming is discarded on the way up if it was the only change.
/// Value::cause tells the two cases apart. To replace `x` by `y`, with `y` marked kIfItCaptures:
///
///     fn y => x + y    `y` tentatively becomes `y1`. Replacing `x` has cause 0, so the result is `fn y1 => y + y1`.
///     fn y => y        `y` tentatively becomes `y1`. The only cause is later than the time at which the `fn` was
///                      entered, so Leave returns the `fn` unchanged.
REFLIR_LAZY
class Renamer {
 public:
  /// Which binders of a variable are renewed.
  enum Renewal : std::uint8_t {
    kNone,
    kIfItCaptures,  ///< The binders under which something is replaced.
    kAllButFirst,
    kAll,
  };

  bool renews_every_binder = false;
  void Replace(const Object* free_variable, ObjectRef term) { replacements_[free_variable] = std::move(term); }
  void Renew(const Object* variable, Renewal renewal) { variables_[variable].renewal = renewal; }
  /// Declares that a replacement contains a binder of this variable, which matters to `may_bind_twice`.
  void Expect(const Object* variable) { defined_.Add(variable); }

  ObjectRef Run(const ObjectRef& root) {
    if (!root.defined()) return nullptr;
    Registry::Get().Sync();
    const Value result = ScopedWalk(*this).Run(root.get());
    return result.node.defined() ? result.node : root;
  }

  /// After Run: false if the result is sure to bind no variable twice that the root and the replacements each bound
  /// once.
  [[nodiscard]] bool may_bind_twice() const { return may_bind_twice_; }

  // The policy for ScopedWalk.
  using VisitState = VertexVisit;
  struct Value {
    ObjectRef node{};  ///< The new term, or null if the term is unchanged.
    /// Why the term has changed. It is 0 for a change that was asked for, and UINT64_MAX for no change. Otherwise all
    /// changes are tentative renamings, and this is the time of the earliest.
    std::uint64_t cause = UINT64_MAX;
    bool operator==(const Value&) const = default;
  };
  static constexpr bool kCompared = false;

  VisitState Enter(const Object* node, const VisitState* /*parent*/) { return {node, ++clock_}; }
  static void Repeat(const Object* /*variable*/, const VisitState* /*parent*/) {}

  Value Free(const Object* variable, const VisitState* /*parent*/) {
    const ObjectRef* replacement = replacements_.Find(variable);
    return replacement != nullptr ? Value{*replacement, 0} : Value{};
  }

  Value Define(const Object* variable, VisitState state, LeanSpan<Value> edges, const VisitState* owner,
               const Value* hidden) {
    const std::uint64_t cause = CauseOf(edges);
    if (owner == nullptr) return {};  // The root hands the variable up, so code outside may use it.
    if (renews_every_binder) return {Rebuild(variable, edges), 0};
    may_bind_twice_ = !defined_.Add(variable) || may_bind_twice_;
    Variable* known = variables_.Find(variable);
    if (known != nullptr && MustRenew(*known, *owner)) {
      renewed_since_ = Min(renewed_since_, owner->time);
      return {Rebuild(variable, edges), 0};
    }
    if (cause != UINT64_MAX) return {Rebuild(variable, edges), cause};
    // Inside a renewed binder, this binder may be about to be copied while the original stays in use elsewhere. The
    // copy then needs a variable of its own.
    if (renewed_since_ != UINT64_MAX) return {Rebuild(variable, edges), state.time};
    if (known == nullptr || known->renewal != kIfItCaptures) return {};
    // A binder that shadows a renewed one takes the same new variable. The walk can then reuse its results for the
    // terms that the two share.
    const bool reusable = hidden != nullptr && hidden->node.defined() && edges.empty();
    return reusable ? *hidden : Value{Rebuild(variable, edges), state.time};
  }

  Value Leave(const Object* node, VisitState state, LeanSpan<Value> edges, ScopeOp role) {
    if (state.time == renewed_since_) renewed_since_ = UINT64_MAX;
    const std::uint64_t cause = CauseOf(edges);
    // If all changes are tentative renamings of binders inside this term, none of them was needed.
    if (cause == UINT64_MAX || (role == ScopeOp::kUse && cause > state.time)) return {};
    return {Rebuild(node, edges), cause};
  }

 private:
  struct Variable {
    Renewal renewal = kNone;
    VertexVisit first{};  ///< For kAllButFirst, the binder that keeps the variable.
  };

  static bool MustRenew(Variable& variable, const VertexVisit& binder) {
    if (variable.renewal != kAllButFirst) return variable.renewal == kAll;
    if (variable.first.node != nullptr && variable.first.ClashesWith(binder)) return true;
    variable.first = binder;
    return false;
  }

  static std::uint64_t CauseOf(LeanSpan<const Value> edges) {
    std::uint64_t cause = UINT64_MAX;
    for (const Value& edge : edges) cause = Min(cause, edge.cause);
    return cause;
  }

  ObjectRef Rebuild(const Object* node, LeanSpan<Value> edges) {
    outcomes_.PopTo(0);
    for (Value& edge : edges) outcomes_.push_back({edge.node, edge.node.defined()});
    return Rebuilder<>({outcomes_.begin(), outcomes_.size()}).Copy(node);
  }

  PointerMap<ObjectRef> replacements_;
  PointerMap<Variable> variables_;
  AddressSet<> defined_;  ///< The variables that have a binder so far, in the root or in a replacement.
  bool may_bind_twice_ = false;
  Stack<Outcome> outcomes_;
  std::uint64_t clock_ = 0;
  std::uint64_t renewed_since_ = UINT64_MAX;  ///< When the outermost open binder that had to be renewed was entered.
};

/// Returns a graph equal to `after` in which each variable has one binder. A transformation gives a variable two
/// binders when it makes two different copies of a shared binder.
///
/// `before` is the transformation's input, or null. If the input already bound a variable twice, nothing is done: its
/// author does not mind, and binders that shadow each other can take exponentially many nodes to separate.
REFLIR_LAZY
ObjectRef SeparateBinders(ObjectRef after, const Object* before) {
  // Renaming can itself split a shared binder that appears in two scopes of one node, which leaves work for another
  // round. It can never separate two parameters of one binder that are the same variable, so the rounds need a bound.
  constexpr int kRounds = 8;
  for (int round = 0; round < kRounds; ++round) {
    VariableCensus<Late> census(after.get());
    if (!census.binds_one_twice) break;
    if (round == 0 && before != nullptr && VariableCensus<Late>(before).binds_one_twice) break;
    Renamer<Late> renamer;
    for (const Object* variable : census.variables) {
      const auto entry = census.Of(variable);
      if (!entry.is_bound_twice) continue;
      renamer.Renew(variable, entry.is_handed_up ? Renamer<Late>::kAll : Renamer<Late>::kAllButFirst);
    }
    after = renamer.Run(after);
  }
  return after;
}

}  // namespace reflir::detail
