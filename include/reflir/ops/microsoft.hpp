// Type rules for the operators that ONNX Runtime's optimiser and quantiser write for transformers. The calls stay
// opaque, so they are saved as they were read. <reflir/ops.hpp> leaves this out; the Python package has it.
#pragma once

#include <reflir/ir/infer_type.hpp>
#include <reflir/ops/convolution.hpp>
#include <reflir/ops/matrix.hpp>
#include <reflir/ops/opaque.hpp>
#include <reflir/ops/slicing.hpp>

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(microsoft);
#else
#include <reflir/impl/tensor/ops/microsoft.ipp>
#endif
