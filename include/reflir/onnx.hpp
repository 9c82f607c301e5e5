// ONNX models, with the operators that they need.
#pragma once

#include <reflir/formats/onnx/export.hpp>
#include <reflir/formats/onnx/import.hpp>
#include <reflir/ops.hpp>

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(onnx);
#else
#include <reflir/impl/tensor/onnx/onnx.ipp>
#endif
