// The graph that nodes are written to, and the names that the whole model has used.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/formats/onnx/export/opsets.hpp>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir::detail::onnx_export {

using Ints = std::vector<std::int64_t>;

class UniqueNames {
 public:
  /// Keeps a name from being made up, since a value will ask for it.
  void Reserve(const String& name) { reserved_.insert(name); }
  [[nodiscard]] bool taken(const String& name) const { return taken_.contains(name); }

  /// `wish` if it is free.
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
  std::int64_t opset;
  DataFile* external;
  UniqueNames names{};
  /// The constants that nodes read, and those that became attributes. One that only did the latter is not written.
  std::unordered_set<String> read{};
  std::unordered_set<String> absorbed{};
};

class Sink {
 public:
  explicit Sink(ModelState& model) : model_(&model) {}

  [[nodiscard]] std::int64_t opset() const { return model_->opset; }

  /// A new value, named after `near`.
  Value Temporary(const Value& near, Type type = nullptr) { return {model_->names.MakeUp(near.name), std::move(type)}; }

  Value Initializer(String name, const NDArray& data, Map<String, String> notes = {}) {
    CheckDtype(opset(), data->dtype());
    Value value{std::move(name), MakeConstant(data)->tensor_type(), data};
    initializers_.emplace_back(value, std::move(notes));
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
    for (const Value& output : node.outputs) CheckDtype(opset(), output.dtype());
    graph_.Child(1, NodeMessage(node));
  }

  /// A GraphProto with the nodes and the initializers.
  Message Finish() {
    for (const auto& [value, notes] : initializers_) {
      if (model_->absorbed.contains(value.name) && !model_->read.contains(value.name)) continue;
      graph_.Child(5, TensorMessage(value.constant, value.name, model_->external).Entries(16, notes));
    }
    return std::move(graph_);
  }

 private:
  ModelState* model_;
  Message graph_;
  std::vector<std::pair<Value, Map<String, String>>> initializers_;
};

}  // namespace reflir::detail::onnx_export
