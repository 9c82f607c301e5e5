// Defines what <reflir/egraph/egraph.hpp> declares. state.hpp explains how the engine works.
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

/// Holds exclusive access to the graph for one call. It throws if the graph is busy, or if an id is not from this
/// graph.
class EGraph::Use {
 public:
  explicit Use(const EGraph& owner, std::initializer_list<Id> ids = {}) : state_(owner.state_.get<State>()) {
    if (state_ == nullptr) throw ValueError("this e-graph has been moved from");
    if (state_->is_busy.exchange(true))
      throw ValueError("this e-graph is in use, by another thread or by the call that runs this code");
    for (const Id& id : ids) {
      if (!Has(id)) {
        // Check throws, and no destructor runs for an object whose constructor throws.
        state_->is_busy = false;
        Check(id);
      }
    }
  }
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  ~Use() { state_->is_busy = false; }
  State* operator->() const { return state_; }
  State& operator*() const { return *state_; }

  /// Returns the e-node of an id. Throws a ValueError if the id is not from this graph.
  std::uint32_t Check(Id id) const {  // NOLINT(modernize-use-nodiscard)
    return Has(id) ? id.index_ : throw ValueError("this id is not from this e-graph");
  }

 private:
  [[nodiscard]] bool Has(Id id) const { return id.graph_ == state_ && id.index_ < state_->graph.size(); }

  State* state_;
};

REFLIR_ENGINE EGraph::EGraph(EGraphOptions options) : state_(new State(options)) {}

REFLIR_ENGINE EGraph::Id EGraph::Add(const ObjectRef& term) {
  detail::egraph::CheckTerm(term);
  const Use use(*this);
  return {state_.get(), use->Add(term)};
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
    const TypeInfo& needs = graph.NeededTypeOf(graph.Find(one));
    if (const TypeInfo& held = graph.CommonTypeOf(graph.Find(other)); !held.IsSubtypeOf(needs)) {
      throw TypeError("a field that takes only a ", needs.key, " reads one class, and the other may give any ",
                      held.key);
    }
  }
  return graph.Union(a.index_, b.index_, graph.explains ? graph.proof.AddReason(std::move(reason)) : 0);
}

REFLIR_ENGINE EGraph::Id EGraph::Find(Id id) const {
  const Use use(*this, {id});
  use->Rebuild();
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
  return detail::egraph::Extraction(*use, {&id.index_, 1}, type).Cheapest(cost)[0];
}

REFLIR_ENGINE std::vector<ObjectRef> EGraph::Extract(const std::vector<Id>& ids, const Cost& cost) const {
  const Use use(*this);
  detail::LeanVector<std::uint32_t> roots;
  for (const Id id : ids) roots.push_back(use.Check(id));
  const auto terms = detail::egraph::Extraction(*use, roots, TypeInfoOf<Object>()).Cheapest(cost);
  return {terms.begin(), terms.end()};
}

REFLIR_ENGINE ObjectRef EGraph::Build(Id id, const std::function<Id(Id)>& choose) const {
  const Use use(*this, {id});
  const auto own = [&](std::uint32_t root) { return use.Check(choose({state_.get(), root})); };
  return detail::egraph::Extraction(*use, {&id.index_, 1}, TypeInfoOf<Object>()).Chosen(own);
}

REFLIR_ENGINE std::vector<EGraph::Class> EGraph::Classes() const {
  const Use use(*this);
  use->Rebuild();
  use->members.Update(use->graph);
  std::vector<Class> all;
  for (std::uint32_t root = 0; root < use->members.size(); ++root) {
    Class own{{state_.get(), root}, {}};
    for (const auto& member : use->members.Of(root)) {
      if (!use->smallest.IsInScope(member.id)) continue;
      own.nodes.push_back({{state_.get(), member.id}, use->graph.Term(member.id), {}});
      for (const std::uint32_t operand : use->graph.ClassesIn(member.id))
        own.nodes.back().operands.push_back({state_.get(), operand});
    }
    if (!own.nodes.empty()) all.push_back(std::move(own));
  }
  return all;
}

