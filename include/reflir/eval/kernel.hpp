// The process-wide table of kernels, which compute an operator's results.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <reflir/core/process_wide.hpp>
#include <reflir/ir/op.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

namespace detail {

/// The least that a value of this type takes. It is a double because the product may be huge.
inline double BytesOf(const Type& type) {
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

/// An input that is given twice counts once.
inline std::size_t BytesOf(std::vector<NDArray> inputs) {
  std::ranges::sort(inputs, {}, [](const NDArray& input) { return input.get(); });
  std::size_t total = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].defined() && (i == 0 || !inputs[i].same_as(inputs[i - 1]))) total += inputs[i]->nbytes();
  }
  return total;
}

inline void CheckResultBytes(double bytes, const std::vector<NDArray>& inputs) {
  if (bytes > static_cast<double>(ValueOfLimit(&Limits::max_result_bytes)) &&
      bytes > static_cast<double>(BytesOf(inputs))) {
    ThrowBeyond(&Limits::max_result_bytes, "the result is too large");
  }
}

}  // namespace detail

/// A call on actual tensors, which the operator's type rule has accepted.
class KernelContext {
 public:
  KernelContext(const CallNode& call, const std::vector<NDArray>& inputs)
      : call_(&call),
        inputs_(&inputs),
        attrs_(call.attrs.defined() ? call.attrs : Downcast<Op>(call.op)->DefaultAttrs()) {}

  /// An absent optional input is null.
  [[nodiscard]] const std::vector<NDArray>& inputs() const { return *inputs_; }
  /// How many results the call has.
  [[nodiscard]] std::size_t num_outputs() const { return call_->num_outputs; }
  /// False for an absent optional input.
  [[nodiscard]] bool has_input(std::size_t index) const { return index < inputs().size() && inputs()[index].defined(); }
  /// Throws a TypeError for an absent one.
  [[nodiscard]] const NDArray& input(std::size_t index) const {
    if (!has_input(index)) throw TypeError("input ", index, " is absent");
    return inputs()[index];
  }

  /// The call's attributes, or the operator's defaults.
  [[nodiscard]] const ObjectRef& attrs() const { return attrs_; }
  template <class Attrs>
  [[nodiscard]] const Attrs& attrs() const {
    return TypeContext(*call_, attrs_).attrs<Attrs>();
  }

  /// False if the type rule leaves it open, as it must where it depends on the data.
  [[nodiscard]] bool has_output_shape(std::size_t index = 0) const {
    const TensorTypeNode* type = FindOutputType(index);
    return type != nullptr && type->ranked &&
           std::all_of(type->shape.begin(), type->shape.end(), [](const Dim& dim) { return as_const_int(dim); });
  }
  /// What the type rule gives for these inputs. Both throw if it does not say.
  [[nodiscard]] DataType output_dtype(std::size_t index = 0) const { return OutputType(index).dtype; }
  [[nodiscard]] std::vector<std::int64_t> output_shape(std::size_t index = 0) const {
    if (!OutputType(index).ranked) throw TypeError("the type rule gives no shape for output ", index);
    return ConvertToConstants(OutputType(index).shape);
  }
  /// An uninitialised tensor of that type.
  [[nodiscard]] NDArray NewOutput(std::size_t index = 0) const {
    return NDArray::Empty(output_shape(index), output_dtype(index));
  }

 private:
  [[nodiscard]] const TensorTypeNode* FindOutputType(std::size_t index) const {
    detail::CheckIndex(index, num_outputs(), "a call's list of outputs");
    const TupleTypeNode* tuple = call_->checked_type_.as<TupleTypeNode>();
    return tuple != nullptr ? tuple->fields[index].as<TensorTypeNode>() : call_->checked_type_.as<TensorTypeNode>();
  }

  [[nodiscard]] const TensorTypeNode& OutputType(std::size_t index) const {
    const TensorTypeNode* type = FindOutputType(index);
    if (type == nullptr) throw TypeError("the type rule gives no tensor type for output ", index);
    return *type;
  }

  const CallNode* call_;
  const std::vector<NDArray>* inputs_;
  ObjectRef attrs_;
};

/// What REFLIR_REGISTER_KERNEL takes: how to compute an operator.
struct Kernel {
  /// Returns at least as many tensors as the call has outputs. They are checked against the type rule.
  std::function<std::vector<NDArray>(const KernelContext&)> run{};
  /// The dtypes that the first input may have. An empty list allows any.
  std::vector<DataType> dtypes{};

  /// Whether a call's first input may have this dtype.
  [[nodiscard]] bool Accepts(DataType dtype) const {
    return dtypes.empty() || std::find(dtypes.begin(), dtypes.end(), dtype) != dtypes.end();
  }
};

namespace detail {

struct KernelTable : NamedTable<Kernel> {
  static constexpr std::string_view kStateName = "reflir.kernels";
  KernelTable()
      : NamedTable("kernel", "include <reflir/eval.hpp> in one source file, or add it with REFLIR_REGISTER_KERNEL") {}
};

}  // namespace detail

/// A kernel has its operator's name. That of an opaque call is "<domain>.<op_type>", such as "caffe2.RoIAlign"; ONNX's
/// default domain is "ai.onnx".
[[nodiscard]] inline std::optional<Kernel> FindKernel(std::string_view name) {
  return ProcessWide<detail::KernelTable>().Find(name);
}

/// In alphabetical order.
[[nodiscard]] inline std::vector<std::string> ListKernels() { return ProcessWide<detail::KernelTable>().Names(); }

/// Adds a kernel now. Throws a ValueError if the name is taken.
inline void RegisterKernel(std::string_view name, Kernel kernel, RegisterOptions options = {}) {
  if (!kernel.run) throw ValueError("the kernel ", detail::Quoted(name), " has no function");
  ProcessWide<detail::KernelTable>().Add(name, std::move(kernel), options);
}

}  // namespace reflir

/// At namespace scope, in a header or a source file:
/// `REFLIR_REGISTER_KERNEL("Twice", {.run = &Twice, .dtypes = {DataType::Float(32)}});`
#define REFLIR_REGISTER_KERNEL(name, ...) \
  REFLIR_REGISTRATION = ::reflir::detail::TableEntry<::reflir::detail::KernelTable> { REFLIR_SITE, name, __VA_ARGS__ }
