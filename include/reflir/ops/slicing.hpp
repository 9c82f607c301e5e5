// Operators that cut, join and pad tensors.
#pragma once

#include <cstdint>
#include <optional>
#include <reflir/ir/op.hpp>
#include <reflir/ir/type_codes.hpp>
#include <string>
#include <vector>

namespace reflir {

struct ConcatAttrs {
  std::int64_t axis = 0;
  static constexpr FieldNote kFieldNotes[] = {{"axis", {.required = true}}};
  REFLIR_DECLARE_NODE(ConcatAttrs, "ConcatAttrs", Object);
};

struct SplitAttrs {
  std::int64_t axis = 0;
  std::optional<std::int64_t> num_outputs{};
  static constexpr FieldNote kFieldNotes[] = {{"num_outputs", {.min = 1}}};
  REFLIR_DECLARE_NODE(SplitAttrs, "SplitAttrs", Object);
};

struct PadAttrs {
  std::string mode = "constant";
  REFLIR_DECLARE_NODE(PadAttrs, "PadAttrs", Object);
};

struct CenterCropPadAttrs {
  std::vector<std::int64_t> axes{};
  REFLIR_DECLARE_NODE(CenterCropPadAttrs, "CenterCropPadAttrs", Object);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/slicing.ipp>
#endif
