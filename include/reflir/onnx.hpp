// ONNX models, with the operators that they need.
#pragma once

#include <reflir/formats/onnx/export.hpp>
#include <reflir/formats/onnx/import.hpp>
#include <reflir/impl/tensor/onnx/detect.hpp>
#include <reflir/ops.hpp>

REFLIR_REGISTER_FORMAT("onnx", {.detect = &reflir::detail::onnx_import::Detect,
                                .load = &reflir::detail::onnx_import::Load,
                                .extension = ".onnx",
                                .save = &reflir::detail::onnx_export::Save});
