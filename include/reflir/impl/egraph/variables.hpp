// Tracks which variables of an e-graph have a binder, and keeps those apart from the user's free variables.
//
// A variable is scoped if some binder in the graph binds it. A term with a free scoped variable is valid only under
// that binder, so smallest.hpp and extraction ask this class which scoped variables an e-node needs.
//
// A variable has one e-node, wherever it appears. If the user merges a free `x` with `0`, that must not hold inside
// `fn x => x + 1`. So Add renames whichever of the two comes second:
//
//     Added first       Added second      The graph gets
//     x * 2             fn x => x + 1     fn y => y + 1, with a new variable y
//     fn x => x + 1     x * 2             z * 2, with a stand-in z that ForUser turns back into x
#pragma once

#include <cstddef>
#include <reflir/impl/egraph/terms.hpp>
#include <reflir/impl/structure/renamer.hpp>
#include <reflir/impl/structure/scope_summary.hpp>
#include <reflir/rewrite/substitute.hpp>
#include <span>

namespace reflir::detail::egraph {

class Variables {
 public:
  using Set = IdSets::Set;

  /// With `scopes_all`, every free variable counts as scoped, as if each term that uses it had a binder around it. That
  /// implements the option `own_variables`.
  Variables(Terms& graph, bool scopes_all) : scopes_all(scopes_all), graph_(graph) {}

  const bool scopes_all;

  [[nodiscard]] IdSets& sets() { return summaries_.sets; }
  /// Whether `some` is a subset of `all`.
  [[nodiscard]] bool IsWithin(Set some, Set all) { return some == 0 || some == all || sets().Without(some, all) == 0; }

  /// Takes note of the binders that are new. Returns true if a variable that OwnOf has left out has now become scoped,
  /// which makes the earlier results of FreeIn invalid.
  bool Update() {
    bool is_outdated = false;
    while (bound_by_.size() < graph_.binders.size()) {
      const Id id = graph_.binders[bound_by_.size()];
      Set inside = 0;
      for (const ObjectRef& operand : graph_.OperandsOf(id)) inside = sets().Union(inside, FreeIn(operand.get()));
      const Set newly_bound = sets().Without(inside, FreeIn(graph_.Term(id).get()));
      is_outdated = is_outdated || sets().Common(newly_bound, left_out_) != 0;
      scoped_ = sets().Union(scoped_, newly_bound);
      bound_by_.push_back(newly_bound);
    }
    if (is_outdated) {
      own_.clear();
      left_out_ = 0;
    }
    return is_outdated;
  }

  /// Returns the scoped variables that are free in a term of this e-node. `of_operand(class)` gives that set for each
  /// operand.
  template <class OfOperand>
  Set FreeIn(Id id, const OfOperand& of_operand) {
    if (!scopes_all && graph_.binders.empty()) return 0;
    Set free = 0;
    for (const Id operand : graph_.ClassesIn(id)) free = sets().Union(free, of_operand(operand));
    if (graph_.OperatorOf(id).binds)
      free = sets().Without(free, bound_by_[CountBefore(graph_.binders, [&](Id other) { return other < id; })]);
    return sets().Union(free, OwnOf(id));
  }

  /// Adds a term from the user. If a variable would be both free and bound in the graph, it is first renamed in this
  /// term.
  Id Add(const ObjectRef& term) {
    if (const Id* known = added_.Find(term.get())) return *known;
    if (graph_.binders.empty() && !HasBinder(term)) return graph_.Add(term, Terms::kKept);
    if (graph_.binders.empty()) {
      for (const auto& op : graph_.operators) user_free_ = sets().Union(user_free_, FreeInParts(*op));
    }
    const ScopeSummary summary = summaries_.Of(term.get());
    if (summary.bound_twice != 0 && VariableCensus<>(term.get()).binds_one_twice) allows_rebinding_ = true;
    user_free_ = sets().Union(user_free_, sets().Without(summary.free, user_bound_));
    const Set bound = sets().Without(summary.bound, summary.handed_up);
    Renamer<> renamer;
    bool renames = false;
    sets().All(sets().Common(bound, user_free_), [&](std::uint32_t id) {
      renamer.Renew(summaries_.VariableOf(id).get(), Renamer<>::kAll);
      renames = true;
      return true;
    });
    sets().All(sets().Common(summary.free, user_bound_), [&](std::uint32_t id) {
      renamer.Replace(summaries_.VariableOf(id).get(), StandInFor(summaries_.VariableOf(id)));
      renames = true;
      return true;
    });
    const ObjectRef apart = renames ? renamer.Run(term) : term;
    const ScopeSummary now = summaries_.Of(apart.get());
    user_bound_ = sets().Union(user_bound_, sets().Without(now.bound, now.handed_up));
    const Id id = graph_.Add(apart, Terms::kKept);
    if (renames) {
      kept_.push_back(term);
      originals_.Set(apart, term);
      added_[term.get()] = id;
    }
    return id;
  }

