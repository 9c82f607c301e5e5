// Defines what <reflir/formats/onnx/import.hpp> declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <reflir/formats/onnx/import.hpp>
#include <reflir/impl/io/text_source.hpp>
#include <reflir/impl/tensor/ir/specialise.hpp>
#include <reflir/impl/tensor/onnx/nested.hpp>
#include <reflir/impl/tensor/onnx/opaque_calls.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {
namespace detail::onnx_import {

inline void CheckOpsets(const Opsets& opsets) {
  for (const auto& [domain, version] : opsets) {
    if (domain.empty() && (version < 1 || version > INT32_MAX)) throw ValueError("there is no opset ", version);
  }
}

/// Whether an inferred shape contradicts a declared one. A declared scalar contradicts nothing, since many files write
/// an empty shape for an unknown one.
inline bool Contradicts(const TensorTypeNode& found, const TensorTypeNode& stated) {
  const auto agree = [](const Dim& a, const Dim& b) { return as_const_int(b) == nullptr || !ProvablyDifferent(a, b); };
  return found.ranked && !stated.shape.empty() &&
         !std::equal(found.shape.begin(), found.shape.end(), stated.shape.begin(), stated.shape.end(), agree);
}

/// Records the declared types of the outputs. If the inputs are `as_declared`, it also compares them with the inferred
/// types: a wrong shape is a warning, and a wrong dtype is an error.
inline void NoteOutputTypes(const Graph& graph, const Function& main, bool as_declared, onnx::SourceNotes& notes) {
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    const std::string_view name = graph.outputs[i].name;
    const Type declared = ReadType(graph.outputs[i].type, {name});
    if (!declared.defined()) continue;
    notes.output_types.Set(name, declared);
    const Type inferred =
        (graph.outputs.size() == 1 ? main->body : main->body.as<TupleNode>()->fields[i])->checked_type();
    const TensorTypeNode* found = inferred.as<TensorTypeNode>();
    const TensorTypeNode* stated = declared.as<TensorTypeNode>();
    if (!as_declared || found == nullptr || stated == nullptr || StructuralEqual(inferred, declared)) continue;
    const auto is_named = [](const DeclaredType::Axis& axis) { return !axis.name.empty() || axis.is_placeholder(); };
    if (std::ranges::any_of(DeclaredType(graph.outputs[i].type).axes, is_named))
      notes.inferred_types.Set(name, inferred);
    const bool other_dtype = found->dtype != stated->dtype && !found->dtype.is_void() && !stated->dtype.is_void();
    if (!other_dtype && !Contradicts(*found, *stated)) continue;
    const std::string problem =
        StrCat("the output ", Quoted(name), " is declared as ", Repr(declared), " but is ", Repr(inferred));
    if (!other_dtype) {
      Warn(problem, "; the declaration is ignored");
      continue;
    }
    for (const GraphNode& node : graph.nodes) {
      const auto outputs = graph.OutputsOf(node);
      if (std::find(outputs.begin(), outputs.end(), name) != outputs.end()) {
        throw TypeError(DescribeNode(graph, node), ": ", problem);
      }
    }
    throw TypeError(problem);
  }
}

/// Warns of what the importer had to guess: a newer opset, negative dimensions, and nodes that became opaque.
inline void WarnOfGuesses(const Model& model, Importer& importer, const InputTypes& given) {
  for (const auto& [domain, version] : model.opsets) {
    if (!domain.empty() || version <= kNewestOpset) continue;
    Warn("opset ", version, " is newer than ", kNewestOpset, ", so its operators are read with the meanings of that");
  }
  std::vector<std::string> negative;
  for (const ValueInfo& input : model.graph.inputs) {
    if (!importer.notes().declared_types.contains(input.name) || given.contains(input.name)) continue;
    const auto is_negative = [](const DeclaredType::Axis& axis) { return axis.size.value_or(0) < -1; };
    if (std::ranges::any_of(DeclaredType(input.type).axes, is_negative)) negative.push_back(Quoted(input.name));
  }
  if (!negative.empty()) Warn("sizes below -1 are read as dynamic, in the inputs ", StrJoin(negative));
  if (const std::size_t count = importer.opaque_fallbacks().size(); count != 0) {
    Warn(importer.opaque_fallbacks().begin()->second, "; it is kept as an opaque call",
         count > 1 ? StrCat(", and so are ", count - 1, " more") : "");
  }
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
  return attrs;
}

REFLIR_TENSOR_API Module Import(const ModelSource& source, const OnnxOptions& options) {
  const InputTypes& inputs = options.inputs;
  const std::string_view bytes = source.content.bytes;
  const InferenceSteps steps;
  TextSource::RefuseLfsPointer(bytes);
  RefuseOnnxText(bytes);
  const Model model = ParseModel(bytes);
  CheckOpsets(model.opsets);
  for (const LocalFunction& function : model.functions) CheckOpsets(function.opsets);
  Importer importer(model, source.path, source.content, options.map_file);
  const Function main = importer.Main(inputs);
  ModuleNode module;  // MakeModule would walk the graph, and drop the types of the parts' GlobalVars.
  module.functions.Set("main", main);
  for (const auto& [name, part] : importer.parts()) module.functions.Set(name, part);
  module.attrs = ModelAttrs(model);
  WarnOfGuesses(model, importer, inputs);
  NoteOutputTypes(model.graph, main, inputs.empty(), importer.notes());
  importer.notes().AddTo(module.attrs);
  if (importer.inputs_changed()) module.attrs.Set(kInputsChanged, true);
  const Module result = Make(std::move(module));
  return importer.parts().empty() || SmallDefaults(result).empty() ? result : WithPartsSpecialised(result);
}

}  // namespace detail::onnx_import

REFLIR_TENSOR_API Module ImportOnnx(const std::filesystem::path& path, const OnnxOptions& options) {
  return detail::InFile(path,
                        [&] { return detail::onnx_import::Import(OpenModel(path, {options.map_file}), options); });
}

REFLIR_TENSOR_API Module ImportOnnxBytes(std::string_view bytes, const OnnxOptions& options) {
  return detail::onnx_import::Import({{bytes, nullptr}}, options);
}

}  // namespace reflir
