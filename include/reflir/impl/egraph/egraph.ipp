// Defines what <reflir/egraph/egraph.hpp> declares.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <reflir/egraph/egraph.hpp>
#include <reflir/egraph/fact.hpp>
#include <reflir/impl/egraph/drawing.hpp>
#include <reflir/impl/egraph/explanation.hpp>
#include <reflir/impl/egraph/extraction.hpp>
#include <reflir/impl/egraph/saturation.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir {

/// The sole right to the graph, for one call with these ids.
class EGraph::Use {
 public:
  explicit Use(const EGraph& owner, std::initializer_list<Id> ids = {}) : state_(owner.state_.get<State>()) {
    if (state_ == nullptr) throw ValueError("this e-graph has been moved from");
    if (state_->is_busy.exchange(true))
      throw ValueError("this e-graph is in use, by another thread or by the call that runs this code");
    for (const Id& id : ids) {
      if (id.graph_ == state_ && id.index_ < state_->graph.size()) continue;
      state_->is_busy = false;
      throw ValueError("this id is not from this e-graph");
    }
  }
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  ~Use() { state_->is_busy = false; }
  State* operator->() const { return state_; }

 private:
  State* state_;
};

REFLIR_ENGINE EGraph::EGraph(EGraphOptions options) : state_(new State(options.explain)) {}

REFLIR_ENGINE EGraph::Id EGraph::Add(const ObjectRef& term) {
  detail::egraph::CheckTerm(term);
  const Use use(*this);
  detail::Registry::Get().Sync();
  use->graph.Rebuild();
  const detail::egraph::Id id = use->graph.Add(term, 0);
  if ((use->graph.features & detail::kIsBinder) != 0 && detail::VariableCensus<>(term.get()).binds_one_twice) {
    use->graph.allows_rebinding = true;
  }
  return {state_.get(), id};
}

REFLIR_ENGINE bool EGraph::Merge(Id a, Id b, std::string reason) {
  const Use use(*this, {a, b});
  detail::egraph::Terms& graph = use->graph;
  if (graph.Find(a.index_) == graph.Find(b.index_)) return false;
  for (const auto& [one, other] : {std::pair(a.index_, b.index_), std::pair(b.index_, a.index_)}) {
    if (graph.nodes[one].is_impure) {
      throw ValueError("this ", graph.OperatorOf(one).type->key,
                       " is or holds something impure, so it equals nothing else");
    }
    const TypeInfo& needs = *graph.FitOf(graph.Find(one)).needs;
    if (const TypeInfo& held = *graph.FitOf(graph.Find(other)).common; !held.IsSubtypeOf(needs)) {
      throw TypeError("a field that takes only a ", needs.key, " reads one class, and the other may give any ",
                      held.key);
    }
  }
  return graph.Union(a.index_, b.index_, graph.explains ? graph.proof.AddReason(std::move(reason)) : 0);
}

REFLIR_ENGINE EGraph::Id EGraph::Find(Id id) const {
  const Use use(*this, {id});
  use->graph.Rebuild();
  return {state_.get(), use->graph.Find(id.index_)};
}

REFLIR_ENGINE bool EGraph::Equal(Id a, Id b) const { return Find(a) == Find(b); }

REFLIR_ENGINE SaturationReport EGraph::Saturate(const std::vector<Rule>& rules, const SaturateOptions& options) {
  return Saturate(Rewriter(rules), true, options);
}

REFLIR_ENGINE SaturationReport EGraph::Saturate(const Rewriter& rewriter, const SaturateOptions& options) {
  return Saturate(rewriter, false, options);
}

REFLIR_ENGINE ObjectRef EGraph::Extract(Id id, const TypeInfo& type, const Cost& cost) const {
  const Use use(*this, {id});
  detail::egraph::Extraction extraction(*state_.get<State>(), cost);
  ObjectRef term = extraction.Run(use->graph.Find(id.index_), type);
  if (!term.defined())
    throw TypeError("the class of this ", use->graph.OperatorOf(id.index_).type->key, " holds no ", type.key);
  return term;
}

REFLIR_ENGINE std::vector<ObjectRef> EGraph::Members(Id id) const {
  const Use use(*this, {id});
  use->members.Update(use->graph);
  std::vector<ObjectRef> terms;
  for (const auto& member : use->members.Of(use->graph.Find(id.index_))) {
    terms.push_back(use->graph.WithSeparateBinders(use->graph.Term(member.id)));
  }
  return terms;
}

REFLIR_ENGINE std::string EGraph::Explain(Id a, Id b, std::size_t max_steps) const {
  const bool are_equal = Equal(a, b);
  const Use use(*this);
  if (!use->graph.explains) throw ValueError("this e-graph keeps no explanations; make it with the option explain");
  if (!are_equal) throw ValueError("the terms are not known to be equal, so there is nothing to explain");
  return detail::egraph::Explanation<>(use->graph).Run(a.index_, b.index_, max_steps);
}

REFLIR_ENGINE std::string EGraph::ToDot() const {
  const Use use(*this);
  use->members.Update(use->graph);
  return detail::egraph::Draw(use->graph, use->members);
}

REFLIR_ENGINE std::size_t EGraph::node_count() const {
  const Use use(*this);
  return use->graph.Rebuild(), use->graph.live_count();
}

REFLIR_ENGINE std::size_t EGraph::class_count() const {
  const Use use(*this);
  return use->graph.Rebuild(), use->graph.class_count();
}

REFLIR_ENGINE void EGraph::Answer(Id id, const detail::egraph::FactQuery& query) const {
  const Use use(*this, {id});
  use->UpdateFacts();
  use->Answer(query, id.index_);
}

REFLIR_ENGINE SaturationReport EGraph::Saturate(const Rewriter& rewriter, bool is_plain,
                                                const SaturateOptions& options) {
  const Use use(*this);
  return detail::egraph::Saturation(*state_.get<State>(), rewriter, is_plain, options).Run();
}

}  // namespace reflir
