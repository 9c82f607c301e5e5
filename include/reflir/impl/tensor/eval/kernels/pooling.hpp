// Kernels of pooling, over any number of spatial axes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/eval/arithmetic.hpp>
#include <reflir/impl/tensor/eval/sliding.hpp>
#include <vector>

namespace reflir::detail::kernels {

/// One position of a window on one channel.
struct PoolWindow {
  /// The channel's first element, and its offset in the tensor.
  const double* channel = nullptr;
  std::int64_t channel_offset = 0;
  /// The offsets in the channel of the elements that the window covers.
  Ints offsets{};
  /// The number of taps that fall on elements or on padding. With `ceil_mode`, others may lie beyond the padding.
  double padded_taps = 1;
};

/// Calls `pool(window, offset in the result)` for each element of the result.
template <class Pool>
void ForEachWindow(Context c, Pool pool) {
  const NDArray x = AsFloat64(c.input(0));
  const Ints shape = c.output_shape();
  const std::vector<SlidingAxis> axes = SlidingAxes(c, x->shape(), shape, IntsAttr(c, "kernel_shape"));
  const Ints positions(shape.begin() + 2, shape.end());
  const std::int64_t count = Strides(shape)[1];
  const std::int64_t plane = Count(x, 2, Rank(x));
  const std::int64_t channels = Count(x, 0, 2);
  Ints position(axes.size());
  PoolWindow window;
  Ints outer;
  for (std::int64_t done = 0; done < count; ++done, Next(position, positions)) {
    window.offsets.assign(x->size() == 0 ? 0 : 1, 0);
    window.padded_taps = 1;
    for (std::size_t a = 0; a < axes.size(); ++a) {
      const SlidingAxis& axis = axes[a];
      const std::int64_t start = position[a] * axis.stride - axis.before;
      const Interval taps = Inside({0, axis.taps}, start, axis.dilation, axis.size);
      window.padded_taps *= static_cast<double>(
          Inside({0, axis.taps}, start + axis.before, axis.dilation, axis.before + axis.size + axis.after).size());
      outer.swap(window.offsets);
      window.offsets.clear();
      for (const std::int64_t offset : outer) {
        for (std::int64_t k = taps.first; k < taps.last; ++k) {
          window.offsets.push_back(offset * axis.size + start + k * axis.dilation);
        }
      }
    }
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      window.channel_offset = channel * plane;
      window.channel = static_cast<const double*>(x->data()) + window.channel_offset;
      pool(window, channel * count + done);
    }
  }
}

/// Converts a row-major offset within a channel to the column-major one.
inline std::int64_t ColumnMajor(std::int64_t offset, const Ints& shape) {
  std::int64_t reversed = 0;
  for (std::size_t axis = shape.size(); axis-- > 2; offset /= shape[axis]) {
    reversed = reversed * shape[axis] + offset % shape[axis];
  }
  return reversed;
}

/// A window that lies wholly in the padding gives the index -1 and, as in Caffe2, the lowest finite value.
inline Tensors MaxPool(Context c) {
  NDArray values = NDArray::Empty(c.output_shape(), kFloat64);
  NDArray indices = NDArray::Empty(c.num_outputs() > 1 ? values->shape() : Ints{0}, kInt64);
  const std::span<double> out = values.mutable_values<double>();
  const std::span<std::int64_t> out_indices = indices.mutable_values<std::int64_t>();
  const double lowest = ValuesAs<double>(MaxOver(NDArray::Zeros({0}, c.output_dtype()), {0}))[0];
  const double lowest_finite = std::max(lowest, -LargestFinite(c.output_dtype()));
  const bool column_major = FlagAttr(c, "storage_order");
  ForEachWindow(c, [&](const PoolWindow& window, std::int64_t at) {
    double best = window.offsets.empty() ? lowest_finite : lowest;
    for (const std::int64_t offset : window.offsets) best = std::max(best, window.channel[offset]);
    out[at] = best;
    if (out_indices.empty()) return;
    const auto found = std::find_if(window.offsets.begin(), window.offsets.end(),
                                    [&](std::int64_t offset) { return window.channel[offset] == best; });
    if (found == window.offsets.end()) {
      out_indices[at] = -1;
    } else {
      out_indices[at] = window.channel_offset + (column_major ? ColumnMajor(*found, c.input(0)->shape()) : *found);
    }
  });
  return AsOutputs(c, {values, indices});
}

inline NDArray AveragePool(Context c) {
  NDArray result = NDArray::Empty(c.output_shape(), kFloat64);
  const std::span<double> out = result.mutable_values<double>();
  const bool with_padding = FlagAttr(c, "count_include_pad");
  ForEachWindow(c, [&](const PoolWindow& window, std::int64_t at) {
    double sum = 0;
    for (const std::int64_t offset : window.offsets) sum += window.channel[offset];
    out[at] = sum / std::max(with_padding ? window.padded_taps : static_cast<double>(window.offsets.size()), 1.0);
  });
  return result;
}

inline NDArray LpPool(Context c) {
  NDArray result = NDArray::Empty(c.output_shape(), kFloat64);
  const std::span<double> out = result.mutable_values<double>();
  const double p = FloatAttr(c, "p");
  ForEachWindow(c, [&](const PoolWindow& window, std::int64_t at) {
    double sum = 0;
    for (const std::int64_t offset : window.offsets) sum += std::pow(std::abs(window.channel[offset]), p);
    out[at] = std::pow(sum, 1 / p);
  });
  return result;
}

inline Ints SpatialAxes(Context c) { return Between(2, Rank(c.input(0))); }

inline NDArray GlobalLpPool(Context c) {
  const double p = FloatAttr(c, "p");
  const NDArray powers = MapReals(c.input(0), [p](double x) { return std::pow(std::abs(x), p); });
  return MapReals(SumOver(powers, SpatialAxes(c)), [p](double sum) { return std::pow(sum, 1 / p); });
}

inline constexpr Builtin kPoolingKernels[] = {
    {"AveragePool", DataTypes::kFloats, &AveragePool},
    {"GlobalAveragePool", DataTypes::kFloats, [](Context c) { return MeanOver(c.input(0), SpatialAxes(c)); }},
    {"GlobalLpPool", DataTypes::kFloats, &GlobalLpPool},
    {"GlobalMaxPool", DataTypes::kFloats, [](Context c) { return MaxOver(c.input(0), SpatialAxes(c)); }},
    {"LpPool", DataTypes::kFloats, &LpPool},
    {"MaxPool", DataTypes::kExactInFloat64, nullptr, &MaxPool},
};
REFLIR_REGISTRATION = FamilyRegistration{REFLIR_SITE, kPoolingKernels};

}  // namespace reflir::detail::kernels
