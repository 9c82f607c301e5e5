// Turning Caffe2's blobs, which operators overwrite, into values that are written once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/formats/input_types.hpp>
#include <reflir/impl/tensor/caffe2/net.hpp>
#include <reflir/impl/tensor/ir/declared_types.hpp>
#include <reflir/impl/tensor/ir/model_attrs.hpp>
#include <reflir/ir/module.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir::detail::caffe2 {

/// The workspace that an init net and a predict net share. First Announce every operator, then add them in order.
class Blobs {
 public:
  /// An input with a null type is declared all the same.
  Blobs(const Net& predict, InputTypes declared) : predict_(&predict), declared_(std::move(declared)) {
    for (const std::string& name : predict.external_inputs) blobs_[name];
    for (const std::string& name : predict.external_outputs) blobs_[name].is_read = true;
  }

  void Announce(const Operator& op) {
    for (const std::string& name : op.inputs) blobs_[name].is_read = true;
    for (const std::string& name : op.outputs) ++blobs_[name].writes_left;
  }

  /// A write that was not in the operator's own list.
  void AnnounceWrite(const std::string& name) { ++blobs_[name].writes_left; }
  /// A name that an input will take, and so no write may.
  void Reserve(const std::string& name) { blobs_[name].is_input = true; }

  [[nodiscard]] bool IsMentioned(const std::string& name) const { return blobs_.contains(name); }
  [[nodiscard]] bool IsRead(const std::string& name) const { return blobs_.at(name).is_read; }
  [[nodiscard]] bool IsAvailable(const std::string& name) const {
    const auto blob = blobs_.find(name);
    return declared_.contains(name) || (blob != blobs_.end() && blob->second.value.defined());
  }

  /// Between the two nets. What the caller declared is an input even if the init net wrote it.
  void StartPredictNet() {
    for (const std::string& name : predict_->external_inputs) {
      const Blob& blob = blobs_[name];
      if (!blob.value.defined() || (blob.is_input && blob.value.as<VarNode>() == nullptr)) AddInput(name);
    }
    for (const auto& entry : declared_) {
      const auto [blob, is_new] = blobs_.try_emplace(entry.first.str());
      if (is_new || (blob->second.is_input && blob->second.value.as<VarNode>() == nullptr)) AddInput(blob->first);
    }
    written_.clear();
    is_in_init_net_ = false;
    lists_inputs_ = !predict_->external_inputs.empty();
  }

  /// The value that the blob holds now. A net that lists no inputs takes whatever it reads first as one.
  Expr Read(const std::string& name) {
    Blob& blob = blobs_[name];
    if (!blob.value.defined()) {
      if (lists_inputs_ && !declared_.contains(name)) ThrowUnwritten(name);
      AddInput(name);
    }
    return blob.value;
  }

  /// Keeps the blob's present value from being an output of a net that lists none.
  void MarkConsumed(const std::string& name) { blobs_[name].is_result = false; }
  void SetResult(const std::string& name, bool is_result) { blobs_[name].is_result = is_result; }
  [[nodiscard]] std::vector<bool> AreResults(const std::vector<std::string>& names) {
    std::vector<bool> marks;
    marks.reserve(names.size());
    for (const std::string& name : names) marks.push_back(blobs_[name].is_result);
    return marks;
  }

  /// The last write keeps the blob's name, unless an input has it. The others get "name@1" and so on.
  String NameOfWrite(const std::string& name) {
    Blob& blob = blobs_[name];
    return --blob.writes_left == 0 && !blob.is_input ? name : Fresh(name, '@', blob.last_suffix);
  }

  /// `stem`, or that with a number, so that it is no blob's name and has not been given before.
  String FreshName(const std::string& stem) {
    const auto [blob, is_new] = blobs_.try_emplace(stem);
    return is_new ? stem : Fresh(stem, '.', blob->second.last_suffix);
  }

  void Write(const std::string& name, Expr value) {
    Blob& blob = blobs_[name];
    blob.value = std::move(value);
    blob.is_result = true;
    written_.push_back(name);
  }

  /// An init net runs once, so each of its random fills has a seed of its own. Null in the predict net.
  Any NextSeed() { return is_in_init_net_ ? Any(static_cast<float>(++seeds_)) : Any(); }

  /// See kAssumedSizes.
  void Assume(const String& name, std::size_t rank, std::size_t axis, std::int64_t size) {
    Array<std::int64_t> sizes = assumed_.Get(name).value_or(Array<std::int64_t>(rank, kAnySize));
    if (sizes[axis] < 0) sizes.Set(axis, size);
    assumed_.Set(name, sizes);
  }

  /// Every call and named constant comes through here, so that none is lost.
  void Keep(const Expr& made) {
    made_.push_back(made);
    if (const CallNode* call = made.as<CallNode>()) {
      for (const Expr& arg : call->args) NoteUse(arg);
    }
  }

  Module Finish() {
    Array<Expr> results;
    Array<String> names;
    const bool listed = !predict_->external_outputs.empty();
    for (const std::string& name : listed ? predict_->external_outputs : written_) {
      Blob& blob = blobs_[name];
      if (!blob.value.defined() && !declared_.contains(name)) ThrowUnwritten(name);
      if ((!listed && !blob.is_result) || std::exchange(blob.is_returned, true)) continue;
      results.push_back(Read(name));
      names.push_back(name);
      NoteUse(results.back());
    }
    FunctionOptions options{.attrs = {{"output_names", names}}};
    for (const Expr& made : made_) {
      if (!used_.contains(made)) options.unused.push_back(made);
    }
    const Expr body = results.size() == 1 ? results[0] : MakeTuple(results);
    ModuleNode module;
    module.functions.Set("main", MakeFunction(params_, body, std::move(options)));
    module.attrs.Set("name", predict_->name);
    if (!assumed_.empty()) module.attrs.Set(kAssumedSizes, assumed_);
    return Make(std::move(module));
  }

 private:
  struct Blob {
    Expr value;
    std::size_t writes_left = 0;
    std::size_t last_suffix = 0;
    bool is_input = false;
    bool is_read = false;
    bool is_result = false;
    bool is_returned = false;
  };

  [[noreturn]] void ThrowUnwritten(const std::string& name) const {
    std::vector<std::string_view> names;
    for (const auto& [other, blob] : blobs_) {
      if (blob.value.defined()) names.push_back(other);
    }
    throw ValueError("nothing writes or declares the blob ", Quoted(name), " before it is read",
                     Suggestion(name, names));
  }

  void AddInput(const std::string& name) {
    params_.push_back(MakeVar(name, WithPlaceholdersApart(declared_.Get(name).value_or(nullptr), name)));
    blobs_[name].value = params_.back();
    blobs_[name].is_input = true;
  }

  std::string Fresh(const std::string& stem, char separator, std::size_t& last_suffix) {
    while (true) {
      const auto [fresh, is_new] = blobs_.try_emplace(StrCat(stem, separator, ++last_suffix));
      if (is_new) return fresh->first;
    }
  }

  void NoteUse(const Expr& value) {
    const TupleGetItemNode* item = value.as<TupleGetItemNode>();
    used_.insert(item != nullptr ? item->tuple : value);
  }

  const Net* predict_;
  InputTypes declared_;
  std::unordered_map<std::string, Blob> blobs_;
  bool lists_inputs_ = false;
  bool is_in_init_net_ = true;
  std::size_t seeds_ = 0;
  Map<String, Array<std::int64_t>> assumed_;
  Array<Var> params_;
  std::vector<Expr> made_;
  std::vector<std::string> written_;
  std::unordered_set<Expr> used_;
};

}  // namespace reflir::detail::caffe2
