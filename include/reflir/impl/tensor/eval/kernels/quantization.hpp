// Kernels that quantise and dequantise, and matrix multiplications and convolutions of quantised tensors.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/eval/kernels/convolution.hpp>
#include <reflir/ir/type_codes.hpp>

namespace reflir::detail::kernels {

/// A scale or a zero point of the first input, shaped to broadcast over it. It is one number, or one for each position
/// or block of an axis.
inline NDArray SpreadOverInput(Context c, std::size_t input) {
  const NDArray& values = c.input(input);
  if (values->size() == 1) return values.Reshaped({});
  const NDArray& x = c.input(0);
  const auto axis = static_cast<std::size_t>(AxisOf(x, IntAttr(c, "axis")));
  if (const std::int64_t block = IntAttr(c, "block_size"); block > 0) {
    return Pick(values, x->shape(), [&](std::size_t a, std::int64_t i) { return a == axis ? i / block : i; });
  }
  Ints shape(x->ndim(), 1);
  shape[axis] = x->shape()[axis];
  return values.Reshaped(shape);
}

/// Adds the zero point to `steps`, a value that has been divided by its scale, and converts the sum to `dtype`. For an
/// integer dtype it rounds ties to even, and saturates.
inline NDArray Quantized(const NDArray& steps, const NDArray& zero, DataType dtype, ConvertOptions options = {}) {
  if (!dtype.is_integer()) return Convert(Add(steps, zero), dtype, options);
  const double count = std::ldexp(1, dtype.bits());
  const double lowest = dtype.is_int() ? -count / 2 : 0;
  const NDArray shifted = Add(MapReals(steps, [](double v) { return std::nearbyint(v); }), zero);
  return Convert(MapReals(shifted, [&](double v) { return std::clamp(v, lowest, lowest + count - 1); }), dtype);
}

inline NDArray ZeroPointOfInput(Context c) { return c.has_input(2) ? SpreadOverInput(c, 2) : NDArray::Scalar(0.0F); }

/// The division is done in the dtype that `precision` names, or else in the scale's.
inline NDArray QuantizeLinear(Context c) {
  const NDArray scale = SpreadOverInput(c, 1);
  DataType dtype = IntAttr(c, "precision") != 0 ? DataTypeFromOnnx(IntAttr(c, "precision")) : scale->dtype();
  if (!dtype.is_float() || dtype.bits() < 16) dtype = kFloat64;
  const NDArray steps = Convert(Divide(Convert(c.input(0), dtype), Convert(scale, dtype)), dtype);
  return Quantized(AsFloat64(steps), ZeroPointOfInput(c), c.output_dtype(), {FlagAttr(c, "saturate")});
}

inline NDArray DequantizeLinear(Context c) {
  return Multiply(Convert(Subtract(c.input(0), ZeroPointOfInput(c)), kFloat32), SpreadOverInput(c, 1));
}

inline Tensors DynamicQuantizeLinear(Context c) {
  constexpr float kSteps = 255;
  const NDArray x = Convert(c.input(0), kFloat32);
  float lowest = 0;
  float highest = 0;
  for (const float value : x->values<float>()) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  const NDArray scale = NDArray::Scalar(highest == lowest ? 1 : (highest - lowest) / kSteps);
  const NDArray zero = Quantized(Divide(NDArray::Scalar(-lowest), scale), NDArray::Scalar(0.0F), c.output_dtype());
  return {Quantized(Divide(x, scale), zero, c.output_dtype()), scale, zero};
}

/// A scale, zero point or bias, shaped for broadcasting. An absent input is 0, one element becomes a scalar, and a list
/// gets `after` trailing axes of size 1. Any other shape is kept.
inline NDArray Parameter(Context c, std::size_t input, std::int64_t after) {
  if (!c.has_input(input)) return NDArray::Scalar(0.0F);
  const NDArray& values = c.input(input);
  if (values->ndim() != 1 || values->size() == 1) return values->size() == 1 ? values.Reshaped({}) : values;
  Ints shape(1 + after, 1);
  shape[0] = values->shape()[0];
  return values.Reshaped(shape);
}

/// An input minus its zero point, as float64, in which the sums of products are exact.
inline NDArray Centred(Context c, std::size_t input, std::size_t zero, std::int64_t after) {
  NDArray centred = Subtract(AsFloat64(c.input(input)), Parameter(c, zero, after));
  if (centred->shape() != c.input(input)->shape()) throw TypeError("input ", zero, " does not fit input ", input);
  return centred;
}

/// Quantises the sums of a QLinearMatMul or QLinearConv. Inputs 1 and 4 are the scales of its operands, and inputs 6
/// and 7 the scale and the zero point of its result.
inline NDArray Requantized(Context c, const NDArray& sums, std::int64_t after_first, std::int64_t after_second) {
  const NDArray scale =
      Divide(Multiply(Parameter(c, 1, after_first), Parameter(c, 4, after_second)), ScalarInput(c, 6));
  return Quantized(Multiply(Convert(sums, kFloat32), scale), ScalarInput(c, 7), c.output_dtype());
}

inline NDArray MatMulInteger(Context c) { return MultiplyAsMatMul(Centred(c, 0, 2, 1), Centred(c, 1, 3, 0)); }

inline NDArray QLinearMatMul(Context c) {
  return Requantized(c, MultiplyAsMatMul(Centred(c, 0, 2, 1), Centred(c, 3, 5, 0)).Reshaped(c.output_shape()), 1, 0);
}

inline NDArray ConvInteger(Context c) {
  return Convolve(c, Centred(c, 0, 2, 0), Centred(c, 1, 3, Rank(c.input(1)) - 1));
}

inline NDArray QLinearConv(Context c) {
  const std::int64_t rank = Rank(c.input(3));
  const NDArray sums = Convolve(c, Centred(c, 0, 2, 0), Centred(c, 3, 5, rank - 1));
  return Requantized(c, Add(sums, Parameter(c, 8, rank - 2)), 0, rank - 2);
}

inline constexpr Builtin kQuantizationKernels[] = {
    {"ConvInteger", DataTypes::kIntegers, &ConvInteger},
    {"DequantizeLinear", DataTypes::kConvertible, &DequantizeLinear},
    {"DynamicQuantizeLinear", DataTypes::kFloats, nullptr, &DynamicQuantizeLinear},
    {"MatMulInteger", DataTypes::kIntegers, &MatMulInteger},
    {"QLinearConv", DataTypes::kIntegers, &QLinearConv},
    {"QLinearMatMul", DataTypes::kConvertible, &QLinearMatMul},
    {"QuantizeLinear", DataTypes::kNumbers, &QuantizeLinear},
};
REFLIR_REGISTRATION = FamilyRegistration{REFLIR_SITE, kQuantizationKernels};

}  // namespace reflir::detail::kernels
