// Operators that read a tensor's shape, or give its elements another one.
#pragma once

#include <cstdint>
#include <optional>
#include <reflir/ir/op.hpp>
#include <reflir/ir/type_codes.hpp>
#include <string>
#include <vector>

namespace reflir {

struct ShapeAttrs {
  std::optional<std::int64_t> end{};
  std::int64_t start = 0;
  REFLIR_DECLARE_NODE(ShapeAttrs, "ShapeAttrs", Object);
};

struct ReshapeAttrs {
  bool allowzero = false;
  REFLIR_DECLARE_NODE(ReshapeAttrs, "ReshapeAttrs", Object);
};

struct FlattenAttrs {
  std::int64_t axis = 1;
  REFLIR_DECLARE_NODE(FlattenAttrs, "FlattenAttrs", Object);
};

struct TransposeAttrs {
  std::vector<std::int64_t> perm{};
  REFLIR_DECLARE_NODE(TransposeAttrs, "TransposeAttrs", Object);
};

struct DepthToSpaceAttrs {
  std::int64_t blocksize = 1;
  std::string mode = "DCR";
  static constexpr FieldNote kFieldNotes[] = {{"blocksize", {.required = true, .min = 1}}};
  REFLIR_DECLARE_NODE(DepthToSpaceAttrs, "DepthToSpaceAttrs", Object);
};

struct SpaceToDepthAttrs {
  std::int64_t blocksize = 1;
  static constexpr FieldNote kFieldNotes[] = {{"blocksize", {.required = true, .min = 1}}};
  REFLIR_DECLARE_NODE(SpaceToDepthAttrs, "SpaceToDepthAttrs", Object);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/shape.ipp>
#endif
