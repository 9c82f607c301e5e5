// Running one call of an operator on given tensors.
#pragma once

#include <reflir/eval/kernel.hpp>
#include <reflir/ir/infer_type.hpp>
#include <reflir/reflect/attrs.hpp>
#include <string>
#include <vector>

namespace reflir {
namespace detail {

/// The name under which the call's kernel is registered. See FindKernel.
REFLIR_TENSOR_API std::string KernelName(const CallNode& call);

/// Runs `kernel` for `call` on `inputs`. The operator's type rule runs first, with the inputs as constants, to check
/// them and to give the types of the results.
REFLIR_TENSOR_API std::vector<NDArray> RunKernel(const Kernel& kernel, const CallNode& call,
                                                 const std::vector<NDArray>& inputs);

}  // namespace detail

/// Whether `call` calls an operator that has a kernel, and that kernel accepts the dtype of the first input.
[[nodiscard]] REFLIR_TENSOR_API bool CanEvaluateCall(const Call& call, const std::vector<NDArray>& inputs);

/// Runs `call` with `inputs` in place of its arguments, and returns one tensor for each output.
///
///     const Call relu = MakeCall(GetOp("Relu"), {MakeVar("x")});
///     const NDArray y = EvaluateCall(relu, {NDArray::FromValues<float>({2}, {-1, 3})})[0];  // {0, 3}
///
/// An absent input is null. Throws a KeyError if there is no kernel. Other errors name the call and the types of its
/// inputs.
[[nodiscard]] REFLIR_TENSOR_API std::vector<NDArray> EvaluateCall(const Call& call, const std::vector<NDArray>& inputs);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/eval/evaluate_call.ipp>
#endif
