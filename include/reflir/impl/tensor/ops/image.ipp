// The type rules and the registration of the operators in <reflir/ops/image.hpp>.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/tensor/ops/slicing.ipp>
#include <reflir/ops/image.hpp>
#include <string>
#include <vector>

namespace reflir::detail::ops {

/// Whether an input is present and not empty. An empty tensor stands for an absent input, as it had to in opset 11.
inline bool HasValues(const TypeContext& context, std::size_t input) {
  return context.has_input(input) && (!context.tensor(input).ranked || SmallCount(context.shape(input)) != 0U);
}

/// `floor(size * scale)`, or null if it is unknown. A constant size is multiplied in float32, as runtimes do.
inline Dim ScaledSize(const Dim& size, std::optional<double> scale) {
  if (!scale) return nullptr;
  if (*scale <= 0) throw ValueError("the scale ", FormatFloat(*scale, true), " is not positive");
  if (as_const_int(size) == nullptr || scale == 1) return FloorOf({size, *scale});
  return FloorOf(Element::OfNumber(static_cast<float>(*as_const_int(size)) * Narrow(*scale)));
}

inline Shape ResizeByScales(const TypeContext& context, const std::vector<std::size_t>& axes) {
  const Elements scales = ListInput(context, 2).value_or(Elements(axes.size()));
  CheckCount("scales", scales.size(), axes.size());
  const bool crops =
      context.attrs<ResizeAttrs>().coordinate_transformation_mode == "tf_crop_and_resize" && HasValues(context, 1);
  const Elements roi = crops ? ListInput(context, 1).value_or(Elements(2 * axes.size())) : Elements();
  if (crops) CheckCount("roi", roi.size(), 2 * axes.size());
  Shape shape = context.shape(0);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    // For a crop, the specification scales the cropped size and runtimes scale the whole size. So it is left unknown.
    const bool whole = !crops || (roi[i].number() == 0 && roi[axes.size() + i].number() == 1);
    shape.Set(axes[i], SizeOrFresh(context, whole ? ScaledSize(shape[axes[i]], scales[i].number()) : Dim()));
  }
  return shape;
}

/// Scales all the axes alike, so that they just fit inside `wanted` or just cover it.
inline Shape KeepAspectRatio(const TypeContext& context, const std::vector<std::size_t>& axes, const Shape& wanted,
                             bool inside) {
  Shape shape = context.shape(0);
  std::vector<float> ratios;
  const auto number = [](const Dim& size) { return static_cast<float>(Element{size}.number().value_or(0)); };
  for (const std::size_t axis : axes) {
    if (number(shape[axis]) > 0 && number(wanted[axis]) > 0)
      ratios.push_back(number(wanted[axis]) / number(shape[axis]));
  }
  std::sort(ratios.begin(), ratios.end());
  for (const std::size_t axis : axes) {
    if (ratios.size() != axes.size()) {
      shape.Set(axis, context.FreshSize());
    } else {
      const float size = std::round((inside ? ratios.front() : ratios.back()) * number(shape[axis]));
      shape.Set(axis, SizeOrFresh(context, Element::OfNumber(size).integer()));
    }
  }
  return shape;
}

inline Shape ResizeShape(const TypeContext& context) {
  const auto& attrs = context.attrs<ResizeAttrs>();
  CheckChoice("mode", attrs.mode, {"nearest", "linear", "cubic"});
  CheckChoice("keep_aspect_ratio_policy", attrs.keep_aspect_ratio_policy, {"stretch", "not_larger", "not_smaller"});
  const bool sized = HasValues(context, 3);
  if (sized ? HasValues(context, 2) && ListInput(context, 2) : !HasValues(context, 2)) {
    throw TypeError("it needs either scales or sizes, and not both");
  }
  const std::size_t rank = context.shape(0).size();
  const std::vector<std::size_t> axes = ResolveAxes(attrs.axes.empty() ? FirstAxes(rank) : attrs.axes, rank);
  if (!sized) return ResizeByScales(context, axes);
  Shape wanted = WithListedSizes(context, context.shape(0), 3, attrs.axes);
  if (attrs.keep_aspect_ratio_policy == "stretch") return wanted;
  return KeepAspectRatio(context, axes, wanted, attrs.keep_aspect_ratio_policy == "not_larger");
}

inline Shape GridSampleShape(const TypeContext& context) {
  CheckMinRank(context, 0, 3);
  const Shape& image = context.shape(0);
  const Shape& grid = ShapeOfRank(context, 1, image.size());
  CheckSameSize(image[0], "the input's batch size", grid[0], "the grid's");
  CheckSameSize(image.size() - 2, "the number of spatial axes", grid.back(), "the size of the grid's last axis");
  return JoinShapes({BetterKnown(image[0], grid[0]), image[1]}, SubShape(grid, 1, grid.size() - 1));
}

inline Shape AffineGridShape(const TypeContext& context) {
  const Shape& theta = ShapeOfRank(context, 0, 3);
  Shape shape = SizesInput(context, 1);
  if (shape.size() != 4 && shape.size() != 5) throw TypeError("size has ", shape.size(), " values but needs 4 or 5");
  CheckSameSize(shape.size() - 2, "the number of spatial axes", theta[1], "theta's row count");
  shape.erase(1);
  shape.push_back(shape.size() - 1);
  return WithSize(shape, 0, BetterKnown(shape[0], theta[0]));
}

inline Shape RoiAlignShape(const TypeContext& context) {
  const auto& attrs = context.attrs<RoiAlignAttrs>();
  const Dim regions = ShapeOfRank(context, 1, 2)[0];
  CheckSameSize(regions, "the number of regions", ShapeOfRank(context, 2, 1)[0], "that of batch indices");
  return {regions, ShapeOfRank(context, 0, 4)[1], attrs.output_height, attrs.output_width};
}

inline Shape MaxRoiPoolShape(const TypeContext& context) {
  const std::vector<std::int64_t>& pooled = context.attrs<MaxRoiPoolAttrs>().pooled_shape;
  CheckCount("pooled_shape", pooled.size(), 2);
  return {ShapeOfRank(context, 1, 2)[0], ShapeOfRank(context, 0, 4)[1], pooled[0], pooled[1]};
}

inline Shape SelectedBoxesShape(const TypeContext& context) { return {context.FreshSize(), 3}; }

inline Type DecodedImageType(const TypeContext& context) {
  const std::string& format = context.attrs<ImageDecoderAttrs>().pixel_format;
  CheckChoice("pixel_format", format, {"RGB", "BGR", "Grayscale"});
  return MakeTensorType(JoinShapes(FreshShape(context, 2), {format == "Grayscale" ? 1 : 3}), DataType::UInt(8));
}

inline constexpr OpRow kImageOps[] = {
    {"Resize", {1, 4}, kAttrs<ResizeAttrs>, &ResizeShape},
    {"GridSample", {2}, kAttrs<GridSampleAttrs>, &GridSampleShape},
    {"AffineGrid", {2}, kAttrs<AffineGridAttrs>, &AffineGridShape},
    {"RoiAlign", {3}, kAttrs<RoiAlignAttrs>, &RoiAlignShape},
    {"MaxRoiPool", {2}, kAttrs<MaxRoiPoolAttrs>, &MaxRoiPoolShape},
    {"NonMaxSuppression", {2, 5}, kAttrs<NonMaxSuppressionAttrs>, &SelectedBoxesShape, &Int64Dtype},
    {"ImageDecoder", {1}, kAttrs<ImageDecoderAttrs>, &DecodedImageType},
};

REFLIR_REGISTER_OP_FAMILY(kImageOps);

}  // namespace reflir::detail::ops
