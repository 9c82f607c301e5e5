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
#include <vector>

namespace reflir {

namespace detail {

/// A lower bound on the bytes that a value of this type takes. It is a double because the product may be huge.
REFLIR_TENSOR_API double BytesOf(const Type& type);

/// The total bytes of `inputs`. A tensor that is given twice counts once.
REFLIR_TENSOR_API std::size_t BytesOf(std::vector<NDArray> inputs);

/// Throws a LimitError if `bytes` exceeds both max_result_bytes and the total bytes of `inputs`.
REFLIR_TENSOR_API void CheckResultBytes(double bytes, const std::vector<NDArray>& inputs);

}  // namespace detail

/// The argument of a kernel: a call on actual tensors, which the operator's type rule has accepted.
///
///     std::vector<NDArray> Twice(const KernelContext& context) {
///       NDArray result = context.NewOutput();
///       std::ranges::transform(context.input(0)->values<float>(), result.mutable_values<float>().begin(),
///                              [](float x) { return 2 * x; });
///       return {result};
///     }
class KernelContext {
 public:
  KernelContext(const CallNode& call, const std::vector<NDArray>& inputs)
      : call_(&call),
        inputs_(&inputs),
        attrs_(call.attrs.defined() ? call.attrs : Downcast<Op>(call.op)->DefaultAttrs()) {}

  /// All the input tensors. An absent optional input is null.
  [[nodiscard]] const std::vector<NDArray>& inputs() const { return *inputs_; }
  /// How many results the call has.
  [[nodiscard]] std::size_t num_outputs() const { return call_->num_outputs; }
  /// False for an absent optional input.
  [[nodiscard]] bool has_input(std::size_t index) const { return index < inputs().size() && inputs()[index].defined(); }
  /// One input tensor. Throws a TypeError if it is absent.
  [[nodiscard]] REFLIR_TENSOR_API const NDArray& input(std::size_t index) const;

  /// The call's attributes, or the operator's defaults.
  [[nodiscard]] const ObjectRef& attrs() const { return attrs_; }
  template <class Attrs>
  [[nodiscard]] const Attrs& attrs() const {
    return TypeContext(*call_, attrs_).attrs<Attrs>();
  }

  /// Whether the type rule gave a constant shape for the output. It cannot if the shape depends on the data.
  [[nodiscard]] REFLIR_TENSOR_API bool has_output_shape(std::size_t index = 0) const;
  /// The dtype and the shape that the type rule gives an output for these inputs. Each throws if the rule gives none.
  [[nodiscard]] DataType output_dtype(std::size_t index = 0) const { return OutputType(index).dtype; }
  [[nodiscard]] REFLIR_TENSOR_API std::vector<std::int64_t> output_shape(std::size_t index = 0) const;
  /// A new uninitialised tensor with the output's dtype and shape.
  [[nodiscard]] NDArray NewOutput(std::size_t index = 0) const {
    return NDArray::Empty(output_shape(index), output_dtype(index));
  }

 private:
  [[nodiscard]] REFLIR_TENSOR_API const TensorTypeNode* FindOutputType(std::size_t index) const;

  [[nodiscard]] REFLIR_TENSOR_API const TensorTypeNode& OutputType(std::size_t index) const;

  const CallNode* call_;
  const std::vector<NDArray>* inputs_;
  ObjectRef attrs_;
};

/// How to compute an operator. Register it with REFLIR_REGISTER_KERNEL or RegisterKernel.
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

/// The kernel called `name`, or nothing. A kernel has its operator's name. The kernel of an opaque call is named
/// "<domain>.<op_type>", such as "caffe2.RoIAlign", where ONNX's default domain is "ai.onnx".
[[nodiscard]] REFLIR_TENSOR_API std::optional<Kernel> FindKernel(std::string_view name);

/// The names of all registered kernels, in alphabetical order.
[[nodiscard]] REFLIR_TENSOR_API std::vector<std::string> ListKernels();

/// Registers a kernel immediately. Throws a ValueError if the name is taken, unless the options say `replace`.
REFLIR_TENSOR_API void RegisterKernel(std::string_view name, Kernel kernel, RegisterOptions options = {});

}  // namespace reflir

/// Registers a kernel at start-up. Write it at namespace scope, in a header or a source file:
///
///     REFLIR_REGISTER_KERNEL("Twice", {.run = &Twice, .dtypes = {DataType::Float(32)}});
#define REFLIR_REGISTER_KERNEL(name, ...) \
  REFLIR_REGISTRATION = ::reflir::detail::TableEntry<::reflir::detail::KernelTable> { REFLIR_SITE, name, __VA_ARGS__ }

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/eval/kernel.ipp>
#endif
