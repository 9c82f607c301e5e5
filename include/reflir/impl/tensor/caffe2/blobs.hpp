// Turning Caffe2's blobs, which operators overwrite, into values that are written once. See convert.hpp.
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

/// The workspace that an init net and a predict net share: a table from each blob's name to its current value.
///
/// Use it in this order: Announce every operator of both nets, translate the init net, call StartPredictNet, translate
/// the predict net, and call Finish. A translation calls Read for each input, and NameOfWrite and Write for each
/// output. Every name that is handed out also gets an entry in the table, so that no name is given twice.
class Blobs {
 public:
  /// `declared` has the inputs that the caller named. An entry with a null type still makes its blob an input.
  Blobs(const Net& predict, InputTypes declared) : predict_(&predict), declared_(std::move(declared)) {
    for (const std::string& name : predict.external_inputs) blobs_[name];
    for (const std::string& name : predict.external_outputs) blobs_[name].is_read = true;
  }

  /// Counts the operator's writes and notes its reads, ahead of the translation.
  void Announce(const Operator& op) {
    for (const std::string& name : op.inputs) blobs_[name].is_read = true;
    for (const std::string& name : op.outputs) ++blobs_[name].writes_left;
  }

  /// Counts a write that was not among an operator's outputs when it was announced.
  void AnnounceWrite(const std::string& name) { ++blobs_[name].writes_left; }
  /// Reserves a name for an input, so that no write takes it.
  void Reserve(const std::string& name) { blobs_[name].is_input = true; }

  /// Whether the name is in the table.
  [[nodiscard]] bool IsMentioned(const std::string& name) const { return blobs_.contains(name); }
  /// Whether any operator reads the blob, or the predict net lists it as an output.
  [[nodiscard]] bool IsRead(const std::string& name) const { return blobs_.at(name).is_read; }
  /// Whether the blob has a value by now, or is a declared input.
  [[nodiscard]] bool IsAvailable(const std::string& name) const {
    const auto blob = blobs_.find(name);
    return declared_.contains(name) || (blob != blobs_.end() && blob->second.value.defined());
  }

  /// Ends the init net, and makes parameters for the predict net's inputs. A listed input that the init net wrote keeps
  /// that value, unless the caller declared it: a declared blob is always an input.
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

  /// The blob's current value. A blob without one becomes a new parameter. In a predict net that lists its inputs, this
  /// is an error instead, unless the caller has declared the blob.
  Expr Read(const std::string& name) {
    Blob& blob = blobs_[name];
    if (!blob.value.defined()) {
      if (lists_inputs_ && !declared_.contains(name)) ThrowUnwritten(name);
      AddInput(name);
    }
    return blob.value;
  }

  /// If the net lists no outputs, its results are the blobs whose last value nothing consumes. MarkConsumed takes the
  /// blob's current value out of those, and SetResult and AreResults restore and save the marks.
  void MarkConsumed(const std::string& name) { blobs_[name].is_result = false; }
  void SetResult(const std::string& name, bool is_result) { blobs_[name].is_result = is_result; }
  [[nodiscard]] std::vector<bool> AreResults(const std::vector<std::string>& names) {
    std::vector<bool> marks;
    marks.reserve(names.size());
    for (const std::string& name : names) marks.push_back(blobs_[name].is_result);
    return marks;
  }

  /// The name for the blob's next value. The last write keeps the blob's name, unless an input has that. The other
  /// writes get "name@1", "name@2" and so on.
  String NameOfWrite(const std::string& name) {
    Blob& blob = blobs_[name];
    return --blob.writes_left == 0 && !blob.is_input ? name : Fresh(name, '@', blob.last_suffix);
  }

  /// A name that no blob or earlier value has: `stem` if it is free, and otherwise "stem.1", "stem.2" and so on.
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

  /// The seed for a random fill. An init net is meant to run once, so each of its fills gets a fixed seed of its own,
  /// and every evaluation sees the same weights. In the predict net this returns null.
  Any NextSeed() { return is_in_init_net_ ? Any(static_cast<float>(++seeds_)) : Any(); }

  /// Records that the translation relied on one dimension of the value `name`. See kAssumedSizes.
  void Assume(const String& name, std::size_t rank, std::size_t axis, std::int64_t size) {
    Array<std::int64_t> sizes = assumed_.Get(name).value_or(Array<std::int64_t>(rank, kAnySize));
    if (sizes[axis] < 0) sizes.Set(axis, size);
    assumed_.Set(name, sizes);
  }

  /// Records a new call or a constant that is written to a blob. Each must come through here, so that Finish can put
  /// those that nothing uses in the function's `unused` list, and none is lost.
  void Keep(const Expr& made) {
    made_.push_back(made);
    if (const CallNode* call = made.as<CallNode>()) {
      for (const Expr& arg : call->args) NoteUse(arg);
    }
  }

  /// Assembles the module. Its results are the net's listed outputs, or else the blobs that nothing consumed.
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
    Expr value;                   ///< The current value. It is null before the first write.
    std::size_t writes_left = 0;  ///< The announced writes that have not been named yet.
    std::size_t last_suffix = 0;  ///< The last number that was appended to this name.
    bool is_input = false;        ///< A parameter has this name, or will have it.
    bool is_read = false;
    bool is_result = false;    ///< Nothing has consumed the current value.
    bool is_returned = false;  ///< Finish has already added the blob to the results.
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
    params_.push_back(MakeVar(name, WithDistinctPlaceholders(declared_.Get(name).value_or(nullptr), name)));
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
  bool lists_inputs_ = false;  ///< The predict net is being translated, and it lists its inputs.
  bool is_in_init_net_ = true;
  std::size_t seeds_ = 0;
  Map<String, Array<std::int64_t>> assumed_;
  Array<Var> params_;
  std::vector<Expr> made_;            ///< All that was given to Keep.
  std::vector<std::string> written_;  ///< The blob of each write of the current net, in order.
  std::unordered_set<Expr> used_;     ///< The values that are an argument of a call, or a result.
};

}  // namespace reflir::detail::caffe2
