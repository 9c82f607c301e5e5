// The kernel of Attention.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/eval/kernels/matrix.hpp>
#include <reflir/impl/tensor/eval/kernels/normalization.hpp>
#include <span>

namespace reflir::detail::kernels {

/// An input as [batch, heads, length, head size]. For an input of rank 3, the attribute `heads` gives the head count.
inline NDArray WithHeads(Context c, std::size_t input, const char* heads) {
  const NDArray& x = c.input(input);
  if (x->ndim() == 4) return x;
  const std::int64_t count = IntAttr(c, heads);
  return Transpose(x.Reshaped({x->shape()[0], x->shape()[1], count, x->shape()[2] / count}), {0, 2, 1, 3});
}

/// The keys or the values of `input`, after the cached ones of the input `past` if that is present.
inline NDArray KeysOrValues(Context c, std::size_t input, std::size_t past) {
  const NDArray present = WithHeads(c, input, "kv_num_heads");
  return c.has_input(past) ? Joined({c.input(past), present}, 2) : present;
}

/// The bias to add to scores of this shape: the mask, and minus infinity for each key that a query may not see.
inline NDArray AttentionBias(Context c, const Ints& shape) {
  NDArray mask = NDArray::Zeros({shape[3]}, kFloat64);
  if (c.has_input(3)) {
    mask = c.input(3)->dtype().is_bool() ? Logarithm(c.input(3)) : AsFloat64(c.input(3));
    const std::int64_t given = mask->shape()[AxisOf(mask, -1)];
    Ints padded = mask->shape();
    padded.back() = shape[3];
    const auto source = [&](std::size_t axis, std::int64_t i) {
      return axis + 1 == padded.size() && i >= given ? kFill : i;
    };
    mask = Pick(mask, padded, source, NDArray::Scalar(-kInfinity));
  }
  const Ints lengths = c.has_input(6) ? IntsInput(c, 6) : Ints(1, shape[3]);
  const auto left = IntAttr(c, "left_window_size");
  const auto right = FlagAttr(c, "is_causal") ? 0 : IntAttr(c, "right_window_size");
  // The position of the first query among the keys. It is not 0 when cached keys come first.
  const auto offset = [&](std::int64_t length) -> std::int64_t {
    if (c.has_input(4)) return c.input(4)->shape()[2];
    return c.has_input(6) ? std::clamp<std::int64_t>(length, 0, INT32_MAX) - shape[2] : 0;
  };
  NDArray hidden = NDArray::Zeros({std::ssize(lengths), 1, shape[2], shape[3]}, kFloat64);
  std::int64_t i = 0;
  for (double& bias : hidden.mutable_values<double>()) {
    const std::int64_t key = i % shape[3];
    const std::int64_t row = i++ / shape[3];
    const std::int64_t length = lengths[row / shape[2]];
    const std::int64_t ahead = key - (row % shape[2] + offset(length));
    if (key >= length || (right >= 0 && ahead > right) || (left >= 0 && -ahead > left)) bias = -kInfinity;
  }
  if (BroadcastShape(BroadcastShape(mask->shape(), hidden->shape()), shape) != shape) {
    throw TypeError("the mask or the lengths do not broadcast to [", StrJoin(shape), ']');
  }
  return Add(mask, hidden);
}

/// The softmax of each row of scores. A query that may see no key gets zeros.
inline NDArray AttentionWeights(const NDArray& scores) {
  const NDArray wide = AsFloat64(scores);
  NDArray weights = AsFloat64(SoftmaxOver(scores, -1));
  const std::span<double> all = weights.mutable_values<double>();
  const auto keys = static_cast<std::size_t>(scores->shape()[3]);
  for (std::size_t row = 0; row < all.size(); row += keys) {
    if (std::ranges::all_of(wide->values<double>().subspan(row, keys), [](double v) { return v == -kInfinity; })) {
      std::ranges::fill(all.subspan(row, keys), 0.0);
    }
  }
  return weights;
}

inline Tensors Attention(Context c) {
  const NDArray query = WithHeads(c, 0, "q_num_heads");
  const NDArray key = KeysOrValues(c, 1, 4);
  const NDArray value = KeysOrValues(c, 2, 5);
  const Ints shape{query->shape()[0], query->shape()[1], query->shape()[2], key->shape()[2]};
  const auto for_each_head = [&](const NDArray& shared) {
    const Ints& own = shared->shape();
    if (own[0] != shape[0] || own[1] == 0 || shape[1] % own[1] != 0) {
      throw TypeError("the keys and values must have the query's batch, and a divisor of its heads");
    }
    return Pick(shared, {own[0], shape[1], own[2], own[3]},
                [&](std::size_t axis, std::int64_t i) { return axis == 1 ? i / (shape[1] / own[1]) : i; });
  };
  CheckResultBytes(static_cast<double>(Count(query, 0, 3)) * static_cast<double>(shape[3]) * sizeof(double),
                   c.inputs());
  const Any given = GetAttr(c.attrs(), "scale");
  const double scale = given.defined() ? given.cast<double>() : 1 / std::sqrt(query->shape()[3]);
  const double cap = FloatAttr(c, "softcap");
  Tensors stages{Scaled(MultiplyMatrices(query, for_each_head(key), RightSide::kTransposed), scale)};
  stages.push_back(MapReals(stages.back(), [cap](double v) { return cap > 0 ? cap * std::tanh(v / cap) : v; }));
  stages.push_back(Add(stages.back(), AttentionBias(c, shape)));
  stages.push_back(AttentionWeights(stages.back()));
  const NDArray mixed = MultiplyMatrices(Convert(stages.back(), ComputeType(value->dtype())), for_each_head(value));
  const std::int64_t shown = Position(IntAttr(c, "qk_matmul_output_mode"), std::ssize(stages), "qk_matmul_output_mode");
  return AsOutputs(c, {c.input(0)->ndim() == 4 ? mixed : Transpose(mixed, {0, 2, 1, 3}), key, value, stages[shown]});
}

inline constexpr Builtin kAttentionKernels[] = {{"Attention", DataTypes::kFloats, nullptr, &Attention}};
REFLIR_REGISTRATION = FamilyRegistration{REFLIR_SITE, kAttentionKernels};

}  // namespace reflir::detail::kernels
