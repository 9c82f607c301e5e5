// The messages of an ONNX file, as views into its bytes. Tensors, types and attribute values stay encoded.
//
// The numbers that are compared with `tag()` here and in the other files are the field numbers in onnx.proto.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <reflir/impl/tensor/onnx/fields.hpp>
#include <reflir/ir/limits.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail::onnx_import {

using Properties = std::vector<std::pair<std::string_view, std::string_view>>;
using Opsets = std::vector<std::pair<std::string_view, std::int64_t>>;

/// AttributeProto's numbers.
enum class AttributeType : std::uint8_t {
  kUndefined,
  kFloat,
  kInt,
  kString,
  kTensor,
  kGraph,
  kFloats,
  kInts,
  kStrings,
  kTensors,
  kGraphs,
  kSparseTensor,
  kSparseTensors,
  kType,
  kTypes,
};

struct Graph;

struct Attribute {
  std::string_view name;
  /// In a function's body, the name of the function's attribute that supplies the value. Otherwise it is empty.
  std::string_view reference;
  AttributeType type = AttributeType::kUndefined;
  std::string_view encoded;
  std::string_view doc_string;
  std::vector<Graph> graphs;
};

struct GraphNode {
  std::string_view encoded;
  std::string_view name;
  std::string_view op_type;
  std::string_view domain;
  std::string_view overload;
  /// The position in Graph::names of the node's inputs, which its outputs follow.
  std::size_t first_name = 0;
  std::size_t num_inputs = 0;
  std::size_t num_outputs = 0;
  /// The position in Graph::attributes of the node's attributes.
  std::size_t first_attribute = 0;
  std::size_t num_attributes = 0;
  bool has_notes = false;
};

struct ValueInfo {
  std::string_view name;
  std::string_view type{};
  /// Its encoded doc_string and metadata_props.
  std::string notes{};
};

struct Graph {
  std::string_view name;
  std::string_view doc_string;
  std::size_t bytes = 0;  ///< The length of its encoding.
  std::vector<GraphNode> nodes;
  std::vector<std::string_view> names;
  std::vector<Attribute> attributes;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::vector<ValueInfo> value_infos;
  struct Initializer {
    std::string_view name;
    std::string_view encoded;
    bool sparse;
  };
  std::vector<Initializer> initializers;
  Properties metadata;
  std::vector<std::string_view> quantization;  ///< Each a TensorAnnotation.

  [[nodiscard]] std::span<const Attribute> AttributesOf(const GraphNode& node) const {
    return std::span(attributes).subspan(node.first_attribute, node.num_attributes);
  }
  [[nodiscard]] std::span<const std::string_view> InputsOf(const GraphNode& node) const {
    return std::span(names).subspan(node.first_name, node.num_inputs);
  }
  [[nodiscard]] std::span<const std::string_view> OutputsOf(const GraphNode& node) const {
    return std::span(names).subspan(node.first_name + node.num_inputs, node.num_outputs);
  }
};

struct LocalFunction {
  std::string_view domain;
  std::string_view overload;
  Graph body;
  std::vector<Attribute> defaults;
  Opsets opsets;
};

struct Model {
  std::int64_t ir_version = 0;
  std::int64_t model_version = 0;
  /// The model's plain text fields, under the keys that they have in a module's attributes.
  Properties texts;
  Properties metadata;
  Opsets opsets;
  Graph graph;
  std::vector<LocalFunction> functions;
  /// The encoded training_info, and the encoded fields that reflir does not know.
  std::string training_info;
  std::string notes;
};

/// Returns the non-empty fields of a message that have these tags, still encoded.
inline std::string NotesOf(std::string_view encoded, std::initializer_list<std::uint32_t> tags) {
  std::string notes;
  for (Fields field(encoded, "a note"); field.Next();) {
    if (std::ranges::find(tags, field.tag()) != tags.end() && !field.Bytes().empty()) notes += field.encoded();
  }
  return notes;
}

inline std::string_view PlainDomain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

inline Properties::value_type ParseProperty(std::string_view encoded) {
  return {BytesField(encoded, 1, "a property"), BytesField(encoded, 2, "a property")};
}

