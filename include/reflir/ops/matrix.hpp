// Matrix multiplications.
#pragma once

#include <cstdint>
#include <reflir/ir/op.hpp>
#include <reflir/ir/type_codes.hpp>
#include <string>

namespace reflir {

/// Dense(x, weight, bias?) is `x * transpose(weight) + bias`, with both flattened to matrices.
struct DenseAttrs {
  /// The size of the result's last axis. With 0, it is taken from the weight.
  std::int64_t units = 0;
  /// The axes of `x` from this one on are summed over. The earlier ones are kept.
  std::int64_t axis = -1;
  /// The axes of the weight from this one on are summed over. The earlier ones make up the units.
  std::int64_t weight_axis = 1;
  static constexpr FieldNote kFieldNotes[] = {{"units", {.min = 0}}};
  REFLIR_DECLARE_NODE(DenseAttrs, "DenseAttrs", Object);
};

struct GemmAttrs {
  float alpha = 1;
  float beta = 1;
  bool transA = false;  // NOLINT(readability-identifier-naming): ONNX's name.
  bool transB = false;  // NOLINT(readability-identifier-naming): ONNX's name.
  REFLIR_DECLARE_NODE(GemmAttrs, "GemmAttrs", Object);
};

struct EinsumAttrs {
  std::string equation{};
  static constexpr FieldNote kFieldNotes[] = {{"equation", {.required = true}}};
  REFLIR_DECLARE_NODE(EinsumAttrs, "EinsumAttrs", Object);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/matrix.ipp>
#endif
