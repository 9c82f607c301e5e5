// The type rules and the registration of the operators in <reflir/ops/recurrent.hpp>.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/tensor/ops/family.hpp>
#include <reflir/ops/recurrent.hpp>
#include <string_view>

namespace reflir::detail::ops {

struct Recurrence {
  std::string_view direction;
  std::optional<std::int64_t> hidden_size;
  bool batch_first;
  std::int64_t gates;
};

/// The outputs are the hidden state at every step, the last hidden state, and for an LSTM (four gates) the last cell
/// state.
inline Type RecurrenceType(const TypeContext& context, const Recurrence& layer) {
  CheckChoice("direction", layer.direction, {"forward", "reverse", "bidirectional"});
  const auto input = [&](std::size_t i) {
    return context.tensor(i).ranked ? ShapeOfRank(context, i, 3) : FreshShape(context, 3);
  };
  const Shape data = input(0);
  const Shape weight = input(1);
  const Shape recurrence = input(2);
  const Dim directions = layer.direction == "bidirectional" ? 2 : 1;
  const Dim hidden = layer.hidden_size ? Dim(*layer.hidden_size) : recurrence[2];
  CheckSameSize(directions, "the number of directions", weight[0], "the weight's");
  CheckSameSize(hidden * layer.gates, "the size of all gates", weight[1], "the weight's row count");
  CheckSameSize(hidden, "the hidden size", recurrence[2], "the recurrence weight's");
  CheckSameSize(data[2], "the input's feature count", weight[2], "the weight's");
  const DataType dtype = CommonDataType(context, 0, 4);
  const Shape state = layer.batch_first ? Shape{data[0], directions, hidden} : Shape{directions, data[1], hidden};
  Shape steps = state;
  steps.insert(layer.batch_first ? 1 : 0, data[layer.batch_first ? 1 : 0]);
  Array<Type> types(layer.gates == 4 ? 3 : 2, MakeTensorType(state, dtype));
  types.Set(0, MakeTensorType(steps, dtype));
  return MakeTupleType(types);
}

template <class Attrs, std::int64_t kGates>
Type RecurrentType(const TypeContext& context) {
  const auto& attrs = context.attrs<Attrs>();
  return RecurrenceType(context, {attrs.direction, attrs.hidden_size, attrs.layout != 0, kGates});
}

/// An input's shape as [batch, heads, length, head size]. It may also be given as [batch, length, heads * head size].
inline Shape WithHeads(const TypeContext& context, std::size_t input, std::optional<std::int64_t> heads) {
  if (context.shape(input).size() == 4) return context.shape(input);
  const Shape& packed = ShapeOfRank(context, input, 3);
  if (!heads) throw TypeError("inputs of rank 3 need q_num_heads and kv_num_heads");
  return {packed[0], *heads, packed[1], DivideEvenly(packed[2], *heads, "the hidden size")};
}

inline Type AttentionType(const TypeContext& context) {
  const auto& attrs = context.attrs<AttentionAttrs>();
  const Shape query = WithHeads(context, 0, attrs.q_num_heads);
  const Shape key = WithHeads(context, 1, attrs.kv_num_heads);
  const Shape value = WithHeads(context, 2, attrs.kv_num_heads);
  CheckSameSize(query[3], "the query's head size", key[3], "the key's");
  CheckSameSize(key[2], "the key's length", value[2], "the value's");
  const Dim total = context.has_input(4) ? ShapeOfRank(context, 4, 4)[2] + key[2] : key[2];
  const Shape output =
      context.shape(0).size() == 4 ? WithSize(query, 3, value[3]) : Shape{query[0], query[2], query[1] * value[3]};
  const DataType dtype = CommonDataType(context, 0, 2);
  return MakeTupleType({MakeTensorType(output, dtype), MakeTensorType(WithSize(key, 2, total), dtype),
                        MakeTensorType(WithSize(value, 2, total), context.dtype(2)),
                        MakeTensorType(WithSize(query, 3, total), dtype)});
}

inline Type LinearAttentionType(const TypeContext& context) {
  const auto& attrs = context.attrs<LinearAttentionAttrs>();
  const Shape query = WithHeads(context, 0, attrs.q_num_heads);
  const Shape key = WithHeads(context, 1, attrs.kv_num_heads);
  const Shape value = WithHeads(context, 2, attrs.kv_num_heads);
  CheckSameSize(query[3], "the query's head size", key[3], "the key's");
  return MakeTupleType(
      {MakeTensorType({query[0], query[2], query[1] * value[3]}, CommonDataType(context, 0, 3)),
       MakeTensorType({key[0], key[1], key[3], value[3]}, context.dtype(context.has_input(3) ? 3 : 0))});
}

inline constexpr OpRow kRecurrentOps[] = {
    {"RNN", {3, 6}, kAttrs<RNNAttrs>, &RecurrentType<RNNAttrs, 1>},
    {"GRU", {3, 6}, kAttrs<GRUAttrs>, &RecurrentType<GRUAttrs, 3>},
    {"LSTM", {3, 8}, kAttrs<LSTMAttrs>, &RecurrentType<LSTMAttrs, 4>},
    {"Attention", {3, 7}, kAttrs<AttentionAttrs>, &AttentionType},
    {"LinearAttention", {3, 6}, kAttrs<LinearAttentionAttrs>, &LinearAttentionType},
    {"RotaryEmbedding", {3, 4}, kAttrs<RotaryEmbeddingAttrs>, &FirstShape},
};

REFLIR_REGISTER_OP_FAMILY(kRecurrentOps);

}  // namespace reflir::detail::ops
