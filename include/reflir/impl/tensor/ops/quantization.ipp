// The type rules and the registration of the operators in <reflir/ops/quantization.hpp>.
#pragma once

#include <reflir/impl/tensor/ops/convolution.ipp>
#include <reflir/impl/tensor/ops/matrix.ipp>
#include <reflir/ops/quantization.hpp>

namespace reflir::detail::ops {

inline DataType QuantizedDtype(const TypeContext& context) {
  const DataType asked = DataTypeFromOnnx(context.attrs<QuantizeLinearAttrs>().output_dtype);
  if (!context.has_input(2)) return asked.is_void() ? DataType::UInt(8) : asked;
  if (!asked.is_void() && asked != context.dtype(2)) {
    throw TypeError("output_dtype is ", asked.name(), " but the zero point is ", context.dtype(2).name());
  }
  return context.dtype(2);
}

inline DataType DequantizedDtype(const TypeContext& context) {
  const DataType asked = DataTypeFromOnnx(context.attrs<DequantizeLinearAttrs>().output_dtype);
  return asked.is_void() ? context.dtype(1) : asked;
}

inline Type DynamicQuantizeType(const TypeContext& context) {
  const DataType byte = DataType::UInt(8);
  return MakeTupleType(
      {TensorOf(context, &FirstShape, byte), MakeTensorType({}, DataType::Float(32)), MakeTensorType({}, byte)});
}

inline Shape QLinearMatMulShape(const TypeContext& context) {
  return MatrixProduct(context.shape(0), context.shape(3));
}

inline DataType OutputZeroPointDtype(const TypeContext& context) { return context.dtype(7); }

inline constexpr OpRow kQuantizationOps[] = {
    {"QuantizeLinear", {2, 3}, kAttrs<QuantizeLinearAttrs>, &FirstShape, &QuantizedDtype},
    {"DequantizeLinear", {2, 3}, kAttrs<DequantizeLinearAttrs>, &FirstShape, &DequantizedDtype},
    {"DynamicQuantizeLinear", {1}, kNoAttrs, &DynamicQuantizeType},
    {"MatMulInteger", {2, 4}, kNoAttrs, &MatMulShape, &Int32Dtype},
    {"QLinearMatMul", {8}, kNoAttrs, &QLinearMatMulShape, &OutputZeroPointDtype},
    {"ConvInteger", {2, 4}, kAttrs<ConvAttrs>, &ConvShape<1, kMany>, &Int32Dtype},
    {"QLinearConv", {8, 9}, kAttrs<ConvAttrs>, &ConvShape<3, 8>, &OutputZeroPointDtype},
};

REFLIR_REGISTER_OP_FAMILY(kQuantizationOps);

}  // namespace reflir::detail::ops
