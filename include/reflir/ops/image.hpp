// Operators that resample images, and those of object detectors.
#pragma once

#include <cstdint>
#include <reflir/ops/slicing.hpp>
#include <string>
#include <vector>

namespace reflir {

struct ResizeAttrs {
  bool antialias = false;
  std::vector<std::int64_t> axes{};
  std::string coordinate_transformation_mode = "half_pixel";
  float cubic_coeff_a = -0.75F;
  bool exclude_outside = false;
  float extrapolation_value = 0;
  std::string keep_aspect_ratio_policy = "stretch";
  std::string mode = "nearest";
  std::string nearest_mode = "round_prefer_floor";
  REFLIR_DECLARE_NODE(ResizeAttrs, "ResizeAttrs", Object);
};

struct GridSampleAttrs {
  bool align_corners = false;
  std::string mode = "linear";
  std::string padding_mode = "zeros";
  REFLIR_DECLARE_NODE(GridSampleAttrs, "GridSampleAttrs", Object);
};

struct AffineGridAttrs {
  bool align_corners = false;
  REFLIR_DECLARE_NODE(AffineGridAttrs, "AffineGridAttrs", Object);
};

struct RoiAlignAttrs {
  std::string coordinate_transformation_mode = "half_pixel";
  std::string mode = "avg";
  std::int64_t output_height = 1;
  std::int64_t output_width = 1;
  std::int64_t sampling_ratio = 0;
  float spatial_scale = 1;
  static constexpr FieldNote kFieldNotes[] = {{"output_height", {.min = 1}}, {"output_width", {.min = 1}}};
  REFLIR_DECLARE_NODE(RoiAlignAttrs, "RoiAlignAttrs", Object);
};

struct MaxRoiPoolAttrs {
  std::vector<std::int64_t> pooled_shape{};
  float spatial_scale = 1;
  static constexpr FieldNote kFieldNotes[] = {{"pooled_shape", {.required = true, .min = 1}}};
  REFLIR_DECLARE_NODE(MaxRoiPoolAttrs, "MaxRoiPoolAttrs", Object);
};

struct NonMaxSuppressionAttrs {
  std::int64_t center_point_box = 0;
  REFLIR_DECLARE_NODE(NonMaxSuppressionAttrs, "NonMaxSuppressionAttrs", Object);
};

struct ImageDecoderAttrs {
  std::string pixel_format = "RGB";
  REFLIR_DECLARE_NODE(ImageDecoderAttrs, "ImageDecoderAttrs", Object);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/image.ipp>
#endif
