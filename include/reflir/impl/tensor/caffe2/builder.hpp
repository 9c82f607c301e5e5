// The interface through which one Caffe2 operator is translated: its arguments, its inputs, and ways to make calls.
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

/// The description of a call that has not been made or named yet.
struct CallSpec {
  std::string_view op;
  Array<Expr> args;
  std::vector<NamedValue> attrs{};
  /// The result's rank, if the translation can tell it even when the inputs have no types.
  Rank rank{};
};

/// The ranks that CallSpecs gave, by value. They stand in when a value's type is unknown.
using RankHints = std::unordered_map<Expr, std::int64_t>;

/// The context of one operator's translation. Emit makes an intermediate call, and Write makes the call that writes an
/// output blob. For example, `Softmax(x) -> y` on a tensor of rank 3 becomes:
///
///     y.Flatten = Flatten(x)                   Emit
///     y.Softmax = Softmax(y.Flatten)           Emit
///     y.Shape = Shape(x)                       Emit
///     y = Reshape(y.Softmax, y.Shape)          Write
///
/// A translation may rely on any rank or dtype that is known. The user may change dimensions after the import, so a
/// translation that relies on one must say so through Assume. As in Caffe2, an "argument" is an attribute, not an
/// input.
class Builder {
 public:
  /// Reads the current values of the operator's inputs, before any of its outputs overwrites one.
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

  /// The argument called `name`, or null. If it is given twice, the last one counts.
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
  /// An integer argument. Caffe2 reads dimensions and axes as 32-bit integers, and so does this. The sum or product of
  /// two of them therefore cannot overflow.
  [[nodiscard]] std::int64_t Int(std::string_view name, std::int32_t fallback) const { return Arg(name, fallback); }
  [[nodiscard]] bool Flag(std::string_view name) const { return Int(name, 0) != 0; }

  [[nodiscard]] bool ChannelsLast() const {
    const auto order = Arg<std::string>("order", "NCHW");
    if (order == "NHWC" || order == "nhwc") return true;
    if (order == "NCHW" || order == "nchw") return false;
    throw ValueError("the order must be NCHW or NHWC, not ", Quoted(order));
  }

  /// The inferred type of `value`. Null if that is unknown or is not a tensor type.
  [[nodiscard]] static const TensorTypeNode* TypeOf(const Expr& value) { return InferType(value).as<TensorTypeNode>(); }

  [[nodiscard]] Rank RankOf(const Expr& value) const {
    if (const TensorTypeNode* type = TypeOf(value); type != nullptr && type->ranked) return std::ssize(type->shape);
    const auto hint = ranks_->find(value);
    return hint != ranks_->end() ? Rank(hint->second) : std::nullopt;
  }

  /// Records that the translation is right only while this axis of `value` has this size, which may be kAnySizeButZero.
  /// The rank of `value` must be known.
  void Assume(const Expr& value, std::size_t axis, std::int64_t size) {
    blobs_->Assume(OwnName(value), TypeOf(value)->shape.size(), axis, size);
  }
  [[nodiscard]] Any NextSeed() { return blobs_->NextSeed(); }

  /// Makes an intermediate call. It is named after the operator's first output, and has no storage.
  Expr Emit(const CallSpec& spec) { return Finish(spec, {.name = PartName(spec.op)}); }
  /// Makes an intermediate constant. `role` is the last part of its name.
  Expr Literal(NDArray data, std::string_view role) {
    return MakeConstant(std::move(data), {.name = PartName(role), .span = span_});
  }
  Expr List(const Ints& values, std::string_view role) {
    return Literal(NDArray::FromValues({std::ssize(values)}, values), role);
  }
  /// Makes a scalar with the dtype of `like`.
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
  /// `value` flattened to a matrix. The axes before `axis` become the rows, and the others the columns.
  Expr Matrix(const Expr& value, std::int64_t axis) {
    return RankOf(value) == 2 && (axis == 1 || axis == -1) ? value : Emit({"Flatten", {value}, {{"axis", axis}}, 2});
  }

  static CallSpec ToChannelsFirst(const Expr& value, std::int64_t rank) { return Rotated(value, rank, rank - 2); }
  static CallSpec ToChannelsLast(const Expr& value, std::int64_t rank) { return Rotated(value, rank, 1); }

  /// Transposes `value` to NCHW if the operator's "order" is NHWC, since ONNX's operators take channels first.
  Expr InputToNchw(const Expr& value, std::int64_t rank) {
    return ChannelsLast() ? Emit(ToChannelsFirst(value, rank)) : value;
  }
  /// Transposes a result back to NHWC if that is the operator's "order".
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

  /// Like Emit, for a call that has as many outputs as the operator.
  std::vector<Expr> EmitAll(const CallSpec& spec) {
    std::vector<String> names(op_->outputs.size());
    for (String& name : names) name = PartName(spec.op);
    return FinishMultiOutput(spec, names, std::vector<String>(names.size()));
  }

  /// Marks the outputs after the first as by-products, such as a dropout mask. A net that lists no outputs does not
  /// return them.
  void MarkByProducts() {
    for (std::size_t i = 1; has_output(i); ++i) blobs_->MarkConsumed(op_->outputs[i]);
  }

 private:
  /// A transpose that keeps the first axis in place, and rotates the others left by `by`.
  static CallSpec Rotated(const Expr& value, std::int64_t rank, std::int64_t by) {
    if (rank >= 0) CheckRank(rank);
    if (rank < 2) throw TypeError("a tensor of rank ", rank, " has no channels");
    Ints order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + 1, order.begin() + 1 + by, order.end());
    return Transpose(value, order);
  }

  /// A fresh name for an intermediate value: "<first output>.<role>". An operator may make such a value for each of its
  /// inputs, so a long output name is cut short.
  String PartName(std::string_view role) {
    constexpr std::size_t kLongest = 512;
    return blobs_->FreshName(StrCat(std::string_view(op_->outputs[0]).substr(0, kLongest), '.', role));
  }
  void Assign(std::size_t output, const Expr& value) { blobs_->Write(op_->outputs[output], value); }

  /// Makes the call, and records it with its rank.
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

  /// Makes a call with one output for each of `names`, and returns an expression for each output.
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
