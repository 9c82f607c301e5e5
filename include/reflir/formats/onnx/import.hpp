// Importing an ONNX model. The operators must be registered, as <reflir/onnx.hpp> sees to.
#pragma once

#include <cstddef>
#include <filesystem>
#include <reflir/formats/format.hpp>
#include <reflir/formats/onnx/detail/nested.hpp>
#include <reflir/serial/detail/text_source.hpp>
#include <string_view>
#include <utility>

namespace reflir {

struct OnnxOptions {
  /// Types in place of those that the file gives. Naming an initializer turns it into an input.
  InputTypes inputs{};
};

namespace detail::onnx_import {

inline void CheckOpsets(const Opsets& opsets) {
  for (const auto& [domain, version] : opsets) {
    if (domain.empty() && (version < 1 || version > kNewestOpset)) {
      throw ValueError("opset ", version, " is not supported; the supported ones are ", kOldestOpset, " to ",
                       kNewestOpset);
    }
  }
}

/// A declared scalar is no claim, since many files write an empty shape for an unknown one.
inline bool Contradicts(const Type& inferred, const Type& declared) {
  const TensorTypeNode* found = inferred.as<TensorTypeNode>();
  const TensorTypeNode* stated = declared.as<TensorTypeNode>();
  if (found == nullptr || stated == nullptr) return false;
  if (found->dtype != stated->dtype && !found->dtype.is_void() && !stated->dtype.is_void()) return true;
  const auto agree = [](const Dim& a, const Dim& b) { return as_const_int(b) == nullptr || !ProvablyDifferent(a, b); };
  return found->ranked && !stated->shape.empty() &&
         !std::equal(found->shape.begin(), found->shape.end(), stated->shape.begin(), stated->shape.end(), agree);
}

/// The outputs' declared types. They are checked unless the caller has changed an input's.
inline Map<String, Type> OutputTypes(const Graph& graph, const Function& main, bool check) {
  Map<String, Type> types;
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    const std::string_view name = graph.outputs[i].name;
    const Type declared = ReadType(graph.outputs[i].type, {name, true});
    if (declared.defined()) types.Set(name, declared);
    const Type inferred =
        (graph.outputs.size() == 1 ? main->body : main->body.as<TupleNode>()->fields[i])->checked_type();
    if (!check || !Contradicts(inferred, declared)) continue;
    std::string writer;
    for (const GraphNode& node : graph.nodes) {
      const auto outputs = graph.OutputsOf(node);
      if (std::find(outputs.begin(), outputs.end(), name) != outputs.end()) writer = DescribeNode(graph, node) + ": ";
    }
    throw TypeError(writer, "the output ", Quoted(name), " is declared as ", Repr(declared), " but is ", Repr(inferred),
                    "; if the declaration is out of date, give any input's type in `inputs`");
  }
  return types;
}

inline Map<String, Any> ModelAttrs(const Model& model) {
  Map<String, std::int64_t> opsets(model.opsets.begin(), model.opsets.end());
  for (const LocalFunction& function : model.functions) {
    for (const auto& [domain, version] : function.opsets) opsets.Set(domain, opsets.Get(domain).value_or(version));
  }
  Map<String, Any> attrs{{"name", model.graph.name}, {"onnx.opsets", opsets}, {"onnx.ir_version", model.ir_version}};
  if (model.model_version != 0) attrs.Set("onnx.model_version", model.model_version);
  const auto add = [&](std::string_view key, const auto& value) {
    if (!value.empty()) attrs.Set(key, value);
  };
  for (const auto& [key, text] : model.texts) add(key, text);
  add("onnx.graph_doc_string", model.graph.doc_string);
  add("onnx.metadata_props", Map<String, String>(model.metadata.begin(), model.metadata.end()));
  add("onnx.graph_metadata_props", Map<String, String>(model.graph.metadata.begin(), model.graph.metadata.end()));
  Map<String, String> notes;
  for (const auto* infos : {&model.graph.inputs, &model.graph.outputs}) {
    for (const ValueInfo& info : *infos) {
      if (!info.notes.empty()) notes.Set(info.name, info.notes);
    }
  }
  add("onnx.value_notes", notes);
  return attrs;
}

inline Module Import(const ModelSource& source, const InputTypes& inputs) {
  const std::string_view bytes = source.content.bytes;
  const InferenceSteps steps;
  TextSource::RefuseLfsPointer(bytes);
  const Model model = ParseModel(bytes);
  CheckOpsets(model.opsets);
  for (const LocalFunction& function : model.functions) CheckOpsets(function.opsets);
  Importer importer(model, source.path, source.content);
  const Function main = importer.Main(inputs);
  ModuleNode module;  // MakeModule would walk the graph for GlobalVars, and there are none.
  module.functions.Set("main", main);
  module.attrs = ModelAttrs(model);
  if (const auto types = OutputTypes(model.graph, main, inputs.empty()); !types.empty())
    module.attrs.Set("onnx.output_types", types);
  if (!importer.node_notes().empty()) module.attrs.Set("onnx.node_notes", importer.node_notes());
  return Make(std::move(module));
}

}  // namespace detail::onnx_import

/// Reads a model into a module with one function, "main", and infers its types. Weights stay in a large model's file
/// and in external files, which must then not be written in place; see OpenModel.
[[nodiscard]] inline Module ImportOnnx(const std::filesystem::path& path, const OnnxOptions& options = {}) {
  return detail::InFile(path, [&] { return detail::onnx_import::Import(OpenModel(path), options.inputs); });
}

/// The same for a model in memory, which cannot have external weights. It copies the others.
[[nodiscard]] inline Module ImportOnnxBytes(std::string_view bytes, const OnnxOptions& options = {}) {
  return detail::onnx_import::Import({{bytes, nullptr}}, options.inputs);
}

}  // namespace reflir
