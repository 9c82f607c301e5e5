// Defines what <reflir/eval/kernel.hpp> declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/eval/kernel.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

REFLIR_TENSOR_API double BytesOf(const Type& type) {
  const TupleTypeNode* tuple = type.as<TupleTypeNode>();
  double total = 0;
  for (const Type& field : tuple != nullptr ? tuple->fields : Array<Type>{type}) {
    const TensorTypeNode* tensor = field.as<TensorTypeNode>();
    if (tensor == nullptr || !tensor->ranked) continue;
    auto bytes = static_cast<double>(tensor->dtype.bytes());
    for (const Dim& dim : tensor->shape) {
      const double size = as_const_int(dim) != nullptr ? static_cast<double>(*as_const_int(dim)) : 0;
      bytes = std::min(bytes * size, 0x1p64);
    }
    total += bytes;
  }
  return total;
}

REFLIR_TENSOR_API std::size_t BytesOf(std::vector<NDArray> inputs) {
  std::ranges::sort(inputs, {}, [](const NDArray& input) { return input.get(); });
  std::size_t total = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].defined() && (i == 0 || !inputs[i].same_as(inputs[i - 1]))) total += inputs[i]->nbytes();
  }
  return total;
}

REFLIR_TENSOR_API void CheckResultBytes(double bytes, const std::vector<NDArray>& inputs) {
  if (bytes > static_cast<double>(ValueOfLimit(&Limits::max_result_bytes)) &&
      bytes > static_cast<double>(BytesOf(inputs))) {
    ThrowBeyond(&Limits::max_result_bytes, "the result is too large");
  }
}

}  // namespace detail

REFLIR_TENSOR_API const NDArray& KernelContext::input(std::size_t index) const {
  if (!has_input(index)) throw TypeError("input ", index, " is absent");
  return inputs()[index];
}

REFLIR_TENSOR_API bool KernelContext::has_output_shape(std::size_t index) const {
  const TensorTypeNode* type = FindOutputType(index);
  return type != nullptr && type->ranked &&
         std::all_of(type->shape.begin(), type->shape.end(), [](const Dim& dim) { return as_const_int(dim); });
}

REFLIR_TENSOR_API std::vector<std::int64_t> KernelContext::output_shape(std::size_t index) const {
  if (!OutputType(index).ranked) throw TypeError("the type rule gives no shape for output ", index);
  return ConvertToConstants(OutputType(index).shape);
}

REFLIR_TENSOR_API const TensorTypeNode* KernelContext::FindOutputType(std::size_t index) const {
  detail::CheckIndex(index, num_outputs(), "a call's list of outputs");
  const TupleTypeNode* tuple = call_->checked_type_.as<TupleTypeNode>();
  return tuple != nullptr ? tuple->fields[index].as<TensorTypeNode>() : call_->checked_type_.as<TensorTypeNode>();
}

REFLIR_TENSOR_API const TensorTypeNode& KernelContext::OutputType(std::size_t index) const {
  const TensorTypeNode* type = FindOutputType(index);
  if (type == nullptr) throw TypeError("the type rule gives no tensor type for output ", index);
  return *type;
}

REFLIR_TENSOR_API std::optional<Kernel> FindKernel(std::string_view name) {
  return ProcessWide<detail::KernelTable>().Find(name);
}

REFLIR_TENSOR_API std::vector<std::string> ListKernels() { return ProcessWide<detail::KernelTable>().Names(); }

REFLIR_TENSOR_API void RegisterKernel(std::string_view name, Kernel kernel, RegisterOptions options) {
  if (!kernel.run) throw ValueError("the kernel ", detail::Quoted(name), " has no function");
  ProcessWide<detail::KernelTable>().Add(name, std::move(kernel), options);
}

}  // namespace reflir