  /// Prepares a term that is returned to the user, by putting back the variables that stand-ins replaced. Rules may
  /// have given one variable several binders, so each gets its own, unless the user's terms also bound one twice.
  [[nodiscard]] ObjectRef ForUser(const ObjectRef& term) {
    if (graph_.binders.empty()) return term;
    if (originals_.contains(term)) return originals_.at(term);
    const ObjectRef separate = allows_rebinding_ ? term : SeparateBinders(term, nullptr);
    return stood_for_.empty() ? separate : WithFreeReplaced(separate, stood_for_);
  }

  /// Whether each scoped variable that is free in `terms[i]` is also free in `inputs[i]`.
  bool AreScopedAs(std::span<const ObjectRef> terms, std::span<const ObjectRef> inputs) {
    if (!scopes_all && graph_.binders.empty()) return true;
    // The terms may be temporary and must not be kept alive, so they get their own table of summaries.
    const KeepAlive keep = [](const Object* /*node*/) {};
    ScopeSummaries<> own(keep, ScopeSummaries<>::kOnlyFree);
    const auto is_harmless = [&](std::uint32_t id) {
      return !scopes_all && !IsWithin(FreeIn(own.VariableOf(id).get()), scoped_);
    };
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const Set free = own.Of(terms[i].get()).free;
      if (!own.sets.All(own.sets.Without(free, own.Of(inputs[i].get()).free), is_harmless)) return false;
    }
    return true;
  }

 private:
  Set FreeIn(const Object* term) { return summaries_.Of(term).free; }

  /// The variables that are free in an operator's own parts. For a variable's operator, that is the variable itself.
  Set FreeInParts(const InternedOperator& op) {
    Set free = 0;
    for (const Part& part : op.parts) {
      if (ChildOf(part.value) != nullptr) free = sets().Union(free, FreeIn(part.value.object()));
    }
    return free;
  }

  /// The scoped variables that the e-node uses outside its operands.
  Set OwnOf(Id id) {
    const std::uint32_t op_id = graph_.nodes[id].op_id;
    const InternedOperator& op = *graph_.operators[op_id];
    if (own_.size() <= op_id) own_.resize(graph_.operators.size(), kNone);
    if (own_[op_id] != kNone) return own_[op_id];
    const Set all = op.binds ? sets().Common(FreeInParts(op), FreeIn(op.sample.get())) : FreeInParts(op);
    if (!scopes_all) left_out_ = sets().Union(left_out_, sets().Without(all, scoped_));
    return own_[op_id] = scopes_all ? all : sets().Common(all, scoped_);
  }

  bool HasBinder(const ObjectRef& term) {
    return !Walk(term, [&](const ObjectRef& node) {
      if (Has(node.get(), kIsBinder)) return WalkAction::kStop;
      return graph_.IsOld(node.get()) ? WalkAction::kSkip : WalkAction::kContinue;
    });
  }

  /// Returns the copy of a variable that replaces its free uses in the graph. It is made on first use.
  ObjectRef StandInFor(const ObjectRef& variable) {
    ObjectRef& stand_in = stand_ins_[variable.get()];
    if (stand_in.defined()) return stand_in;
    const ObjectRef copy(Adopt{}, Lifetime::NewCopy(*variable));
    stood_for_.Set(copy, variable);
    return stand_in = copy;
  }

  Terms& graph_;
  LeanVector<ObjectRef> kept_;
  const KeepAlive keep_ = [this](const Object* node) { kept_.push_back(Share(node)); };
  ScopeSummaries<> summaries_{keep_};
  /// For each of Terms::binders, the variables that it binds and its operands use.
  LeanVector<Set> bound_by_;
  LeanVector<Set> own_;  ///< The cache of OwnOf, indexed by operator.
  Set scoped_ = 0;
  Set left_out_ = 0;  ///< The variables that OwnOf has left out because they were not scoped.
  /// The variables that are free, and those that are bound, in the terms that the user has added.
  Set user_free_ = 0;
  Set user_bound_ = 0;
  bool allows_rebinding_ = false;        ///< One of the user's terms binds a variable twice.
  PointerMap<ObjectRef> stand_ins_;      ///< From a variable to its stand-in.
  Map<ObjectRef, ObjectRef> stood_for_;  ///< From a stand-in to its variable.
  /// For the terms that Add has renamed: the e-node of each original, and the original of each renamed term.
  PointerMap<Id> added_;
  Map<ObjectRef, ObjectRef> originals_;
};

}  // namespace reflir::detail::egraph
