// Where each tensor of a graph lies in one arena.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/graph/reflector.hpp>
#include <vector>

namespace reflir {

/// For PlanMemory.
struct MemoryOptions {
  /// Every offset is a multiple of this.
  std::int64_t alignment = 64;
  /// Whether an elementwise operator or a reshape may write over an input that nothing reads later.
  bool in_place = true;
};

/// Where one value lies in the arena, and for which nodes it lives.
struct PlannedValue {
  String name;
  /// The positions of the node that writes the value and of the last that reads it. For an input `first` is 0, and for
  /// an output `last` is the graph's number of nodes.
  std::size_t first = 0;
  std::size_t last = 0;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  /// The name of the value that this one overwrites in place, or empty.
  String overwrites{};
};

/// The memory in which a function, a branch or a loop's body keeps its values while one node runs it.
struct PlannedFrame {
  /// The `name` of its plan among MemoryPlan::callees.
  String callee;
  /// The position of the node that runs it.
  std::size_t position = 0;
  /// The offsets in the callee's plan count from here.
  std::int64_t offset = 0;
};

/// Where the values of one function or body lie.
struct MemoryPlan {
  /// In the order of the nodes.
  std::vector<PlannedValue> values{};
  /// The size of the arena, with the frames.
  std::int64_t arena_bytes = 0;
  /// The most bytes that are live at one time, without alignment. No plan for this order of nodes can use fewer.
  std::int64_t peak_bytes = 0;
  /// "main", another function's name, or for a body one such as "y/then_branch".
  String name{};
  std::vector<PlannedFrame> frames{};
  /// In the plan of "main": the plan of every function and body that has a frame, at any depth.
  std::vector<MemoryPlan> callees{};
};

/// Places the values that the outputs need in one arena, for running them in the order of the nodes.
///
///     const MemoryPlan plan = PlanMemory(graph.FixSizes({{"batch", 1}}), {.alignment = 32});
///
/// Constants and weights are left out, and so is the inside of a function that names a target. Throws a ValueError that
/// names a value whose shape is not constant.
[[nodiscard]] REFLIR_TENSOR_API MemoryPlan PlanMemory(const Reflector& graph, const MemoryOptions& options = {});

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(graph);
#else
#include <reflir/impl/tensor/backend/memory.ipp>
#endif
