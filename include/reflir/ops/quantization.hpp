// Converting to and from quantised tensors, and their matrix multiplications and convolutions.
#pragma once

#include <cstdint>
#include <reflir/ops/convolution.hpp>
#include <reflir/ops/matrix.hpp>

namespace reflir {

struct QuantizeLinearAttrs {
  std::int64_t axis = 1;
  std::int64_t block_size = 0;
  std::int64_t output_dtype = 0;
  std::int64_t precision = 0;
  bool saturate = true;
  static constexpr FieldNote kFieldNotes[] = {{"block_size", {.min = 0}}};
  REFLIR_DECLARE_NODE(QuantizeLinearAttrs, "QuantizeLinearAttrs", Object);
};

struct DequantizeLinearAttrs {
  std::int64_t axis = 1;
  std::int64_t block_size = 0;
  std::int64_t output_dtype = 0;
  static constexpr FieldNote kFieldNotes[] = {{"block_size", {.min = 0}}};
  REFLIR_DECLARE_NODE(DequantizeLinearAttrs, "DequantizeLinearAttrs", Object);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/quantization.ipp>
#endif
