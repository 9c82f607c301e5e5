// Moving the calls that a chip supports into functions of their own.
#pragma once

#include <cstddef>
#include <functional>
#include <reflir/graph/reflector.hpp>
#include <reflir/transform/expr_rewriter.hpp>
#include <string>
#include <vector>

namespace reflir {

/// For Partition.
struct PartitionOptions {
  /// The target on which the new functions run. If it is empty, they run where their caller does.
  std::string target{};
  /// The functions are called "<name>_0" and so on. The default is the target, or else "part".
  std::string name{};
  /// The domain that the functions have in an ONNX file.
  std::string domain = "local";
  /// A function with fewer calls than this is not made, and those calls stay where they are.
  std::size_t min_calls = 1;
};

/// Returns an equivalent graph in which the `supported` calls have moved into new functions, as few as is possible
/// without a cycle.
///
///     const auto supported = [](const ReflectorNode& node) { return node.op() == "Conv" || node.op() == "Relu"; };
///     const Reflector split = Partition(graph, supported, {.name = "npu"});
///
/// Each function holds its own constants, and returns the values that are read outside it, under their names. Dead
/// calls are not moved. It takes linear time.
[[nodiscard]] REFLIR_TENSOR_API Reflector Partition(const Reflector& graph,
                                                    const std::function<bool(const ReflectorNode&)>& supported,
                                                    const PartitionOptions& options = {});

/// Partitions by patterns. Every call that a pattern spells out is supported, such as both in `CallOf("Relu",
/// CallOf("Conv"))`, and the calls of one match go in one function. A match is ignored if something outside it reads a
/// call other than its root.
[[nodiscard]] REFLIR_TENSOR_API Reflector Partition(const Reflector& graph,
                                                    const std::vector<pattern::Pattern<Any>>& supported,
                                                    const PartitionOptions& options = {});

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(graph);
#else
#include <reflir/impl/tensor/backend/partition.ipp>
#endif
