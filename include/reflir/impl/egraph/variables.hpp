// The variables of an e-graph: which have a binder, and keeping those apart from the free ones of the user's terms.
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

  /// With `scopes_all`, a free variable is treated as if it had a binder around each term that uses it.
  Variables(Terms& graph, bool scopes_all) : scopes_all(scopes_all), graph_(graph) {}

  const bool scopes_all;

  [[nodiscard]] IdSets& sets() { return summaries_.sets; }
  [[nodiscard]] bool IsWithin(Set some, Set all) { return some == 0 || some == all || sets().Without(some, all) == 0; }

  /// Takes note of the new binders. True if a variable has become scoped that OwnOf has left out before.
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

  /// The scoped variables that are free in a term of this node, given those of its operands.
  template <class OfOperand>
  Set FreeIn(Id id, const OfOperand& of_operand) {
    if (!scopes_all && graph_.binders.empty()) return 0;
    Set free = 0;
    for (const Id operand : graph_.ClassesIn(id)) free = sets().Union(free, of_operand(operand));
    if (graph_.OperatorOf(id).binds)
      free = sets().Without(free, bound_by_[CountBefore(graph_.binders, [&](Id other) { return other < id; })]);
    return sets().Union(free, OwnOf(id));
  }

  /// What is merged with a free variable must not hold under a binder of the same one, so one of the two is renamed.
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

  /// For a term that goes to the user. Rules may have given one variable several binders.
  [[nodiscard]] ObjectRef ForUser(const ObjectRef& term) {
    if (graph_.binders.empty()) return term;
    if (originals_.contains(term)) return originals_.at(term);
    const ObjectRef separate = allows_rebinding_ ? term : SeparateBinders(term, nullptr);
    return stood_for_.empty() ? separate : WithFreeReplaced(separate, stood_for_);
  }

  /// Whether each term has no free scoped variable but those of its input.
  bool AreScopedAs(std::span<const ObjectRef> terms, std::span<const ObjectRef> inputs) {
    if (!scopes_all && graph_.binders.empty()) return true;
    // They may be short-lived, and must not be kept.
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

  Set FreeInParts(const InternedOperator& op) {
    Set free = 0;
    for (const Part& part : op.parts) {
      if (ChildOf(part.value) != nullptr) free = sets().Union(free, FreeIn(part.value.object()));
    }
    return free;
  }

  /// The scoped variables outside its operands.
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
  LeanVector<Set> bound_by_;  ///< For each of the graph's binders, the variables that its operands use and it binds.
  LeanVector<Set> own_;       ///< By op.
  Set scoped_ = 0;
  Set left_out_ = 0;
  /// Of the terms that the user has added.
  Set user_free_ = 0;
  Set user_bound_ = 0;
  bool allows_rebinding_ = false;  ///< One of them binds a variable twice.
  PointerMap<ObjectRef> stand_ins_;
  Map<ObjectRef, ObjectRef> stood_for_;
  /// The terms that were renamed.
  PointerMap<Id> added_;
  Map<ObjectRef, ObjectRef> originals_;
};

}  // namespace reflir::detail::egraph
