// Translations of Caffe2's convolutions, pools, normalisations and matrix multiplications. See convert.hpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/caffe2/builder.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail::caffe2 {

/// The rank that is assumed for an image whose type is not known.
inline constexpr std::int64_t kImageRank = 4;

/// Reads a setting that Caffe2 can spell in three ways. For the name "stride", these are the list "strides", the single
/// number "stride", which is repeated `count` times, and the pair "stride_h" and "stride_w". As in Caffe2, one of the
/// pair alone is ignored. The result is empty if the setting is absent.
inline Ints PerAxis(const Builder& b, std::string_view name, std::size_t count) {
  const auto listed = b.Arg<std::vector<std::int32_t>>(StrCat(name, 's'), {});
  if (!listed.empty()) return {listed.begin(), listed.end()};
  if (b.Has(name)) return Ints(count, b.Int(name, 0));
  Ints sides;
  for (const char side : std::string_view(name == "pad" ? "tlbr" : "hw")) {
    if (!b.Has(StrCat(name, '_', side))) return {};
    sides.push_back(b.Int(StrCat(name, '_', side), 0));
  }
  return sides;
}

/// The explicit pads that reproduce the legacy padding of the original Caffe. Caffe rounds the output size up, and when
/// there is padding, drops a last window that starts beyond the image. Rounding down with these pads gives the same
/// windows for every input size. The windows are counted as if they were not dilated.
inline Ints CaffePads(const Ints& kernel, const Ints& strides, const Ints& dilations, Ints pads) {
  if (pads.empty()) pads.resize(2 * kernel.size());
  if (pads.size() != 2 * kernel.size() || (!strides.empty() && strides.size() != kernel.size())) return pads;
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    const std::int64_t tail = pads[i] + (strides.empty() ? 1 : strides[i]) - 1;
    pads[kernel.size() + i] = pads[i] > 0 ? std::max(pads[i], std::min(tail, kernel[i] - 1)) : tail;
    if (i < dilations.size()) pads[kernel.size() + i] += (dilations[i] - 1) * (kernel[i] - 1);
  }
  return pads;
}

/// The call for a convolution or a pool, in NCHW order, with its window's attributes but still without its inputs.
inline CallSpec Window(const Builder& b, std::string_view op) {
  constexpr std::int64_t kValid = 1;
  constexpr std::int64_t kSame = 2;
  constexpr std::int64_t kCaffe = 3;
  Ints kernel = PerAxis(b, "kernel", 2);
  if (kernel.empty() && op != "Conv") throw ValueError("a pool needs a kernel size, or global_pooling");
  std::size_t axes = kernel.empty() ? 2 : kernel.size();
  Ints strides = PerAxis(b, "stride", axes);
  Ints dilations = PerAxis(b, "dilation", axes);
  Ints pads = PerAxis(b, "pad", 2 * axes);
  // In Caffe2 a single number always stands for two axes. A pool over one axis uses only the first.
  if (op != "Conv" && axes == 2 && b.RankOf(b.input()).value_or(b.op().type.ends_with("1D") ? 3 : kImageRank) == 3) {
    axes = 1;
    for (Ints* list : {&kernel, &strides, &dilations}) list->resize(std::min(list->size(), axes));
    pads.resize(std::min(pads.size(), 2 * axes));
  }
  const std::int64_t legacy = b.Int("legacy_pad", 0);
  if (legacy < 0 || legacy > kCaffe) throw ValueError("legacy_pad must be from 0 to 3, not ", legacy);
  if ((legacy == kValid || legacy == kSame) && std::ranges::any_of(pads, [](auto pad) { return pad != 0; })) {
    throw ValueError("legacy_pad ", legacy, " chooses the pads itself, so none may be given");
  }
  if (legacy == kCaffe) pads = CaffePads(kernel, strides, dilations, pads);
  return {op,
          {},
          {{"kernel_shape", kernel},
           {"strides", strides},
           {"dilations", dilations},
           {"pads", legacy == kSame ? Ints() : pads},
           {"auto_pad", legacy == kSame ? "SAME_UPPER" : "NOTSET"}},
          axes + 2};
}

inline void Conv(Builder& b) {
  CallSpec conv = Window(b, "Conv");
  const std::int64_t rank = *conv.rank;
  conv.attrs.push_back({"group", b.Int("group", 1)});
  conv.args = b.inputs();
  for (const std::size_t i : {0, 1}) conv.args.Set(i, b.InputToNchw(b.input(i), rank));
  conv = b.ResultFromNchw(conv, rank);
  b.Write(b.op().type == "ConvRelu" ? CallSpec{"Relu", {b.Emit(conv)}, {}, rank} : conv);
}

