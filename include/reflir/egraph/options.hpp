// What an e-graph can be told, and what it reports.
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

/// A term that was added to an EGraph, or one of its nodes, and so its class. It is spelt `EGraph::Id`.
class EGraphId {
 public:
  EGraphId() = default;
  /// Whether the terms are equal is for `EGraph::Equal` to say.
  bool operator==(const EGraphId&) const = default;
  /// A number for tables of your own.
  [[nodiscard]] std::size_t index() const { return index_; }

 private:
  friend class EGraph;
  EGraphId(const void* graph, std::uint32_t index) : graph_(graph), index_(index) {}

  const void* graph_ = nullptr;
  std::uint32_t index_ = UINT32_MAX;
};

/// That a term is equal to another, or to any that matches a pattern.
struct Goal {
  Goal(EGraphId term, EGraphId other) : term(term), other(other) {}
  Goal(EGraphId term, pattern::Pattern<Any> pattern) : term(term), other(term), pattern(std::move(pattern)) {}

  EGraphId term;
  EGraphId other;
  std::optional<pattern::Pattern<Any>> pattern;
};

/// What a Fact does to a class. `Fact::Adding` and `Fact::Pruning` make one.
struct FactAction {
  std::string name;
  std::function<ObjectRef(const ObjectRef&)> term_for;
  bool prunes = false;
};

/// For making an EGraph.
struct EGraphOptions {
  /// Keeps what Explain needs, which costs time and memory in each merge.
  bool explain = false;
  /// An extracted term has no free variable that the added one lacks, even if that would be cheaper.
  bool own_variables = false;
};

/// For EGraph::Saturate.
struct SaturateOptions {
  std::size_t max_iterations = 100;
  /// 0 means 100,000, and 10 more for each node that the graph has at the start.
  std::size_t max_nodes = 0;
  /// With this bound the result depends on the machine.
  double max_seconds = std::numeric_limits<double>::max();
  /// A rule that has had this many new matches in one iteration rests for the next two. Both numbers double with each
  /// of its rests, and none goes on while the other rules find nothing. With 0 no rule rests.
  std::size_t backoff = 1000;
  /// The bound on searching. A try of a pattern is a step, and a call of your code is 50. With 0 it is 1,000 for each
  /// of `max_nodes`, and at least 100 million.
  std::size_t max_steps = 0;
  /// If there are any, it stops after the first iteration at whose end they all hold.
  std::vector<Goal> goals{};
  /// They are done before each iteration, until they add nothing.
  std::vector<FactAction> actions{};
};

/// Why Saturate returned: the rules add nothing, a bound was reached, or the goals hold.
enum class StopReason : std::uint8_t { kSaturated, kIterations, kNodes, kTime, kSteps, kGoal };

/// A rule counts as fired when it has merged two classes. `unsettled` has those that were cut short or fired last.
struct SaturationReport : RewriteReport {
  StopReason stop = StopReason::kSaturated;
  std::size_t iterations = 0;
  std::size_t nodes = 0;
  std::size_t classes = 0;
  double seconds = 0;
  /// How often each rule was made to rest.
  std::map<std::string, std::size_t> rested{};
};

/// What a term costs. By default that is its number of nodes. A node that is shared counts once.
class Cost {
 public:
  using Function = std::function<double(const ObjectRef&, std::span<const double>)>;

  Cost() = default;
  /// `own(node)` is what a node costs without its operands, which is at least 0.
  template <class Own>
    requires std::is_invocable_r_v<double, const Own&, const ObjectRef&>
  Cost(Own own)
      : function_([own = std::move(own)](const ObjectRef& node, std::span<const double> operands) {
          return std::accumulate(operands.begin(), operands.end(), 0.0) + static_cast<double>(own(node));
        }) {}
  /// `whole(node, costs of its operands)` is at least each of those, and does not fall when one of them rises. It
  /// sees the term as a tree.
  template <class Whole>
    requires(std::is_invocable_r_v<double, const Whole&, const ObjectRef&, std::span<const double>> &&
             !std::is_invocable_v<const Whole&, const ObjectRef&>)
  Cost(Whole whole) : function_(std::move(whole)), is_additive_(false) {}

  /// Empty by default.
  [[nodiscard]] const Function& function() const { return function_; }
  /// Whether it is a sum over the distinct nodes.
  [[nodiscard]] bool is_additive() const { return is_additive_; }

 private:
  Function function_;
  bool is_additive_ = true;
};

}  // namespace reflir
