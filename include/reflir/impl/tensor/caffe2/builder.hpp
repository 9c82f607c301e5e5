// What the translation of one Caffe2 operator works with: its arguments, its inputs, and ways to make calls.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <reflir/impl/tensor/caffe2/blobs.hpp>
#include <reflir/impl/tensor/formats/attrs.hpp>
#include <reflir/ir/infer_type.hpp>
#include <reflir/ir/results.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::detail::caffe2 {

using Ints = std::vector<std::int64_t>;
using Rank = std::optional<std::int64_t>;

/// A call that has no name yet.
struct CallSpec {
  std::string_view op;
  Array<Expr> args;
  std::vector<NamedValue> attrs{};
  /// The result's rank, where the arguments settle it even without types.
  Rank rank{};
};

/// Ranks from drafts, for values whose type is unknown.
using RankHints = std::unordered_map<Expr, std::int64_t>;

/// A translation may rely on ranks and dtypes that are known. The user may change sizes later, so it relies on one only
/// through Assume.
class Builder {
 public:
  Builder(Blobs& blobs, RankHints& ranks, const Operator& op, Span span)
      : blobs_(&blobs), ranks_(&ranks), op_(&op), span_(std::move(span)) {
    for (const std::string& name : op.inputs) inputs_.push_back(blobs.Read(name));
    for (const std::string& name : op.inputs) {
      if (!op.outputs.empty()) blobs.MarkConsumed(name);
    }
  }

  [[nodiscard]] const Operator& op() const { return *op_; }
  [[nodiscard]] const Array<Expr>& inputs() const { return inputs_; }
  [[nodiscard]] Expr input(std::size_t index = 0) const { return inputs_[index]; }
  [[nodiscard]] bool has_output(std::size_t index) const { return index < op_->outputs.size(); }
  [[nodiscard]] bool is_read(std::size_t output) const { return blobs_->IsRead(op_->outputs[output]); }

  [[nodiscard]] const Argument* Find(std::string_view name) const {
    const auto arg = std::find_if(op_->args.rbegin(), op_->args.rend(), [&](const auto& a) { return a.name == name; });
    return arg != op_->args.rend() ? &*arg : nullptr;
  }
  [[nodiscard]] bool Has(std::string_view name) const { return Find(name) != nullptr; }

  template <class T>
  [[nodiscard]] T Arg(std::string_view name, T fallback) const {
    try {
      const Argument* arg = Find(name);
      return arg != nullptr ? ValueOf(*arg).cast<T>() : fallback;
    } catch (Error& error) {
      error.AddContext("argument ", Quoted(name));
      throw;
    }
  }
  /// Caffe2 reads sizes and axes as 32-bit integers, so sums and products of two do not overflow here.
  [[nodiscard]] std::int64_t Int(std::string_view name, std::int32_t fallback) const { return Arg(name, fallback); }
  [[nodiscard]] bool Flag(std::string_view name) const { return Int(name, 0) != 0; }

  [[nodiscard]] bool ChannelsLast() const {
    const auto order = Arg<std::string>("order", "NCHW");
    if (order == "NHWC" || order == "nhwc") return true;
    if (order == "NCHW" || order == "nchw") return false;
    throw ValueError("the order must be NCHW or NHWC, not ", Quoted(order));
  }

  [[nodiscard]] static const TensorTypeNode* TypeOf(const Expr& value) { return InferType(value).as<TensorTypeNode>(); }

  [[nodiscard]] Rank RankOf(const Expr& value) const {
    if (const TensorTypeNode* type = TypeOf(value); type != nullptr && type->ranked) return std::ssize(type->shape);
    const auto hint = ranks_->find(value);
    return hint != ranks_->end() ? Rank(hint->second) : std::nullopt;
  }

  /// Notes that the translation holds only while this axis of a ranked value has this size, or kAnySizeButZero.
  void Assume(const Expr& value, std::size_t axis, std::int64_t size) {
    blobs_->Assume(OwnName(value), TypeOf(value)->shape.size(), axis, size);
  }
  [[nodiscard]] Any NextSeed() { return blobs_->NextSeed(); }

  /// A value on the way to an output. It is named after that output and has no storage.
  Expr Emit(const CallSpec& spec) { return Finish(spec, {.name = PartName(spec.op)}); }
  Expr Literal(NDArray data, std::string_view role) {
    return MakeConstant(std::move(data), {.name = PartName(role), .span = span_});
  }
  Expr List(const Ints& values, std::string_view role) {
    return Literal(NDArray::FromValues({std::ssize(values)}, values), role);
  }
  /// A number with the dtype of `like`.
  Expr Number(float value, const Expr& like, std::string_view role) {
    const Expr number = Literal(NDArray::Scalar(value), role);
    const TensorTypeNode* type = TypeOf(like);
    return type != nullptr && type->dtype == DataType::Float(32) ? number : Emit({"CastLike", {number, like}});
  }

