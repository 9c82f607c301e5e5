// Kernels of convolutions, over any number of spatial axes, by im2col and matrix multiplication.
//
// The input is unfolded into a matrix with a row for each channel and tap, and a column for each output position. The
// weights times that matrix are the result. TapRuns works out once which elements go where, for all channels. For the
// input [a, b, c, d] with 3 taps and a padding of 1 at each end:
//
//     Tap 0    0 a b c    {cell 1, element 0, count 3}
//     Tap 1    a b c d    {cell 4, element 0, count 4}
//     Tap 2    b c d 0    {cell 8, element 1, count 3}
//
// ConvTranspose uses the same runs in the other direction (col2im), and adds each cell to its element.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <reflir/impl/tensor/eval/kernels/matrix.hpp>
#include <reflir/impl/tensor/eval/sliding.hpp>
#include <vector>

namespace reflir::detail::kernels {

/// Consecutive positions at which one tap reads elements of a channel, one stride of the last axis apart.
struct TapRun {
  std::int64_t cell;     ///< The offset of the first one in the [taps, positions] matrix.
  std::int64_t element;  ///< The offset in the channel that the first one reads.
  std::int64_t count;
};

/// The runs of every tap over a range of flattened output positions. The cells that no run covers fall in the padding.
inline std::vector<TapRun> TapRuns(const std::vector<SlidingAxis>& axes, Interval positions) {
  const SlidingAxis& last = axes.back();
  Ints taps;
  for (const SlidingAxis& axis : axes) taps.push_back(axis.taps);
  std::vector<TapRun> runs;
  Ints tap(axes.size());
  std::int64_t first_cell = -positions.first;
  do {
    for (std::int64_t row = positions.first / last.positions; row * last.positions < positions.last; ++row) {
      const std::int64_t row_start = row * last.positions;
      const std::int64_t start = tap.back() * last.dilation - last.before;
      const Interval wanted{std::max<std::int64_t>(positions.first - row_start, 0),
                            std::min(positions.last - row_start, last.positions)};
      const Interval inside = Inside(wanted, start, last.stride, last.size);
      TapRun run{first_cell + row_start + inside.first, start + inside.first * last.stride, inside.size()};
      std::int64_t rest = row;
      std::int64_t stride = last.size;
      for (std::size_t a = axes.size() - 1; a-- > 0 && run.count != 0; rest /= axes[a].positions) {
        const std::int64_t at = rest % axes[a].positions * axes[a].stride + tap[a] * axes[a].dilation - axes[a].before;
        if (at < 0 || at >= axes[a].size) run.count = 0;
        if (run.count != 0) run.element += at * stride;
        stride *= axes[a].size;
      }
      if (run.count != 0) runs.push_back(run);
    }
    first_cell += positions.size();
  } while (Next(tap, taps));
  return runs;
}

template <class T>
void Unfold(const void* channels, std::int64_t plane, const std::vector<TapRun>& runs, std::int64_t stride,
            NDArray& columns) {
  T* out = static_cast<T*>(columns.mutable_data());
  const T* in = static_cast<const T*>(channels);
  for (std::int64_t channel = 0; channel < columns->shape()[0]; ++channel, in += plane, out += columns->shape()[1]) {
    for (const TapRun& run : runs) {
      if (stride == 1) {
        std::memcpy(out + run.cell, in + run.element, run.count * sizeof(T));
      } else {
        for (std::int64_t i = 0; i < run.count; ++i) out[run.cell + i] = in[run.element + i * stride];
      }
    }
  }
}

inline NDArray WithBias(Context c, const NDArray& y) {
  if (!c.has_input(2)) return y;
  return Add(Around(y, 1), AsMatrix(c.input(2), Rank(c.input(2))));
}

inline Ints SpatialSizes(const NDArray& x) { return {x->shape().begin() + AxisOf(x, 2), x->shape().end()}; }

/// Convolves two tensors of floats, without adding the bias.
inline NDArray Convolve(Context c, NDArray x, NDArray weight) {
  const DataType dtype = ComputeType(x->dtype());
  x = Convert(x, dtype);
  weight = Convert(weight, dtype);
  if (x->size() == 0 || weight->size() == 0) return NDArray::Zeros(c.output_shape(), dtype);
  NDArray y = NDArray::Empty(c.output_shape(), dtype);
  const std::vector<SlidingAxis> axes = SlidingAxes(c, x->shape(), y->shape(), SpatialSizes(weight));
  const std::int64_t groups = IntAttr(c, "group");
  const std::int64_t filters = weight->shape()[0] / groups;
  const std::int64_t channels = weight->shape()[1];
  const std::int64_t taps = Count(weight, 2, Rank(weight));
  const std::int64_t plane = Count(x, 2, Rank(x));
  const std::int64_t positions = Count(y, 2, Rank(y));
  const bool pointwise = std::all_of(axes.begin(), axes.end(), [](const SlidingAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.positions == axis.size;
  });
  // Unfolding a tile at a time keeps the columns in the cache, and bounds their memory.
  const std::int64_t tile = pointwise ? positions : std::max<std::int64_t>((1 << 18) / (channels * taps), 256);
  for (std::int64_t first = 0; first < positions; first += tile) {
    const Interval part{first, std::min(first + tile, positions)};
    NDArray columns = pointwise ? NDArray() : NDArray::Zeros({channels, taps * part.size()}, dtype);
    const std::vector<TapRun> runs = pointwise ? std::vector<TapRun>() : TapRuns(axes, part);
    for (std::int64_t block = 0; block < x->shape()[0] * groups; ++block) {
      const void* in = ElementAt(x, block * channels * plane);
      if (!pointwise)
        (dtype == kFloat32 ? Unfold<float> : Unfold<double>)(in, plane, runs, axes.back().stride, columns);
      RunMatMul(dtype, {ElementAt(weight, block % groups * filters * channels * taps), pointwise ? in : columns->data(),
                        NewElementAt(y, block * filters * positions + first), filters, channels * taps, part.size(),
                        positions});
    }
  }
  return y;
}

inline NDArray Conv(Context c) { return WithBias(c, Convolve(c, c.input(0), c.input(1))); }

/// The geometry of a ConvTranspose, which is that of a convolution from its result to its input.
inline std::vector<SlidingAxis> TransposedAxes(Context c) {
  std::vector<SlidingAxis> axes = SlidingAxes(c, c.output_shape(), c.input(0)->shape(), SpatialSizes(c.input(1)));
  const std::string auto_pad = TextAttr(c, "auto_pad");
  if (IntsAttr(c, "output_shape").empty() && !auto_pad.starts_with("SAME")) return axes;
  const Ints extra = IntsAttr(c, "output_padding");
  if (!extra.empty() && extra.size() != axes.size()) {
    throw TypeError("output_padding has ", extra.size(), " values but needs ", axes.size());
  }
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t added = extra.empty() ? 0 : std::clamp<std::int64_t>(extra.at(i), 0, INT32_MAX);
    const std::int64_t total = std::max<std::int64_t>(axes[i].overhang() + added, 0);
    axes[i].before = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
  }
  return axes;
}

