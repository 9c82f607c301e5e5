// The type rules and the registration of the operators in <reflir/ops/convolution.hpp>.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/ops/window.hpp>
#include <reflir/ops/convolution.hpp>

namespace reflir::detail::ops {

/// Takes the kernel's sizes from the weight, or checks them against it, and completes the window.
inline void FitToWeight(Window& window, const Shape& data, const Shape& weight) {
  if (data.size() < 3) throw TypeError("input 0 must have a rank of at least 3");
  if (weight.size() != data.size()) throw TypeError("the input and the weight must have the same rank");
  const Shape sizes = SubShape(weight, 2, weight.size());
  for (std::size_t i = 0, given = window.kernel_shape.size(); given == 0 && i < sizes.size(); ++i) {
    const Dim size = sizes[i];
    if (ProvablyEqual(size, 0)) throw TypeError("the kernel is empty");
    window.kernel_shape.push_back(as_const_int(size) != nullptr ? *as_const_int(size) : 1);
    window.weight_sizes = sizes;
  }
  window.Complete(sizes.size());
  for (std::size_t i = 0; window.weight_sizes.empty() && i < sizes.size(); ++i) {
    CheckSameSize(window.kernel_shape[i], "the kernel's size", sizes[i], "the weight's");
  }
}

inline void CheckBias(const TypeContext& context, std::size_t input, const Dim& filters) {
  if (!context.has_input(input) || !context.tensor(input).ranked) return;
  CheckSameSize(Product(context.shape(input)), "the bias's size", filters, "the filter count");
}

/// The shape of the data input. If its rank is unknown, it gets fresh dimensions and the weight's rank.
inline Shape ConvolvedInput(const TypeContext& context, const Shape& weight) {
  return context.tensor(0).ranked ? context.shape(0) : FreshShape(context, weight.size());
}

inline Shape Convolved(const TypeContext& context, const Shape& weight, Window window, std::int64_t group) {
  const Shape data = ConvolvedInput(context, weight);
  FitToWeight(window, data, weight);
  CheckSameSize(data[1], "the input's channel count", weight[1] * group, "the weight's times the group count");
  DivideEvenly(weight[0], group, "the filter count");
  return window.OutputShape(data, weight[0]);
}

/// The rule for all operators that take ConvAttrs. The template arguments are the indices of the weight and the bias.
template <std::size_t kWeight, std::size_t kBias>
Shape ConvShape(const TypeContext& context) {
  const auto& attrs = context.attrs<ConvAttrs>();
  Shape shape =
      Convolved(context, context.shape(kWeight),
                {attrs.auto_pad, attrs.kernel_shape, attrs.strides, attrs.dilations, attrs.pads}, attrs.group);
  CheckBias(context, kBias, shape[1]);
  return shape;
}

inline Shape DeformConvShape(const TypeContext& context) {
  const auto& attrs = context.attrs<DeformConvAttrs>();
  Shape shape = Convolved(context, context.shape(1),
                          {"NOTSET", attrs.kernel_shape, attrs.strides, attrs.dilations, attrs.pads}, attrs.group);
  CheckBias(context, 3, shape[1]);
  return shape;
}

inline Shape ConvTransposeShape(const TypeContext& context) {
  const auto& attrs = context.attrs<ConvTransposeAttrs>();
  const Shape& weight = context.shape(1);
  const Shape data = ConvolvedInput(context, weight);
  Window window{attrs.auto_pad, attrs.kernel_shape, attrs.strides, attrs.dilations, attrs.pads};
  FitToWeight(window, data, weight);
  CheckSameSize(data[1], "the input's channel count", weight[0], "the weight's");
  DivideEvenly(weight[0], attrs.group, "the channel count");
  Shape shape{data[0], weight[1] * attrs.group};
  CheckBias(context, 2, shape[1]);
  const std::size_t axes = data.size() - 2;
  if (!attrs.output_shape.empty()) {
    // Some exporters list the batch and the channels too.
    if (attrs.output_shape.size() != data.size()) CheckCount("output_shape", attrs.output_shape.size(), axes);
    return JoinShapes(shape, {attrs.output_shape.end() - static_cast<std::ptrdiff_t>(axes), attrs.output_shape.end()});
  }
  if (!attrs.output_padding.empty()) CheckCount("output_padding", attrs.output_padding.size(), axes);
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const std::int64_t extra = attrs.output_padding.empty() ? 0 : attrs.output_padding[axis];
    shape.push_back(SizeOrFresh(
        context, window.same() ? data[axis + 2] * window.strides[axis] : window.Covered(data[axis + 2], axis) + extra));
  }
  return shape;
}

inline Type CausalConvType(const TypeContext& context) {
  const Shape& data = ShapeOfRank(context, 0, 3);
  const Shape& weight = ShapeOfRank(context, 1, 3);
  CheckSameSize(data[1], "the input's channel count", weight[0], "the weight's");
  CheckBias(context, 2, weight[0]);
  return MakeTupleType({context.type(0), MakeTensorType(WithSize(data, 2, weight[2] - 1), CommonDataType(context))});
}

inline Shape Col2ImShape(const TypeContext& context) {
  const Shape& columns = ShapeOfRank(context, 0, 3);
  const Shape image = SizesInput(context, 1);
  const Shape block = SizesInput(context, 2);
  CheckCount("block_shape", block.size(), image.size());
  return JoinShapes({columns[0], DivideEvenly(columns[1], Product(block), "the size of axis 1")}, image);
}

inline constexpr OpRow kConvolutionOps[] = {
    {"Conv", {2, 3}, kAttrs<ConvAttrs>, &ConvShape<1, 2>, &SharedDtype},
    {"ConvTranspose", {2, 3}, kAttrs<ConvTransposeAttrs>, &ConvTransposeShape, &SharedDtype},
    {"DeformConv", {3, 5}, kAttrs<DeformConvAttrs>, &DeformConvShape, &SharedDtype},
    {"CausalConvWithState", {2, 4}, kAttrs<CausalConvWithStateAttrs>, &CausalConvType},
    {"Col2Im", {3}, kAttrs<Col2ImAttrs>, &Col2ImShape},
};

REFLIR_REGISTER_OP_FAMILY(kConvolutionOps);

}  // namespace reflir::detail::ops
