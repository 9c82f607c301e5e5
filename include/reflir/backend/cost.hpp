// What running a graph takes, as formulas where its sizes are symbolic.
#pragma once

#include <reflir/graph/reflector.hpp>
#include <vector>

namespace reflir {

/// The cost of one value. A member is null where it is not known.
struct ValueCost {
  /// Multiply-accumulates of products, convolutions, recurrent layers and attention. Other operators have none. A
  /// call's count is under its first output. A branch counts as its dearer side, and a loop as its body times the
  /// number of iterations.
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
  /// The most bytes of those other values that live at one time, as in a MemoryPlan. It assumes that no size is 0.
  Dim peak_bytes = 0;
};

/// The multiply-accumulates and bytes of each value, and their totals.
[[nodiscard]] REFLIR_TENSOR_API GraphCost CostOf(const Reflector& graph);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(graph);
#else
#include <reflir/impl/tensor/backend/cost.ipp>
#endif
