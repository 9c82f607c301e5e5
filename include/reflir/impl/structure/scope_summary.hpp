// The free and bound variables of every subterm, each computed once from those of its children.
//
// A ScopedWalk answers for one root, in time linear in its size. A rewriter asks about many roots that lie inside each
// other, which would be quadratic. So ScopeSummaries follows the same plans (see scope_plan.hpp), but keeps a set of
// variables in place of each scope. A summary does not depend on where its term appears, so it is memoised by vertex
// and role. For `let x = y in x + z`:
//
//     Edge           Its summary                   Visible there   The summary of the `let` so far
//     Define x       bound {x}, handed_up {x}      {}              bound {x}
//     Use y          free {y}                      {}              bound {x}, free {y}
//     Use x + z      free {x, z}                   {x}             bound {x}, free {y, z}
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/features.hpp>
#include <reflir/impl/structure/id_sets.hpp>
#include <reflir/impl/structure/vertex_memo.hpp>
#include <reflir/impl/structure/vertex_planner.hpp>

namespace reflir::detail {

struct ScopeSummary {
  using Set = IdSets::Set;

  Set free = 0;
  Set bound = 0;        ///< Bound anywhere in the term.
  Set bound_twice = 0;  ///< Bound on two paths from the term's root, even if both lead to one shared binder.
  Set handed_up = 0;    ///< Defined by the term for the scope around it.
  Set hoisted = 0;      ///< The part of `handed_up` that is visible throughout that scope.
  /// Whether some list of parameters, or of labels, defines a variable twice.
  bool has_repeat = false;
};

REFLIR_LAZY
class ScopeSummaries {
  using Set = IdSets::Set;
  using enum ScopeOp;

 public:
  /// kOnlyFree saves time for a caller that reads only ScopeSummary::free.
  enum Extent : bool { kWhole, kOnlyFree };

  explicit ScopeSummaries(const KeepAlive& keep, Extent extent = kWhole) : memo_(keep), extent_(extent) {}

  IdSets sets;

  /// Returns the summary of a term that is part of the graph.
  ScopeSummary Of(const Object* root) {
    if (!HasOuterDefinitions(root)) return Compute(root, kUse);
    const ScopeSummary early = Compute(root, kHoist);
    ScopeSummary whole = Compute(root, kJoin);
    whole.free = sets.Without(whole.free, early.handed_up);
    whole.handed_up = sets.Union(whole.handed_up, early.handed_up);
    whole.hoisted = early.handed_up;
    Add(early, 0, whole);
    return whole;
  }

  /// Returns the summary of a rule's result, which must stay alive until DropProvisional. `rebound` is set to the
  /// variables that the result's new vertices bind.
  ScopeSummary OfResult(const Object* root, Set& rebound) {
    memo_.is_provisional = true;
    newly_bound_ = 0;
    const ScopeSummary summary = Of(root);
    rebound = newly_bound_;
    return summary;
  }

  void DropProvisional() {
    memo_.DropProvisional();
    planner_.temporaries().PopTo(0);
  }
  void Forget(const Object* node) { memo_.Forget(node); }

  [[nodiscard]] const ObjectRef& VariableOf(std::uint32_t id) const { return variables_[id]; }

 private:
  struct Step {
    ScopeStep step;
    const Object* edge;
  };
  /// A vertex that has been entered but not left. Its remaining steps are those of `steps_` from `first_step` on, in
  /// reverse order.
  struct Frame {
    const Object* node;
    ScopeOp role;
    std::size_t first_step;
    ScopeSummary summary;
  };
  struct Scope {
    Set visible;    ///< The variables of this scope and of the enclosing ones, as far out as the current vertex.
    Set own;        ///< The variables that this scope binds.
    Set handed_up;  ///< The part of `own` that survives a kClose.
  };

  ScopeSummary Compute(const Object* root, ScopeOp role) {
    ScopeSummary known;
    if (Recall(root, role, known)) return known;
    for (Enter(root, role);;) {
      if (steps_.size() == frames_.back().first_step) {
        known = Leave();
        if (frames_.empty()) return known;
        Take(known, steps_.Pop().step.op);
      } else if (const Step next = steps_.back(); !IsRole(next.step.op)) {
        Apply(steps_.Pop().step);
      } else if (Recall(next.edge, next.step.op, known)) {
        Take(known, steps_.Pop().step.op);
      } else {
        Enter(next.edge, next.step.op);
      }
    }
  }

