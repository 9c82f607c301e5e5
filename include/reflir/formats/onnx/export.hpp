// Saving a module as an ONNX model. docs/onnx-export.md says what is kept and what is translated.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <reflir/formats/format.hpp>
#include <reflir/formats/onnx/export/graph.hpp>
#include <reflir/formats/onnx/export/inlining.hpp>
#include <reflir/serial/file.hpp>
#include <utility>

namespace reflir {

struct OnnxExportOptions {
  /// From 7 to 27. With 0 it is the source model's, kept within 18 to 26, unless an operator needs another.
  std::int64_t opset = 0;
  /// A model of more bytes than this keeps its weights beside it, in "<file name>.data". Protobuf allows no more.
  std::size_t external_data_above = INT32_MAX - 1024;
};

namespace detail::onnx_export {

class ModelWriter {
 public:
  explicit ModelWriter(const Module& module) : module_(module), main_(InlinedMain(module)), layout_(main_) {}

  /// `opset` is raised as far as the model needs if the caller left it open.
  Message Write(std::int64_t opset, DataFile* external) const {
    if (opset == 0) opset = OpaqueOpset();
    if (opset != 0) return WriteAt(opset, external);
    const std::int64_t source = AttrOr<Map<String, std::int64_t>>(module_->attrs, "onnx.opsets").Get("").value_or(0);
    // ONNX Runtime 1.26 stops at 26.
    for (opset = std::clamp<std::int64_t>(source, 18, 26);;) {
      try {
        return WriteAt(opset, external);
      } catch (const OpsetTooOld& error) {
        opset = error.needed;
      }
    }
  }

 private:
  /// That of the opaque calls in the default domain, or 0.
  [[nodiscard]] std::int64_t OpaqueOpset() const {
    for (const ExprNode* expr : layout_.order()) {
      const CallNode* call = Exactly<CallNode>(*expr);
      const OpaqueAttrs* opaque = call != nullptr ? call->attrs.as<OpaqueAttrs>() : nullptr;
      if (opaque != nullptr && opaque->domain.empty() && opaque->version != 0) return opaque->version;
    }
    return 0;
  }

  Message WriteAt(std::int64_t opset, DataFile* external) const {
    const Map<String, Any>& attrs = module_->attrs;
    const auto copy = [&](Message& message, std::uint32_t field, const char* key, const char* fallback = "") {
      const auto text = AttrOr<String>(attrs, key);
      if (!text.empty() || *fallback != '\0') message.Text(field, text.empty() ? fallback : text.view());
    };
    if (external != nullptr) external->content = {};
    ModelState state{opset, external};
    GraphWriter writer(module_, layout_, state);
    Message graph = writer.Write(*main_);
    copy(graph, 2, "name", "main");
    copy(graph, 10, "onnx.graph_doc_string");
    graph.Entries(16, AttrOr<Map<String, String>>(attrs, "onnx.graph_metadata_props"));

    Message model;
    model.Int(1, IrVersionOf(opset));
    copy(model, 2, "onnx.producer_name", "reflir");
    copy(model, 3, "onnx.producer_version");
    copy(model, 4, "onnx.domain");
    if (attrs.contains("onnx.model_version")) model.Int(5, AttrOr<std::int64_t>(attrs, "onnx.model_version"));
    copy(model, 6, "onnx.doc_string");
    model.Child(7, graph).Child(8, Message().Text(1, "").Int(2, opset));
    for (const auto& [domain, version] : writer.domains()) model.Child(8, Message().Text(1, domain).Int(2, version));
    return std::move(model.Entries(14, AttrOr<Map<String, String>>(attrs, "onnx.metadata_props")));
  }

  Module module_;
  Function main_;
  Layout layout_;
};

}  // namespace detail::onnx_export

/// Writes "main" with the inferred type of every value. Nothing is written if the module cannot be expressed at the
/// opset; the error then names the call and the opset that it needs.
inline void ExportOnnx(const Module& module, const std::filesystem::path& path, const OnnxExportOptions& options = {}) {
  namespace writing = detail::onnx_export;
  if (options.opset != 0 && (options.opset < writing::kOldestOpset || options.opset > writing::kNewestOpset)) {
    throw ValueError("cannot write opset ", options.opset, ", only ", writing::kOldestOpset, " to ",
                     writing::kNewestOpset);
  }
  const writing::ModelWriter writer(module);
  writing::Message model = writer.Write(options.opset, nullptr);
  if (model.size() > options.external_data_above) {
    writing::DataFile data{path.filename().string() + ".data"};
    model = writer.Write(options.opset, &data);
    if (model.size() > INT32_MAX) throw ValueError("the model exceeds 2 GB even without its weights");
    if (data.content.size() != 0) WriteFile(path.parent_path() / data.name, data.content.chunks());
  }
  WriteFile(path, model.chunks());
}

namespace detail::onnx_export {

inline void Save(const Module& module, const std::filesystem::path& path, const SaveOptions& options) {
  ExportOnnx(module, path, {.opset = options.opset});
}

}  // namespace detail::onnx_export
}  // namespace reflir