inline void Pool(Builder& b) {
  const bool max = b.op().type.starts_with("Max");
  CallSpec pool{max ? "GlobalMaxPool" : "GlobalAveragePool", {}, {}, b.RankOf(b.input())};
  if (!b.Flag("global_pooling")) {
    pool = Window(b, max ? "MaxPool" : "AveragePool");
    if (!max) pool.attrs.push_back({"count_include_pad", b.Flag("count_include_pad")});
  }
  const std::int64_t rank = pool.rank.value_or(kImageRank);
  pool.args = {b.InputToNchw(b.input(), rank)};
  b.Write(b.ResultFromNchw(pool, rank));
}

inline void FullyConnected(Builder& b) {
  const std::int64_t axis = b.Int("axis", 1);
  std::int64_t weight_axis = b.Int("axis_w", 1);
  Array<Expr> args = b.inputs();
  if (b.op().type == "FCTransposed") {
    args.Set(1, b.Emit(Builder::Transpose(b.Matrix(args[1], std::exchange(weight_axis, 1)), {1, 0})));
  }
  b.Write({"Dense", args, {{"axis", axis}, {"weight_axis", weight_axis}}, axis >= 0 ? Rank(axis + 1) : Rank()});
}

inline void MatMul(Builder& b) {
  const auto operand = [&](std::size_t index, char letter) {
    const Expr matrix = b.Matrix(b.input(index), b.Int(StrCat("axis_", letter), 1));
    return b.Flag(StrCat("trans_", letter)) ? b.Emit(Builder::Transpose(matrix, {1, 0})) : matrix;
  };
  b.Write({"MatMul", {operand(0, 'a'), operand(1, 'b')}, {}, 2});
}

/// Swaps the last two axes, and leaves a vector as it is. Transpose needs a known rank, so a tensor of unknown rank is
/// reshaped to rank 3 and back.
inline Expr TransposeMatrices(Builder& b, const Expr& value) {
  if (const Rank rank = b.RankOf(value)) {
    if (*rank < 2) return value;
    Ints order(*rank);
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[*rank - 1], order[*rank - 2]);
    return b.Emit(Builder::Transpose(value, order));
  }
  const auto reshape = [&](const Expr& data, const Array<Expr>& sizes) {
    return b.Emit({"Reshape", {data, b.Emit({"Concat", sizes, {{"axis", 0}}})}});
  };
  const Expr rows = b.Emit({"Shape", {value}, {{"start", -2}, {"end", -1}}});
  const Expr columns = b.Emit({"Shape", {value}, {{"start", -1}}});
  const Expr stack = b.Emit(Builder::Transpose(reshape(value, {b.List({-1}, "batch"), rows, columns}), {0, 2, 1}));
  return reshape(stack, {b.Emit({"Shape", {value}, {{"end", -2}}}), columns, rows});
}

inline void BatchMatMul(Builder& b) {
  const CallSpec product{"MatMul",
                         {b.Flag("trans_a") ? TransposeMatrices(b, b.input(0)) : b.input(0),
                          b.Flag("trans_b") ? TransposeMatrices(b, b.input(1)) : b.input(1)}};
  const bool vectors = b.RankOf(b.input(0)) == 1 && b.RankOf(b.input(1)) == 1;
  b.Write(vectors ? b.Reshape(b.Emit(product), {1}) : product);
}

/// Caffe2 normalises over all the axes from `axis` on, while ONNX's Softmax takes one axis. So those axes are flattened
/// unless there is only one.
inline void Softmax(Builder& b) {
  const Expr x = b.input();
  const std::int64_t axis = b.Int("axis", 1);
  const bool last = axis == -1 || b.RankOf(x) == axis + 1;
  b.Write(last ? CallSpec{"Softmax", {x}, {}, b.RankOf(x)}
               : b.ReshapeLike(b.Emit({"Softmax", {b.Matrix(x, axis)}}), x));
}

/// Adds what SpatialBN does in training mode. It makes `normalise` use the batch's statistics, and writes outputs 1 to
/// 4: the running mean and variance, and the batch's mean and inverse standard deviation.
inline void TrainSpatialBN(Builder& b, const Expr& x, CallSpec& normalise, float epsilon) {
  const Expr cube = b.Emit(b.Reshape(x, {0, 0, -1}));
  const Expr axes = b.List({0, 2}, "axes");
  const Expr mean = b.Write({"ReduceMean", {cube, axes}, {{"keepdims", false}}}, 3);
  const Expr centred = b.Emit({"Sub", {cube, b.Emit(b.Reshape(mean, {-1, 1}))}});
  const Expr variance = b.Emit({"ReduceMean", {b.Emit({"Mul", {centred, centred}}), axes}, {{"keepdims", false}}});
  normalise.args.Set(3, mean);
  normalise.args.Set(4, variance);

  const auto size = [&](const Expr& value) { return b.Emit({"CastLike", {b.Emit({"Size", {value}}), x}}); };
  const Expr total = size(x);
  const Expr unbiasing = b.Emit({"Div", {total, b.Emit({"Sub", {total, size(mean)}})}});
  const auto momentum = b.Arg("momentum", 0.9F);
  const auto update = [&](std::size_t output, const Expr& batch) {
    const Expr kept = b.Emit({"Mul", {b.input(output + 2), b.Number(momentum, x, "momentum")}});
    b.Write({"Add", {kept, b.Emit({"Mul", {batch, b.Number(1 - momentum, x, "rate")}})}}, output);
  };
  update(1, mean);
  update(2, b.Emit({"Mul", {variance, unbiasing}}));
  b.Write({"Reciprocal", {b.Emit({"Sqrt", {b.Emit({"Add", {variance, b.Number(epsilon, x, "epsilon")}})}})}}, 4);
}

