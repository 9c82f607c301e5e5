// Turning Caffe2's blobs, which operators overwrite, into values that are written once.
#pragma once

#include <cstddef>
#include <reflir/formats/caffe2/net.hpp>
#include <reflir/formats/input_types.hpp>
#include <reflir/ir/module.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir::detail::caffe2 {

class Builder {
 public:
  Builder(const Net& net, InputTypes types, String source)
      : net_(&net), types_(std::move(types)), source_(std::move(source)) {
    for (const Operator& op : net.ops) {
      for (const std::string& name : op.inputs) blobs_[name];
      for (const std::string& name : op.outputs) ++blobs_[name].writes_left;
    }
    for (const std::string& name : net.external_inputs) {
      if (!blobs_[name].is_input) AddInput(name);
    }
  }

  /// The value that the blob holds now. A net that lists no inputs takes whatever it reads first as one.
  Expr Read(const std::string& name) {
    Blob& blob = blobs_[name];
    if (!blob.value.defined()) {
      if (!net_->external_inputs.empty() && !types_.contains(name)) {
        throw ValueError("nothing writes or declares the blob ", Quoted(name));
      }
      AddInput(name);
    }
    return blob.value;
  }

  /// Makes the call that writes `op`'s outputs.
  void Write(const Operator& op, std::string_view ir_op, Array<Expr> args, ObjectRef attrs) {
    CallOptions options{.num_outputs = static_cast<std::int32_t>(op.outputs.size()),
                        .span = MakeSpan(source_, op.line)};
    for (std::size_t i = 0; i < op.outputs.size(); ++i) {
      const String name = NameOfWrite(op.outputs[i]);
      i == 0 ? void(options.name = name) : options.other_names.push_back(name);
      i == 0 ? void(options.storage = op.outputs[i]) : options.other_storages.push_back(op.outputs[i]);
    }
    for (const Expr& arg : args) NoteUse(arg);
    const Call call = MakeCall(GetOp(ir_op), std::move(args), std::move(attrs), std::move(options));
    calls_.push_back(call);
    for (std::size_t i = 0; i < op.outputs.size(); ++i) {
      blobs_[op.outputs[i]].value =
          op.outputs.size() == 1 ? Expr(call) : MakeTupleGetItem(call, static_cast<std::int32_t>(i));
    }
  }

  /// A net that lists no outputs gives the first output of each call whose results nothing reads.
  Module Finish() {
    Array<Expr> outputs;
    for (const std::string& name : net_->external_outputs) outputs.push_back(Read(name));
    for (const Call& call : net_->external_outputs.empty() ? calls_ : std::vector<Call>()) {
      if (call->num_outputs > 0 && !used_.contains(call) && call->name == call->storage)
        outputs.push_back(Read(call->storage.str()));
    }
    for (const Expr& output : outputs) NoteUse(output);
    FunctionOptions options;
    for (const Call& call : calls_) {
      if (!used_.contains(call)) options.unused.push_back(call);
    }
    const Expr body = outputs.size() == 1 ? outputs[0] : MakeTuple(outputs);
    return MakeModule({{"main", MakeFunction(params_, body, std::move(options))}}, {{"name", net_->name}});
  }

 private:
  struct Blob {
    Expr value;
    std::size_t writes_left = 0;
    std::size_t last_suffix = 0;
    bool is_input = false;
  };

  void AddInput(const std::string& name) {
    params_.push_back(MakeVar(name, types_.Get(name).value_or(nullptr)));
    blobs_[name].value = params_.back();
    blobs_[name].is_input = true;
  }

  /// The last write keeps the blob's name, unless an input has it. The others get "name@1" and so on.
  String NameOfWrite(const std::string& name) {
    Blob& blob = blobs_[name];
    if (--blob.writes_left == 0 && !blob.is_input) return name;
    while (true) {
      const auto [fresh, is_new] = blobs_.try_emplace(StrCat(name, '@', ++blob.last_suffix));
      if (is_new) return fresh->first;
    }
  }

  void NoteUse(const Expr& value) {
    const TupleGetItemNode* item = value.as<TupleGetItemNode>();
    used_.insert(item != nullptr ? item->tuple : value);
  }

  const Net* net_;
  InputTypes types_;
  String source_;
  std::unordered_map<std::string, Blob> blobs_;
  Array<Var> params_;
  std::vector<Call> calls_;
  std::unordered_set<Expr> used_;
};

}  // namespace reflir::detail::caffe2
