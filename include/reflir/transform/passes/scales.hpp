// Folding batch normalisation, and a scale or a bias for each channel, into the weights of the layer before.
#pragma once

#include <reflir/transform/passes/reshapes.hpp>

namespace reflir {

/// Folds a BatchNormalization, or a scale or a bias for each channel, into the weights of the layer before it. That
/// layer must be a Conv, ConvTranspose, Dense, Gemm or BatchNormalization that nothing else reads, with constant
/// weights of float32 or float64.
///
/// Folding changes the rounding, so a layer that leads to an operator such as Floor or QuantizeLinear is left alone. A
/// weight that other calls read too is copied only within the budget that FoldOptions describes.
[[nodiscard]] REFLIR_TENSOR_API Pass FoldScales();

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/scales.ipp>
#endif