  /// Sets `summary` and returns true if the vertex needs no visit: it is an occurrence of a variable, a leaf, or
  /// memoised.
  bool Recall(const Object* node, ScopeOp role, ScopeSummary& summary) {
    const TypeInfo& type = node->GetTypeInfo();
    summary = {};
    if (type.kind == NodeKind::kVariable) {
      if (role != kDefine && role != kDefineEarly) {
        summary.free = IsHoist(role) ? 0 : SetOf(node);
        return true;
      }
    } else if (Has(node, kIsLeaf)) {
      return true;
    }
    const ScopeSummary* known = memo_.Find(node, static_cast<std::size_t>(role));
    if (known == nullptr) return false;
    summary = *known;
    return true;
  }

  void Enter(const Object* node, ScopeOp role) {
    frames_.push_back({node, role, steps_.size(), {}});
    scopes_.push_back({0, 0, 0});
    const LeanSpan<const ScopeStep> plan = planner_.Plan(node, role);
    for (std::size_t i = plan.size(); i-- > 0;) {
      steps_.push_back({plan[i], IsRole(plan[i].op) ? planner_.edges()[plan[i].index] : nullptr});
    }
  }

  ScopeSummary Leave() {
    Frame frame = frames_.Pop();
    frame.summary.handed_up = scopes_.Pop().own;
    if (frame.node->GetTypeInfo().kind == NodeKind::kVariable) {
      frame.summary.handed_up = SetOf(frame.node);
      frame.summary.bound = sets.Union(frame.summary.bound, frame.summary.handed_up);
    }
    memo_.Store(frame.node, static_cast<std::size_t>(frame.role), frame.summary);
    return frame.summary;
  }

  /// Adds the summary of a child to that of the current vertex, and binds what the child defines.
  void Take(const ScopeSummary& edge, ScopeOp role) {
    ScopeSummary& summary = frames_.back().summary;
    Add(edge, scopes_.back().visible, summary);
    if (edge.handed_up == 0) return;
    const bool joins = role >= kJoin;
    if (!joins && sets.Common(scopes_.back().own, edge.handed_up) != 0) summary.has_repeat = true;
    if (memo_.is_provisional) newly_bound_ = sets.Union(newly_bound_, edge.handed_up);
    Bind(edge.handed_up, joins);
  }

  void Add(const ScopeSummary& part, Set visible, ScopeSummary& whole) {
    whole.free = sets.Union(whole.free, sets.Without(part.free, visible));
    if (extent_ == kOnlyFree) return;
    const Set twice = sets.Union(part.bound_twice, sets.Common(whole.bound, part.bound));
    whole.bound_twice = sets.Union(whole.bound_twice, twice);
    whole.bound = sets.Union(whole.bound, part.bound);
    whole.has_repeat = whole.has_repeat || part.has_repeat;
  }

  void Bind(Set variables, bool hands_up) {
    Scope& scope = scopes_.back();
    scope.visible = sets.Union(scope.visible, variables);
    scope.own = sets.Union(scope.own, variables);
    if (hands_up) scope.handed_up = sets.Union(scope.handed_up, variables);
  }

  /// Does for sets what Scopes::Apply does for bindings.
  void Apply(ScopeStep step) {
    switch (step.op) {
      case kOpen: scopes_.push_back({scopes_.back().visible, 0, 0}); return;
      case kClose: return Bind(scopes_.Pop().handed_up, true);
      case kCloseList: return scopes_.Drop(1);
      case kSave: saved_.push_back(scopes_.Pop().own); return;
      case kDrop: return saved_.Drop(step.index);
      default: return Bind(saved_[saved_.size() - 1 - step.index], step.op == kHandUp);
    }
  }

  /// Returns the set of just this variable. Variables are numbered as they are met, so those of one subterm tend to
  /// have close numbers, which keeps the sets small.
  Set SetOf(const Object* variable) {
    Set& set = singles_[variable];
    if (set == 0) {
      set = sets.Single(static_cast<std::uint32_t>(variables_.size()));
      variables_.push_back(Share(variable));
    }
    return set;
  }

  VertexMemo<ScopeSummary, static_cast<std::size_t>(kOpen)> memo_;
  Extent extent_;
  PointerMap<Set> singles_;
  LeanVector<ObjectRef> variables_;
  Set newly_bound_ = 0;
  VertexPlanner<> planner_{/*compared=*/false};
  Stack<Frame> frames_;
  Stack<Step> steps_;
  Stack<Scope> scopes_;
  Stack<Set> saved_;  ///< The groups that kSave has saved.
};

}  // namespace reflir::detail
