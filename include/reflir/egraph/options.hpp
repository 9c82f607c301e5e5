// The options of an e-graph, its cost functions, and the report of a saturation.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <reflir/rewrite/rewriter.hpp>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace reflir {

class EGraph;

/// Identifies a term that was added to an EGraph, or one of its e-nodes, and through that a class. Write it as
/// `EGraph::Id`.
class EGraphId {
 public:
  EGraphId() = default;
  /// Compares the ids themselves. To ask whether two terms are equal, use `EGraph::Equal`.
  bool operator==(const EGraphId&) const = default;
  /// A small number that identifies the e-node, to index tables of your own.
  [[nodiscard]] std::size_t index() const { return index_; }

 private:
  friend class EGraph;
  EGraphId(const void* graph, std::uint32_t index) : graph_(graph), index_(index) {}

  const void* graph_ = nullptr;
  std::uint32_t index_ = UINT32_MAX;
};

/// A condition on which Saturate stops early: that `term` is equal to `other`, or that its class matches a pattern.
struct Goal {
  Goal(EGraphId term, EGraphId other) : term(term), other(other) {}
  Goal(EGraphId term, pattern::Pattern<Any> pattern) : term(term), other(term), pattern(std::move(pattern)) {}

  EGraphId term;
  EGraphId other;
  std::optional<pattern::Pattern<Any>> pattern;
};

/// A change that a Fact makes to each class during saturation. `Fact::Adding` and `Fact::Pruning` make one.
struct FactAction {
  std::string name;
  std::function<ObjectRef(const ObjectRef&)> term_for;
  bool prunes = false;
};

/// The options for constructing an EGraph.
struct EGraphOptions {
  /// Records what Explain needs, which costs time and memory in each merge.
  bool explain = false;
  /// Keeps an extracted term from using a free variable that the added term lacks, even if that would be cheaper.
  bool own_variables = false;
};

/// The limits, goals and actions of EGraph::Saturate.
struct SaturateOptions {
  std::size_t max_iterations = 100;
  /// The limit on the number of e-nodes. 0 means 100,000, plus 10 for each e-node that the graph has at the start.
  std::size_t max_nodes = 0;
  /// The time limit. If you set it, the result depends on the speed of the machine.
  double max_seconds = std::numeric_limits<double>::max();
  /// Back-off: a rule that finds more than this many new matches in one iteration is disabled for the next two. Both
  /// numbers double each time that this happens to the rule. All rules are enabled again as soon as an iteration adds
  /// nothing. 0 turns back-off off.
  std::size_t backoff = 1000;
  /// The limit on the work of searching. One try of a pattern is a step, and a call of your code is 50 steps. 0 means
  /// 1,000 times `max_nodes`, and at least 100 million.
  std::size_t max_steps = 0;
  /// If there are goals, saturation stops as soon as they all hold. They are checked between iterations.
  std::vector<Goal> goals{};
  /// The actions run before each iteration, and are repeated until they add nothing.
  std::vector<FactAction> actions{};
};

/// Why Saturate returned: the rules add nothing, a limit was reached, or the goals hold.
enum class StopReason : std::uint8_t { kSaturated, kIterations, kNodes, kTime, kSteps, kGoal };

/// What Saturate did. A rule counts as fired each time that it merges two classes. If the run stopped early,
/// `unsettled` names the rules whose last search fired or was cut short.
struct SaturationReport : RewriteReport {
  StopReason stop = StopReason::kSaturated;
  std::size_t iterations = 0;
  std::size_t nodes = 0;
  std::size_t classes = 0;
  double seconds = 0;
  /// How often back-off disabled each rule.
  std::map<std::string, std::size_t> rested{};
};

/// The cost function of an extraction. By default a term costs its number of nodes, and a shared node counts once.
///
///     const Cost slow_multiply = [](const ObjectRef& node) { return node.as<Mul>() != nullptr ? 4.0 : 1.0; };
///     const Ref<Expr> best = graph.Extract<Expr>(id, slow_multiply);
class Cost {
 public:
  using Function = std::function<double(const ObjectRef&, std::span<const double>)>;

  Cost() = default;
  /// Makes an additive cost. `own(node)` returns what the node costs without its operands, which must be at least 0.
  template <class Own>
    requires std::is_invocable_r_v<double, const Own&, const ObjectRef&>
  Cost(Own own)
      : function_([own = std::move(own)](const ObjectRef& node, std::span<const double> operands) {
          return std::accumulate(operands.begin(), operands.end(), 0.0) + static_cast<double>(own(node));
        }) {}
  /// Makes a cost that sees the term as a tree, such as its depth. `whole(node, operand_costs)` returns the cost of the
  /// whole term. That must be at least the cost of each operand, and must not fall when one of those rises.
  template <class Whole>
    requires(std::is_invocable_r_v<double, const Whole&, const ObjectRef&, std::span<const double>> &&
             !std::is_invocable_v<const Whole&, const ObjectRef&>)
  Cost(Whole whole) : function_(std::move(whole)), is_additive_(false) {}

  /// The function that was given, in the form that takes the operands' costs. It is empty for the default cost.
  [[nodiscard]] const Function& function() const { return function_; }
  /// Whether the cost of a term is a sum over its distinct nodes.
  [[nodiscard]] bool is_additive() const { return is_additive_; }

 private:
  Function function_;
  bool is_additive_ = true;
};

}  // namespace reflir
