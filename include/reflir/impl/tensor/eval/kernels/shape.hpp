// Kernels that reshape, reorder, cut, join and pad tensors.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/eval/movement.hpp>
#include <utility>

namespace reflir::detail::kernels {

/// The kernel of the operators that only reshape. AsOutput applies the shape from the type rule, without copying.
inline NDArray SameElements(Context c) { return c.input(0); }

inline NDArray Shape(Context c) {
  const std::int64_t rank = Rank(c.input(0));
  const std::int64_t start = IntAttr(c, "start");
  const std::int64_t first = std::clamp<std::int64_t>(start < 0 ? start + rank : start, 0, rank);
  return Part(NDArray::FromValues({rank}, c.input(0)->shape()), 0, first, c.output_shape().at(0));
}

inline NDArray TransposeInput(Context c) {
  Ints order = IntsAttr(c, "perm");
  for (std::int64_t& axis : order) axis = AxisOf(c.input(0), axis);
  if (order.empty()) {
    for (std::int64_t axis = Rank(c.input(0)); axis-- > 0;) order.push_back(axis);
  }
  return Transpose(c.input(0), order);
}

inline NDArray Tile(Context c) {
  const Ints& shape = c.input(0)->shape();
  return Pick(c.input(0), c.output_shape(), [&](std::size_t axis, std::int64_t i) { return i % shape[axis]; });
}

inline NDArray Slice(Context c) {
  const NDArray& x = c.input(0);
  const Ints starts = IntsInput(c, 1);
  const Ints axes = c.has_input(3) ? IntsInput(c, 3) : Between(0, std::ssize(starts));
  const Ints steps = c.has_input(4) ? IntsInput(c, 4) : Ints(starts.size(), 1);
  Ints first(x->ndim(), 0);
  Ints step(x->ndim(), 1);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const std::int64_t axis = AxisOf(x, axes.at(i));
    const std::int64_t size = x->shape()[axis];
    first[axis] = std::max<std::int64_t>(std::min(starts[i] < 0 ? starts[i] + size : starts[i], size - 1), 0);
    step[axis] = steps.at(i);
  }
  return Pick(x, c.output_shape(), [&](std::size_t axis, std::int64_t i) { return first[axis] + i * step[axis]; });
}

inline NDArray Concat(Context c) { return Joined(c.inputs(), IntAttr(c, "axis")); }

inline Tensors Split(Context c) {
  const std::int64_t axis = AxisOf(c.input(0), IntAttr(c, "axis"));
  Tensors parts;
  for (std::int64_t first = 0; parts.size() < c.num_outputs(); first += parts.back()->shape()[axis]) {
    parts.push_back(Part(c.input(0), axis, first, c.output_shape(parts.size()).at(axis)));
  }
  return parts;
}

/// A negative pad crops. The cropping comes first, so the other side is padded from the elements that remain.
inline NDArray Pad(Context c) {
  enum Mode : std::uint8_t { kConstant, kEdge, kWrap, kReflect };
  const std::size_t mode = ChoiceAttr(c, "mode", {"constant", "edge", "wrap", "reflect"});
  const NDArray& x = c.input(0);
  const Ints pads = IntsInput(c, 1);
  const Ints axes = c.has_input(3) ? IntsInput(c, 3) : Between(0, Rank(x));
  Ints before(x->ndim());
  Ints after(x->ndim());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    constexpr std::int64_t kFar = INT64_MAX / 4;  // Beyond any tensor, and safe to add.
    before[AxisOf(x, axes[i])] = std::clamp(pads.at(i), -kFar, kFar);
    after[AxisOf(x, axes[i])] = std::clamp(pads.at(i + axes.size()), -kFar, kFar);
  }
  const auto source = [&](std::size_t axis, std::int64_t i) -> std::int64_t {
    const std::int64_t first = std::max<std::int64_t>(-before[axis], 0);
    const std::int64_t size = x->shape()[axis] - first + std::min<std::int64_t>(after[axis], 0);
    i -= std::max<std::int64_t>(before[axis], 0);
    if (i >= 0 && i < size) return first + i;
    if (mode == kConstant) return kFill;
    if (size <= 0) throw ValueError("axis ", axis, " has no elements to pad with");
    if (mode == kEdge || size == 1) return first + (i < 0 ? 0 : size - 1);
    const std::int64_t period = mode == kWrap ? size : 2 * (size - 1);
    i = (i % period + period) % period;
    return first + (i < size ? i : period - i);
  };
  const bool has_fill = c.has_input(2) && c.input(2)->size() != 0;
  return Pick(x, c.output_shape(), source, has_fill ? ScalarInput(c, 2) : NDArray::Zeros({}, x->dtype()));
}

