// An e-graph over any node types. docs/guides/egraph.md describes it.
#pragma once

#include <cstddef>
#include <memory>
#include <reflir/egraph/fact.hpp>
#include <reflir/impl/egraph/drawing.hpp>
#include <reflir/impl/egraph/explanation.hpp>
#include <reflir/impl/egraph/extraction.hpp>
#include <reflir/impl/egraph/saturation.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir {

/// Classes of equal terms. It keeps all that it is given alive. One call at a time may use it, so a rule, a cost or a
/// fact may not. Whatever they throw, and whatever bound is reached, it stays valid.
class EGraph {
 public:
  /// A term that was added, and so its class.
  class Id {
   public:
    Id() = default;
    /// Whether the terms are equal is for `Equal` to say.
    bool operator==(const Id&) const = default;
    /// A number for tables of your own.
    [[nodiscard]] std::size_t index() const { return index_; }

   private:
    friend class EGraph;
    Id(const void* graph, detail::egraph::Id index) : graph_(graph), index_(index) {}

    const void* graph_ = nullptr;
    detail::egraph::Id index_ = detail::egraph::kNone;
  };

  explicit EGraph(EGraphOptions options = {}) : state_(std::make_unique<State>(options.explain)) {}

  /// Gives an id for the term and its class. A term that the graph has already adds nothing.
  Id Add(const ObjectRef& term) {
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

  /// Takes the two for equal from now on, outside binders. False if they were. Throws a ValueError if one is impure,
  /// and a TypeError if a field reads one and cannot take a node of the other.
  bool Merge(Id a, Id b, std::string reason = "given") {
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

  /// The oldest term of the class. It is the same for equal terms until the graph changes.
  [[nodiscard]] Id Find(Id id) const {
    const Use use(*this, {id});
    use->graph.Rebuild();
    return {state_.get(), use->graph.Find(id.index_)};
  }

  /// Whether the two are known to be equal.
  [[nodiscard]] bool Equal(Id a, Id b) const { return Find(a) == Find(b); }

  /// Applies the rules everywhere, keeping what they match, until they add nothing or a bound is reached. A further
  /// call goes on from there. An error from a rule names the rule.
  SaturationReport Saturate(const std::vector<Rule>& rules, const SaturateOptions& options = {}) {
    return Saturate(Rewriter(rules), true, options);
  }

  /// With the rules and the hooks of a language's own rewriter: those of ExprRewriter infer and check types.
  SaturationReport Saturate(const Rewriter& rewriter, const SaturateOptions& options = {}) {
    return Saturate(rewriter, false, options);
  }

  /// The cheapest term of the class that is of this type. Throws a TypeError if there is none.
  [[nodiscard]] ObjectRef Extract(Id id, const TypeInfo& type, const Cost& cost = {}) const {
    const Use use(*this, {id});
    detail::egraph::Extraction extraction(*state_, cost);
    ObjectRef term = extraction.Run(use->graph.Find(id.index_), type);
    if (!term.defined())
      throw TypeError("the class of this ", use->graph.OperatorOf(id.index_).type->key, " holds no ", type.key);
    return term;
  }

  template <class T = Object>
  [[nodiscard]] auto Extract(Id id, const Cost& cost = {}) const {
    using Type = typename detail::HandleOf<T>::NodeType;
    return Downcast<Type>(Extract(id, TypeInfoOf<Type>(), cost));
  }

  /// A term for each node of the class.
  [[nodiscard]] std::vector<ObjectRef> Members(Id id) const {
    const Use use(*this, {id});
    use->members.Update(use->graph);
    std::vector<ObjectRef> terms;
    for (const auto& member : use->members.Of(use->graph.Find(id.index_))) {
      terms.push_back(use->graph.WithSeparateBinders(use->graph.Term(member.id)));
    }
    return terms;
  }

  /// What is known of the class.
  template <class T>
  [[nodiscard]] T FactOf(Id id, const Fact<T>& fact) const {
    const Use use(*this, {id});
    use->UpdateFacts();
    return fact.At(*state_, id.index_);
  }

  /// The first term, and then a line `= term  // rule` for each step to the second. After `max_steps` it ends with
  /// `...`. Throws a ValueError if they are not equal, or if the graph was made without the option `explain`.
  template <class = void>
  [[nodiscard]] std::string Explain(Id a, Id b, std::size_t max_steps = 1000) const {
    const bool are_equal = Equal(a, b);
    const Use use(*this);
    if (!use->graph.explains) throw ValueError("this e-graph keeps no explanations; make it with the option explain");
    if (!are_equal) throw ValueError("the terms are not known to be equal, so there is nothing to explain");
    return detail::egraph::Explanation<>(use->graph).Run(a.index_, b.index_, max_steps);
  }

  /// A drawing for Graphviz, with a box around each class.
  [[nodiscard]] std::string ToDot() const {
    const Use use(*this);
    use->members.Update(use->graph);
    return detail::egraph::Draw(use->graph, use->members);
  }

  /// Nodes that have become the same count once.
  [[nodiscard]] std::size_t node_count() const {
    const Use use(*this);
    return use->graph.Rebuild(), use->graph.live_count();
  }

  /// The number of classes of equal terms.
  [[nodiscard]] std::size_t class_count() const {
    const Use use(*this);
    return use->graph.Rebuild(), use->graph.class_count();
  }

 private:
  using State = detail::egraph::State;

  /// The sole right to the graph, for one call with these ids.
  class Use {
   public:
    explicit Use(const EGraph& owner, std::initializer_list<Id> ids = {}) : state_(owner.state_.get()) {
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

  SaturationReport Saturate(const Rewriter& rewriter, bool is_plain, const SaturateOptions& options) {
    const Use use(*this);
    return detail::egraph::Saturation(*state_, rewriter, is_plain, options).Run();
  }

  std::unique_ptr<State> state_;
};

}  // namespace reflir
