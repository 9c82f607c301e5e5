// Defines what <reflir/formats/onnx/export.hpp> declares.
#pragma once

#include <filesystem>
#include <reflir/formats/onnx/export.hpp>
#include <reflir/impl/io/file_writer.hpp>
#include <reflir/impl/tensor/onnx/export/graph.hpp>
#include <reflir/impl/tensor/onnx/export/inlining.hpp>
#include <reflir/impl/tensor/onnx/export/model.hpp>
#include <string>
#include <utility>

namespace reflir {

REFLIR_TENSOR_API void ExportOnnx(const Module& module, const std::filesystem::path& path,
                                  const OnnxExportOptions& options) {
  namespace writing = detail::onnx_export;
  writing::ModelWriter writer(module, options.opset);
  detail::FileWriter<> file(path);
  writing::Message model;
  bool is_apart = options.external_data.value_or(writer.had_external_data() && !file.is_stream());
  if (!is_apart) {
    model = writer.Write(nullptr);
    is_apart = model.size() > options.external_data_above;
    if (is_apart && options.external_data == false) {
      throw ValueError("the model takes ", model.size(), " bytes, which is too many for one file");
    }
  }
  if (is_apart) {
    if (file.is_stream())
      throw ValueError("external data needs a folder, which ", detail::Quoted(path.string()), " lacks");
    writing::DataFile data{path.filename().string() + ".data"};
    model = writer.Write(&data);
    if (model.size() > INT32_MAX) throw ValueError("the model exceeds 2 GB even without its weights");
    const std::string name = data.content.size() != 0 ? file.AddBeside(".data", data.content.chunks()) : data.name;
    if (std::exchange(data.name, name) != name) model = writer.Write(&data);
  }
  file.Commit(model.chunks());
}

namespace detail::onnx_export {

REFLIR_TENSOR_API void Save(const Module& module, const std::filesystem::path& path, const SaveOptions& options) {
  ExportOnnx(module, path, {.opset = options.opset, .external_data = options.external_data});
}

}  // namespace detail::onnx_export
}  // namespace reflir
