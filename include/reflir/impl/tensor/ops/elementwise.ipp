// The type rules and the registration of the operators in <reflir/ops/elementwise.hpp>.
#pragma once

#include <cstddef>
#include <reflir/impl/tensor/ops/elements.hpp>
#include <reflir/ops/elementwise.hpp>

namespace reflir::detail::ops {

inline Shape BroadcastShape(const TypeContext& context) {
  Shape shape = context.shape(0);
  for (std::size_t i = 1; i < context.num_inputs(); ++i) shape = Broadcast(shape, context.shape(i));
  return shape;
}

inline Shape PReluShape(const TypeContext& context) {
  CheckBroadcastsTo(context, 1, context.shape(0));
  return context.shape(0);
}

/// The first input's shape, after checking that each later input holds one element.
inline Shape ShapeWithScalars(const TypeContext& context) {
  for (std::size_t i = 1; i < context.num_inputs(); ++i) CheckOneElement(context, i);
  return context.shape(0);
}

inline DataType ComparisonDtype(const TypeContext& context) {
  CommonDataType(context);
  return DataType::Bool();
}

inline DataType LogicalDtype(const TypeContext& context) {
  for (std::size_t i = 0; i < context.num_inputs(); ++i) CheckBools(context, i);
  return DataType::Bool();
}

inline DataType BitwiseDtype(const TypeContext& context) {
  CheckIntegers(context, 0);
  return CommonDataType(context);
}

inline DataType BitShiftDtype(const TypeContext& context) {
  CheckChoice("direction", context.attrs<BitShiftAttrs>().direction, {"LEFT", "RIGHT"});
  return BitwiseDtype(context);
}

inline DataType WhereDtype(const TypeContext& context) {
  CheckBools(context, 0);
  return CommonDataType(context, 1, 3);
}

inline DataType CastDtype(const TypeContext& context) {
  const DataType dtype = DataTypeFromOnnx(context.attrs<CastAttrs>().to);
  if (dtype.is_void()) throw ValueError("'to' is 0, which is no dtype");
  return dtype;
}

inline DataType SecondDtype(const TypeContext& context) { return context.dtype(1); }

inline DataType BitCastDtype(const TypeContext& context) {
  const DataType from = context.dtype(0);
  const DataType to = DataTypeFromOnnx(context.attrs<BitCastAttrs>().to);
  if (from.is_string() || to.is_string() || (!from.is_void() && from.bits() != to.bits())) {
    throw TypeError("the bits of ", from.name(), " cannot be read as ", to.name());
  }
  return to;
}

inline Elements CastElements(const TypeContext& context, const TensorTypeNode& result) {
  Elements elements = InputElements(context, 0);
  for (Element& element : elements) {
    const bool was_assumed = element.is_assumed;
    element = StoredAs(element, result.dtype);
    element.is_assumed = was_assumed || NeedsAssumption(element, result.dtype);
  }
  return elements;
}

inline Type IdentityType(const TypeContext& context) {
  if (context.type(0)->IsInstance<TensorTypeNode>()) context.set_elements(InputElements(context, 0));
  return context.type(0);
}

inline Type DropoutType(const TypeContext& context) {
  const Type output = TensorOf(context, &ShapeWithScalars, context.dtype(0));
  return MakeTupleType({output, WithDtype(output, DataType::Bool())});
}

inline constexpr OpRow kElementwiseOps[] = {
    {"Acos", {1}, kNoAttrs, &FirstShape},
    {"Acosh", {1}, kNoAttrs, &FirstShape},
    {"Asin", {1}, kNoAttrs, &FirstShape},
    {"Asinh", {1}, kNoAttrs, &FirstShape},
    {"Atan", {1}, kNoAttrs, &FirstShape},
    {"Atanh", {1}, kNoAttrs, &FirstShape},
    {"BitwiseNot", {1}, kNoAttrs, &FirstShape},
    {"Cos", {1}, kNoAttrs, &FirstShape},
    {"Cosh", {1}, kNoAttrs, &FirstShape},
    {"Erf", {1}, kNoAttrs, &FirstShape},
    {"Exp", {1}, kNoAttrs, &FirstShape},
    {"HardSwish", {1}, kNoAttrs, &FirstShape},
    {"Log", {1}, kNoAttrs, &FirstShape},
    {"Mish", {1}, kNoAttrs, &FirstShape},
    {"Sigmoid", {1}, kNoAttrs, &FirstShape},
    {"Sign", {1}, kNoAttrs, &FirstShape},
    {"Sin", {1}, kNoAttrs, &FirstShape},
    {"Sinh", {1}, kNoAttrs, &FirstShape},
    {"Softplus", {1}, kNoAttrs, &FirstShape},
    {"Softsign", {1}, kNoAttrs, &FirstShape},
    {"Tan", {1}, kNoAttrs, &FirstShape},
    {"Tanh", {1}, kNoAttrs, &FirstShape},
    {"Celu", {1}, kAttrs<CeluAttrs>, &FirstShape},
    {"Elu", {1}, kAttrs<EluAttrs>, &FirstShape},
    {"Gelu", {1}, kAttrs<GeluAttrs>, &FirstShape},
    {"HardSigmoid", {1}, kAttrs<HardSigmoidAttrs>, &FirstShape},
    {"LeakyRelu", {1}, kAttrs<LeakyReluAttrs>, &FirstShape},
    {"Selu", {1}, kAttrs<SeluAttrs>, &FirstShape},
    {"Shrink", {1}, kAttrs<ShrinkAttrs>, &FirstShape},
    {"Swish", {1}, kAttrs<SwishAttrs>, &FirstShape},
    {"ThresholdedRelu", {1}, kAttrs<ThresholdedReluAttrs>, &FirstShape},
    {"Abs", {1}, kNoAttrs, &FirstShape, &FirstDtype, &Each<AbsElement>},
    {"Ceil", {1}, kNoAttrs, &FirstShape, &FirstDtype, &Each<CeilElement>},
    {"Floor", {1}, kNoAttrs, &FirstShape, &FirstDtype, &Each<FloorElement>},
    {"Neg", {1}, kNoAttrs, &FirstShape, &FirstDtype, &Each<NegElement>},
    {"Reciprocal", {1}, kNoAttrs, &FirstShape, &FirstDtype, &Each<ReciprocalElement>},
    {"Round", {1}, kNoAttrs, &FirstShape, &FirstDtype, &Each<RoundElement>},
    {"Relu", {1}, kNoAttrs, &FirstShape, &FirstDtype, &Each<ReluElement>},
    {"Sqrt", {1}, kNoAttrs, &FirstShape, &FirstDtype, &Each<SqrtElement>},
    {"IsInf", {1}, kAttrs<IsInfAttrs>, &FirstShape, &BoolDtype},
    {"IsNaN", {1}, kNoAttrs, &FirstShape, &BoolDtype},
    {"Not", {1}, kNoAttrs, &FirstShape, &LogicalDtype, &Each<NotElement>},
    {"Cast", {1}, kAttrs<CastAttrs>, &FirstShape, &CastDtype, &CastElements},
    {"CastLike", {2}, kAttrs<CastLikeAttrs>, &FirstShape, &SecondDtype, &CastElements},
    {"BitCast", {1}, kAttrs<BitCastAttrs>, &FirstShape, &BitCastDtype},
    {"Identity", {1}, kNoAttrs, &IdentityType},
    {"Clip", {1, 3}, kNoAttrs, &ShapeWithScalars, &SharedDtype},
    {"PRelu", {2}, kNoAttrs, &PReluShape, &SharedDtype},
    {"Dropout", {1, 3}, kAttrs<DropoutAttrs>, &DropoutType},

    {"Add", {2}, kNoAttrs, &BroadcastShape, &SharedDtype, &Each<Combined<DimOp::kAdd>>},
    {"Sub", {2}, kNoAttrs, &BroadcastShape, &SharedDtype, &Each<Combined<DimOp::kSub>>},
    {"Mul", {2}, kNoAttrs, &BroadcastShape, &SharedDtype, &Each<Combined<DimOp::kMul>>},
    {"Div", {2}, kNoAttrs, &BroadcastShape, &SharedDtype, &Each<Combined<DimOp::kFloorDiv>>},
    {"Mod", {2}, kAttrs<ModAttrs>, &BroadcastShape, &SharedDtype, &Each<Combined<DimOp::kFloorMod>>},
    {"Sum", {1, kMany}, kNoAttrs, &BroadcastShape, &SharedDtype, &Each<Combined<DimOp::kAdd>>},
    {"Min", {1, kMany}, kNoAttrs, &BroadcastShape, &SharedDtype, &Each<Combined<DimOp::kMin>>},
    {"Max", {1, kMany}, kNoAttrs, &BroadcastShape, &SharedDtype, &Each<Combined<DimOp::kMax>>},
    {"Mean", {1, kMany}, kNoAttrs, &BroadcastShape, &SharedDtype},
    {"Pow", {2}, kNoAttrs, &BroadcastShape, &FirstDtype, &Each<PowElement>},
    {"BitShift", {2}, kAttrs<BitShiftAttrs>, &BroadcastShape, &BitShiftDtype},
    {"BitwiseAnd", {2}, kNoAttrs, &BroadcastShape, &BitwiseDtype},
    {"BitwiseOr", {2}, kNoAttrs, &BroadcastShape, &BitwiseDtype},
    {"BitwiseXor", {2}, kNoAttrs, &BroadcastShape, &BitwiseDtype},
    {"Equal", {2}, kNoAttrs, &BroadcastShape, &ComparisonDtype, &Each<EqualElement>},
    {"Less", {2}, kNoAttrs, &BroadcastShape, &ComparisonDtype, &Each<LessElement>},
    {"LessOrEqual", {2}, kNoAttrs, &BroadcastShape, &ComparisonDtype, &Each<AtMostElement>},
    {"Greater", {2}, kNoAttrs, &BroadcastShape, &ComparisonDtype, &Each<GreaterElement>},
    {"GreaterOrEqual", {2}, kNoAttrs, &BroadcastShape, &ComparisonDtype, &Each<AtLeastElement>},
    {"And", {2}, kNoAttrs, &BroadcastShape, &LogicalDtype, &Each<AndElement>},
    {"Or", {2}, kNoAttrs, &BroadcastShape, &LogicalDtype, &Each<OrElement>},
    {"Xor", {2}, kNoAttrs, &BroadcastShape, &LogicalDtype, &Each<Combined<DimOp::kSub>>},
    {"Where", {3}, kNoAttrs, &BroadcastShape, &WhereDtype, &Each<WhereElement>},
};

REFLIR_REGISTER_OP_FAMILY(kElementwiseOps);

}  // namespace reflir::detail::ops
