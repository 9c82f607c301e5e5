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

/// Computes the values of "main" that `outputs` names, or its results if that is empty. Only what they depend on
/// runs, and only the inputs that they depend on need feeds. An input with a default may have one.
/// Before anything runs, it throws a KeyError that lists
/// all operators without a kernel, and checks the feeds against the inputs' types. A function that names a
/// target runs there.
[[nodiscard]] REFLIR_TENSOR_API Map<String, NDArray> Evaluate(const Module& given, const Map<String, NDArray>& feeds,
                                                              const std::vector<std::string>& outputs = {});

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(graph);
#else
#include <reflir/impl/tensor/eval/evaluate.ipp>
#endif