inline Opsets::value_type ParseOpset(std::string_view encoded) {
  Opsets::value_type opset;
  for (Fields field(encoded, "an opset"); field.Next();) {
    if (field.tag() == 1) opset.first = PlainDomain(field.Bytes());
    if (field.tag() == 2) opset.second = field.Integer();
  }
  return opset;
}

inline ValueInfo ParseValueInfo(std::string_view encoded) {
  ValueInfo info;
  for (Fields field(encoded, "a value's description"); field.Next();) {
    if (field.tag() == 1) info.name = field.Bytes();
    if (field.tag() == 2) info.type = field.Bytes();
    if ((field.tag() == 3 || field.tag() == 4) && !field.Bytes().empty()) info.notes += field.encoded();
  }
  return info;
}

inline void ParseGraph(std::string_view encoded, std::size_t depth, Graph& graph);

inline Attribute ParseAttribute(std::string_view encoded, std::size_t depth) {
  Attribute attribute;
  attribute.encoded = encoded;
  std::int64_t declared = 0;
  std::int64_t implied = 0;  // The earliest files have no type field. Fields 2 to 11 hold the types 1 to 10.
  for (Fields field(encoded, "an attribute"); field.Next();) {
    if (field.tag() == 1) attribute.name = field.Bytes();
    if (field.tag() == 13) attribute.doc_string = field.Bytes();
    if (field.tag() == 20) declared = field.Integer();
    if (field.tag() == 21) attribute.reference = field.Bytes();
    if (field.tag() == 6 || field.tag() == 11) ParseGraph(field.Bytes(), depth + 1, attribute.graphs.emplace_back());
    if (field.tag() >= 2 && field.tag() <= 11) implied = field.tag() - 1;
  }
  const std::int64_t type = declared != 0 ? declared : implied;
  if (type > 0 && type <= static_cast<int>(AttributeType::kTypes)) attribute.type = static_cast<AttributeType>(type);
  return attribute;
}

inline void ParseNode(std::string_view encoded, std::size_t depth, Graph& graph) {
  GraphNode& node = graph.nodes.emplace_back();
  node.encoded = encoded;
  node.first_name = graph.names.size();
  node.first_attribute = graph.attributes.size();
  std::vector<std::string_view> late_inputs;
  try {
    for (Fields field(encoded, "a node"); field.Next();) {
      switch (field.tag()) {
        case 1:
          // Writers put the inputs first. Any that come after an output are gathered, and moved in one go.
          (node.num_outputs == 0 ? graph.names : late_inputs).push_back(field.Bytes());
          ++node.num_inputs;
          break;
        case 2:
          graph.names.push_back(field.Bytes());
          ++node.num_outputs;
          break;
        case 3: node.name = field.Bytes(); break;
        case 4: node.op_type = field.Bytes(); break;
        case 5:
          graph.attributes.push_back(ParseAttribute(field.Bytes(), depth));
          CheckLimit(&Limits::max_attributes, ++node.num_attributes, "it has too many attributes");
          break;
        case 7: node.domain = PlainDomain(field.Bytes()); break;
        case 8: node.overload = field.Bytes(); [[fallthrough]];
        case 6:
        case 9:
        case 10: node.has_notes = node.has_notes || !field.Bytes().empty(); break;
        default: break;
      }
    }
    CheckLimit(&Limits::max_outputs, node.num_outputs, "it has too many outputs");
    graph.names.insert(graph.names.end() - static_cast<std::ptrdiff_t>(node.num_outputs), late_inputs.begin(),
                       late_inputs.end());
  } catch (Error& error) {
    if (depth == 0) error.AddContext("node ", node.name.empty() ? StrCat(graph.nodes.size() - 1) : Quoted(node.name));
    throw;
  }
}

