// Running one call of an operator on given tensors.
#pragma once

#include <reflir/eval/kernel.hpp>
#include <reflir/ir/infer_type.hpp>
#include <reflir/reflect/attrs.hpp>
#include <string>
#include <vector>

namespace reflir {
namespace detail {

REFLIR_TENSOR_API std::string KernelName(const CallNode& call);

/// The type rule runs first, with the inputs as constants. It checks them and gives the shapes of the results.
REFLIR_TENSOR_API std::vector<NDArray> RunKernel(const Kernel& kernel, const CallNode& call,
                                                 const std::vector<NDArray>& inputs);

}  // namespace detail

/// Whether `call` is of an operator whose kernel takes tensors like these.
[[nodiscard]] REFLIR_TENSOR_API bool CanEvaluateCall(const Call& call, const std::vector<NDArray>& inputs);

/// One tensor for each output of `call`, with `inputs` in place of its arguments. An absent input is null. Throws a
/// KeyError if there is no kernel, and otherwise errors that name the call and the types of its inputs.
[[nodiscard]] REFLIR_TENSOR_API std::vector<NDArray> EvaluateCall(const Call& call, const std::vector<NDArray>& inputs);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/eval/evaluate_call.ipp>
#endif
