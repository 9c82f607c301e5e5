// Writing a ModelProto: its graph, its functions, its opsets and its IR version.
//
// This is the main file of the exporter. A module goes through these stages:
//
//     inlining.hpp         Functions are inlined, except those with a domain, which become ONNX local functions.
//     shared_weights.hpp   A weight that several functions hold becomes an argument.
//     layout.hpp           Each expression is placed in the main graph, a branch or a loop's body.
//     graph.hpp            Values get unique names, and each call becomes an OnnxNode.
//     lowering.hpp         Operators that ONNX lacks, such as Dense, are expanded.
//     downgrade.hpp        Each node is rewritten for the opset, and opsets.hpp checks it against the schema.
//     sink.hpp             The nodes and the constants are encoded as protobuf (node.hpp, message.hpp).
//
// The opset is found by trial. If the caller chose none, the first attempt uses that of the source file, or else 18. A
// node that the opset cannot express throws OpsetTooOld, and the next attempt starts again from the layout, at the
// opset that the error names. For example, if a pass has put a Gelu into a model of opset 13, the first attempt fails,
// the second writes opset 20, and a warning says so. Each attempt raises the opset, so the loop ends.
#pragma once

#include <algorithm>
#include <cstdint>
#include <reflir/impl/tensor/onnx/export/graph.hpp>
#include <reflir/impl/tensor/onnx/export/shared_weights.hpp>
#include <reflir/ir/warnings.hpp>
#include <utility>
#include <vector>

namespace reflir::detail::onnx_export {

class ModelWriter {
 public:
  /// If `opset` is 0, the writer chooses one, and raises it as far as the model needs.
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
    PassSharedWeights(inlined, notes_.input_defaults);
    main_ = inlined.main;
    locals_ = std::move(inlined.locals);
    defaults_ = FindConstants(main_, notes_.input_defaults);
    main_ = Downcast<Function>(Typed(WithDefaultsAsInputs(main_, defaults_, notes_.input_defaults)));
    if (may_rise_) opsets_.written = opsets_.source != 0 ? opsets_.source : UsualOpset();
  }

  [[nodiscard]] bool had_external_data() const { return !notes_.external_constants.empty(); }

  Message Write(DataFile* external) {
    for (std::string cause;;) {
      try {
        Message written = Attempt(external);
        if (!cause.empty() && opsets_.source != 0)
          Warn("the model is saved at opset ", opsets_.written, " and not at its own, ", opsets_.source, ", since ",
               cause);
        return written;
      } catch (const OpsetTooOld& error) {
        if (!may_rise_) throw;
        opsets_.written = error.needed;
        cause = error.what();
      }
    }
  }

 private:
  /// The first opset to try for a module that is not from ONNX: that of its opaque calls in the default domain, or 18.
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

  /// Writes a FunctionProto without its opsets. A local function has its own namespace of values.
  Message LocalFunction(const String& name, const Function& function, ModelState& model, Imports& domains) const {
    ModelState state{opsets_, &notes_, model.external};
    const Layout layout(function, opsets_);
    GraphWriter writer(module_, layout, state, domains, *function);
    Message message = writer.Write(Sink::Kind::kFunction);
    if (writer.has_ambiguous_result()) domains.ambiguous_functions.insert(name);
    model.newest_dtype = std::max(model.newest_dtype, state.newest_dtype);
    message.Entries(14, Map<String, String>{{kPartMetadata, TextAttrOf(function->attrs, kTargetAttr)}});
    return std::move(message.Text(1, name).Text(10, TextAttrOf(function->attrs, kDomainAttr)));
  }

  /// `newest_dtype` is the opset that brought the newest dtype in the model.
  [[nodiscard]] std::int64_t IrVersion(std::int64_t newest_dtype) const {
    if (opsets_.written != opsets_.source) return IrVersionOf(opsets_.written);
    constexpr std::int64_t kFirstFloat8 = 19;
    return std::max(AttrOr<std::int64_t>(module_->attrs, "onnx.ir_version", IrVersionOf(opsets_.written)),
                    IrVersionOf(newest_dtype >= kFirstFloat8 ? newest_dtype : 0));
  }

  /// Returns the encoded training information. Its graphs are copied unchanged, so it is dropped, with a warning, if
  /// the opset has changed or a value that it reads is gone.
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

}  // namespace reflir::detail::onnx_export
