// The type rules and the registration of the operators in <reflir/ops/slicing.hpp>.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/tensor/ops/elements.hpp>
#include <reflir/ops/slicing.hpp>
#include <string_view>
#include <vector>

namespace reflir::detail::ops {

inline Shape ConcatShape(const TypeContext& context) {
  std::size_t first = 0;
  while (first + 1 < context.num_inputs() && !context.tensor(first).ranked) ++first;
  Shape shape = context.shape(first);
  const std::size_t axis = ResolveAxis(context.attrs<ConcatAttrs>().axis, shape.size());
  Dim total = 0;
  for (std::size_t i = 0; i < context.num_inputs(); ++i) {
    if (!context.tensor(i).ranked) {
      total = total + context.FreshSize();
      continue;
    }
    const Shape& part = context.shape(i);
    bool fits = part.size() == shape.size();
    for (std::size_t j = 0; fits && j < shape.size(); ++j) {
      fits = j == axis || !ProvablyDifferent(shape[j], part[j]);
      if (fits && j != axis) shape.Set(j, BetterKnown(shape[j], part[j]));
    }
    if (!fits) throw TypeError(Repr(shape), " and ", Repr(part), " cannot be joined along axis ", axis);
    total = total + part[axis];
  }
  return WithSize(shape, axis, total);
}

inline Elements ConcatElements(const TypeContext& context, const TensorTypeNode& result) {
  const std::size_t axis = ResolveAxis(context.attrs<ConcatAttrs>().axis, result.shape.size());
  const std::int64_t rows = *as_const_int(Product(result.shape, 0, axis));
  Elements joined;
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::size_t i = 0; i < context.num_inputs(); ++i) {
      const std::optional<Elements> part = context.elements(i);
      if (!part) return {};
      const std::int64_t length = std::ssize(*part) / rows;
      joined.insert(joined.end(), part->begin() + row * length, part->begin() + (row + 1) * length);
    }
  }
  return joined;
}

inline Shape SplitSizes(const TypeContext& context, const Dim& size) {
  const std::optional<std::int64_t>& asked = context.attrs<SplitAttrs>().num_outputs;
  const std::size_t count = context.num_outputs();
  if (count == 0) throw TypeError("it needs at least one output");
  if (context.has_input(1)) {
    if (!ListInput(context, 1)) return FreshShape(context, count);
    Shape sizes = SizesInput(context, 1);
    CheckCount("split", sizes.size(), count);
    Dim total = 0;
    for (const Dim& part : sizes) total = total + part;
    CheckSameSize(total, "the sum of the parts", size, "the axis's size");
    return sizes;
  }
  if (!asked) return {count, DivideEvenly(size, count, "the axis's size")};
  CheckSameSize(*asked, "num_outputs", count, "the number of outputs");
  const Dim part = FloorDiv(size + (count - 1), count);
  return WithSize(Shape(count, part), count - 1, SizeOrFresh(context, size - part * (count - 1)));
}

inline Type SplitType(const TypeContext& context) {
  if (!context.tensor(0).ranked) return MakeTupleType(Array<Type>(context.num_outputs(), context.type(0)));
  const Shape& input = context.shape(0);
  const std::size_t axis = ResolveAxis(context.attrs<SplitAttrs>().axis, input.size());
  Elements source = InputElements(context, 0);
  std::int64_t offset = 0;
  Array<Type> parts;
  for (const Dim& size : SplitSizes(context, input[axis])) {
    if (as_const_int(size) == nullptr || !ProvablyAtMost(size + offset, input[axis])) source.clear();
    if (!source.empty()) {
      ElementView view(input);
      view.start = offset * view.strides[axis];
      view.sizes[axis] = *as_const_int(size);
      offset += view.sizes[axis];
      context.set_elements(view.Read(source), parts.size());
    }
    parts.push_back(MakeTensorType(WithSize(input, axis, size), context.dtype(0)));
  }
  return MakeTupleType(parts);
}

/// What a Slice takes along one axis. The length is null when it depends on data.
struct AxisSlice {
  Dim start{};
  Dim length{};
  std::int64_t step = 1;
};

/// An index of a Slice as counted from the front and not yet clamped, or null if that is unknown. Against a symbolic
/// dimension, an index as large as INT32_MAX means "as far as it goes", which is what exporters write it for.
inline Dim SlicePosition(const Element& index, const Dim& size) {
  if (!index.known()) return nullptr;
  if (const std::int64_t* number = as_const_int(index.value)) {
    const std::int64_t limit = as_const_int(size) != nullptr ? *as_const_int(size) : INT32_MAX - 1;
    if (*number > limit) return size;
    if (*number < -limit) return -1;
    return *number < 0 ? size + index.value : index.value;
  }
  if (index.is_size || IsAtLeast(index.value, 0, {size})) return index.value;
  // The index may have one sign except when a dimension is 0: -n counts from the back, but from the front if n is 0.
  const bool has_sign = AtMostUnlessEmpty(0, index.value) || AtMostUnlessEmpty(index.value, -1);
  return has_sign ? index.value + size * OneIfNegative(index.value) : Dim();
}

