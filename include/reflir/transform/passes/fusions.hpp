// Finding standard operators that an exporter has written as arithmetic. They need a later opset, so none of these
// passes runs unless it is asked for.
#pragma once

#include <cstdint>
#include <numbers>
#include <reflir/eval/kernel.hpp>
#include <reflir/transform/passes/reshapes.hpp>
#include <vector>

namespace reflir {

/// It needs opset 17.
[[nodiscard]] REFLIR_TENSOR_API Pass FuseLayerNormalization();

/// It needs opset 23. Run it after FuseLayerNormalization, since it would find a part of that.
[[nodiscard]] REFLIR_TENSOR_API Pass FuseRmsNormalization();

/// The exact function and the one with tanh. It needs opset 20.
[[nodiscard]] REFLIR_TENSOR_API Pass FuseGelu();

/// Scaled dot-product attention on tensors of rank 4, with or without a mask. It needs opset 23.
[[nodiscard]] REFLIR_TENSOR_API Pass FuseAttention();

/// `x * HardSigmoid(x)` and its forms with a Clip. It needs opset 14.
[[nodiscard]] REFLIR_TENSOR_API Pass FuseHardSwish();

/// The fusions that need at most this opset, or for 0 all, in an order in which none takes a part of what another
/// would find.
[[nodiscard]] REFLIR_TENSOR_API std::vector<Pass> FusionPasses(std::int64_t max_opset = 0);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/fusions.ipp>
#endif
