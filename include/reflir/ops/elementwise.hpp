// Operators that work on each element alone.
#pragma once

#include <cstdint>
#include <optional>
#include <reflir/ir/op.hpp>
#include <reflir/ir/type_codes.hpp>
#include <string>

namespace reflir {

struct BitCastAttrs {
  std::int64_t to = 0;
  static constexpr FieldNote kFieldNotes[] = {{"to", {.required = true}}};
  REFLIR_DECLARE_NODE(BitCastAttrs, "BitCastAttrs", Object);
};

struct BitShiftAttrs {
  std::string direction{};
  static constexpr FieldNote kFieldNotes[] = {{"direction", {.required = true}}};
  REFLIR_DECLARE_NODE(BitShiftAttrs, "BitShiftAttrs", Object);
};

struct CastAttrs {
  std::string round_mode = "up";
  bool saturate = true;
  std::int64_t to = 0;
  static constexpr FieldNote kFieldNotes[] = {{"to", {.required = true}}};
  REFLIR_DECLARE_NODE(CastAttrs, "CastAttrs", Object);
};

struct CastLikeAttrs {
  std::string round_mode = "up";
  bool saturate = true;
  REFLIR_DECLARE_NODE(CastLikeAttrs, "CastLikeAttrs", Object);
};

struct CeluAttrs {
  float alpha = 1;
  REFLIR_DECLARE_NODE(CeluAttrs, "CeluAttrs", Object);
};

struct DropoutAttrs {
  std::optional<std::int64_t> seed{};
  REFLIR_DECLARE_NODE(DropoutAttrs, "DropoutAttrs", Object);
};

struct EluAttrs {
  float alpha = 1;
  REFLIR_DECLARE_NODE(EluAttrs, "EluAttrs", Object);
};

struct GeluAttrs {
  std::string approximate = "none";
  REFLIR_DECLARE_NODE(GeluAttrs, "GeluAttrs", Object);
};

struct HardSigmoidAttrs {
  float alpha = 0.2F;
  float beta = 0.5F;
  REFLIR_DECLARE_NODE(HardSigmoidAttrs, "HardSigmoidAttrs", Object);
};

struct IsInfAttrs {
  bool detect_negative = true;
  bool detect_positive = true;
  REFLIR_DECLARE_NODE(IsInfAttrs, "IsInfAttrs", Object);
};

struct LeakyReluAttrs {
  float alpha = 0.01F;
  REFLIR_DECLARE_NODE(LeakyReluAttrs, "LeakyReluAttrs", Object);
};

struct ModAttrs {
  bool fmod = false;
  REFLIR_DECLARE_NODE(ModAttrs, "ModAttrs", Object);
};

struct SeluAttrs {
  float alpha = 1.6732632F;
  float gamma = 1.050701F;
  REFLIR_DECLARE_NODE(SeluAttrs, "SeluAttrs", Object);
};

struct ShrinkAttrs {
  float bias = 0;
  float lambd = 0.5F;
  REFLIR_DECLARE_NODE(ShrinkAttrs, "ShrinkAttrs", Object);
};

struct SwishAttrs {
  float alpha = 1;
  REFLIR_DECLARE_NODE(SwishAttrs, "SwishAttrs", Object);
};

struct ThresholdedReluAttrs {
  float alpha = 1;
  REFLIR_DECLARE_NODE(ThresholdedReluAttrs, "ThresholdedReluAttrs", Object);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/elementwise.ipp>
#endif
