// The arithmetic and memory that running a graph takes, as formulas if its dimensions are symbolic.
#pragma once

#include <reflir/graph/reflector.hpp>
#include <vector>

namespace reflir {

/// The cost of one value. A member is null where it is not known.
struct ValueCost {
  /// The multiply-accumulates of matrix multiplications, convolutions, recurrent layers and attention. Other operators
  /// have none. A call's count is under its first output. An If counts as its more expensive branch, and a loop as its
  /// body times the number of iterations.
  Dim macs{};
  Dim bytes{};
};

/// The cost of a graph. The totals include functions and bodies. They leave out what is not known, and what the outputs
/// do not need.
struct GraphCost {
  /// For each node of the graph, by position.
  std::vector<ValueCost> values{};
  Dim macs = 0;
  /// The bytes of the constants and weights, and those of all other values.
  Dim weight_bytes = 0;
  Dim value_bytes = 0;
  /// The most bytes of those other values that are live at one time, as in a MemoryPlan. The formula assumes that no
  /// dimension is 0.
  Dim peak_bytes = 0;
};

/// Counts the multiply-accumulates and bytes of each value, and their totals.
///
///     const Dim macs = CostOf(graph).macs;  // 32 * n, if the graph is one MatMul of [n, 4] and [4, 8].
[[nodiscard]] REFLIR_TENSOR_API GraphCost CostOf(const Reflector& graph);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(graph);
#else
#include <reflir/impl/tensor/backend/cost.ipp>
#endif
