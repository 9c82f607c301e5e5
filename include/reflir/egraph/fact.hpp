// What is known about each class of an e-graph, such as a constant value or an interval.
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

/// In a guard or a rule of an e-graph, whether the terms are in one class. One that the graph lacks is added, so the
/// rules may yet prove them equal. Elsewhere it is StructuralEqual, so a Rewriter can use the same guards.
REFLIR_API [[nodiscard]] bool KnownEqual(const ObjectRef& a, const ObjectRef& b);

/// It belongs to no graph: each works it out when it is first asked for there. Copies are the same fact.
template <std::equality_comparable T>
class Fact {
 public:
  /// `make(node, of)` says what one node tells, where `of(operand)` is what is known of an operand.
  /// `join(a, b)` says what follows if both are true of one value.
  Fact(std::function<T(const ObjectRef&, const Fact&)> make, std::function<T(const T&, const T&)> join)
      : rules_(std::make_shared<const Rules>(Rules{std::move(make), std::move(join)})) {
    if (!rules_->make || !rules_->join) throw ValueError("a fact needs both of its functions");
  }

  /// In a guard, a rule or a cost of an e-graph, this is what is known of the term's class. Of any other term it is
  /// what the term alone tells, which takes a walk of it. So a Rewriter can use the same guards.
  [[nodiscard]] T operator()(const ObjectRef& term) const {
    return Ask([&](const detail::egraph::FactQuery& query) { detail::egraph::AskAboutTerm(term, query); });
  }

  /// For SaturateOptions::actions. Each class gets the term that `term_for(value)` gives, unless that is null.
  [[nodiscard]] FactAction Adding(std::string name, std::function<ObjectRef(const T&)> term_for) const {
    if (!term_for) throw ValueError("the action ", detail::Quoted(name), " has no function");
    return {std::move(name), [fact = *this, term_for](const ObjectRef& term) { return term_for(fact(term)); }, false};
  }

  /// The same, and the class then loses its other nodes but for leaves. No rule matches them, and none is extracted.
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
