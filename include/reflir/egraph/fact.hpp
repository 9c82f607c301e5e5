// What is known about each class of an e-graph, such as a constant value or an interval.
#pragma once

#include <concepts>
#include <deque>
#include <functional>
#include <memory>
#include <reflir/impl/egraph/state.hpp>
#include <utility>

namespace reflir {

class EGraph;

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
    detail::egraph::CheckTerm(term);
    if (detail::egraph::View* view = detail::egraph::View::Current()) {
      if (const auto id = view->IdOf(term.get()); id != detail::egraph::kNone) return At(*view->state, id);
    }
    const auto alone = std::make_unique<detail::egraph::State>(false);
    return At(*alone, alone->graph.Add(term, 0));
  }

 private:
  friend class EGraph;
  using Id = detail::egraph::Id;

  struct Rules {
    std::function<T(const ObjectRef&, const Fact&)> make;
    std::function<T(const T&, const T&)> join;
  };

  class Table final : public detail::egraph::FactTable {
   public:
    explicit Table(const Fact& fact) : fact_(fact) {}
    std::deque<T> values;

   private:
    bool Make(const ObjectRef& node, Id root) override {
      T value = fact_.rules_->make(node, fact_);
      return root < values.size() ? Store(root, value) : (values.push_back(std::move(value)), true);
    }
    bool Join(Id root, Id other) override { return Store(root, values[other]); }

    bool Store(Id root, const T& value) {
      T joined = fact_.rules_->join(values[root], value);
      return !(joined == values[root]) && (values[root] = std::move(joined), true);
    }

    Fact fact_;
  };

  T At(detail::egraph::State& state, Id id) const {
    auto known = std::ranges::find(state.facts, rules_.get(), [](const auto& entry) { return entry.first; });
    const bool is_new = known == state.facts.end();
    if (is_new) known = state.facts.emplace(known, rules_.get(), std::make_unique<Table>(*this));
    auto& table = static_cast<Table&>(*known->second);
    if (is_new || !table.Has(state.graph.Find(id))) table.Update(state, state.graph);
    return table.values[state.graph.Find(id)];
  }

  std::shared_ptr<const Rules> rules_;
};

}  // namespace reflir
