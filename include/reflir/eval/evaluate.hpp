// Computing named values of a module. The kernels come from <reflir/eval.hpp>, in one source file of the program.
#pragma once

#include <reflir/eval/evaluate_call.hpp>
#include <reflir/eval/target.hpp>
#include <reflir/ir/parts.hpp>
#include <reflir/ir/results.hpp>
#include <reflir/serial/binary.hpp>
#include <string>
#include <vector>

namespace reflir {

/// Computes the values of "main" that `outputs` names, or the function's results if `outputs` is empty. `feeds` has the
/// input tensors by name.
///
///     const NDArray x = NDArray::FromValues<float>({2}, {-1, 3});
///     Map<String, NDArray> results = Evaluate(module, {{"x", x}}, {"relu"});
///
/// Only the calls that those values depend on run, and only the inputs that they depend on need feeds. An input that
/// has a default may be fed too. A function that names a target runs on that target. Before anything runs, the feeds
/// are checked against the inputs' types, and a KeyError lists all the operators that have no kernel.
[[nodiscard]] REFLIR_TENSOR_API Map<String, NDArray> Evaluate(const Module& given, const Map<String, NDArray>& feeds,
                                                              const std::vector<std::string>& outputs = {});

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(graph);
#else
#include <reflir/impl/tensor/eval/evaluate.ipp>
#endif
