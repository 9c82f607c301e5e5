// E-class analyses: what is known about each class of an e-graph, such as a constant value or an interval.
#pragma once

#include <concepts>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <reflir/algo/equal.hpp>
#include <reflir/algo/variable_hash.hpp>
#include <reflir/algo/walk.hpp>
#include <reflir/egraph/options.hpp>
#include <reflir/impl/egraph/fact_query.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/rewrite/matched.hpp>
#include <reflir/source/span.hpp>
#include <string>
#include <utility>

namespace reflir {

class EGraph;

namespace detail::egraph {

REFLIR_API void AskAboutTerm(const ObjectRef& term, const FactQuery& query);

}  // namespace detail::egraph

/// Whether two terms are in the same class, when it is called from a guard or a rule of an e-graph. A term that the
/// graph lacks is added, so the rules may prove the two equal later. Outside an e-graph it is StructuralEqual, so a
/// Rewriter can use the same guards.
REFLIR_API [[nodiscard]] bool KnownEqual(const ObjectRef& a, const ObjectRef& b);

/// An e-class analysis, which gives each class a value of type T. This one knows the terms that are sure to be even:
///
///     const Fact<bool> is_even(
///         [](const ObjectRef& node, const Fact<bool>& of) {
///           if (const auto* mul = node.as<Mul>()) return of(mul->a) || of(mul->b);
///           return node.as<Num>() != nullptr && node.as<Num>()->value % 2 == 0;
///         },
///         [](bool a, bool b) { return a || b; });
///     const bool known = graph.FactOf(id, is_even);
///
/// A Fact belongs to no graph. Each graph computes its values when it is first asked for them. Copies of a Fact count
/// as the same fact.
template <std::equality_comparable T>
class Fact {
 public:
  /// `make(node, of)` computes the value for one node, where `of(operand)` gives the value of an operand's class.
  /// `join(a, b)` combines two values that are both true of the same class.
  Fact(std::function<T(const ObjectRef&, const Fact&)> make, std::function<T(const T&, const T&)> join)
      : rules_(std::make_shared<const Rules>(Rules{std::move(make), std::move(join)})) {
    if (!rules_->make || !rules_->join) throw ValueError("a fact needs both of its functions");
  }

  /// Returns the value for the term's class, when it is called from a guard, a rule or a cost function of an e-graph.
  /// For any other term it computes the value from that term alone, which takes a walk of it. So a Rewriter can use the
  /// same guards.
  [[nodiscard]] T operator()(const ObjectRef& term) const {
    return Ask([&](const detail::egraph::FactQuery& query) { detail::egraph::AskAboutTerm(term, query); });
  }

  /// Makes an action for SaturateOptions::actions, such as constant folding. It adds the term `term_for(value)` to each
  /// class, unless that term is null.
  [[nodiscard]] FactAction Adding(std::string name, std::function<ObjectRef(const T&)> term_for) const {
    if (!term_for) throw ValueError("the action ", detail::Quoted(name), " has no function");
    return {std::move(name), [fact = *this, term_for](const ObjectRef& term) { return term_for(fact(term)); }, false};
  }

  /// Makes an action like that of Adding, which then also removes the other e-nodes of the class, except for leaves. No
  /// rule matches a removed e-node, and it is never extracted.
  [[nodiscard]] FactAction Pruning(std::string name, std::function<ObjectRef(const T&)> term_for) const {
    FactAction action = Adding(std::move(name), std::move(term_for));
    action.prunes = true;
    return action;
  }

 private:
  friend class EGraph;
  using Id = std::uint32_t;

  struct Rules {
    std::function<T(const ObjectRef&, const Fact&)> make;
    std::function<T(const T&, const T&)> join;
  };

  /// The values of this fact in one graph, indexed by class.
  class Table final : public detail::egraph::FactValues {
   public:
    explicit Table(const Fact& fact) : fact_(fact) {}
    std::deque<T> values;

   private:
    bool Make(const ObjectRef& node, Id root) override {
      T value = fact_.rules_->make(node, fact_);
      if (root < values.size()) return Store(root, value);
      values.push_back(std::move(value));
      return true;
    }
    bool Join(Id root, Id other) override { return Store(root, values[other]); }

    bool Store(Id root, const T& value) {
      T joined = fact_.rules_->join(values[root], value);
      if (joined == values[root]) return false;
      values[root] = std::move(joined);
      return true;
    }

    Fact fact_;
  };

  /// Makes a type-erased query for this fact, has `answer` run it, and returns the value that was read.
  T Ask(detail::Callback<void(const detail::egraph::FactQuery&)> answer) const {
    std::optional<T> value;
    answer({rules_.get(), [&] { return new Table(*this); },
            [&](const detail::egraph::FactValues& all, Id root) {
              value.emplace(static_cast<const Table&>(all).values[root]);
            }});
    return std::move(*value);
  }

  std::shared_ptr<const Rules> rules_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/egraph/fact.ipp>
#endif
