// The first version of ONNX's default operator set that has each operator, attribute and dtype.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <reflir/formats/onnx/export/node.hpp>
#include <span>
#include <string>
#include <string_view>

namespace reflir::detail::onnx_export {

inline constexpr std::int64_t kOldestOpset = 7;
inline constexpr std::int64_t kNewestOpset = 27;

struct Since {
  std::int64_t opset;
  /// With a space between them.
  std::string_view names;
};

/// Scan and GroupNormalization are listed where they took their present meaning.
inline constexpr Since kOperatorsSince[] = {
    {7,
     "Abs Acos Add And ArgMax ArgMin Asin Atan AveragePool BatchNormalization Cast Ceil Clip Concat Constant Conv "
     "ConvTranspose Cos DepthToSpace Div Dropout Elu Equal Exp Flatten Floor GRU Gather Gemm GlobalAveragePool "
     "GlobalLpPool GlobalMaxPool Greater HardSigmoid Hardmax Identity If InstanceNormalization LRN LSTM LeakyRelu "
     "Less Log LogSoftmax Loop LpNormalization LpPool MatMul Max MaxPool MaxRoiPool Mean Min Mul Multinomial Neg "
     "Not Or PRelu Pad Pow RNN RandomNormal RandomNormalLike RandomUniform RandomUniformLike Reciprocal ReduceL1 "
     "ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare "
     "Relu Reshape Selu Shape Sigmoid Sin Size Slice Softmax Softplus Softsign SpaceToDepth Split Sqrt Squeeze Sub "
     "Sum Tan Tanh Tile TopK Transpose Unsqueeze Upsample Xor"},
    {8, "Expand"},
    {9,
     "Acosh Asinh Atanh Compress ConstantOfShape Cosh Erf EyeLike IsNaN MaxUnpool MeanVarianceNormalization "
     "NonZero OneHot Scan Scatter Shrink Sign Sinh TfIdfVectorizer Where"},
    {10,
     "ConvInteger DequantizeLinear IsInf MatMulInteger Mod NonMaxSuppression QLinearConv QLinearMatMul "
     "QuantizeLinear Resize ReverseSequence RoiAlign StringNormalizer ThresholdedRelu"},
    {11,
     "BitShift ConcatFromSequence CumSum Det DynamicQuantizeLinear GatherElements GatherND Range Round "
     "ScatterElements ScatterND SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert "
     "SequenceLength SplitToSequence Unique"},
    {12, "Celu Einsum GreaterOrEqual LessOrEqual NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss"},
    {14, "HardSwish Trilu"},
    {15, "Bernoulli CastLike Optional OptionalGetElement OptionalHasElement"},
    {16, "GridSample"},
    {17, "BlackmanWindow DFT HammingWindow HannWindow LayerNormalization MelWeightMatrix STFT SequenceMap"},
    {18, "BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CenterCropPad Col2Im Mish"},
    {19, "DeformConv"},
    {20, "AffineGrid Gelu ImageDecoder RegexFullMatch StringConcat StringSplit"},
    {21, "GroupNormalization"},
    {23, "Attention RMSNormalization RotaryEmbedding"},
    {24, "Swish TensorScatter"},
    {26, "BitCast CumProd"},
    {27, "CausalConvWithState LinearAttention"},
};

/// What came later than its operator: an attribute, one value of an attribute, or an input by its position.
inline constexpr Since kFeaturesSince[] = {
    {8, "MaxPool.storage_order"},
    {10, "AveragePool.ceil_mode MaxPool.ceil_mode MaxPool.dilations Slice.4"},
    {11, "DepthToSpace.mode Resize.3 Resize.exclude_outside TopK.largest TopK.sorted"},
    {12, "ArgMax.select_last_index ArgMin.select_last_index Dropout.2 GatherND.batch_dims"},
    {14, "BatchNormalization.training_mode GRU.layout LSTM.layout RNN.layout Reshape.allowzero"},
    {16, "ScatterElements.reduction ScatterND.reduction"},
    {18,
     "LpPool.ceil_mode LpPool.dilations Pad.3 Resize.antialias Resize.axes Resize.keep_aspect_ratio_policy "
     "ScatterElements.reduction=max ScatterElements.reduction=min ScatterND.reduction=max ScatterND.reduction=min"},
    {19,
     "AveragePool.dilations Cast.saturate CastLike.saturate Pad.mode=wrap QuantizeLinear.saturate "
     "Resize.coordinate_transformation_mode=half_pixel_symmetric"},
    {21, "DequantizeLinear.block_size QuantizeLinear.block_size QuantizeLinear.output_dtype"},
    {23, "DequantizeLinear.output_dtype QuantizeLinear.precision"},
    {24, "Attention.6 Cast.round_mode CastLike.round_mode"},
    {27, "Range.stash_type"},
};

inline constexpr Since kDtypesSince[] = {
    {13, "bfloat16"},       {19, "float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz"},
    {21, "int4 uint4"},     {23, "float4_e2m1fn"},
    {24, "float8_e8m0fnu"}, {25, "int2 uint2"},
};

struct TypesSince {
  std::int64_t opset;
  /// "float8" stands for all the 8-bit floats.
  std::string_view types;
  /// An operator's first input, or another by its position.
  std::string_view inputs;
};

/// The types that an input took later than both the operator and the type came.
inline constexpr TypesSince kInputTypesSince[] = {
    {9, "bool complex128 complex64 int16 int32 int64 int8 string uint16 uint32 uint64 uint8", "Flatten"},
    {9, "int16 int32 int64 int8 uint16 uint32 uint64 uint8", "Greater Less"},
    {9, "int32 int64 uint32 uint64", "Gemm MatMul PRelu"},
    {9, "string", "Cast"},
    {11, "float16 float32 float64 int16 int8 uint16 uint32 uint64 uint8", "Equal"},
    {11, "float16 float64", "Resize.1"},
    {11, "int16 int32 int64 int8 uint16 uint32 uint64 uint8", "Pad TopK"},
    {12, "int16 int32 int64 int8 uint16 uint32 uint64 uint8", "Clip Max Min Pow.1"},
    {12, "int32 int64", "Pow"},
    {12, "int8 uint8", "MaxPool ReduceMax ReduceMin"},
    {13, "bool complex128 complex64 string", "Pad"},
    {13, "sequence", "Loop.2"},
    {14, "bfloat16", "BatchNormalization BatchNormalization.3"},
    {14, "bfloat16 float16", "CumSum"},
    {14, "int16 int32 int64 int8", "Relu"},
    {14, "int16 int8 uint16 uint8", "Add Div Mul Sub"},
    {14, "sequence", "Identity"},
    {15, "bfloat16", "Pow.1"},
    {16, "bfloat16", "GreaterOrEqual LeakyRelu LessOrEqual PRelu Scan Where.1"},
    {16, "bfloat16 optional", "Loop.2"},
    {16, "optional", "Identity"},
    {19, "bfloat16 float16", "DequantizeLinear.1 QuantizeLinear"},
    {19, "string", "Equal"},
    {20, "bfloat16 float16 float8", "IsInf"},
    {20, "bool", "ReduceMax ReduceMin"},
    {20, "float8", "IsNaN"},
    {21, "bfloat16 float16", "QLinearMatMul.1"},
    {21, "float8", "Flatten Pad QLinearMatMul QLinearMatMul.3 QLinearMatMul.7 Squeeze Transpose Unsqueeze"},
    {21, "int16 uint16", "DequantizeLinear QuantizeLinear.2"},
    {22, "bfloat16",
     "Acos Acosh Asin Asinh Atan Atanh AveragePool Bernoulli Conv ConvTranspose Cos Cosh DeformConv Det Elu "
     "EyeLike GRU GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample GridSample.1 HardSigmoid HardSwish "
     "InstanceNormalization LSTM LpNormalization LpPool MaxPool MaxRoiPool MaxUnpool Mish Multinomial "
     "NegativeLogLikelihoodLoss RNN RandomNormalLike RandomUniformLike RoiAlign Round Selu Sin Sinh Softplus "
     "Softsign Tan ThresholdedRelu"},
    {22, "bfloat16 float8", "Dropout.1"},
    {22, "float8", "Dropout"},
    {24, "bfloat16", "TopK"},
    {27, "bfloat16 float16", "Range"},
};

inline bool IsAmong(std::string_view name, std::string_view names) {
  for (std::size_t at = names.find(name); at != std::string_view::npos; at = names.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    if ((at == 0 || names[at - 1] == ' ') && (end == names.size() || names[end] == ' ')) return true;
  }
  return false;
}

/// 0 if the table does not list the name.
inline std::int64_t FirstOpset(std::span<const Since> table, std::string_view name) {
  for (const Since& row : table) {
    if (IsAmong(name, row.names)) return row.opset;
  }
  return 0;
}

/// The version of the file format that came with an opset, and at least the first in which an initializer need not
/// be an input.
inline std::int64_t IrVersionOf(std::int64_t opset) {
  constexpr std::array<std::int64_t, 9> kNewVersionAt{10, 11, 12, 15, 19, 21, 23, 24, 25};
  return 4 + (std::upper_bound(kNewVersionAt.begin(), kNewVersionAt.end(), opset) - kNewVersionAt.begin());
}

/// A model cannot be written at the opset that was tried, and can only be from this one on.
class REFLIR_SHARED_TYPE OpsetTooOld : public ValueError {
 public:
  OpsetTooOld(std::string_view what, std::int64_t needed, std::int64_t tried)
      : ValueError(what, " needs opset ", needed, " or later, not ", tried), needed(needed) {}

