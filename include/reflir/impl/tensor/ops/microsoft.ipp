// The type rules and the registration of the operators in <reflir/ops/microsoft.hpp>.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/ir/model_attrs.hpp>
#include <reflir/impl/tensor/ops/matrix.ipp>
#include <reflir/ops/microsoft.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail::ops::microsoft {

using Context = const TypeContext&;

template <class T = std::int64_t>
T Attr(Context c, std::string_view name, T fallback = {}) {
  return AttrOr<T>(c.attrs<OpaqueAttrs>().attrs, name, std::move(fallback));
}

inline Type WithLastSize(Context c, const Dim& size, DataType dtype) {
  CheckMinRank(c, 0, 1);
  return MakeTensorType(WithSize(c.shape(0), c.shape(0).size() - 1, size), dtype);
}

/// The shape that the standard operator `name` gives for `args`. It gets those of the call's attributes that it knows.
inline Shape ShapeFrom(Context c, std::string_view name, const Array<Expr>& args) {
  const Op op = GetOp(name);
  std::vector<NamedValue> values;
  const FieldTable& fields = FieldsOf(*op->attrs_type);
  for (const auto& [key, value] : c.attrs<OpaqueAttrs>().attrs) {
    const FieldInfo* field = fields.Find(key);
    if (field != nullptr)
      values.push_back({field->name, field->type->kind == FieldKind::kBool ? Any(value.bits() != 0) : value});
  }
  const Call call = MakeCall(op, args, MakeNode(op->attrs_type->key, values), {.name = c.call().name});
  return Downcast<TensorType>(InferType(call))->shape;
}

/// Like ShapeFrom, with some of the call's own inputs as the arguments.
inline Shape ShapeAs(Context c, std::string_view name, const std::vector<std::size_t>& inputs) {
  Array<Expr> args;
  for (const std::size_t input : inputs)
    args.push_back(MakeVar("", MakeTensorType(c.shape(input), c.dtype(inputs[0]))));
  return ShapeFrom(c, name, args);
}

/// The outputs are the result, its two statistics, and the sum that was normalised.
inline Type SkipNormalization(Context c) {
  const Type statistics = WithLastSize(c, 1, DataType::Float(32));
  return MakeTupleType({SameAsFirstInput(c), statistics, statistics, SameAsFirstInput(c)});
}

inline Type SimplifiedNormalization(Context c) {
  Shape reduced = c.shape(0);
  for (std::size_t i = ResolveAxis(Attr<std::int64_t>(c, "axis", -1), reduced.size()); i < reduced.size(); ++i)
    reduced.Set(i, 1);
  return MakeTupleType({MakeTensorType(c.shape(0), c.dtype(1)), MakeTensorType(reduced, DataType::Float(32))});
}

/// The outputs are the result, each sequence's length, and the sum that was normalised. Here and below, the input
/// `kTyped` gives the result's dtype.
template <std::size_t kTyped>
Type Embedding(Context c) {
  const Shape& ids = ShapeOfRank(c, 0, 2);
  const Type sum = MakeTensorType({ids[0], ids[1], ShapeOfRank(c, 2, 2)[1]}, c.dtype(kTyped));
  return MakeTupleType({sum, MakeTensorType({ids[0]}, DataType::Int(32)), sum});
}

/// An attention that projects its input to queries, keys and values itself. Its second output holds the keys and the
/// values, and the input `kPast` the earlier ones.
template <std::size_t kTyped, std::size_t kPast>
Type ProjectingAttention(Context c) {
  const Shape& input = ShapeOfRank(c, 0, 3);
  const auto sizes = Attr<Array<std::int64_t>>(c, "qkv_hidden_sizes");
  const Dim hidden = sizes.empty() ? DivideEvenly(ShapeOfRank(c, 1, 2)[1], 3, "the weight's width") : Dim(sizes[2]);
  const Dim heads = Attr(c, "num_heads");
  Dim length = c.has_input(kPast) ? ShapeOfRank(c, kPast, 5)[3] : 0;
  if (Attr(c, "past_present_share_buffer") == 0) length = length + input[1];
  return MakeTupleType(
      {WithLastSize(c, hidden, c.dtype(kTyped)),
       MakeTensorType({2, input[0], heads, length, DivideEvenly(hidden, heads, "the hidden size")}, c.dtype(kTyped))});
}

/// The [batch, heads, length, head size] of the keys (input 1) or the values (input 2). They may be packed into an
/// earlier input.
inline Shape KeysOrValues(Context c, std::size_t input) {
  while (!c.has_input(input) && input > 0) --input;
  const Shape& shape = c.shape(input);
  if (shape.size() == 5) return {shape[0], shape[2], shape[1], shape[4]};
  if (shape.size() == 4) return shape;
  const Dim heads = Attr(c, "num_heads");
  return {shape[0], heads, shape[1], DivideEvenly(shape[2], input == 0 ? heads * 3 : heads, "the hidden size")};
}

