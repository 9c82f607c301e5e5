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

/// For the rules and searches of an e-graph: somewhere in it, a term matches this too. The captures are shared, so
/// `Of<Mul>(a, b) & Elsewhere(Of<Mul>(a, c))` finds two products with one left operand. A Rewriter throws a ValueError.
[[nodiscard]] inline Pattern<Any> Elsewhere(const Pattern<Any>& pattern) {
  return Pattern<Any>(detail::egraph::MatchElsewhere(pattern.search()));
}

}  // namespace pattern

/// Classes of equal terms. It keeps all that it is given alive. One call at a time may use it, so a rule, a cost or a
/// fact may not. Whatever they throw, and whatever bound is reached, it stays valid.
class EGraph {
 public:
  /// A term that was added, and so its class.
  using Id = EGraphId;

  /// A node of a class, for an extractor of your own. `term` has some term of each operand's class.
  struct Member {
    Id id;
    ObjectRef term;
    std::vector<Id> operands;
  };
  /// Nodes that are known to be equal.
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

  /// Gives an id for the term and its class. A term that the graph has already adds nothing.
  REFLIR_API Id Add(const ObjectRef& term);

  /// Takes the two for equal from now on. False if they were. Throws a ValueError if one is impure,
  /// and a TypeError if a field reads one and cannot take a node of the other.
  REFLIR_API bool Merge(Id a, Id b, std::string reason = "given");

  /// The oldest term of the class. It is the same for equal terms until the graph changes.
  REFLIR_API [[nodiscard]] Id Find(Id id) const;

  /// Whether the two are known to be equal.
  REFLIR_API [[nodiscard]] bool Equal(Id a, Id b) const;

  /// Applies the rules everywhere, keeping what they match, until they add nothing or a bound is reached. A further
  /// call goes on from there. An error from a rule names the rule.
  REFLIR_API SaturationReport Saturate(const std::vector<Rule>& rules, const SaturateOptions& options = {});

  /// With the rules and the hooks of a language's own rewriter: those of ExprRewriter infer and check types.
  REFLIR_API SaturationReport Saturate(const Rewriter& rewriter, const SaturateOptions& options = {});

  /// Each way in which the pattern matches a pure class.
  REFLIR_API [[nodiscard]] std::vector<Found> Search(const pattern::Pattern<Any>& pattern) const;
  /// The same at one class.
  REFLIR_API [[nodiscard]] std::vector<Found> Search(Id id, const pattern::Pattern<Any>& pattern) const;

  /// The cheapest term of the class that it can find of this type, which costs no more than the one that was added.
  /// Throws a TypeError if there is none.
  REFLIR_API [[nodiscard]] ObjectRef Extract(Id id, const TypeInfo& type, const Cost& cost = {}) const;

  template <class T = Object>
  [[nodiscard]] auto Extract(Id id, const Cost& cost = {}) const {
    using Type = typename detail::HandleOf<T>::NodeType;
    return Downcast<Type>(Extract(id, TypeInfoOf<Type>(), cost));
  }

  /// A term for each id. They are chosen together, so what they share is paid for once, and is one node.
  REFLIR_API [[nodiscard]] std::vector<ObjectRef> Extract(const std::vector<Id>& ids, const Cost& cost = {}) const;

  /// All classes, oldest first, each with the nodes that a term of it may have.
  REFLIR_API [[nodiscard]] std::vector<Class> Classes() const;
  /// The term in which each class has the node `choose(class)`. Throws a ValueError if those form a cycle.
  REFLIR_API [[nodiscard]] ObjectRef Build(Id id, const std::function<Id(Id)>& choose) const;

  /// A term for each node of the class.
  REFLIR_API [[nodiscard]] std::vector<ObjectRef> Members(Id id) const;

  /// What is known of the class.
  template <class T>
  [[nodiscard]] T FactOf(Id id, const Fact<T>& fact) const {
    return fact.Ask([&](const detail::egraph::FactQuery& query) { Answer(id, query); });
  }

  /// The first term, and then a line `= term  // rule` for each step to the second. After `max_steps` it ends with
  /// `...`. Throws a ValueError if they are not equal, or if the graph was made without the option `explain`.
  REFLIR_API [[nodiscard]] std::string Explain(Id a, Id b, std::size_t max_steps = 1000) const;

  /// A drawing for Graphviz, with a box around each class.
  REFLIR_API [[nodiscard]] std::string ToDot() const;

  /// Nodes that have become the same count once.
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
