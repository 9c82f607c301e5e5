// Kernels that make tensors from a rule or at random.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <random>
#include <reflir/impl/tensor/eval/arithmetic.hpp>

namespace reflir::detail::kernels {

inline NDArray ConstantOfShape(Context c) {
  const auto value = GetAttr(c.attrs(), "value").cast<NDArray>();
  return BroadcastTo(value.defined() ? value.Reshaped({}) : NDArray::Zeros({}, c.output_dtype()), c.output_shape());
}

inline NDArray EyeLike(Context c) {
  NDArray result = NDArray::Zeros(c.output_shape(), kBool);
  const std::int64_t columns = result->shape().at(1);
  const std::int64_t shift = IntAttr(c, "k");
  std::int64_t i = 0;
  for (bool& element : result.mutable_values<bool>()) {
    element = i % columns - i / columns == shift;
    ++i;
  }
  return result;
}

inline Tensors Range(Context c) {
  const auto number = [&](std::size_t input) { return ValuesAs<double>(ScalarInput(c, input))[0]; };
  if (number(2) == 0) throw ValueError("the step is zero");
  const std::int64_t count = c.has_output_shape()
                                 ? c.output_shape().at(0)
                                 : std::max<std::int64_t>(Truncate(std::ceil((number(1) - number(0)) / number(2))), 0);
  CheckResultBytes(static_cast<double>(count) * static_cast<double>(sizeof count), c.inputs());
  NDArray steps = NDArray::Empty({count}, kInt64);
  std::iota(steps.mutable_values<std::int64_t>().begin(), steps.mutable_values<std::int64_t>().end(), std::int64_t{0});
  return {Convert(Add(Multiply(Widen(ScalarInput(c, 2)), steps), ScalarInput(c, 0)), c.output_dtype())};
}

/// Draws numbers uniformly from [0, 1). It avoids the standard distributions, which differ between libraries, so that a
/// "seed" attribute gives the same tensor everywhere.
class RandomNumbers {
 public:
  explicit RandomNumbers(Context c) {
    const Any seed = GetAttr(c.attrs(), "seed");
    engine_.seed(seed.defined() ? static_cast<std::uint32_t>(Truncate(seed.cast<double>())) : std::random_device()());
  }

  double operator()() {
    const auto high = static_cast<double>(engine_() >> 5);
    return (high * 0x1p26 + static_cast<double>(engine_() >> 6)) * 0x1p-53;
  }

 private:
  std::mt19937 engine_;
};

inline NDArray RandomUniform(Context c) {
  RandomNumbers random(c);
  const double low = FloatAttr(c, "low");
  const double width = FloatAttr(c, "high") - low;
  return MapReals(NDArray::Zeros(c.output_shape(), kFloat64), [&](double) { return low + width * random(); });
}

/// Draws normal numbers by the Box-Muller transform.
inline NDArray RandomNormal(Context c) {
  RandomNumbers random(c);
  const double mean = FloatAttr(c, "mean");
  const double scale = FloatAttr(c, "scale");
  return MapReals(NDArray::Zeros(c.output_shape(), kFloat64), [&](double) {
    const double radius = std::sqrt(-2 * std::log1p(-random()));
    return mean + scale * radius * std::cos(2 * std::numbers::pi * random());
  });
}

inline Tensors Dropout(Context c) {
  const NDArray& x = c.input(0);
  if (!c.has_input(2) || ValuesAs<double>(ScalarInput(c, 2))[0] == 0) {
    return c.num_outputs() == 1 ? Tensors{x} : AsOutputs(c, {x, BroadcastTo(NDArray::Scalar(true), x->shape())});
  }
  const double ratio = c.has_input(1) ? ValuesAs<double>(ScalarInput(c, 1))[0] : 0.5;
  if (std::isnan(ratio) || ratio < 0 || ratio >= 1) {
    throw ValueError("the ratio is ", FormatFloat(ratio), ", which is not in [0, 1)");
  }
  RandomNumbers random(c);
  const NDArray mask = MapReals(x, [&](double) { return random() >= ratio; });
  return AsOutputs(c, {Divide(Multiply(mask, x), NDArray::Scalar(1 - ratio)), mask});
}

inline constexpr Builtin kFillKernels[] = {
    {"ConstantOfShape", DataTypes::kAny, &ConstantOfShape},
    {"Dropout", DataTypes::kFloats, nullptr, &Dropout},
    {"EyeLike", DataTypes::kAny, &EyeLike},
    {"RandomNormal", DataTypes::kAny, &RandomNormal},
    {"RandomNormalLike", DataTypes::kAny, &RandomNormal},
    {"RandomUniform", DataTypes::kAny, &RandomUniform},
    {"RandomUniformLike", DataTypes::kAny, &RandomUniform},
    {"Range", DataTypes::kNumbers, nullptr, &Range},
};
REFLIR_REGISTRATION = FamilyRegistration{REFLIR_SITE, kFillKernels};

}  // namespace reflir::detail::kernels
