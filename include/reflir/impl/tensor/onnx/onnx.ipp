// Defines what <reflir/onnx.hpp> declares.
#pragma once

#include <reflir/impl/tensor/onnx/detect.hpp>
#include <reflir/onnx.hpp>

REFLIR_REGISTER_FORMAT("onnx", {.detect = &reflir::detail::onnx_import::Detect,
                                .load = &reflir::detail::onnx_import::Load,
                                .extension = ".onnx",
                                .save = &reflir::detail::onnx_export::Save});
