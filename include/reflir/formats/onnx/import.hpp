// Importing an ONNX model. The operators must be registered, which including <reflir/onnx.hpp> does.
#pragma once

#include <filesystem>
#include <reflir/formats/format.hpp>
#include <reflir/ir/parts.hpp>
#include <reflir/ir/type_codes.hpp>
#include <reflir/ir/warnings.hpp>
#include <reflir/ops/opaque.hpp>
#include <string_view>

namespace reflir {

/// The options of ImportOnnx and ImportOnnxBytes.
struct OnnxOptions {
  /// Types in place of those that the file gives. Naming an initializer turns it into an input.
  InputTypes inputs{};
  /// See OpenOptions. It applies to external data too.
  bool map_file = false;
};

namespace detail::onnx_import {

REFLIR_TENSOR_API Module Import(const ModelSource& source, const OnnxOptions& options);

}  // namespace detail::onnx_import

/// Reads a model into a module with one function, "main", and infers its types.
///
///     const Type image = MakeTensorType({1, 3, 224, 224}, DataType::Float(32));
///     const Module module = ImportOnnx("model.onnx", {.inputs = {{"data", image}}});
[[nodiscard]] REFLIR_TENSOR_API Module ImportOnnx(const std::filesystem::path& path, const OnnxOptions& options = {});

/// Like ImportOnnx, for a model in memory. Its weights are copied out of `bytes`, and it cannot have external data.
[[nodiscard]] REFLIR_TENSOR_API Module ImportOnnxBytes(std::string_view bytes, const OnnxOptions& options = {});

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(onnx);
#else
#include <reflir/impl/tensor/onnx/import.ipp>
#endif
