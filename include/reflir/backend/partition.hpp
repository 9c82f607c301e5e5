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
  /// Where the functions run. Without one they run where their caller does.
  std::string target{};
  /// They are called "<name>_0" and so on. By default it is the target, or else "part".
  std::string name{};
  /// Their domain in an ONNX file.
  std::string domain = "local";
  /// A function that would have fewer calls is not made, and they stay in "main".
  std::size_t min_calls = 1;
};

/// A graph that computes the same, in which the calls that are `supported` have moved from "main" into as few functions
/// as can be without a cycle. Each holds its constants, and returns the values that are read outside it, under their
/// names. Dead calls stay behind. It takes linear time.
[[nodiscard]] REFLIR_TENSOR_API Reflector Partition(const Reflector& graph,
                                                    const std::function<bool(const ReflectorNode&)>& supported,
                                                    const PartitionOptions& options = {});

/// The same for the calls that a pattern spells out, such as both of `CallOf("Relu", CallOf("Conv"))`. Those of one
/// match stay in one function. A match does not count if something outside it reads a call other than its root.
[[nodiscard]] REFLIR_TENSOR_API Reflector Partition(const Reflector& graph,
                                                    const std::vector<pattern::Pattern<Any>>& supported,
                                                    const PartitionOptions& options = {});

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(graph);
#else
#include <reflir/impl/tensor/backend/partition.ipp>
#endif
