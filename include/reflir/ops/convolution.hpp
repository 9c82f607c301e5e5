// Convolutions. Tensors are [batch, channels, spatial...].
#pragma once

#include <cstdint>
#include <reflir/ir/op.hpp>
#include <reflir/ir/type_codes.hpp>
#include <string>
#include <vector>

namespace reflir {

/// The attributes of ONNX's Conv, ConvInteger and QLinearConv.
struct ConvAttrs {
  std::string auto_pad = "NOTSET";
  std::vector<std::int64_t> dilations{};
  std::int64_t group = 1;
  std::vector<std::int64_t> kernel_shape{};
  std::vector<std::int64_t> pads{};
  std::vector<std::int64_t> strides{};
  static constexpr FieldNote kFieldNotes[] = {{"dilations", {.min = 1}},
                                              {"group", {.min = 1}},
                                              {"kernel_shape", {.min = 1}},
                                              {"pads", {.min = 0}},
                                              {"strides", {.min = 1}}};
  REFLIR_DECLARE_NODE(ConvAttrs, "ConvAttrs", Object);
};

struct ConvTransposeAttrs {
  std::string auto_pad = "NOTSET";
  std::vector<std::int64_t> dilations{};
  std::int64_t group = 1;
  std::vector<std::int64_t> kernel_shape{};
  std::vector<std::int64_t> output_padding{};
  std::vector<std::int64_t> output_shape{};
  std::vector<std::int64_t> pads{};
  std::vector<std::int64_t> strides{};
  static constexpr FieldNote kFieldNotes[] = {
      {"dilations", {.min = 1}},    {"group", {.min = 1}}, {"kernel_shape", {.min = 1}}, {"output_padding", {.min = 0}},
      {"output_shape", {.min = 0}}, {"pads", {.min = 0}},  {"strides", {.min = 1}}};
  REFLIR_DECLARE_NODE(ConvTransposeAttrs, "ConvTransposeAttrs", Object);
};

struct DeformConvAttrs {
  std::vector<std::int64_t> dilations{};
  std::int64_t group = 1;
  std::vector<std::int64_t> kernel_shape{};
  std::int64_t offset_group = 1;
  std::vector<std::int64_t> pads{};
  std::vector<std::int64_t> strides{};
  static constexpr FieldNote kFieldNotes[] = {{"dilations", {.min = 1}},    {"group", {.min = 1}},
                                              {"kernel_shape", {.min = 1}}, {"offset_group", {.min = 1}},
                                              {"pads", {.min = 0}},         {"strides", {.min = 1}}};
  REFLIR_DECLARE_NODE(DeformConvAttrs, "DeformConvAttrs", Object);
};

struct CausalConvWithStateAttrs {
  std::string activation = "none";
  REFLIR_DECLARE_NODE(CausalConvWithStateAttrs, "CausalConvWithStateAttrs", Object);
};

struct Col2ImAttrs {
  std::vector<std::int64_t> dilations{};
  std::vector<std::int64_t> pads{};
  std::vector<std::int64_t> strides{};
  static constexpr FieldNote kFieldNotes[] = {{"dilations", {.min = 1}}, {"pads", {.min = 0}}, {"strides", {.min = 1}}};
  REFLIR_DECLARE_NODE(Col2ImAttrs, "Col2ImAttrs", Object);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/convolution.ipp>
#endif
