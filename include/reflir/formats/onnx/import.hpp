// Importing an ONNX model. The operators must be registered, as <reflir/onnx.hpp> sees to.
#pragma once

#include <filesystem>
#include <reflir/formats/format.hpp>
#include <reflir/ir/parts.hpp>
#include <reflir/ir/type_codes.hpp>
#include <reflir/ir/warnings.hpp>
#include <reflir/ops/opaque.hpp>
#include <string_view>

namespace reflir {

/// For ImportOnnx and ImportOnnxBytes.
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
[[nodiscard]] REFLIR_TENSOR_API Module ImportOnnx(const std::filesystem::path& path, const OnnxOptions& options = {});

/// The same for a model in memory, which cannot have external weights. It copies the others.
[[nodiscard]] REFLIR_TENSOR_API Module ImportOnnxBytes(std::string_view bytes, const OnnxOptions& options = {});

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(onnx);
#else
#include <reflir/impl/tensor/onnx/import.ipp>
#endif
