// Exporting a module as an ONNX model. docs/reference/onnx.md says what is kept and what is translated.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <reflir/formats/format.hpp>
#include <reflir/ir/parts.hpp>
#include <reflir/ir/type_codes.hpp>
#include <reflir/ir/warnings.hpp>
#include <reflir/ops/opaque.hpp>
#include <reflir/serial/file.hpp>

namespace reflir {

/// The options of ExportOnnx.
struct OnnxExportOptions {
  /// The version of the operator set to write: from 7 to 27, or the source model's. 0 chooses the source model's, or
  /// else 18, unless a call needs a later one.
  std::int64_t opset = 0;
  /// A model of more bytes than this keeps its weights beside it, in "<file name>.data". The default is about the most
  /// that protobuf allows.
  std::size_t external_data_above = INT32_MAX - 1024;
  /// Whether a smaller model also keeps its weights in that file. By default it does if its source did.
  std::optional<bool> external_data{};
};

/// Writes "main" as an ONNX model, with the inferred type of every value.
///
///     ExportOnnx(module, "model.onnx", {.opset = 13});
///
/// Nothing is written if the module cannot be expressed at the opset. The error then names the call and the opset that
/// it needs.
REFLIR_TENSOR_API void ExportOnnx(const Module& module, const std::filesystem::path& path,
                                  const OnnxExportOptions& options = {});

namespace detail::onnx_export {

REFLIR_TENSOR_API void Save(const Module& module, const std::filesystem::path& path, const SaveOptions& options);

}  // namespace detail::onnx_export
}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(onnx);
#else
#include <reflir/impl/tensor/onnx/export.ipp>
#endif