inline void ParseGraph(std::string_view encoded, std::size_t depth, Graph& graph) {
  CheckLimit(&Limits::max_nesting, depth, "subgraphs are nested too deep");
  graph.bytes += encoded.size();
  std::size_t nodes = 0;
  std::size_t inputs = 0;
  for (Fields field(encoded, "the graph"); field.Next();) {
    nodes += field.tag() == 1 && field.Bytes().size() > 4 ? 1 : 0;
    inputs += field.tag() == 11 && field.Bytes().size() > 4 ? 1 : 0;
  }
  graph.inputs.reserve(inputs);
  graph.nodes.reserve(nodes);
  graph.names.reserve(3 * nodes);
  graph.attributes.reserve(nodes);
  for (Fields field(encoded, "the graph"); field.Next();) {
    switch (field.tag()) {
      case 1: ParseNode(field.Bytes(), depth, graph); break;
      case 2: graph.name = field.Bytes(); break;
      case 5:
        graph.initializers.push_back({BytesField(field.Bytes(), 8, "an initializer"), field.Bytes(), false});
        break;
      case 10: graph.doc_string = field.Bytes(); break;
      case 11: graph.inputs.push_back(ParseValueInfo(field.Bytes())); break;
      case 12: graph.outputs.push_back(ParseValueInfo(field.Bytes())); break;
      case 13: graph.value_infos.push_back(ParseValueInfo(field.Bytes())); break;
      case 14: graph.quantization.push_back(field.Bytes()); break;
      case 15: {
        const std::string_view values = BytesField(field.Bytes(), 1, "an initializer");
        graph.initializers.push_back({BytesField(values, 8, "an initializer"), field.Bytes(), true});
        break;
      }
      case 16: graph.metadata.push_back(ParseProperty(field.Bytes())); break;
      default: break;
    }
  }
}

inline LocalFunction ParseFunction(std::string_view encoded) {
  LocalFunction function;
  function.body.bytes = encoded.size();
  for (Fields field(encoded, "a function"); field.Next();) {
    switch (field.tag()) {
      case 1: function.body.name = field.Bytes(); break;
      case 4: function.body.inputs.push_back({field.Bytes()}); break;
      case 5: function.body.outputs.push_back({field.Bytes()}); break;
      case 7: ParseNode(field.Bytes(), 0, function.body); break;
      case 8: function.body.doc_string = field.Bytes(); break;
      case 9: function.opsets.push_back(ParseOpset(field.Bytes())); break;
      case 10: function.domain = PlainDomain(field.Bytes()); break;
      case 11: function.defaults.push_back(ParseAttribute(field.Bytes(), 0)); break;
      case 12: function.body.value_infos.push_back(ParseValueInfo(field.Bytes())); break;
      case 13: function.overload = field.Bytes(); break;
      case 14: function.body.metadata.push_back(ParseProperty(field.Bytes())); break;
      default: break;
    }
  }
  CheckLimit(&Limits::max_attributes, function.defaults.size(), "a function has too many attributes");
  CheckLimit(&Limits::max_attributes, function.opsets.size(), "a function imports too many opsets");
  return function;
}

inline Model ParseModel(std::string_view encoded) {
  Model model;
  bool has_graph = false;
  for (Fields field(encoded, "the model"); field.Next();) {
    switch (field.tag()) {
      case 1: model.ir_version = field.Integer(); break;
      case 2: model.texts.emplace_back("onnx.producer_name", field.Bytes()); break;
      case 3: model.texts.emplace_back("onnx.producer_version", field.Bytes()); break;
      case 4: model.texts.emplace_back("onnx.domain", field.Bytes()); break;
      case 5: model.model_version = field.Integer(); break;
      case 6: model.texts.emplace_back("onnx.doc_string", field.Bytes()); break;
      case 7:
        ParseGraph(field.Bytes(), 0, model.graph);
        has_graph = true;
        break;
      case 8: model.opsets.push_back(ParseOpset(field.Bytes())); break;
      case 14: model.metadata.push_back(ParseProperty(field.Bytes())); break;
      case 20: model.training_info += field.encoded(); break;
      case 25: model.functions.push_back(ParseFunction(field.Bytes())); break;
      default: model.notes += field.encoded();
    }
  }
  if (!has_graph) throw ValueError("the file is empty, truncated or not an ONNX model: it has no graph");
  if (model.opsets.empty() && model.ir_version < 3) model.opsets.emplace_back("", 1);
  if (model.opsets.empty()) throw ValueError("the model imports no opset; the file may be truncated");
  CheckLimit(&Limits::max_attributes, model.opsets.size(), "the model imports too many opsets");
  return model;
}

}  // namespace reflir::detail::onnx_import
