// Saving a module as an ONNX model. docs/guides/onnx-export.md says what is kept and what is translated.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <reflir/formats/format.hpp>
#include <reflir/impl/tensor/onnx/export/graph.hpp>
#include <reflir/impl/tensor/onnx/export/inlining.hpp>
#include <reflir/ir/warnings.hpp>
#include <reflir/serial/file.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir {

/// For ExportOnnx.
struct OnnxExportOptions {
  /// From 7 to 27, or the source model's. With 0 it is the source model's, or else 18, unless a call needs a later one.
  std::int64_t opset = 0;
  /// A model of more bytes than this keeps its weights beside it, in "<file name>.data". Protobuf allows no more.
  std::size_t external_data_above = INT32_MAX - 1024;
  /// Whether a smaller one does too. By default it does if its source did.
  std::optional<bool> external_data{};
};

namespace detail::onnx_export {

class ModelWriter {
 public:
  /// With an `opset` of 0, it is raised as far as the model needs.
  ModelWriter(const Module& module, std::int64_t opset)
      : module_(module),
        notes_(onnx::SourceNotes::From(module->attrs)),
        imports_(AttrOr<Map<String, std::int64_t>>(module->attrs, "onnx.opsets")),
        opsets_{opset, imports_.Get("").value_or(0)},
        may_rise_(opset == 0) {
    if (opset != 0 && opset != opsets_.source && (opset < kOldestOpset || opset > kNewestOpset)) {
      throw ValueError("cannot write opset ", opset, ", only ", kOldestOpset, " to ", kNewestOpset);
    }
    Inlined inlined = InlineFunctions(module);
    main_ = inlined.main;
    locals_ = std::move(inlined.locals);
    defaults_ = FindConstants(main_, notes_.input_defaults);
    main_ = Downcast<Function>(Typed(WithDefaultsAsInputs(main_, defaults_, notes_.input_defaults)));
    if (may_rise_) opsets_.written = opsets_.source != 0 ? opsets_.source : UsualOpset();
  }

  [[nodiscard]] bool had_external_data() const { return !notes_.external_constants.empty(); }

  Message Write(DataFile* external) {
    while (true) {
      try {
        return Attempt(external);
      } catch (const OpsetTooOld& error) {
        if (!may_rise_) throw;
        opsets_.written = error.needed;
      }
    }
  }

 private:
  /// That of the opaque calls in the default domain, if there are any.
  [[nodiscard]] std::int64_t UsualOpset() const {
    std::int64_t opset = 18;
    Walk(locals_.empty() ? ObjectRef(main_) : ObjectRef(module_), [&](const ObjectRef& node) {
      const OpaqueAttrs* opaque = node.as<OpaqueAttrs>();
      if (opaque != nullptr && opaque->domain.empty() && opaque->version != 0) opset = opaque->version;
    });
    return opset;
  }

  Message Attempt(DataFile* external) {
    const Map<String, Any>& attrs = module_->attrs;
    const auto copy = [&](Message& message, std::uint32_t field, const char* key, const char* fallback = "") {
      const auto text = AttrOr<String>(attrs, key);
      if (!text.empty() || *fallback != '\0') message.Text(field, text.empty() ? fallback : text.view());
    };
    if (external != nullptr) external->content = {};
    ModelState state{opsets_, &notes_, external};
    Imports domains{imports_};
    std::vector<Message> functions;
    functions.reserve(locals_.size());
    for (const auto& [name, function] : locals_) functions.push_back(LocalFunction(name, function, state, domains));
    const Layout layout(main_, opsets_);
    Message graph = GraphWriter(module_, layout, state, domains, *main_, defaults_).Write(Sink::Kind::kGraph);
    copy(graph, 2, "name", "main");
    copy(graph, 10, "onnx.graph_doc_string");
    graph.Entries(16, AttrOr<Map<String, String>>(attrs, "onnx.graph_metadata_props"));

    Message model;
    constexpr std::int64_t kFirstWithFunctions = 8;
    model.Int(1, std::max(IrVersion(state.newest_dtype), locals_.empty() ? 0 : kFirstWithFunctions));
    copy(model, 2, "onnx.producer_name", "reflir");
    copy(model, 3, "onnx.producer_version");
    copy(model, 4, "onnx.domain");
    if (attrs.contains("onnx.model_version")) model.Int(5, AttrOr<std::int64_t>(attrs, "onnx.model_version"));
    copy(model, 6, "onnx.doc_string");
    model.Child(7, graph);
    Map<String, std::int64_t> imports = imports_;
    imports.Set("", opsets_.written);
    for (const auto& [domain, version] : domains.used) imports.Set(domain, version);
    for (const auto& [domain, version] : imports) {
      const Message opset = Message().Text(1, domain).Int(2, version);
      model.Child(8, opset);
      for (Message& function : functions) function.Child(9, opset);
    }
    for (const Message& function : functions) model.Child(25, function);
    model.Entries(14, AttrOr<Map<String, String>>(attrs, "onnx.metadata_props"));
    return std::move(model.Encoded(TrainingInfo(state.names)).Encoded(notes_.model_notes));
  }

  /// A FunctionProto, but for its opsets. It has names of its own.
  Message LocalFunction(const String& name, const Function& function, ModelState& model, Imports& domains) const {
    ModelState state{opsets_, &notes_, model.external};
    const Layout layout(function, opsets_);
    GraphWriter writer(module_, layout, state, domains, *function);
    Message message = writer.Write(Sink::Kind::kFunction);
    if (writer.has_disputed_result()) domains.disputed_functions.insert(name);
    model.newest_dtype = std::max(model.newest_dtype, state.newest_dtype);
    return std::move(message.Text(1, name).Text(10, TextAttrOf(function->attrs, kDomainAttr)));
  }

  /// `newest_dtype` is the opset that brought the newest dtype in the model.
  [[nodiscard]] std::int64_t IrVersion(std::int64_t newest_dtype) const {
    if (opsets_.written != opsets_.source) return IrVersionOf(opsets_.written);
    constexpr std::int64_t kFirstFloat8 = 19;
    return std::max(AttrOr<std::int64_t>(module_->attrs, "onnx.ir_version", IrVersionOf(opsets_.written)),
                    IrVersionOf(newest_dtype >= kFirstFloat8 ? newest_dtype : 0));
  }

  /// Its graphs are carried as they were, so they need the values and the opset that they had.
  String TrainingInfo(const UniqueNames& names) {
    const auto is_written = [&](const String& name) { return names.taken(name); };
    if (!notes_.training_info.empty() &&
        (opsets_.written != opsets_.source || !std::ranges::all_of(notes_.training_reads, is_written))) {
      notes_.training_info = {};
      Warn("the model's training information is left out, since the graph or the opset that it was for has changed");
    }
    return notes_.training_info;
  }

  Module module_;
  onnx::SourceNotes notes_;
  Map<String, std::int64_t> imports_;
  Opsets opsets_;
  bool may_rise_;
  Function main_;
  std::vector<std::pair<String, Function>> locals_;
  Map<String, Constant> defaults_;
};

}  // namespace detail::onnx_export

/// Writes "main" with the inferred type of every value. Nothing is written if the module cannot be expressed at the
/// opset; the error then names the call and the opset that it needs.
inline void ExportOnnx(const Module& module, const std::filesystem::path& path, const OnnxExportOptions& options = {}) {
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

inline void Save(const Module& module, const std::filesystem::path& path, const SaveOptions& options) {
  ExportOnnx(module, path, {.opset = options.opset, .external_data = options.external_data});
}

}  // namespace detail::onnx_export
}  // namespace reflir
