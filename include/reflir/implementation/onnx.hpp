// The implementation of <reflir/onnx.hpp>. It needs protozero.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/tensor/onnx/export.ipp>
#include <reflir/impl/tensor/onnx/import.ipp>
#include <reflir/impl/tensor/onnx/onnx.ipp>

REFLIR_PROVIDES(onnx);

#include <reflir/impl/node/implemented.hpp>
