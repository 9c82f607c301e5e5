// Translations of Caffe2's arithmetic, and of its operators that rearrange elements. See convert.hpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <reflir/impl/tensor/caffe2/layers.hpp>
#include <reflir/ir/type_codes.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail::caffe2 {

/// `count` consecutive axes, from `first` on.
inline Ints Counting(std::int64_t first, std::int64_t count) {
  if (count < 0) throw ValueError("a tensor cannot have ", count, " axes");
  CheckRank(count);
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

inline Expr Unsqueezed(Builder& b, const Expr& value, const Ints& axes) {
  return axes.empty() ? value : b.Emit({"Unsqueeze", {value, b.List(axes, "axes")}});
}

/// Translates an operator that has the same name in ONNX, and no arguments.
inline void Same(Builder& b) {
  b.Write({b.op().type, b.inputs(), {}, b.inputs().size() == 1 || b.op().type == "Sum" ? b.RankOf(b.input()) : Rank()});
}

/// `op(x, y)`, where the axes of `y` line up with those of `x` from `axis` on.
inline CallSpec AlongAxis(Builder& b, std::string_view op, const Expr& x, const Expr& y, std::int64_t axis) {
  const Rank rank = b.RankOf(x);
  if (const Rank own = b.RankOf(y); rank && own) {
    if (axis + *own > *rank) {
      throw TypeError("a tensor of rank ", *own, " does not fit into one of rank ", *rank, " at axis ", axis);
    }
    return {op, {x, Unsqueezed(b, y, Counting(*own, *rank - axis - *own))}, {}, rank};
  }
  // Broadcasting lines up the last axes, so with all axes reversed it lines up the first, whatever the ranks.
  const Expr aligned = b.Emit({"Transpose", {Unsqueezed(b, y, Counting(0, axis))}});
  return {"Transpose", {b.Emit({op, {b.Emit({"Transpose", {x}}), aligned}})}, {}, rank};
}

/// Translates Add, Sub, Mul and Div. With `broadcast = 1`, Caffe2 lines the second input up with the first from `axis`
/// on, or with its last axes if `axis` is -1.
inline void Arithmetic(Builder& b) {
  std::int64_t axis = b.Int("axis", -1);
  if (const auto letter = b.Arg<std::string>("axis_str", ""); !letter.empty()) {
    const std::size_t position = b.Arg<std::string>("order", "NCHW").find(letter);
    if (letter.size() != 1 || position == std::string::npos) throw ValueError("the order has no axis ", Quoted(letter));
    axis = static_cast<std::int64_t>(position);
  }
  if (axis != -1 && !b.Flag("broadcast")) throw ValueError("an axis needs broadcast = 1");
  const Rank rank = b.RankOf(b.input(0));
  const Rank own = b.RankOf(b.input(1));
  if (!b.Flag("broadcast") || own == 0) return Same(b);
  // Caffe2 accepts a second input with one element, whatever its rank and the axis.
  const TensorTypeNode* type = Builder::TypeOf(b.input(1));
  const bool is_single = type != nullptr && type->ranked && SmallCount(type->shape) == 1U;
  if (is_single && (axis < -1 || std::max<std::int64_t>(axis, 0) + own.value_or(0) > rank.value_or(1))) {
    for (std::size_t i = 0; i < type->shape.size(); ++i) b.Assume(b.input(1), i, 1);
    b.Write({b.op().type, {b.input(0), b.Emit(b.Reshape(b.input(1), {}))}, {}, rank});
    return;
  }
  if (axis == -1) return Same(b);
  if (axis < 0) throw ValueError("the axis must be -1 or from 0 up, not ", axis);
  b.Write(AlongAxis(b, b.op().type, b.input(0), b.input(1), axis));
}

/// The second input has one slope for all elements, or one for each channel.
inline void PRelu(Builder& b) {
  const Expr slope = b.RankOf(b.input(1)) == 1 ? b.input(1) : b.Emit(b.Reshape(b.input(1), {-1}));
  const bool last = b.ChannelsLast() || b.RankOf(b.input()) == 1;
  b.Write(last ? CallSpec{"PRelu", {b.input(), slope}, {}, b.RankOf(b.input())}
               : AlongAxis(b, "PRelu", b.input(), slope, 1));
}

inline void Clip(Builder& b) {
  const auto bound = [&](const char* name) {
    return b.Has(name) ? b.Number(b.Arg(name, 0.0F), b.input(), name) : nullptr;
  };
  b.Write({"Clip", {b.input(), bound("min"), bound("max")}, {}, b.RankOf(b.input())});
}

inline void ReplaceNaN(Builder& b) {
  const Expr x = b.input();
  b.Write({"Where", {b.Emit({"IsNaN", {x}}), b.Number(b.Arg("value", 0.0F), x, "value"), x}, {}, b.RankOf(x)});
}

/// In test mode Caffe2 leaves the mask unwritten, and here it is all true.
inline void Dropout(Builder& b) {
  CallSpec dropout{"Dropout", {b.input()}, {}, b.RankOf(b.input())};
  if (!b.Flag("is_test")) {
    dropout.args.push_back(b.Literal(NDArray::Scalar(b.Arg("ratio", 0.5F)), "ratio"));
    dropout.args.push_back(b.Literal(NDArray::Scalar(true), "training"));
  }
  b.WriteAll(dropout, b.op().outputs);
}

inline CallSpec CastTo(const Expr& value, DataType dtype) { return {"Cast", {value}, {{"to", DataTypeToOnnx(dtype)}}}; }

inline Expr Converted(Builder& b, const Expr& value, DataType dtype) {
  const TensorTypeNode* type = Builder::TypeOf(value);
  return type != nullptr && type->dtype == dtype ? value : b.Emit(CastTo(value, dtype));
}

/// A value's bucket is the number of boundaries below it.
inline void Bucketize(Builder& b) {
  const auto boundaries = b.Arg<std::vector<float>>("boundaries", {});
  if (!std::is_sorted(boundaries.begin(), boundaries.end())) throw ValueError("the boundaries must be in rising order");
  const Expr column = Unsqueezed(b, Converted(b, b.input(), DataType::Float(32)), {-1});
  const Expr above =
      b.Emit({"Greater", {column, b.Literal(NDArray::FromValues({std::ssize(boundaries)}, boundaries), "boundaries")}});
  b.Write({"ReduceSum",
           {b.Emit(CastTo(above, DataType::Int(32))), b.List({-1}, "axes")},
           {{"keepdims", false}},
           b.RankOf(b.input())});
}

/// Translates ReduceFrontSum, ReduceBackMean and the like, which reduce the first or the last `num_reduce_dim` axes.
inline void ReduceEnd(Builder& b) {
  const std::int64_t count = b.Int("num_reduce_dim", 1);
  const Ints axes = Counting(b.op().type.starts_with("ReduceBack") ? -count : 0, count);
  const Expr x = b.input();
  CallSpec reduce{b.op().type.ends_with("Sum") ? "ReduceSum" : "ReduceMean",
                  {x, b.List(axes, "axes")},
                  {{"keepdims", false}, {"noop_with_empty_axes", count == 0}}};
  const TensorTypeNode* type = Builder::TypeOf(x);
  const auto has_elements = [&](std::int64_t axis) {
    const std::int64_t rank = type != nullptr ? std::ssize(type->shape) : 0;
    return count <= rank && ProvablyAtMost(1, type->shape[(axis + rank) % rank]);
  };
  if (reduce.op == "ReduceMean" && !std::ranges::all_of(axes, has_elements)) {  // The mean of no elements is 0.
    reduce.op = "ReduceSum";
    const Expr sizes = b.Emit({"Shape", {x}, {{axes[0] < 0 ? "start" : "end", axes[0] < 0 ? -count : count}}});
    const Expr size = b.Emit({"CastLike", {b.Emit({"ReduceProd", {sizes}, {{"keepdims", false}}}), x}});
    reduce = {"Div", {b.Emit(reduce), b.Emit({"Max", {size, b.Number(1, x, "one")}})}};
  } else if (reduce.op == "ReduceMean") {
    for (const std::int64_t axis : axes) b.Assume(x, axis < 0 ? axis + std::ssize(type->shape) : axis, kAnySizeButZero);
  }
  b.Write(reduce);
}

/// The axis of a Concat or a Split. Without the argument "axis", it is the axis of the channels.
inline std::int64_t JoinAxis(const Builder& b) {
  return b.Has("axis") ? b.Int("axis", 1) : (b.ChannelsLast() ? kImageRank - 1 : 1);
}

/// The second output is the size of each input along the axis, as int32.
inline void Concat(Builder& b) {
  const std::int64_t axis = JoinAxis(b);
  const bool stack = b.Has("axis") && b.Flag("add_axis");
  Array<Expr> parts;
  for (const Expr& input : b.inputs()) parts.push_back(stack ? Unsqueezed(b, input, {axis}) : input);
  b.Write({"Concat", parts, {{"axis", axis}}, b.RankOf(parts[0])});
  if (!b.has_output(1)) return;
  // The second output is almost never read. It then becomes a constant if the sizes are known, to keep the graph small.
  std::vector<std::int32_t> known;
  for (const Expr& part : b.is_read(1) ? Array<Expr>() : parts) {
    const TensorTypeNode* type = Builder::TypeOf(part);
    const std::int64_t position = type != nullptr && axis < 0 ? axis + std::ssize(type->shape) : axis;
    const bool in_range = type != nullptr && position >= 0 && position < std::ssize(type->shape);
    const std::int64_t* size = in_range ? as_const_int(type->shape[position]) : nullptr;
    if (size != nullptr && std::in_range<std::int32_t>(*size)) known.push_back(static_cast<std::int32_t>(*size));
  }
  if (known.size() == parts.size()) {
    for (std::size_t i = 0; i < parts.size(); ++i)
      b.Assume(parts[i], axis < 0 ? axis + *b.RankOf(parts[i]) : axis, known[i]);
    return b.WriteConstant(NDArray::FromValues({std::ssize(known)}, known), 1);
  }
  Array<Expr> sizes;
  for (const Expr& part : parts) {
    sizes.push_back(b.Emit({"Shape", {part}, {{"start", axis}, {"end", axis == -1 ? Any() : Any(axis + 1)}}}));
  }
  b.Write(CastTo(b.Emit({"Concat", sizes, {{"axis", 0}}}), DataType::Int(32)), 1);
}

inline void Split(Builder& b) {
  const std::int64_t axis = JoinAxis(b);
  CallSpec split{"Split", {b.input()}, {{"axis", axis}}, b.RankOf(b.input())};
  if (b.inputs().size() == 2) {
    split.args.push_back(Converted(b, b.input(1), DataType::Int(64)));
  } else if (const auto sizes = b.Arg<Ints>("split", {}); !sizes.empty()) {
    split.args.push_back(b.List(sizes, "sizes"));
  } else {
    split.attrs.push_back({"num_outputs", b.op().outputs.size()});
  }
  if (!b.Has("axis") || !b.Flag("add_axis")) return b.WriteAll(split, b.op().outputs);
  const std::vector<Expr> parts = b.EmitAll(split);
  const Expr axes = b.List({axis}, "axes");
  for (std::size_t i = 0; i < parts.size(); ++i) b.Write({"Squeeze", {parts[i], axes}}, i);
}

/// The second output is the old shape, with the dtype of the new one.
inline void Reshape(Builder& b) {
  const bool given = b.inputs().size() == 2;
  if (given == b.Has("shape")) throw ValueError("the new shape must be either an argument or a second input");
  CallSpec reshape = given ? CallSpec{"Reshape", {b.input(), Converted(b, b.input(1), DataType::Int(64))}}
                           : b.Reshape(b.input(), b.Arg<Ints>("shape", {}));
  // If the input is empty, Caffe2 takes both 0 and -1 in the new shape to mean 0.
  const TensorTypeNode* type = Builder::TypeOf(b.input());
  if (type != nullptr && std::ranges::any_of(type->shape, [](const Dim& size) { return ProvablyEqual(size, 0); })) {
    reshape.args.Set(1, b.Emit({"Max", {reshape.args[1], b.List({0}, "zero")}}));
    reshape.attrs.push_back({"allowzero", true});
  }
  for (std::size_t i = 0; type != nullptr && i < type->shape.size(); ++i) {
    b.Assume(b.input(), i, ProvablyEqual(type->shape[i], 0) ? 0 : kAnySizeButZero);
  }
  b.Write(reshape);
  const CallSpec old{"Shape", {b.input()}};
  if (b.has_output(1)) b.Write(given ? CallSpec{"CastLike", {b.Emit(old), b.input(1)}} : old, 1);
}

/// Translates ExpandDims and Squeeze, which take their axes in any order, and with repeats.
inline void ChangeRank(Builder& b) {
  auto axes = b.Arg<Ints>("dims", {});
  if (axes.empty()) throw ValueError("the argument 'dims' must list some axes");
  std::sort(axes.begin(), axes.end());
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  b.Write({b.op().type == "Squeeze" ? "Squeeze" : "Unsqueeze", {b.input(), b.List(axes, "axes")}});
}

/// The channels, seen as a matrix with a row for each group, are transposed.
inline void ChannelShuffle(Builder& b) {
  const Expr x = b.input();
  const std::int64_t groups = b.Int("group", 1);
  if (groups < 1) throw ValueError("the group count must be positive, not ", groups);
  if (b.ChannelsLast()) {
    const Expr grouped = b.Emit(b.Reshape(b.Matrix(x, -1), {0, groups, -1}));
    b.Write(b.ReshapeLike(b.Emit(Builder::Transpose(grouped, {0, 2, 1})), x));
    return;
  }
  const Expr pixels = b.Emit(Builder::Transpose(b.Emit(b.Reshape(x, {0, 0, -1})), {0, 2, 1}));
  const Expr grouped = b.Emit(b.Reshape(pixels, {0, 0, groups, -1}));
  b.Write(b.ReshapeLike(b.Emit(Builder::Transpose(grouped, {0, 3, 2, 1})), x));
}

}  // namespace reflir::detail::caffe2
