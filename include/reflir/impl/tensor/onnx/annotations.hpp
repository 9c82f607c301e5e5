// Gathering a model's SourceNotes while it is imported.
#pragma once

#include <algorithm>
#include <cstdint>
#include <protozero/pbf_writer.hpp>
#include <reflir/impl/tensor/onnx/scope.hpp>
#include <reflir/impl/tensor/onnx/source_notes.hpp>
#include <reflir/impl/tensor/onnx/values.hpp>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>

namespace reflir::detail::onnx_import {

class Annotator {
 public:
  onnx::SourceNotes notes;

  /// Records the notes of a node under `name`, which is empty for a node without outputs.
  void Node(const GraphNode& node, std::span<const Scope::Bound> attributes, const String& name, Allowance& room) {
    if (name.empty()) return;
    std::string encoded = node.has_notes ? NotesOf(node.encoded, {6, 8, 9, 10}) : "";
    Map<String, String> docs;
    for (const Scope::Bound& bound : attributes) {
      room.Spend(bound.attribute->doc_string.size());
      if (!bound.attribute->doc_string.empty()) docs.Set(bound.name, bound.attribute->doc_string);
    }
    room.Spend(encoded.size());
    if (!encoded.empty()) notes.node_notes.Set(name, encoded);
    if (!docs.empty()) notes.attribute_notes.Set(name, docs);
  }

  /// Records an attribute that a tool added, and that is not part of the operator.
  void ToolAttribute(const Attribute& attribute, const String& name, Allowance& room) {
    std::string encoded = notes.node_notes.Get(name).value_or("").str();
    protozero::pbf_writer(encoded).add_bytes(5, attribute.encoded.data(), attribute.encoded.size());
    room.Spend(encoded.size());
    if (!name.empty()) notes.node_notes.Set(name, encoded);
  }

  /// The notes of an inlined call, and those of its function, go to the node that now writes its first result.
  void InlinedCall(const GraphNode& call, const LocalFunction& function, const String& name, Allowance& room) {
    if (name.empty() || (!call.has_notes && function.body.doc_string.empty() && function.body.metadata.empty())) return;
    std::string encoded = notes.node_notes.Get(name).value_or("").str();
    std::string doc(BytesField(encoded, 6, "a note"));
    for (const std::string_view more : {BytesField(call.encoded, 6, "a node"), function.body.doc_string}) {
      doc += StrCat(doc.empty() || more.empty() ? "" : "\n", more);
    }
    encoded = NotesOf(encoded, {5, 8, 9, 10}) + NotesOf(call.encoded, {9, 10});
    if (!doc.empty()) protozero::pbf_writer(encoded).add_string(6, doc);
    AddEntries(encoded, 9, function.body.metadata);
    room.Spend(encoded.size());
    notes.node_notes.Set(name, encoded);
  }

  /// Records the notes of a constant. `encoded` is the TensorProto, or the SparseTensorProto, that it came from.
  void Tensor(std::string_view encoded, bool is_sparse, const String& name) {
    if (is_sparse) {
      notes.sparse_constants.Set(name, std::ssize(encoded));
      encoded = BytesField(encoded, 1, "a sparse tensor");
    }
    std::string own;
    for (Fields field(encoded, "a tensor"); field.Next();) {
      if (field.tag() == 12 || field.tag() == 16) own += field.encoded();
      if (field.tag() == 14 && field.Integer() == 1) notes.external_constants.Set(name, true);
    }
    if (!own.empty()) notes.tensor_notes.Set(name, own);
  }

  void ConstantNode(const Attribute& attribute, const String& name) {
    const bool is_sparse = attribute.type == AttributeType::kSparseTensor;
    Tensor(BytesField(attribute.encoded, is_sparse ? 22 : 5, "an attribute"), is_sparse, name);
    // A sparse initializer has another type than a sparse Constant.
    if (is_sparse || notes.node_notes.contains(name) || notes.attribute_notes.contains(name)) {
      notes.constant_nodes.Set(name, true);
    }
  }

