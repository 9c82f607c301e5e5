// Pooling. Tensors are [batch, channels, spatial...].
#pragma once

#include <cstdint>
#include <reflir/ir/op.hpp>
#include <reflir/ir/type_codes.hpp>
#include <string>
#include <vector>

namespace reflir {

struct MaxPoolAttrs {
  std::string auto_pad = "NOTSET";
  bool ceil_mode = false;
  std::vector<std::int64_t> dilations{};
  std::vector<std::int64_t> kernel_shape{};
  std::vector<std::int64_t> pads{};
  std::int64_t storage_order = 0;
  std::vector<std::int64_t> strides{};
  static constexpr FieldNote kFieldNotes[] = {{"dilations", {.min = 1}},
                                              {"kernel_shape", {.required = true, .min = 1}},
                                              {"pads", {.min = 0}},
                                              {"strides", {.min = 1}}};
  REFLIR_DECLARE_NODE(MaxPoolAttrs, "MaxPoolAttrs", Object);
};

struct AveragePoolAttrs {
  std::string auto_pad = "NOTSET";
  bool ceil_mode = false;
  bool count_include_pad = false;
  std::vector<std::int64_t> dilations{};
  std::vector<std::int64_t> kernel_shape{};
  std::vector<std::int64_t> pads{};
  std::vector<std::int64_t> strides{};
  static constexpr FieldNote kFieldNotes[] = {{"dilations", {.min = 1}},
                                              {"kernel_shape", {.required = true, .min = 1}},
                                              {"pads", {.min = 0}},
                                              {"strides", {.min = 1}}};
  REFLIR_DECLARE_NODE(AveragePoolAttrs, "AveragePoolAttrs", Object);
};

struct LpPoolAttrs {
  std::string auto_pad = "NOTSET";
  bool ceil_mode = false;
  std::vector<std::int64_t> dilations{};
  std::vector<std::int64_t> kernel_shape{};
  std::int64_t p = 2;
  std::vector<std::int64_t> pads{};
  std::vector<std::int64_t> strides{};
  static constexpr FieldNote kFieldNotes[] = {{"dilations", {.min = 1}},
                                              {"kernel_shape", {.required = true, .min = 1}},
                                              {"pads", {.min = 0}},
                                              {"strides", {.min = 1}}};
  REFLIR_DECLARE_NODE(LpPoolAttrs, "LpPoolAttrs", Object);
};

struct GlobalLpPoolAttrs {
  std::int64_t p = 2;
  REFLIR_DECLARE_NODE(GlobalLpPoolAttrs, "GlobalLpPoolAttrs", Object);
};

struct MaxUnpoolAttrs {
  std::vector<std::int64_t> kernel_shape{};
  std::vector<std::int64_t> pads{};
  std::vector<std::int64_t> strides{};
  static constexpr FieldNote kFieldNotes[] = {
      {"kernel_shape", {.required = true, .min = 1}}, {"pads", {.min = 0}}, {"strides", {.min = 1}}};
  REFLIR_DECLARE_NODE(MaxUnpoolAttrs, "MaxUnpoolAttrs", Object);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/pooling.ipp>
#endif
