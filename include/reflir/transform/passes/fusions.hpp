// Fusing arithmetic back into the standard operators that an exporter expanded.
//
// The fused operators need a later opset, so none of these passes runs unless it is asked for.
#pragma once

#include <cstdint>
#include <numbers>
#include <reflir/eval/kernel.hpp>
#include <reflir/transform/passes/reshapes.hpp>
#include <vector>

namespace reflir {

/// Fuses the arithmetic of a layer normalisation, with its scale and bias. The result needs opset 17.
[[nodiscard]] REFLIR_TENSOR_API Pass FuseLayerNormalization();

/// Fuses the arithmetic of an RMS normalisation. The result needs opset 23. Run it after FuseLayerNormalization, since
/// it would match a part of that pattern.
[[nodiscard]] REFLIR_TENSOR_API Pass FuseRmsNormalization();

/// Fuses GELU, in its exact form and its approximation with tanh. The result needs opset 20.
[[nodiscard]] REFLIR_TENSOR_API Pass FuseGelu();

/// Fuses scaled dot-product attention on tensors of rank 4, with or without a mask. The result needs opset 23.
[[nodiscard]] REFLIR_TENSOR_API Pass FuseAttention();

/// Fuses `x * HardSigmoid(x)`, and its forms with a Clip. The result needs opset 14.
[[nodiscard]] REFLIR_TENSOR_API Pass FuseHardSwish();

/// Returns the fusions that need at most this opset, or all of them for 0. They are ordered so that none consumes a
/// part of another's pattern.
[[nodiscard]] REFLIR_TENSOR_API std::vector<Pass> FusionPasses(std::int64_t max_opset = 0);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/fusions.ipp>
#endif