inline AxisSlice SliceAxis(const Dim& size, const Element& first, const Element& last, const Element& stride) {
  if (stride.number() == 0) throw ValueError("a step is 0");
  Dim start = SlicePosition(first, size);
  // As in ONNX Runtime, the largest integer means "to the end" in a backward slice too.
  const std::int64_t* bound = as_const_int(last.value);
  const bool to_front =
      bound != nullptr && (*bound == INT32_MAX || *bound == INT64_MAX) && stride.number().value_or(0) < 0;
  const Dim end = to_front ? Dim(-1) : SlicePosition(last, size);
  if (!start || !end || !stride.number()) return {};
  const std::int64_t step = std::max(*as_const_int(stride.value), -INT64_MAX);
  if (!first.is_size && !IsAtLeast(start, 0, {size})) start = Maximum(start, 0);
  if (step < 0) start = Minimum(start, size - 1);
  Dim span = step > 0 ? Minimum(end, size) - start : start - Maximum(end, -1);
  if (!ProvablyEqual(span, size)) span = Maximum(span, 0);
  return {start, FloorDiv(span - 1, step > 0 ? step : -step) + 1, step};
}

/// What a Slice takes along each axis of its input.
inline std::vector<AxisSlice> SliceAxes(const TypeContext& context) {
  const Shape& input = context.shape(0);
  std::vector<AxisSlice> slices(input.size());
  const std::optional<Elements> starts = ListInput(context, 1);
  const auto axes = IntegersInput(context, 3, FirstAxes(starts ? starts->size() : input.size()));
  if (!axes) return slices;
  const auto list = [&](std::size_t index, std::string_view name) {
    if (!context.has_input(index)) return Elements(axes->size(), Element{1});
    CheckIntegers(context, index);
    Elements elements = ListInput(context, index).value_or(Elements(axes->size()));
    CheckCount(name, elements.size(), axes->size());
    return elements;
  };
  const Elements firsts = list(1, "starts");
  const Elements lasts = list(2, "ends");
  const Elements steps = list(4, "steps");
  for (std::size_t axis = 0; axis < input.size(); ++axis) slices[axis] = {0, input[axis]};
  std::size_t i = 0;
  for (const std::size_t axis : ResolveAxes(*axes, input.size())) {
    slices[axis] = SliceAxis(input[axis], firsts[i], lasts[i], steps[i]);
    ++i;
  }
  return slices;
}

inline Shape SliceShape(const TypeContext& context) {
  Shape shape;
  for (const AxisSlice& slice : SliceAxes(context)) shape.push_back(SizeOrFresh(context, slice.length));
  return shape;
}

inline Elements SliceElements(const TypeContext& context, const TensorTypeNode& /*result*/) {
  const Elements source = InputElements(context, 0);
  if (source.empty()) return {};
  ElementView view(context.shape(0));
  std::size_t axis = 0;
  for (const AxisSlice& slice : SliceAxes(context)) {
    if (as_const_int(slice.start) == nullptr) return {};
    view.start += *as_const_int(slice.start) * view.strides[axis];
    view.sizes[axis] = *as_const_int(slice.length);
    if (view.sizes[axis] > 1) view.strides[axis] *= slice.step;
    ++axis;
  }
  return view.Read(source);
}

inline Shape PadShape(const TypeContext& context) {
  CheckChoice("mode", context.attrs<PadAttrs>().mode, {"constant", "reflect", "edge", "wrap"});
  CheckOneElement(context, 2);
  CheckIntegers(context, 1);
  if (context.has_input(2) && context.dtype(2) != context.dtype(0) && !context.dtype(0).is_void()) {
    throw TypeError("the input is ", context.dtype(0).name(), " but the value is ", context.dtype(2).name());
  }
  Shape shape = context.shape(0);
  const auto axes = IntegersInput(context, 3, FirstAxes(shape.size()));
  if (!axes) return FreshShape(context, shape.size());
  const Elements pads = ListInput(context, 1).value_or(Elements(2 * axes->size()));
  CheckCount("pads", pads.size(), 2 * axes->size());
  std::size_t i = 0;
  for (const std::size_t axis : ResolveAxes(*axes, shape.size())) {
    const Dim& before = pads[i].value;
    const Dim& after = pads[axes->size() + i++].value;
    shape.Set(axis, SizeOrFresh(context, before && after ? shape[axis] + before + after : Dim()));
  }
  return shape;
}

/// `shape` with the dimensions of `axes` replaced by those that an input lists. Empty `axes` stand for all axes.
inline Shape WithListedSizes(const TypeContext& context, Shape shape, std::size_t input,
                             std::vector<std::int64_t> axes) {
  if (axes.empty()) axes = FirstAxes(shape.size());
  const Shape sizes = ListInput(context, input) ? SizesInput(context, input) : FreshShape(context, axes.size());
  CheckCount(StrCat("input ", input), sizes.size(), axes.size());
  std::size_t i = 0;
  for (const std::size_t axis : ResolveAxes(axes, shape.size())) shape.Set(axis, sizes[i++]);
  return shape;
}

inline Shape CenterCropPadShape(const TypeContext& context) {
  return WithListedSizes(context, context.shape(0), 1, context.attrs<CenterCropPadAttrs>().axes);
}

inline constexpr OpRow kSlicingOps[] = {
    {"Concat", {1, kMany}, kAttrs<ConcatAttrs>, &ConcatShape, &SharedDtype, &ConcatElements},
    {"Split", {1, 2}, kAttrs<SplitAttrs>, &SplitType},
    {"Slice", {3, 5}, kNoAttrs, &SliceShape, &FirstDtype, &SliceElements},
    {"Pad", {2, 4}, kAttrs<PadAttrs>, &PadShape},
    {"CenterCropPad", {2}, kAttrs<CenterCropPadAttrs>, &CenterCropPadShape},
};

REFLIR_REGISTER_OP_FAMILY(kSlicingOps);

}  // namespace reflir::detail::ops
