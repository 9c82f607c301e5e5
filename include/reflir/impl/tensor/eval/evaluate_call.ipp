// Defines what <reflir/eval/evaluate_call.hpp> declares.
#pragma once

#include <cstddef>
#include <optional>
#include <reflir/eval/evaluate_call.hpp>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/tensor/ir/type_of.hpp>
#include <string>
#include <vector>

namespace reflir {
namespace detail {

REFLIR_TENSOR_API std::string KernelName(const CallNode& call) {
  const OpNode* op = call.op.as<OpNode>();
  if (op == nullptr) throw TypeError("expected a call of an operator but found one of a ", call.op->GetTypeKey());
  if (op->name != "Opaque" || !call.attrs.defined()) return op->name.str();
  return QualifiedName(GetAttr(call.attrs, "domain").cast<String>(), GetAttr(call.attrs, "op_type").cast<String>());
}

inline bool AcceptsInputs(const Kernel& kernel, const std::vector<NDArray>& inputs) {
  return inputs.empty() || !inputs[0].defined() || kernel.Accepts(inputs[0]->dtype());
}

/// Checks what a kernel returned against the types that the type rule gave for the call.
inline void CheckResults(const CallNode& call, const std::vector<NDArray>& results) {
  const TupleTypeNode* tuple = call.checked_type_.as<TupleTypeNode>();
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i].defined()) throw TypeError("the kernel gave no tensor for output ", i);
    CheckFits(MakeConstant(results[i])->tensor_type(), tuple != nullptr ? tuple->fields[i] : call.checked_type(),
              "the kernel's output");
  }
}

REFLIR_TENSOR_API std::vector<NDArray> RunKernel(const Kernel& kernel, const CallNode& call,
                                                 const std::vector<NDArray>& inputs) {
  CheckInterrupt();
  if (!kernel.run) throw KeyError("there is no kernel for the operator ", Quoted(KernelName(call)));
  Array<Expr> constants;
  for (const NDArray& input : inputs) constants.push_back(input.defined() ? Expr(MakeConstant(input)) : Expr());
  const Call actual =
      MakeCall(call.op, constants, call.attrs, {.num_outputs = call.num_outputs, .name = call.name, .span = call.span});
  InferType(actual);
  try {
    if (!AcceptsInputs(kernel, inputs)) {
      throw TypeError("there is no kernel for ", inputs[0]->dtype().name(), ", only for ",
                      StrJoin(kernel.dtypes, [](DataType dtype) { return dtype.name(); }));
    }
    CheckResultBytes(BytesOf(actual->checked_type()), inputs);
    std::vector<NDArray> results = kernel.run(KernelContext(*actual, inputs));
    results.resize(call.num_outputs);
    CheckResults(*actual, results);
    return results;
  } catch (Error& error) {
    error.AddContext(Describe(*actual));
    throw;
  }
}

}  // namespace detail

REFLIR_TENSOR_API bool CanEvaluateCall(const Call& call, const std::vector<NDArray>& inputs) {
  if (call->op.as<OpNode>() == nullptr) return false;
  const std::optional<Kernel> kernel = FindKernel(detail::KernelName(*call));
  return kernel && detail::AcceptsInputs(*kernel, inputs);
}

REFLIR_TENSOR_API std::vector<NDArray> EvaluateCall(const Call& call, const std::vector<NDArray>& inputs) {
  return detail::RunKernel(ProcessWide<detail::KernelTable>().Get(detail::KernelName(*call)), *call, inputs);
}

}  // namespace reflir
