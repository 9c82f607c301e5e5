// What an e-graph can be told, and what it reports.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <numeric>
#include <reflir/rewrite/rewriter.hpp>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace reflir {

/// For making an EGraph.
struct EGraphOptions {
  /// Keeps what Explain needs, which costs time and memory in each merge.
  bool explain = false;
};

/// The bounds of EGraph::Saturate.
struct SaturateOptions {
  std::size_t max_iterations = 100;
  /// 0 means 100,000, and 10 more for each node that the graph has at the start.
  std::size_t max_nodes = 0;
  /// With this bound the result depends on the machine.
  double max_seconds = std::numeric_limits<double>::max();
  /// A rule that has fired this often in one iteration rests for the next two. Both numbers double with each of its
  /// rests, and none goes on while the other rules find nothing. With 0 no rule rests.
  std::size_t backoff = 1000;
};

/// Why Saturate returned: the rules add nothing, or a bound was reached.
enum class StopReason : std::uint8_t { kSaturated, kIterations, kNodes, kTime };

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

/// What a term costs. By default that is its number of nodes, as a tree.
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
  /// `whole(node, costs of its operands)` is at least each of those, and does not fall when one of them rises.
  template <class Whole>
    requires(std::is_invocable_r_v<double, const Whole&, const ObjectRef&, std::span<const double>> &&
             !std::is_invocable_v<const Whole&, const ObjectRef&>)
  Cost(Whole whole) : function_(std::move(whole)) {}

  /// Empty by default.
  [[nodiscard]] const Function& function() const { return function_; }

 private:
  Function function_;
};

}  // namespace reflir