inline Type MultiHeadAttention(Context c) {
  const Shape& query = c.shape(0);
  Shape keys = KeysOrValues(c, 1);
  const Shape values = KeysOrValues(c, 2);
  if (c.has_input(6)) keys.Set(2, ShapeOfRank(c, 6, 4)[2] + (c.has_input(8) ? 0 : keys[2]));
  const auto tensor = [&](const Shape& shape) { return MakeTensorType(shape, c.dtype(0)); };
  return MakeTupleType({tensor({query[0], query[1], values[1] * values[3]}), tensor(keys),
                        tensor(WithSize(values, 2, keys[2])), tensor({query[0], keys[1], query[1], keys[2]})});
}

/// The cache keeps its length if that is at least the total length of the sequence, which input 6 gives.
inline Type GroupQueryAttention(Context c) {
  const Shape& query = ShapeOfRank(c, 0, 3);
  const Dim heads = Attr(c, "num_heads");
  const Dim shared = Attr(c, "kv_num_heads");
  const Dim width = DivideEvenly(query[2], c.has_input(1) ? heads : heads + shared * 2, "the hidden size");
  const Dim total = SizeInput(c, 6);
  Shape cache{query[0], shared, total, width};
  if (c.has_input(3)) cache = WithSize(ShapeOfRank(c, 3, 4), 2, Maximum(c.shape(3)[2], total));
  const Type present = MakeTensorType(cache, c.dtype(c.has_input(3) ? 3 : 0));
  return MakeTupleType({WithLastSize(c, heads * width, c.dtype(0)), present, present,
                        MakeTensorType({query[0], heads, query[1], total}, c.dtype(0))});
}

inline Type FusedMatMul(Context c) {
  const auto side = [&](std::size_t input, const char* batch_flag, const char* flag) {
    std::vector<Dim> shape(c.shape(input).begin(), c.shape(input).end());
    if (shape.size() > 2 && Attr(c, batch_flag) != 0) std::rotate(shape.begin(), shape.begin() + 1, shape.end() - 1);
    if (shape.size() > 1 && Attr(c, flag) != 0) std::swap(shape.back(), shape[shape.size() - 2]);
    return Shape(shape);
  };
  return MakeTensorType(MatrixProduct(side(0, "transBatchA", "transA"), side(1, "transBatchB", "transB")), c.dtype(0));
}

template <std::size_t kTyped>
Type MatMulType(Context c) {
  return MakeTensorType(MatMulShape(c), c.dtype(kTyped));
}

inline Type PackedMatMulType(Context c) {
  return WithLastSize(c, Attr(c, Attr<std::int64_t>(c, "transB", 1) != 0 ? "N" : "K"), c.dtype(0));
}

inline Type QuantizedBinary(Context c) { return MakeTensorType(Broadcast(c.shape(0), c.shape(3)), c.dtype(0)); }

inline Type QuantizedWhere(Context c) {
  return MakeTensorType(Broadcast(c.shape(0), Broadcast(c.shape(1), c.shape(4))), c.dtype(1));
}

inline Type QuantizedConcat(Context c) {
  std::vector<std::size_t> parts;
  for (std::size_t i = 2; i < c.num_inputs(); i += 3) parts.push_back(i);
  return MakeTensorType(ShapeAs(c, "Concat", parts), c.dtype(2));
}

/// Narrow elements may be packed along the last axis of a tensor of bytes.
inline Type QuantizedGather(Context c) {
  CheckMinRank(c, 0, 1);
  Shape data = c.shape(0);
  if (c.dtype(0) == DataType::UInt(8))
    data.Set(data.size() - 1, FloorDiv(data.back() * 8, Attr<std::int64_t>(c, "bits", 4)));
  const std::size_t axis = ResolveAxis(Attr(c, "gather_axis"), data.size());
  return MakeTensorType(
      JoinShapes(JoinShapes(SubShape(data, 0, axis), c.shape(1)), SubShape(data, axis + 1, data.size())), c.dtype(2));
}

inline Type QuantizedGemm(Context c) {
  return MakeTensorType(ShapeAs(c, "Gemm", {0, 3}), c.has_input(8) ? c.dtype(8) : DataType::Float(32));
}

/// `pool` gives the result's shape for an input with its channels first. The call's input may have its channels last.
template <class Pool>
Type QuantizedPool(Context c, Pool pool) {
  CheckMinRank(c, 0, 3);
  std::vector<Dim> sizes(c.shape(0).begin(), c.shape(0).end());
  const bool is_last = Attr(c, "channels_last") != 0;
  if (is_last) std::rotate(sizes.begin() + 1, sizes.end() - 1, sizes.end());
  const Shape pooled = pool(MakeTensorType(Shape(sizes), DataType::Float(32)));
  sizes.assign(pooled.begin(), pooled.end());
  if (is_last) std::rotate(sizes.begin() + 1, sizes.begin() + 2, sizes.end());
  return MakeTensorType(Shape(sizes), c.dtype(0));
}