  /// Records the notes, declared types and quantisation of a scope's values. Call it after they have all been made.
  void Values(Scope& scope, Allowance& room) {
    const Graph& graph = scope.graph;
    for (const auto* infos : {&graph.value_infos, &graph.inputs, &graph.outputs}) {
      for (const ValueInfo& info : *infos) {
        const bool has_labels = HasLabels(info.type);
        if (!has_labels && info.notes.empty() && infos != &graph.outputs) continue;
        const Scope::Slot* slot = scope.Find(info.name);
        if (slot == nullptr || !slot->value.expr.defined()) continue;
        room.Spend(info.notes.size() + info.type.size());
        if (!info.notes.empty()) notes.value_notes.Set(slot->value.name, info.notes);
        const TensorTypeNode* type = slot->value.expr->checked_type_.as<TensorTypeNode>();
        const bool is_needed = infos == &graph.outputs && scope.parent != nullptr && type == nullptr;
        if ((has_labels || is_needed) && !info.type.empty()) notes.declared_types.Set(slot->value.name, info.type);
      }
    }
    for (const std::string_view annotation : graph.quantization) {
      Map<String, String> parameters;
      for (Fields field(annotation, "an annotation"); field.Next();) {
        if (field.tag() != 2) continue;
        const auto [key, tensor] = ParseProperty(field.Bytes());
        parameters.Set(key, NameInModule(scope, tensor));
      }
      notes.quantization.Set(NameInModule(scope, BytesField(annotation, 1, "an annotation")), parameters);
    }
  }

  /// Records the model's training information, and which values of the main graph it refers to.
  void Training(const Model& model, Scope& main) {
    notes.model_notes = model.notes;
    notes.training_info = model.training_info;
    std::unordered_set<std::string_view> met;
    const auto note = [&](std::string_view name) {
      if (main.Find(name) != nullptr && met.insert(name).second) notes.training_reads.push_back(name);
    };
    for (Fields info(model.training_info, "the model"); info.Next();) {
      for (Fields field(info.Bytes(), "the training information"); field.Next();) {
        Graph graph;
        if (field.tag() <= 2) ParseGraph(field.Bytes(), 0, graph);
        std::for_each(graph.names.begin(), graph.names.end(), note);
        if (field.tag() == 3 || field.tag() == 4) note(ParseProperty(field.Bytes()).first);
      }
    }
  }

  /// A subgraph's doc string and metadata, encoded.
  static std::string OfGraph(const Graph& graph) {
    std::string encoded;
    if (!graph.doc_string.empty()) protozero::pbf_writer(encoded).add_string(10, std::string(graph.doc_string));
    AddEntries(encoded, 16, graph.metadata);
    return encoded;
  }

 private:
  static void AddEntries(std::string& encoded, std::uint32_t tag, const Properties& entries) {
    for (const auto& [key, value] : entries) {
      std::string entry;
      protozero::pbf_writer(entry).add_string(1, std::string(key));
      protozero::pbf_writer(entry).add_string(2, std::string(value));
      protozero::pbf_writer(encoded).add_message(tag, entry);
    }
  }

  static String NameInModule(Scope& innermost, std::string_view name) {
    for (Scope* scope = &innermost; scope != nullptr; scope = scope->parent) {
      if (const Scope::Slot* slot = scope->Find(name)) return slot->value.name;
    }
    return name;
  }

  /// Whether a TypeProto has a denotation, or a placeholder for a dimension.
  static bool HasLabels(std::string_view type) {
    const DeclaredType declared(type);
    return !declared.denotation.empty() || std::ranges::any_of(declared.axes, [](const DeclaredType::Axis& axis) {
      return !axis.denotation.empty() || axis.is_placeholder();
    });
  }
};

}  // namespace reflir::detail::onnx_import
