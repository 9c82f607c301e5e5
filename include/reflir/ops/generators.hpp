// Operators that make a tensor from a description of it: fills, ranges and random numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <reflir/ir/op.hpp>
#include <reflir/ir/type_codes.hpp>
#include <vector>

namespace reflir {

/// The attributes of ONNX's ConstantOfShape. `value` holds one element. Without it the result is float32 zeros.
struct ConstantOfShapeAttrs {
  NDArray value{};
  static constexpr FieldNote kFieldNotes[] = {{"value", {.optional = true}}};
  REFLIR_DECLARE_NODE(ConstantOfShapeAttrs, "ConstantOfShapeAttrs", Object);
};

struct RangeAttrs {
  std::int64_t stash_type = 1;
  REFLIR_DECLARE_NODE(RangeAttrs, "RangeAttrs", Object);
};

struct EyeLikeAttrs {
  std::optional<std::int64_t> dtype{};
  std::int64_t k = 0;
  REFLIR_DECLARE_NODE(EyeLikeAttrs, "EyeLikeAttrs", Object);
};

struct RandomNormalAttrs {
  std::int64_t dtype = 1;
  float mean = 0;
  float scale = 1;
  std::optional<float> seed{};
  std::vector<std::int64_t> shape{};
  static constexpr FieldNote kFieldNotes[] = {{"shape", {.required = true, .min = 0}}};
  REFLIR_DECLARE_NODE(RandomNormalAttrs, "RandomNormalAttrs", Object);
};

struct RandomNormalLikeAttrs {
  std::optional<std::int64_t> dtype{};
  float mean = 0;
  float scale = 1;
  std::optional<float> seed{};
  REFLIR_DECLARE_NODE(RandomNormalLikeAttrs, "RandomNormalLikeAttrs", Object);
};

struct RandomUniformAttrs {
  std::int64_t dtype = 1;
  float high = 1;
  float low = 0;
  std::optional<float> seed{};
  std::vector<std::int64_t> shape{};
  static constexpr FieldNote kFieldNotes[] = {{"shape", {.required = true, .min = 0}}};
  REFLIR_DECLARE_NODE(RandomUniformAttrs, "RandomUniformAttrs", Object);
};

struct RandomUniformLikeAttrs {
  std::optional<std::int64_t> dtype{};
  float high = 1;
  float low = 0;
  std::optional<float> seed{};
  REFLIR_DECLARE_NODE(RandomUniformLikeAttrs, "RandomUniformLikeAttrs", Object);
};

struct BernoulliAttrs {
  std::optional<std::int64_t> dtype{};
  std::optional<float> seed{};
  REFLIR_DECLARE_NODE(BernoulliAttrs, "BernoulliAttrs", Object);
};

struct MultinomialAttrs {
  std::int64_t dtype = 6;
  std::int64_t sample_size = 1;
  std::optional<float> seed{};
  static constexpr FieldNote kFieldNotes[] = {{"sample_size", {.min = 0}}};
  REFLIR_DECLARE_NODE(MultinomialAttrs, "MultinomialAttrs", Object);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/generators.ipp>
#endif
