// Operators that rescale a tensor and keep its shape.
#pragma once

#include <cstdint>
#include <reflir/ir/op.hpp>
#include <reflir/ir/type_codes.hpp>
#include <vector>

namespace reflir {

struct BatchNormalizationAttrs {
  float epsilon = 1e-5F;
  float momentum = 0.9F;
  bool training_mode = false;
  REFLIR_DECLARE_NODE(BatchNormalizationAttrs, "BatchNormalizationAttrs", Object);
};

struct InstanceNormalizationAttrs {
  float epsilon = 1e-5F;
  REFLIR_DECLARE_NODE(InstanceNormalizationAttrs, "InstanceNormalizationAttrs", Object);
};

struct GroupNormalizationAttrs {
  float epsilon = 1e-5F;
  std::int64_t num_groups = 1;
  std::int64_t stash_type = 1;
  static constexpr FieldNote kFieldNotes[] = {{"num_groups", {.required = true, .min = 1}}};
  REFLIR_DECLARE_NODE(GroupNormalizationAttrs, "GroupNormalizationAttrs", Object);
};

/// The attributes of ONNX's LayerNormalization and RMSNormalization.
struct LayerNormalizationAttrs {
  std::int64_t axis = -1;
  float epsilon = 1e-5F;
  std::int64_t stash_type = 1;
  REFLIR_DECLARE_NODE(LayerNormalizationAttrs, "LayerNormalizationAttrs", Object);
};

struct LpNormalizationAttrs {
  std::int64_t axis = -1;
  std::int64_t p = 2;
  REFLIR_DECLARE_NODE(LpNormalizationAttrs, "LpNormalizationAttrs", Object);
};

struct MeanVarianceNormalizationAttrs {
  std::vector<std::int64_t> axes{0, 2, 3};
  REFLIR_DECLARE_NODE(MeanVarianceNormalizationAttrs, "MeanVarianceNormalizationAttrs", Object);
};

struct LRNAttrs {
  float alpha = 1e-4F;
  float beta = 0.75F;
  float bias = 1;
  std::int64_t size = 1;
  static constexpr FieldNote kFieldNotes[] = {{"size", {.required = true, .min = 1}}};
  REFLIR_DECLARE_NODE(LRNAttrs, "LRNAttrs", Object);
};

/// The attributes of ONNX's Softmax, LogSoftmax and Hardmax.
struct SoftmaxAttrs {
  std::int64_t axis = -1;
  REFLIR_DECLARE_NODE(SoftmaxAttrs, "SoftmaxAttrs", Object);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/normalization.ipp>
#endif
