// Kernels that rescale a tensor by its own statistics, which are computed in float64.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/eval/kernels/reduction.hpp>

namespace reflir::detail::kernels {

/// `values`, one for each channel, shaped to broadcast over `x`.
inline NDArray PerChannel(const NDArray& values, const NDArray& x) {
  Ints shape(std::max<std::int64_t>(Rank(x) - 1, 1), 1);
  shape[0] = static_cast<std::int64_t>(values->size());
  return AsFloat64(values).Reshaped(shape);
}

struct Moments {
  Moments(const NDArray& x, const Ints& axes)
      : mean(MeanOver(x, axes)),
        centred(Subtract(AsFloat64(x), mean)),
        variance(MeanOver(Multiply(centred, centred), axes)) {}

  NDArray mean;
  NDArray centred;
  NDArray variance;
};

inline NDArray InverseDeviation(Context c, const NDArray& variance) {
  return MapReals(variance, [epsilon = FloatAttr(c, "epsilon")](double v) { return 1 / std::sqrt(v + epsilon); });
}

inline Tensors BatchNormalization(Context c) {
  const NDArray& x = c.input(0);
  NDArray mean = PerChannel(c.input(3), x);
  NDArray variance = PerChannel(c.input(4), x);
  Tensors results(1);
  if (FlagAttr(c, "training_mode")) {
    Ints axes = Between(2, Rank(x));
    axes.push_back(0);
    const Moments batch(x, axes);
    const NDArray momentum = NDArray::Scalar(FloatAttr(c, "momentum"));
    const auto blend = [&](const NDArray& old, const NDArray& now) {
      return Add(now, Multiply(Subtract(old, now), momentum));
    };
    results = {nullptr, blend(mean, batch.mean), blend(variance, batch.variance)};
    mean = batch.mean;
    variance = batch.variance;
  }
  const NDArray scale = Multiply(PerChannel(c.input(1), x), InverseDeviation(c, variance));
  results[0] = Add(Multiply(x, scale), Subtract(PerChannel(c.input(2), x), Multiply(mean, scale)));
  return AsOutputs(c, results);
}

/// Normalises each of `groups` runs of channels, then scales and shifts each channel.
inline NDArray NormalizeGroups(Context c, std::int64_t groups) {
  const NDArray& x = c.input(0);
  if (groups < 1) throw ValueError("there must be at least one group");
  const Moments moments(x.Reshaped({x->shape().at(0), groups, Count(x, 1, Rank(x)) / groups}), {2});
  const NDArray normal = Multiply(moments.centred, InverseDeviation(c, moments.variance)).Reshaped(x->shape());
  return Add(Multiply(normal, PerChannel(c.input(1), x)), PerChannel(c.input(2), x));
}

inline NDArray GroupNormalization(Context c) { return NormalizeGroups(c, IntAttr(c, "num_groups")); }
inline NDArray InstanceNormalization(Context c) {
  return NormalizeGroups(c, c.input(0)->shape()[AxisOf(c.input(0), 1)]);
}

inline Ints AxesFromAxis(Context c) { return Between(AxisOf(c.input(0), IntAttr(c, "axis")), Rank(c.input(0))); }

inline Tensors LayerNormalization(Context c) {
  const Moments moments(c.input(0), AxesFromAxis(c));
  const NDArray inverse = InverseDeviation(c, moments.variance);
  const NDArray scaled = Multiply(Multiply(moments.centred, inverse), c.input(1));
  return AsOutputs(c, {c.has_input(2) ? Add(scaled, c.input(2)) : scaled, moments.mean, inverse});
}

inline NDArray RmsNormalization(Context c) {
  const NDArray x = AsFloat64(c.input(0));
  return Multiply(Multiply(x, InverseDeviation(c, MeanOver(Multiply(x, x), AxesFromAxis(c)))), c.input(1));
}

inline NDArray MeanVarianceNormalization(Context c) {
  const Moments moments(c.input(0), IntsAttr(c, "axes"));
  return Divide(moments.centred, MapReals(moments.variance, [](double v) { return std::sqrt(v) + 1e-9; }));
}

inline NDArray LpNormalization(Context c) {
  const std::int64_t p = IntAttr(c, "p");
  if (p != 1 && p != 2) throw ValueError("p is ", p, ", not 1 or 2");
  const NDArray norm = (p == 1 ? NormL1 : NormL2)(c.input(0), {IntAttr(c, "axis")});
  return Multiply(MapReals(norm, [](double v) { return v == 0 ? 0 : 1 / v; }), c.input(0));
}

inline NDArray Lrn(Context c) {
  const NDArray x = AsFloat64(Around(c.input(0), AxisOf(c.input(0), 1)));
  const std::int64_t channels = x->shape()[1];
  const std::int64_t plane = x->shape()[2];
  const std::int64_t size = IntAttr(c, "size");
  if (size < 1) throw ValueError("size is ", size, " but must be at least 1");
  const double bias = FloatAttr(c, "bias");
  const double weight = FloatAttr(c, "alpha") / static_cast<double>(size);
  const double beta = FloatAttr(c, "beta");
  const double* in = x->values<double>().data();
  std::int64_t i = 0;
  return MapReals(x, [&](double value) {
    const std::int64_t channel = i / plane % channels;
    double sum = 0;
    for (std::int64_t d = -std::min((size - 1) / 2, channel); d <= std::min(size / 2, channels - 1 - channel); ++d) {
      sum += in[i + d * plane] * in[i + d * plane];
    }
    ++i;
    return value / std::pow(bias + weight * sum, beta);
  });
}

inline NDArray BelowMaximum(const NDArray& x, std::int64_t axis) { return Subtract(AsFloat64(x), MaxOver(x, {axis})); }

inline NDArray SoftmaxOver(const NDArray& x, std::int64_t axis) {
  const NDArray powers = Exponential(BelowMaximum(x, axis));
  return Divide(powers, SumOver(powers, {axis}));
}

inline NDArray Softmax(Context c) { return SoftmaxOver(c.input(0), IntAttr(c, "axis")); }

inline NDArray LogSoftmax(Context c) {
  const NDArray shifted = BelowMaximum(c.input(0), IntAttr(c, "axis"));
  return Subtract(shifted, LogSum(Exponential(shifted), {IntAttr(c, "axis")}));
}

inline constexpr Builtin kNormalizationKernels[] = {
    {"BatchNormalization", DataTypes::kFloats, nullptr, &BatchNormalization},
    {"GroupNormalization", DataTypes::kFloats, &GroupNormalization},
    {"InstanceNormalization", DataTypes::kFloats, &InstanceNormalization},
    {"LRN", DataTypes::kFloats, &Lrn},
    {"LayerNormalization", DataTypes::kFloats, nullptr, &LayerNormalization},
    {"LogSoftmax", DataTypes::kFloats, &LogSoftmax},
    {"LpNormalization", DataTypes::kFloats, &LpNormalization},
    {"MeanVarianceNormalization", DataTypes::kFloats, &MeanVarianceNormalization},
    {"RMSNormalization", DataTypes::kFloats, &RmsNormalization},
    {"Softmax", DataTypes::kFloats, &Softmax},
};
REFLIR_REGISTRATION = FamilyRegistration{REFLIR_SITE, kNormalizationKernels};

}  // namespace reflir::detail::kernels