  CallSpec Reshape(const Expr& value, const Ints& shape) {
    return {"Reshape", {value, List(shape, "shape")}, {}, std::ssize(shape)};
  }
  CallSpec ReshapeLike(const Expr& value, const Expr& like) {
    return {"Reshape", {value, Emit({"Shape", {like}})}, {{"allowzero", true}}, RankOf(like)};
  }
  static CallSpec Transpose(const Expr& value, const Ints& order) {
    return {"Transpose", {value}, {{"perm", order}}, std::ssize(order)};
  }
  /// The axes before `axis` become the rows, and the rest the columns.
  Expr Matrix(const Expr& value, std::int64_t axis) {
    return RankOf(value) == 2 && (axis == 1 || axis == -1) ? value : Emit({"Flatten", {value}, {{"axis", axis}}, 2});
  }

  static CallSpec ToChannelsFirst(const Expr& value, std::int64_t rank) { return Rotated(value, rank, rank - 2); }
  static CallSpec ToChannelsLast(const Expr& value, std::int64_t rank) { return Rotated(value, rank, 1); }

  /// `value` in NCHW order, if the operator's "order" is NHWC.
  Expr InputToNchw(const Expr& value, std::int64_t rank) {
    return ChannelsLast() ? Emit(ToChannelsFirst(value, rank)) : value;
  }
  /// The reverse, for a result.
  CallSpec ResultFromNchw(CallSpec spec, std::int64_t rank) {
    return ChannelsLast() ? ToChannelsLast(Emit(spec), rank) : std::move(spec);
  }

  /// Makes the call that writes one of the operator's outputs.
  Expr Write(const CallSpec& spec, std::size_t output = 0) {
    const std::string& blob = op_->outputs[output];
    Expr call = Finish(spec, {.name = blobs_->NameOfWrite(blob), .storage = blob});
    Assign(output, call);
    return call;
  }

  void WriteConstant(NDArray data, std::size_t output = 0) {
    const Expr constant =
        MakeConstant(std::move(data), {.name = blobs_->NameOfWrite(op_->outputs[output]), .span = span_});
    blobs_->Keep(constant);
    Assign(output, constant);
  }

  /// Makes one call that writes all these blobs.
  void WriteAll(const CallSpec& spec, const std::vector<std::string>& blobs) {
    std::vector<String> names;
    names.reserve(blobs.size());
    for (const std::string& blob : blobs) names.push_back(blobs_->NameOfWrite(blob));
    const std::vector<Expr> values = FinishMultiOutput(spec, names, {blobs.begin(), blobs.end()});
    for (std::size_t i = 0; i < blobs.size(); ++i) blobs_->Write(blobs[i], values[i]);
  }

  /// Like Step, for a call with a value for each of the operator's outputs.
  std::vector<Expr> EmitAll(const CallSpec& spec) {
    std::vector<String> names(op_->outputs.size());
    for (String& name : names) name = PartName(spec.op);
    return FinishMultiOutput(spec, names, std::vector<String>(names.size()));
  }

  /// Says that the outputs after the first are by-products, which a net that lists no outputs does not return.
  void MarkByProducts() {
    for (std::size_t i = 1; has_output(i); ++i) blobs_->MarkConsumed(op_->outputs[i]);
  }

 private:
  /// Keeps the first axis in place and rotates the others left.
  static CallSpec Rotated(const Expr& value, std::int64_t rank, std::int64_t by) {
    if (rank >= 0) CheckRank(rank);
    if (rank < 2) throw TypeError("a tensor of rank ", rank, " has no channels");
    Ints order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + 1, order.begin() + 1 + by, order.end());
    return Transpose(value, order);
  }

  /// An operator may have a part for each input, so a long name is not repeated whole.
  String PartName(std::string_view role) {
    constexpr std::size_t kLongest = 512;
    return blobs_->FreshName(StrCat(std::string_view(op_->outputs[0]).substr(0, kLongest), '.', role));
  }
  void Assign(std::size_t output, const Expr& value) { blobs_->Write(op_->outputs[output], value); }

  Expr Finish(const CallSpec& spec, CallOptions options) {
    const Op op = GetOp(spec.op);
    options.span = span_;
    ObjectRef attrs = spec.attrs.empty() ? nullptr : MakeAttrs(*op, spec.attrs);
    Expr call = MakeCall(op, spec.args, std::move(attrs), std::move(options));
    blobs_->Keep(call);
    if (spec.rank > 0) CheckRank(*spec.rank);
    if (spec.rank) ranks_->emplace(call, *spec.rank);
    return call;
  }

  std::vector<Expr> FinishMultiOutput(const CallSpec& spec, const std::vector<String>& names,
                                      const std::vector<String>& storages) {
    CheckLimit(&Limits::max_outputs, names.size(), "a call has too many outputs");
    CallOptions options{.num_outputs = static_cast<std::int32_t>(names.size())};
    if (!names.empty()) {
      options.name = names[0];
      options.storage = storages[0];
      options.other_names = {names.begin() + 1, names.end()};
      options.other_storages = {storages.begin() + 1, storages.end()};
    }
    const Expr call = Finish(spec, std::move(options));
    if (names.size() == 1) return {call};
    std::vector<Expr> values;
    for (std::int32_t i = 0; i < std::ssize(names); ++i) {
      values.emplace_back(MakeTupleGetItem(call, i));
      if (spec.rank) ranks_->emplace(values.back(), *spec.rank);
    }
    return values;
  }

  Blobs* blobs_;
  RankHints* ranks_;
  const Operator* op_;
  Span span_;
  Array<Expr> inputs_;
};

}  // namespace reflir::detail::caffe2