REFLIR_ENGINE std::vector<ObjectRef> EGraph::Members(Id id) const {
  const Use use(*this, {id});
  use->Rebuild();
  use->members.Update(use->graph);
  std::vector<ObjectRef> terms;
  const ObjectRef input = use->graph.Term(id.index_);
  for (const auto& member : use->members.Of(use->graph.Find(id.index_))) {
    const ObjectRef term = use->graph.Term(member.id);
    if (use->variables.AreScopedAs({&term, 1}, {&input, 1})) terms.push_back(use->variables.ForUser(term));
  }
  return terms;
}

REFLIR_ENGINE std::vector<EGraph::Found> EGraph::Search(const pattern::Pattern<Any>& pattern) const {
  return SearchIn(nullptr, pattern);
}

REFLIR_ENGINE std::vector<EGraph::Found> EGraph::Search(Id id, const pattern::Pattern<Any>& pattern) const {
  return SearchIn(&id, pattern);
}

REFLIR_ENGINE std::vector<EGraph::Found> EGraph::SearchIn(const Id* id, const pattern::Pattern<Any>& pattern) const {
  const Use use(*this);
  const std::uint32_t only = id != nullptr ? use.Check(*id) : detail::egraph::kNone;
  std::vector<Found> all;
  detail::egraph::SearchFor(*use, *pattern.search(), only, [&](std::uint32_t root, detail::egraph::Matcher& matcher) {
    all.push_back({{state_.get(), root}, matcher.Publish()});
    return true;
  });
  return all;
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
  use->Rebuild();
  use->members.Update(use->graph);
  return detail::egraph::Draw(use->graph, use->members);
}

REFLIR_ENGINE std::size_t EGraph::node_count() const {
  const Use use(*this);
  use->Rebuild();
  return use->graph.live_count();
}

REFLIR_ENGINE std::size_t EGraph::class_count() const {
  const Use use(*this);
  use->Rebuild();
  return use->graph.class_count();
}

REFLIR_ENGINE void EGraph::Answer(Id id, const detail::egraph::FactQuery& query) const {
  const Use use(*this, {id});
  use->Rebuild();
  use->UpdateFacts();
  use->Answer(query, id.index_);
}

REFLIR_ENGINE SaturationReport EGraph::Saturate(const Rewriter& rewriter, bool is_plain,
                                                const SaturateOptions& options) {
  const Use use(*this);
  for (const Goal& goal : options.goals) {
    use.Check(goal.term);
    use.Check(goal.other);
  }
  const auto holds = [&](const Goal& goal) {
    if (!goal.pattern) return use->graph.Find(goal.term.index_) == use->graph.Find(goal.other.index_);
    return !detail::egraph::SearchFor(*use, *goal.pattern->search(), goal.term.index_, [](auto&&...) { return false; });
  };
  std::function<bool()> has_reached_goals;
  if (!options.goals.empty()) has_reached_goals = [&] { return detail::AllOf(options.goals, holds); };
  return detail::egraph::Saturation(*use, rewriter, is_plain, options, std::move(has_reached_goals)).Run();
}

REFLIR_ENGINE detail::Search detail::egraph::MatchElsewhere(const detail::Search& pattern) {
  const auto refuse = [](const Any& /*value*/, const MatchContext& /*context*/) -> Any {
    // The e-graph's matcher never calls this function. It is reached during saturation only when a rule is run again on
    // a single term, to rename its binders.
    if (View::Current() != nullptr) return {};
    throw ValueError("only an e-graph can look for a term elsewhere");
  };
  return NewPattern({.kind = PatternNode::kComputed, .parts = {pattern}, .function = refuse, .is_elsewhere = true});
}

}  // namespace reflir