inline NDArray ConvTranspose(Context c) {
  const NDArray& x = c.input(0);
  const NDArray& weight = c.input(1);
  NDArray y = NDArray::Zeros(c.output_shape(), kFloat64);
  if (x->size() == 0 || weight->size() == 0) return WithBias(c, y);
  const std::vector<SlidingAxis> axes = TransposedAxes(c);
  const std::int64_t groups = IntAttr(c, "group");
  const std::int64_t channels = weight->shape()[0] / groups;
  const std::int64_t positions = Count(x, 2, Rank(x));
  const NDArray columns = AsFloat64(
      MultiplyMatrices(Transpose(weight.Reshaped({groups, channels, Count(weight, 1, Rank(weight))}), {0, 2, 1}),
                       x.Reshaped({x->shape()[0], groups, channels, positions})));
  const std::vector<TapRun> runs = TapRuns(axes, {0, positions});
  const double* in = columns->values<double>().data();
  double* out = y.mutable_values<double>().data();
  for (std::int64_t channel = 0; channel < Count(y, 0, 2); ++channel) {
    for (const TapRun& run : runs) {
      for (std::int64_t i = 0; i < run.count; ++i) out[run.element + i * axes.back().stride] += in[run.cell + i];
    }
    in += Count(weight, 2, Rank(weight)) * positions;
    out += Count(y, 2, Rank(y));
  }
  return WithBias(c, y);
}

inline constexpr Builtin kConvolutionKernels[] = {
    {"Conv", DataTypes::kFloats, &Conv},
    {"ConvTranspose", DataTypes::kFloats, &ConvTranspose},
};
REFLIR_REGISTRATION = FamilyRegistration{REFLIR_SITE, kConvolutionKernels};

}  // namespace reflir::detail::kernels
