// An e-graph over any node types. docs/guides/egraph.md describes it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/algo/dot.hpp>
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
}  // namespace detail::egraph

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
    Id(const void* graph, std::uint32_t index) : graph_(graph), index_(index) {}

    const void* graph_ = nullptr;
    std::uint32_t index_ = UINT32_MAX;
  };

  REFLIR_API explicit EGraph(EGraphOptions options = {});

  /// Gives an id for the term and its class. A term that the graph has already adds nothing.
  REFLIR_API Id Add(const ObjectRef& term);

  /// Takes the two for equal from now on, outside binders. False if they were. Throws a ValueError if one is impure,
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

  /// The cheapest term of the class that is of this type. Throws a TypeError if there is none.
  REFLIR_API [[nodiscard]] ObjectRef Extract(Id id, const TypeInfo& type, const Cost& cost = {}) const;

  template <class T = Object>
  [[nodiscard]] auto Extract(Id id, const Cost& cost = {}) const {
    using Type = typename detail::HandleOf<T>::NodeType;
    return Downcast<Type>(Extract(id, TypeInfoOf<Type>(), cost));
  }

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

  REFLIR_API SaturationReport Saturate(const Rewriter& rewriter, bool is_plain, const SaturateOptions& options);

  detail::Owned state_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/egraph/egraph.ipp>
#endif
