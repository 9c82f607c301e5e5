// What a model says that its graph does not. Import leaves it in the module's attributes, and export puts it back.
#pragma once

#include <cstdint>
#include <reflir/impl/tensor/ir/model_attrs.hpp>
#include <string_view>

namespace reflir::detail::onnx {

/// A value's key is its name in the module, and a node's key is the name of its first named output. Saved files hold
/// these attributes, so their keys and forms must not change.
struct SourceNotes {
  /// More fields of a NodeProto, a ValueInfoProto and a TensorProto, encoded.
  Map<String, String> node_notes;
  Map<String, String> value_notes;
  Map<String, String> tensor_notes;
  /// The doc strings of a node's attributes.
  Map<String, Map<String, String>> attribute_notes;
  /// Encoded TypeProtos, where they say more than the value's type does.
  Map<String, String> declared_types;
  /// The declared type of each output. Where that has named dimensions and differs from the inferred type, the inferred
  /// type is kept too.
  Map<String, Type> output_types;
  Map<String, Type> inferred_types;
  /// The tensors that hold a value's quantisation parameters.
  Map<String, Map<String, String>> quantization;
  /// Sets of names. A Constant node becomes an initializer unless it is listed.
  Map<String, bool> constant_nodes;
  Map<String, bool> external_constants;
  /// Splits from before opset 18, whose axis must divide evenly and may be empty.
  Map<String, bool> even_splits;
  Map<String, std::int64_t> sparse_constants;
  Map<String, Type> input_defaults;
  /// All the inputs, if some have defaults.
  Array<String> input_order;
  /// More fields of the ModelProto, encoded, and the values that its training information reads or writes.
  String model_notes;
  String training_info;
  Array<String> training_reads;

  static SourceNotes From(const Map<String, Any>& attrs) {
    SourceNotes notes;
    notes.ForEach([&]<class T>(std::string_view key, T& member) { member = AttrOr<T>(attrs, key); });
    return notes;
  }

  void AddTo(Map<String, Any>& attrs) {
    ForEach([&](std::string_view key, const auto& member) {
      if (!member.empty()) attrs.Set(key, member);
    });
  }

 private:
  template <class Visit>
  void ForEach(Visit visit) {
    visit("onnx.value_notes", value_notes);
    visit("onnx.output_types", output_types);
    visit("onnx.node_notes", node_notes);
    visit("onnx.tensor_notes", tensor_notes);
    visit("onnx.attribute_notes", attribute_notes);
    visit("onnx.declared_types", declared_types);
    visit("onnx.inferred_types", inferred_types);
    visit("onnx.quantization", quantization);
    visit("onnx.constant_nodes", constant_nodes);
    visit("onnx.external_constants", external_constants);
    visit("onnx.even_splits", even_splits);
    visit(kSparseConstants, sparse_constants);
    visit(kInputDefaults, input_defaults);
    visit("onnx.input_order", input_order);
    visit("onnx.model_notes", model_notes);
    visit("onnx.training_info", training_info);
    visit("onnx.training_reads", training_reads);
  }
};

/// The attribute of a subgraph's Function that holds more fields of its GraphProto, encoded.
inline constexpr std::string_view kGraphNotes = "onnx.notes";

/// Resize's `nearest_mode` for what opset 10 did: it rounds down along an axis that grows, and up along one that
/// shrinks.
inline constexpr std::string_view kRoundAsOpset10 = "floor_or_ceil";

}  // namespace reflir::detail::onnx
