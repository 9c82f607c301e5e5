// The geometry of a window that slides over a tensor's spatial axes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/ops/family.hpp>
#include <string_view>
#include <vector>

namespace reflir::detail {

/// The window of a convolution or a pool. The first members are ONNX's attributes of the same names, in which an empty
/// list stands for the default on each axis.
struct Window {
  std::string_view auto_pad;
  std::vector<std::int64_t> kernel_shape;
  std::vector<std::int64_t> strides;
  std::vector<std::int64_t> dilations;
  std::vector<std::int64_t> pads;
  bool ceil_mode = false;
  /// A convolution's weight may have symbolic dimensions, which then stand in for `kernel_shape`.
  Array<Dim> weight_sizes{};
  /// Whether the window may be larger than the padded input, as a pool's may and a convolution's may not.
  bool may_overhang = false;

  /// Fills in the defaults, and checks the lengths.
  void Complete(std::size_t axes) {
    const auto complete = [&](std::vector<std::int64_t>& values, std::size_t count, std::int64_t fill,
                              const char* name) {
      if (values.empty()) values.assign(count, fill);
      CheckCount(name, values.size(), count);
    };
    if (kernel_shape.size() != axes)
      throw TypeError("the kernel has ", kernel_shape.size(), " axes but the input has ", axes, " spatial ones");
    complete(strides, axes, 1, "strides");
    complete(dilations, axes, 1, "dilations");
    complete(pads, 2 * axes, 0, "pads");
    CheckChoice("auto_pad", auto_pad, {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
    if (auto_pad != "NOTSET") pads.assign(2 * axes, 0);
  }

  [[nodiscard]] bool same() const { return auto_pad == "SAME_UPPER" || auto_pad == "SAME_LOWER"; }

  /// The distance from the window's first element to its last, both included.
  [[nodiscard]] Dim Extent(std::size_t axis) const {
    const Dim kernel = weight_sizes.empty() ? Dim(kernel_shape[axis]) : weight_sizes[axis];
    return (kernel - 1) * dilations[axis] + 1;
  }

  /// The input size that this many positions of the window cover exactly. This is the inverse of Positions.
  [[nodiscard]] Dim Covered(const Dim& positions, std::size_t axis) const {
    return (positions - 1) * strides[axis] + Extent(axis) - pads[axis] - pads[axis + kernel_shape.size()];
  }

  /// The number of positions of the window along one spatial axis of the input, which is the output's dimension.
  [[nodiscard]] Dim Positions(const Dim& size, std::size_t axis) const {
    const Dim stride = strides[axis];
    if (same()) return FloorDiv(size + (stride - 1), stride);
    // The count never falls as the size grows, so it distributes over max(x, 1). This keeps the formula flat for a
    // chain of pools.
    const DimExprNode* larger = size.as<DimExprNode>();
    if (may_overhang && larger != nullptr && larger->op == DimOp::kMax && ProvablyEqual(larger->rhs, 1) && !ceil_mode &&
        ProvablyAtMost(Extent(axis), stride + pads[axis] + pads[axis + kernel_shape.size()])) {
      return Maximum(Positions(larger->lhs, axis), Positions(1, axis));
    }
    const Dim extent = Extent(axis);
    const Dim slack = Dim(pads[axis]) + pads[axis + kernel_shape.size()] - extent;
    // Rounding up adds a position only if it starts before the padding at the end.
    const std::int64_t rounding =
        ceil_mode ? std::min(strides[axis] - 1, *as_const_int(extent - pads[axis + kernel_shape.size()] - 1)) : 0;
    Dim positions = FloorDiv(size + (slack + rounding + stride), stride);
    const Dim room = size + slack;
    if (may_overhang && !ceil_mode && as_const_int(room) != nullptr) {
      positions = *as_const_int(room) / strides[axis] + 1;  // ONNX rounds a negative quotient towards zero.
    } else if (may_overhang && !ceil_mode && strides[axis] > 1 && !ProvablyAtMost(-1, slack)) {
      // The same rounding for a symbolic size. A pool needs that size to be at least 1.
      const bool has_one = ProvablyAtMost(0, slack + stride);
      positions = Maximum(positions, has_one ? Dim(1) : Minimum(FloorDiv(room + (strides[axis] - 1), stride) + 1, 1));
    }
    if (as_const_int(positions) != nullptr && *as_const_int(positions) < (may_overhang ? 0 : 1)) {
      throw TypeError("the window spans ", Repr(extent), ", which is more than the padded size of spatial axis ", axis);
    }
    return positions;
  }

  /// The result's shape for an `input` of [batch, channels, spatial...].
  [[nodiscard]] Array<Dim> OutputShape(const Array<Dim>& input, const Dim& channels) {
    Complete(input.size() - 2);
    Array<Dim> shape{input[0], channels};
    for (std::size_t axis = 0; axis + 2 < input.size(); ++axis) shape.push_back(Positions(input[axis + 2], axis));
    return shape;
  }
};

}  // namespace reflir::detail
