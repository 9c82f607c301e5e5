// Giving binders new variables: for substitution, for copies, and where a change has left two binders with one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/rebuild.hpp>
#include <reflir/impl/structure/scoped_walk.hpp>
#include <utility>

namespace reflir::detail {

/// A vertex on one visit of a ScopedWalk. A shared vertex may have several.
struct VertexVisit {
  const Object* node = nullptr;
  std::uint64_t time = 0;

  /// For two binders of one variable. A binder that is only shared counts once, unless it defines the variable twice.
  [[nodiscard]] bool ClashesWith(const VertexVisit& other) const { return node != other.node || time == other.time; }
};

/// How a graph binds its variables. The root must outlive it.
REFLIR_LAZY
class VariableCensus : public ScopedVisitor {
 public:
  struct Entry {
    VertexVisit binder{};
    bool is_free = false;
    bool is_bound = false;
    bool is_bound_twice = false;
    bool is_handed_up = false;  ///< By the root.
  };
  using VisitState = VertexVisit;

  explicit VariableCensus(const Object* root) { ScopedWalk(*this).Run(root); }

  /// In the order of their first occurrences.
  LeanVector<const Object*> variables;
  bool binds_one_twice = false;

  [[nodiscard]] Entry Of(const Object* variable) {
    const Entry* entry = entries_.Find(variable);
    return entry != nullptr ? *entry : Entry();
  }

  // For the ScopedWalk.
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

/// A policy for ScopedWalk, which replaces free variables and gives some binders new ones. Say what to do, and then
/// call Run once.
REFLIR_LAZY
class Renamer {
 public:
  /// Which binders of a variable get a new one.
  enum Renewal : std::uint8_t {
    kNone,
    kIfItCaptures,  ///< Those under which something is replaced.
    kAllButFirst,
    kAll,
  };

  bool renews_every_binder = false;
  void Replace(const Object* free_variable, ObjectRef term) { replacements_[free_variable] = std::move(term); }
  void Renew(const Object* variable, Renewal renewal) { variables_[variable].renewal = renewal; }
  /// A replacement has a binder of this variable.
  void Expect(const Object* variable) { defined_.Add(variable); }

  ObjectRef Run(const ObjectRef& root) {
    if (!root.defined()) return nullptr;
    Registry::Get().Sync();
    const Value result = ScopedWalk(*this).Run(root.get());
    return result.node.defined() ? result.node : root;
  }

  /// False if the result is sure to bind no variable twice that its parts bound once.
  [[nodiscard]] bool may_bind_twice() const { return may_bind_twice_; }

  // For the ScopedWalk.
  using VisitState = VertexVisit;
  struct Value {
    ObjectRef node{};  ///< Null if it is unchanged.
    /// When the oldest of the new variables in it was made, or 0 if it has a change that was asked for.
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
    if (owner == nullptr) return {};  // It is known outside the root.
    if (renews_every_binder) return {Rebuild(variable, edges), 0};
    may_bind_twice_ = !defined_.Add(variable) || may_bind_twice_;
    Variable* known = variables_.Find(variable);
    if (known != nullptr && MustRenew(*known, *owner)) {
      renewed_since_ = std::min(renewed_since_, owner->time);
      return {Rebuild(variable, edges), 0};
    }
    if (cause != UINT64_MAX) return {Rebuild(variable, edges), cause};
    // Inside a renewed binder, this one may be about to be copied while its original stays under another.
    if (renewed_since_ != UINT64_MAX) return {Rebuild(variable, edges), state.time};
    if (known == nullptr || known->renewal != kIfItCaptures) return {};
    // A binder that shadows another may as well go on doing so, which spares visits of what they share.
    const bool reusable = hidden != nullptr && hidden->node.defined() && edges.empty();
    return reusable ? *hidden : Value{Rebuild(variable, edges), state.time};
  }

  Value Leave(const Object* node, VisitState state, LeanSpan<Value> edges, ScopeOp role) {
    if (state.time == renewed_since_) renewed_since_ = UINT64_MAX;
    const std::uint64_t cause = CauseOf(edges);
    // Binders that were renamed in case something came under them keep their variables if nothing did.
    if (cause == UINT64_MAX || (role == ScopeOp::kUse && cause > state.time)) return {};
    return {Rebuild(node, edges), cause};
  }

 private:
  struct Variable {
    Renewal renewal = kNone;
    VertexVisit first{};
  };

  static bool MustRenew(Variable& variable, const VertexVisit& binder) {
    if (variable.renewal != kAllButFirst) return variable.renewal == kAll;
    if (variable.first.node != nullptr && variable.first.ClashesWith(binder)) return true;
    variable.first = binder;
    return false;
  }

  static std::uint64_t CauseOf(LeanSpan<const Value> edges) {
    std::uint64_t cause = UINT64_MAX;
    for (const Value& edge : edges) cause = std::min(cause, edge.cause);
    return cause;
  }

  ObjectRef Rebuild(const Object* node, LeanSpan<Value> edges) {
    outcomes_.PopTo(0);
    for (Value& edge : edges) outcomes_.push_back({edge.node, edge.node.defined()});
    return Rebuilder<>({outcomes_.begin(), outcomes_.size()}).Copy(node);
  }

  PointerMap<ObjectRef> replacements_;
  PointerMap<Variable> variables_;
  AddressSet<> defined_;
  bool may_bind_twice_ = false;
  Stack<Outcome> outcomes_;
  std::uint64_t clock_ = 0;
  std::uint64_t renewed_since_ = UINT64_MAX;  ///< When the outermost open binder that had to be renewed was entered.
};

/// An equal graph in which each variable has one binder. A change gives it two when it makes two different copies of
/// a shared binder. `before` is what the change began with, or null. If that bound a variable twice, nothing is done:
/// its author does not mind, and binders that shadow each other can take exponentially many nodes to separate.
REFLIR_LAZY
ObjectRef SeparateBinders(ObjectRef after, const Object* before) {
  // Renaming can split a shared binder that two scopes of one node see, and so leave work for another round. It cannot
  // tell apart two parameters that are one variable, so the rounds need a bound.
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
