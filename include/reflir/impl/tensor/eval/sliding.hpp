// Where a window lies as it slides over the spatial axes of a [batch, channels, spatial...] tensor.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/eval/builtin.hpp>
#include <string>
#include <vector>

namespace reflir::detail::kernels {

struct Interval {
  std::int64_t first;
  std::int64_t last;  ///< One past the end. It is never less than `first`.

  [[nodiscard]] std::int64_t size() const { return last - first; }
};

/// The values i of `range` for which `start + i * step` is in [0, size).
inline Interval Inside(Interval range, std::int64_t start, std::int64_t step, std::int64_t size) {
  const auto first_at_least = [&](std::int64_t bound) {
    return std::clamp(bound <= start ? 0 : (bound - start + step - 1) / step, range.first, range.last);
  };
  return {first_at_least(0), first_at_least(size)};
}

/// One spatial axis of a sliding window. A tap is one cell of the window, and a position is one index of the output.
/// Tap k of the window at position i reads element `i * stride + k * dilation - before`, where `before` and `after` are
/// the padding at the two ends.
struct SlidingAxis {
  std::int64_t size;
  std::int64_t positions;
  std::int64_t taps;
  std::int64_t stride;
  std::int64_t dilation;
  std::int64_t before;
  std::int64_t after;

  /// The total padding that the windows need. It is negative if they leave elements unread.
  [[nodiscard]] std::int64_t overhang() const { return (positions - 1) * stride + (taps - 1) * dilation + 1 - size; }
};

/// The geometry of each spatial axis, from the call's attributes. `over` is the shape of the tensor that the window
/// slides over, `positions` the shape of the result, and `taps` the shape of the window.
inline std::vector<SlidingAxis> SlidingAxes(Context c, const Ints& over, const Ints& positions, const Ints& taps) {
  const std::size_t count = taps.size();
  if (count == 0 || over.size() != count + 2) throw TypeError("the window does not match the spatial axes");
  const auto bounded = [](const char* name, std::int64_t value, std::int64_t least) {
    // The bound keeps every product of two of them within 64 bits.
    if (value < least || value > INT32_MAX) throw ValueError(name, " holds ", value, ", which is out of range");
    return value;
  };
  const auto attr = [&](const char* name, std::size_t index, std::int64_t least) {
    const Ints values = IntsAttr(c, name);
    return values.empty() ? least : bounded(name, values.at(index), least);
  };
  const std::string auto_pad = TextAttr(c, "auto_pad");
  std::vector<SlidingAxis> axes;
  for (std::size_t i = 0; i < count; ++i) {
    SlidingAxis axis{over[i + 2],
                     positions.at(i + 2),
                     bounded("kernel_shape", taps[i], 1),
                     attr("strides", i, 1),
                     attr("dilations", i, 1),
                     0,
                     0};
    if (auto_pad == "NOTSET") {
      axis.before = attr("pads", i, 0);
      axis.after = attr("pads", i + count, 0);
    } else if (auto_pad != "VALID") {
      const std::int64_t total = std::max<std::int64_t>(axis.overhang(), 0);
      axis.before = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
      axis.after = total - axis.before;
    }
    axes.push_back(axis);
  }
  return axes;
}

}  // namespace reflir::detail::kernels