  std::int64_t needed;
};

inline void Need(std::int64_t opset, std::int64_t needed, std::string_view what) {
  if (opset < needed) throw OpsetTooOld(what, needed, opset);
}

inline void CheckDtype(std::int64_t opset, DataType dtype) {
  if (dtype.bits() <= 16) Need(opset, FirstOpset(kDtypesSince, dtype.name()), dtype.name());
}

inline void CheckInputType(std::int64_t opset, const OnnxNode& node, std::size_t index) {
  const Value& input = node.inputs[index];
  const OpaqueTypeNode* opaque = input.type.as<OpaqueTypeNode>();
  const std::string type = opaque != nullptr ? opaque->name.str() : input.dtype().name();
  const std::string kind = type.starts_with("float8") ? "float8" : type.substr(0, type.find('<'));
  const std::string place = index == 0 ? node.op_type.str() : StrCat(node.op_type, '.', index);
  for (const TypesSince& row : kInputTypesSince) {
    if (opset < row.opset && IsAmong(kind, row.types) && IsAmong(place, row.inputs)) {
      throw OpsetTooOld(StrCat(Printable(type), " as input ", index), row.opset, opset);
    }
  }
}

/// `node` is in the default domain.
inline void CheckAvailable(std::int64_t opset, const OnnxNode& node) {
  Need(opset, FirstOpset(kOperatorsSince, node.op_type), node.op_type);
  const auto check = [&](const auto&... feature) {
    return FirstOpset(kFeaturesSince, StrCat(node.op_type, '.', feature...));
  };
  for (const auto& [name, value] : node.attrs) {
    Need(opset, check(name), StrCat("the attribute ", name));
    if (value.is<String>()) {
      Need(opset, check(name, '=', value.cast<String>()), StrCat(name, ' ', Quoted(value.cast<String>())));
    }
  }
  for (std::size_t i = 2; i < node.inputs.size(); ++i) {
    if (node.has_input(i)) Need(opset, check(i), StrCat("input ", i));
  }
  for (std::size_t i = 0; i < node.inputs.size(); ++i) CheckInputType(opset, node, i);
}

}  // namespace reflir::detail::onnx_export