inline void SpatialBN(Builder& b) {
  const bool training = b.Has("is_test") ? !b.Flag("is_test") : b.has_output(1);
  if (b.op().outputs.size() != (training ? 5 : 1)) {
    throw ValueError("expected 1 output with is_test, and 5 without, but found ", b.op().outputs.size());
  }
  const auto epsilon = b.Arg("epsilon", 1e-5F);
  const Rank rank = b.RankOf(b.input());
  const bool as_matrix = b.ChannelsLast() && !rank;
  const Expr x = as_matrix ? b.Matrix(b.input(), -1) : b.InputToNchw(b.input(), rank.value_or(0));
  CallSpec normalise{"BatchNormalization", b.inputs(), {{"epsilon", epsilon}}, rank};
  normalise.args.Set(0, x);
  if (training) TrainSpatialBN(b, x, normalise, epsilon);
  b.Write(as_matrix ? b.ReshapeLike(b.Emit(normalise), b.input()) : b.ResultFromNchw(normalise, rank.value_or(0)));
}

/// The optional second output is the scale: the input is divided by the scale to the power `beta`.
inline void LocalResponseNorm(Builder& b) {
  const std::int64_t size = b.Int("size", 0);
  if (size <= 0 || size % 2 == 0) throw ValueError("the size must be positive and odd, not ", size);
  const auto alpha = b.Arg("alpha", 0.0F);
  const auto bias = b.Arg("bias", 1.0F);
  const Expr x = b.InputToNchw(b.input(), kImageRank);
  const CallSpec lrn{
      "LRN", {x}, {{"size", size}, {"alpha", alpha}, {"beta", b.Arg("beta", 0.0F)}, {"bias", bias}}, kImageRank};
  b.Write(b.ResultFromNchw(lrn, kImageRank));
  if (!b.has_output(1)) return;
  const Expr squares = b.Emit(Builder::ToChannelsLast(b.Emit({"Mul", {x, x}}), kImageRank));
  const Expr mean = b.Emit(
      {"AveragePool",
       {squares},
       {{"kernel_shape", Ints{1, size}}, {"pads", Ints{0, size / 2, 0, size / 2}}, {"count_include_pad", true}}});
  const CallSpec scale{"Add", {b.Emit({"Mul", {mean, b.Number(alpha, x, "alpha")}}), b.Number(bias, x, "bias")}};
  b.Write(b.ChannelsLast() ? scale : Builder::ToChannelsFirst(b.Emit(scale), kImageRank), 1);
}

/// The second output is the reciprocal of each row's root mean square.
inline void RmsNorm(Builder& b) {
  const Expr x = b.input();
  const std::int64_t axis = b.Int("axis", 1);
  const Expr rows = b.Matrix(x, axis);
  const Expr mean = b.Emit({"ReduceMean", {b.Emit({"Mul", {rows, rows}}), b.List({1}, "axes")}});
  const Expr root = b.Emit({"Sqrt", {b.Emit({"Add", {mean, b.Number(b.Arg("eps", 0.0F), x, "eps")}})}});
  const Expr factor = b.Emit({"Reciprocal", {root}});
  const auto vector = [&](std::size_t i) {
    return b.RankOf(b.input(i)) == 1 ? b.input(i) : b.Emit(b.Reshape(b.input(i), {-1}));
  };
  const CallSpec shifted{"Add", {b.Emit({"Mul", {b.Emit({"Mul", {rows, factor}}), vector(1)}}), vector(2)}};
  b.Write(rows.same_as(x) ? shifted : b.ReshapeLike(b.Emit(shifted), x));
  if (b.has_output(1))
    b.Write({"Reshape", {factor, b.Emit({"Shape", {x}, {{"end", axis}}})}, {{"allowzero", true}}}, 1);
}

inline void ResizeNearest(Builder& b) {
  const std::vector<float> scales{1, 1, b.Arg("height_scale", 1.0F), b.Arg("width_scale", 1.0F)};
  const Expr factors =
      b.inputs().size() == 1
          ? b.Literal(NDArray::FromValues({kImageRank}, scales), "scales")
          : b.Emit({"Concat", {b.Literal(NDArray::FromValues<float>({2}, {1, 1}), "ones"), b.input(1)}, {{"axis", 0}}});
  const CallSpec resize{"Resize",
                        {b.InputToNchw(b.input(), kImageRank), nullptr, factors},
                        {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}},
                        kImageRank};
  b.Write(b.ResultFromNchw(resize, kImageRank));
}

}  // namespace reflir::detail::caffe2