inline Type QuantizedAveragePool(Context c) {
  return QuantizedPool(c, [&](const Type& input) { return ShapeFrom(c, "AveragePool", {MakeVar("", input)}); });
}

inline Type QuantizedGlobalPool(Context c) {
  return QuantizedPool(c, [](const TensorType& input) {
    Shape shape = input->shape;
    for (std::size_t axis = 2; axis < shape.size(); ++axis) shape.Set(axis, 1);
    return shape;
  });
}

/// This operator's weight is [directions, inputs, 4 * hidden].
inline Type QuantizedLstm(Context c) {
  const Shape& input = ShapeOfRank(c, 0, 3);
  const Dim directions = ShapeOfRank(c, 1, 3)[0];
  const Dim hidden = DivideEvenly(c.shape(1)[2], 4, "the weight's width");
  const Type state = MakeTensorType({directions, input[1], hidden}, c.dtype(0));
  return MakeTupleType({MakeTensorType({input[0], directions, input[1], hidden}, c.dtype(0)), state, state});
}

struct RuleRow {
  std::string_view op_type;
  Type (*rule)(Context);
  std::string_view domain = "com.microsoft";
};

inline constexpr RuleRow kRules[] = {
    {"Attention", &ProjectingAttention<0, 4>},
    {"BiasAdd", &SameAsFirstInput},
    {"BiasGelu", &SameAsFirstInput},
    {"BiasSoftmax", &SameAsFirstInput},
    {"DequantizeLinear", [](Context c) -> Type { return MakeTensorType(c.shape(0), c.dtype(1)); }},
    {"DynamicQuantizeLSTM", &QuantizedLstm},
    {"DynamicQuantizeMatMul", &MatMulType<0>},
    {"EmbedLayerNormalization", &Embedding<2>},
    {"FastGelu", &SameAsFirstInput},
    {"FusedConv",
     [](Context c) -> Type {
       return MakeTensorType(ShapeAs(c, "Conv", {0, 1}), c.dtype(0));
     }},
    {"FusedGemm",
     [](Context c) -> Type {
       return MakeTensorType(ShapeAs(c, "Gemm", {0, 1}), c.dtype(0));
     }},
    {"FusedMatMul", &FusedMatMul},
    {"GatherBlockQuantized", &QuantizedGather},
    {"Gelu", &SameAsFirstInput},
    {"GemmFastGelu", &MatMulType<0>},
    {"GroupQueryAttention", &GroupQueryAttention},
    {"MatMulBnb4", &PackedMatMulType},
    {"MatMulIntegerToFloat", &MatMulType<2>},
    {"MatMulNBits", &PackedMatMulType},
    {"MultiHeadAttention", &MultiHeadAttention},
    {"QAttention", &ProjectingAttention<2, 8>},
    {"QEmbedLayerNormalization", &Embedding<8>},
    {"QGemm", &QuantizedGemm},
    {"QLinearAdd", &QuantizedBinary},
    {"QLinearAveragePool", &QuantizedAveragePool},
    {"QLinearConcat", &QuantizedConcat},
    {"QLinearGlobalAveragePool", &QuantizedGlobalPool},
    {"QLinearLeakyRelu", &SameAsFirstInput},
    {"QLinearMul", &QuantizedBinary},
    {"QLinearSigmoid", &SameAsFirstInput},
    {"QLinearSoftmax", &SameAsFirstInput},
    {"QLinearWhere", &QuantizedWhere},
    {"QuantizeLinear",
     [](Context c) -> Type { return MakeTensorType(c.shape(0), c.has_input(2) ? c.dtype(2) : DataType::UInt(8)); }},
    {"QuickGelu", &SameAsFirstInput},
    {"RotaryEmbedding", &SameAsFirstInput},
    {"SimplifiedLayerNormalization", &SimplifiedNormalization, ""},
    {"SkipLayerNormalization", &SkipNormalization},
    {"SkipSimplifiedLayerNormalization", &SkipNormalization},
};

struct RulesRegistration {
  Site site;

  [[nodiscard]] Registration Finish() const { return *this; }
  void operator()(UndoLog& undo) const {
    for (const RuleRow& row : kRules)
      TableEntry<OpaqueRuleTable>{site, QualifiedName(row.domain, row.op_type), row.rule}(undo);
  }
};

REFLIR_REGISTRATION = RulesRegistration{REFLIR_SITE};

}  // namespace reflir::detail::ops::microsoft
