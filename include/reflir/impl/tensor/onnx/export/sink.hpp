// The graph that nodes are written to, and the names that the whole model has used.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/onnx/export/old_forms.hpp>
#include <reflir/impl/tensor/onnx/export/opsets.hpp>
#include <reflir/impl/tensor/onnx/source_notes.hpp>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir::detail::onnx_export {

using Ints = std::vector<std::int64_t>;

class UniqueNames {
 public:
  /// Keeps MakeUp from generating this name, because a value will ask for it later.
  void Reserve(const String& name) { reserved_.insert(name); }
  [[nodiscard]] bool taken(const String& name) const { return taken_.contains(name); }

  /// Takes `wish` if it is free, and otherwise a generated name that starts with it.
  String Take(const String& wish) { return !wish.empty() && taken_.insert(wish).second ? wish : MakeUp(wish); }

  String MakeUp(const String& stem) {
    for (std::size_t& count = counts_[stem];;) {
      String name = StrCat(stem.empty() ? "value" : stem.view(), '_', ++count);
      if (!reserved_.contains(name) && taken_.insert(name).second) return name;
    }
  }

 private:
  std::unordered_set<String> reserved_;
  std::unordered_set<String> taken_;
  std::unordered_map<String, std::size_t> counts_;
};

struct ModelState {
  Opsets opsets;
  const onnx::SourceNotes* notes;
  DataFile* external;
  /// The opset that brought the newest dtype so far.
  std::int64_t newest_dtype = 0;
  UniqueNames names{};
  /// The constants that nodes read, and those that became attributes. A constant that is only `absorbed` is not
  /// written.
  std::unordered_set<String> read{};
  std::unordered_set<String> absorbed{};
};

class Sink {
 public:
  /// A local function has no initializers, and uses another protobuf field for its nodes.
  enum class Kind : bool { kGraph, kFunction };

  explicit Sink(ModelState& model, Kind kind = Kind::kGraph) : model_(&model), kind_(kind) {}

  [[nodiscard]] Opsets opsets() const { return model_->opsets; }
  [[nodiscard]] std::int64_t opset() const { return opsets().written; }

  /// Records that the model uses a dtype, and checks that the opset has it. The source's own opset is not checked,
  /// because an operator of another domain may take any dtype at any opset.
  void NoteDtype(DataType dtype) {
    const std::int64_t first = dtype.bits() <= 16 ? FirstOpset(kDtypesSince, dtype.name()) : 0;
    if (opset() != opsets().source) Need(opset(), first, dtype.name());
    model_->newest_dtype = std::max(model_->newest_dtype, first);
  }

  /// A new value, named after `beside`.
  Value Temporary(const Value& beside, Type type = nullptr) {
    return {model_->names.MakeUp(beside.name), std::move(type)};
  }

  /// `node_name` is for a constant that is written as a node.
  Value Initializer(String name, const NDArray& data, Map<String, String> kvs = {}, String node_name = {}) {
    NoteDtype(data->dtype());
    Value value{std::move(name), MakeConstant(data)->tensor_type(), data};
    constants_.push_back({value, std::move(kvs), std::move(node_name)});
    return value;
  }
  Value Constant(const NDArray& data) { return Initializer(model_->names.MakeUp("constant"), data); }
  Value Constant(const Ints& values) { return Constant(NDArray::FromValues({std::ssize(values)}, values)); }

  void NoteAbsorbed(const Value& value) { model_->absorbed.insert(value.name); }
  void NoteRead(const Value& value) {
    if (value.constant.defined()) model_->read.insert(value.name);
  }

  void Write(const OnnxNode& node) {
    for (const Value& input : node.inputs) NoteRead(input);
    for (const Value& output : node.outputs) NoteDtype(output.dtype());
    graph_.Child(node_field(), NodeMessage(node));
  }

  /// A GraphProto or a FunctionProto with the nodes and the constants.
  Message Finish() {
    Message constant_nodes;
    for (const Held& constant : constants_) {
      const String& name = constant.value.name;
      if (model_->absorbed.contains(name) && !model_->read.contains(name)) continue;
      const bool is_sparse = model_->notes->sparse_constants.contains(name) && opset() >= 11;
      const bool may_be_node = opset() >= 9 || constant.value.dtype().is_float();
      if (kind_ == Kind::kFunction && !may_be_node) Need(opset(), 9, "a local function with a constant of integers");
      if (kind_ == Kind::kFunction || (model_->notes->constant_nodes.contains(name) && may_be_node)) {
        constant_nodes.Child(node_field(), ConstantNodeOf(constant, is_sparse));
      } else {
        graph_.Child(is_sparse ? 15 : 5, TensorOf(constant, is_sparse));
      }
    }
    return constant_nodes.size() == 0 ? std::move(graph_) : std::move(constant_nodes.Append(graph_));
  }

 private:
  struct Held {
    Value value;
    Map<String, String> kvs;
    String node_name;
  };

  [[nodiscard]] std::uint32_t node_field() const { return kind_ == Kind::kFunction ? 7 : 1; }

  [[nodiscard]] Message TensorOf(const Held& constant, bool is_sparse) const {
    const auto& [name, type, data, has_ambiguous_shape] = constant.value;
    const String notes = model_->notes->tensor_notes.Get(name).value_or("");
    if (is_sparse) return SparseTensorMessage(data, name, notes);
    const std::size_t least = model_->notes->external_constants.contains(name) ? 1 : kLeastExternal;
    return std::move(TensorMessage(data, name, model_->external, least).Encoded(notes).Entries(16, constant.kvs));
  }

  [[nodiscard]] Message ConstantNodeOf(const Held& constant, bool is_sparse) const {
    const String& name = constant.value.name;
    const AttributeKind& kind = is_sparse ? kSparseAttribute : kTensorAttribute;
    Message attribute;
    attribute.Text(1, is_sparse ? "sparse_value" : "value").Child(kind.field, TensorOf(constant, is_sparse));
    for (const auto& entry : model_->notes->attribute_notes.Get(name).value_or(Map<String, String>())) {
      attribute.Text(13, entry.second);
    }
    OnnxNode node{"Constant", {}, {constant.value}};
    node.name = constant.node_name;
    node.notes = model_->notes->node_notes.Get(name).value_or("");
    return std::move(NodeMessage(node).Child(5, attribute.Int(20, kind.type)));
  }

  ModelState* model_;
  Kind kind_;
  Message graph_;
  std::vector<Held> constants_;
};

}  // namespace reflir::detail::onnx_export
