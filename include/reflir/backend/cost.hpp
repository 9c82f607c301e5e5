// What running a graph takes, as formulas where its sizes are symbolic.
#pragma once

#include <reflir/graph/reflector.hpp>
#include <vector>

namespace reflir {

/// Either is null where it is not known.
struct ValueCost {
  /// Multiply-accumulates of products, convolutions, recurrent layers and attention. Other operators have none. A
  /// call's count under its first output.
  Dim macs{};
  Dim bytes{};
};

/// The totals leave out what is not known, and what the outputs do not need.
struct GraphCost {
  /// By position.
  std::vector<ValueCost> values{};
  Dim macs = 0;
  /// Of constants and weights, and of all other values.
  Dim weight_bytes = 0;
  Dim value_bytes = 0;
  /// The most of the latter that lives at one time, as in a MemoryPlan. It takes no size to be 0.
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
