// An e-graph over any node types. docs/guides/egraph.md describes it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <reflir/algo/dot.hpp>
#include <reflir/algo/repr.hpp>
#include <reflir/algo/walk.hpp>
#include <reflir/egraph/fact.hpp>
#include <reflir/egraph/options.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/text/print.hpp>
#include <string>
#include <vector>

namespace reflir {
namespace detail::egraph {
struct State;
REFLIR_API Search MatchElsewhere(const Search& pattern);
}  // namespace detail::egraph

namespace pattern {

/// Matches if some term anywhere in the e-graph matches `pattern`. The captures are shared with the rest of the rule,
/// so `Of<Mul>(a, b) & Elsewhere(Of<Mul>(a, c))` finds two multiplications with the same left operand. It is only for
/// the rules and searches of an e-graph; a Rewriter throws a ValueError.
[[nodiscard]] inline Pattern<Any> Elsewhere(const Pattern<Any>& pattern) {
  return Pattern<Any>(detail::egraph::MatchElsewhere(pattern.search()));
}

}  // namespace pattern

/// Stores terms in classes of equal ones (e-classes). Rules add further equal terms, and extraction picks the cheapest.
///
///     EGraph graph;
///     const EGraph::Id id = graph.Add(ParseText<Expr>("2 * 1 + 3"));
///     graph.Saturate(ParseRules<Expr>("unit: ?a * 1 => ?a"));
///     const Ref<Expr> best = graph.Extract<Expr>(id);  // 2 + 3
///
/// The graph keeps every term that it is given alive. Only one call may use it at a time, so a rule, a cost function or
/// a fact must not call its members. It stays valid if one of those throws, or if a limit is reached.
class EGraph {
 public:
  /// Identifies a term that was added, and through it the term's class.
  using Id = EGraphId;

  /// One e-node of a class, for an extractor of your own. `operands` are the classes of its operands, and `term` is the
  /// node with some term from each of those classes.
  struct Member {
    Id id;
    ObjectRef term;
    std::vector<Id> operands;
  };
  /// An e-class: the e-nodes that are known to be equal.
  struct Class {
    Id id;
    std::vector<Member> nodes;
  };
  /// A match of a pattern, and the class at which it was found.
  struct Found {
    Id id;
    Matched match;
  };

  REFLIR_API explicit EGraph(EGraphOptions options = {});

  /// Adds a term with its subterms, and returns its id. Adding a term that the graph already has changes nothing.
  REFLIR_API Id Add(const ObjectRef& term);

  /// Makes two terms equal from now on, by merging their classes. Returns false if they were equal already. `reason` is
  /// what Explain shows for this step.
  ///
  /// Throws a ValueError if either term is impure. Throws a TypeError if one class is used in a field that cannot hold
  /// every node of the other, such as a `Ref<Var>` field when the other class has `a * 1`.
  REFLIR_API bool Merge(Id a, Id b, std::string reason = "given");

  /// Returns the canonical id of the term's class, which is that of its oldest term. Equal terms have the same
  /// canonical id, but it may change when the graph does.
  REFLIR_API [[nodiscard]] Id Find(Id id) const;

  /// Whether the two terms are known to be equal.
  REFLIR_API [[nodiscard]] bool Equal(Id a, Id b) const;

  /// Applies the rules everywhere, until they add nothing or a limit is reached. The result of a rule joins the class
  /// of the term that it matched, which stays in the graph. A further call continues from there. An error from a rule
  /// names the rule.
  REFLIR_API SaturationReport Saturate(const std::vector<Rule>& rules, const SaturateOptions& options = {});

  /// Saturates with the rules and the hooks of a language's own rewriter. For example, the hooks of ExprRewriter infer
  /// and check types.
  REFLIR_API SaturationReport Saturate(const Rewriter& rewriter, const SaturateOptions& options = {});

  /// Returns every match of the pattern in the graph. Impure terms are never matched.
  REFLIR_API [[nodiscard]] std::vector<Found> Search(const pattern::Pattern<Any>& pattern) const;
  /// Returns every match of the pattern at the class of `id`.
  REFLIR_API [[nodiscard]] std::vector<Found> Search(Id id, const pattern::Pattern<Any>& pattern) const;

  /// Returns the cheapest term of this type that it can find in the class of `id`. The search is a heuristic, but if
  /// the term that was added has this type, the result costs no more than that. Throws a TypeError if the class has no
  /// term of this type.
  REFLIR_API [[nodiscard]] ObjectRef Extract(Id id, const TypeInfo& type, const Cost& cost = {}) const;

  template <class T = Object>
  [[nodiscard]] auto Extract(Id id, const Cost& cost = {}) const {
    using Type = typename detail::HandleOf<T>::NodeType;
    return Downcast<Type>(Extract(id, TypeInfoOf<Type>(), cost));
  }

  /// Extracts a term for each id. The terms are chosen together, so a subterm that they share is paid for once, and is
  /// one node in the results.
  REFLIR_API [[nodiscard]] std::vector<ObjectRef> Extract(const std::vector<Id>& ids, const Cost& cost = {}) const;

  /// Lists all classes, oldest first, for an extractor of your own. An e-node is left out if choosing it could put a
  /// variable outside its scope.
  REFLIR_API [[nodiscard]] std::vector<Class> Classes() const;
  /// Builds a term for the class of `id` from your own choices. `choose(class_id)` returns the id of one of the nodes
  /// that Classes lists for that class. Throws a ValueError if the chosen nodes form a cycle.
  REFLIR_API [[nodiscard]] ObjectRef Build(Id id, const std::function<Id(Id)>& choose) const;

  /// Returns a term for each e-node in the class of `id`.
  REFLIR_API [[nodiscard]] std::vector<ObjectRef> Members(Id id) const;

  /// Returns the value of a fact for the class of `id`.
  template <class T>
  [[nodiscard]] T FactOf(Id id, const Fact<T>& fact) const {
    return fact.Ask([&](const detail::egraph::FactQuery& query) { Answer(id, query); });
  }

  /// Explains why two terms are equal. The text has the first term, and then a line `= term  // rule` for each step
  /// towards the second. After `max_steps` steps it ends with `...`. Throws a ValueError if the terms are not equal, or
  /// if the graph was made without the option `explain`.
  REFLIR_API [[nodiscard]] std::string Explain(Id a, Id b, std::size_t max_steps = 1000) const;

  /// Returns a drawing in Graphviz's DOT language, with a box around each class.
  REFLIR_API [[nodiscard]] std::string ToDot() const;

  /// The number of e-nodes. Those that merging has made identical count once.
  REFLIR_API [[nodiscard]] std::size_t node_count() const;

  /// The number of classes of equal terms.
  REFLIR_API [[nodiscard]] std::size_t class_count() const;

 private:
  using State = detail::egraph::State;

  class Use;

  REFLIR_API void Answer(Id id, const detail::egraph::FactQuery& query) const;

  REFLIR_API std::vector<Found> SearchIn(const Id* id, const pattern::Pattern<Any>& pattern) const;

  REFLIR_API SaturationReport Saturate(const Rewriter& rewriter, bool is_plain, const SaturateOptions& options);

  detail::Owned state_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/egraph/egraph.ipp>
#endif