inline NDArray DepthToSpace(Context c) {
  const Ints& shape = c.input(0)->shape();
  const std::int64_t block = IntAttr(c, "blocksize");
  const std::int64_t channels = c.output_shape().at(1);
  if (ChoiceAttr(c, "mode", {"DCR", "CRD"}) == 0) {
    return Transpose(c.input(0).Reshaped({shape[0], block, block, channels, shape.at(2), shape.at(3)}),
                     {0, 3, 4, 1, 5, 2});
  }
  return Transpose(c.input(0).Reshaped({shape[0], channels, block, block, shape.at(2), shape.at(3)}),
                   {0, 1, 4, 2, 5, 3});
}

inline NDArray SpaceToDepth(Context c) {
  const Ints shape = c.output_shape();
  const std::int64_t block = IntAttr(c, "blocksize");
  return Transpose(
      c.input(0).Reshaped({shape.at(0), c.input(0)->shape().at(1), shape.at(2), block, shape.at(3), block}),
      {0, 3, 5, 1, 2, 4});
}

inline NDArray Trilu(Context c) {
  const NDArray& x = c.input(0);
  const std::int64_t rows = x->shape()[AxisOf(x, -2)];
  const std::int64_t columns = x->shape().back();
  const std::int64_t shift = c.has_input(1) ? ValuesAs<std::int64_t>(ScalarInput(c, 1))[0] : 0;
  const bool upper = FlagAttr(c, "upper");
  NDArray result = NDArray::Zeros(x->shape(), x->dtype());
  const Mover mover(result);
  for (std::int64_t i = 0; std::cmp_less(i, x->size()); ++i) {
    const std::int64_t diagonal = i % columns - i / columns % rows;
    if (upper ? diagonal >= shift : diagonal <= shift) mover.Copy(i, x->data(), i);
  }
  return result;
}

inline constexpr Builtin kShapeKernels[] = {
    {"Concat", DataTypes::kAny, &Concat},
    {"DepthToSpace", DataTypes::kAny, &DepthToSpace},
    {"Expand", DataTypes::kAny, [](Context c) { return BroadcastTo(c.input(0), c.output_shape()); }},
    {"Flatten", DataTypes::kAny, &SameElements},
    {"Identity", DataTypes::kAny, &SameElements},
    {"Pad", DataTypes::kAny, &Pad},
    {"Reshape", DataTypes::kAny, &SameElements},
    {"Shape", DataTypes::kAny, &Shape},
    {"Size", DataTypes::kAny, [](Context c) { return NDArray::Scalar(c.input(0)->size()); }},
    {"Slice", DataTypes::kAny, &Slice},
    {"SpaceToDepth", DataTypes::kAny, &SpaceToDepth},
    {"Split", DataTypes::kAny, nullptr, &Split},
    {"Squeeze", DataTypes::kAny, &SameElements},
    {"Tile", DataTypes::kAny, &Tile},
    {"Transpose", DataTypes::kAny, &TransposeInput},
    {"Trilu", DataTypes::kAny, &Trilu},
    {"Unsqueeze", DataTypes::kAny, &SameElements},
};
REFLIR_REGISTRATION = FamilyRegistration{REFLIR_SITE, kShapeKernels};

}  // namespace reflir::detail::kernels
