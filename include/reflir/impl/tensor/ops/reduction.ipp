// The type rules and the registration of the operators in <reflir/ops/reduction.hpp>.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/ops/elements.hpp>
#include <reflir/ops/reduction.hpp>
#include <string>
#include <vector>

namespace reflir::detail::ops {

inline Shape Reduced(const Shape& input, const std::vector<std::int64_t>& axes, bool keepdims) {
  std::vector<bool> reduced(input.size(), axes.empty());
  for (const std::int64_t axis : axes) reduced[ResolveAxis(axis, input.size())] = true;
  Shape shape;
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    if (!reduced[axis] || keepdims) shape.push_back(reduced[axis] ? 1 : input[axis]);
  }
  return shape;
}

inline Shape ReduceShape(const TypeContext& context) {
  const auto& attrs = context.attrs<ReduceAttrs>();
  if (const auto axes = IntegersInput(context, 1)) {
    if (axes->empty() && attrs.noop_with_empty_axes) return context.shape(0);
    return axes->empty() && !attrs.keepdims ? Shape() : Reduced(context.shape(0), *axes, attrs.keepdims);
  }
  const std::size_t rank = context.shape(0).size();
  const std::size_t dropped = attrs.keepdims ? 0 : KnownLengthInput(context, 1).size();
  if (dropped > rank) throw TypeError("there are more axes than the input has");
  return FreshShape(context, rank - dropped);
}

template <DimOp kOp>
Elements ReducedElements(const TypeContext& context, const TensorTypeNode& result) {
  const Elements source = InputElements(context, 0);
  if (source.empty() || SmallCount(result.shape) != 1U || !result.dtype.is_integer()) return {};
  try {
    return {Combined<kOp>(source, result.dtype)};
  } catch (const ValueError&) {
    return {};  // The arithmetic overflowed.
  }
}

inline Shape ArgReduceShape(const TypeContext& context) {
  const auto& attrs = context.attrs<ArgReduceAttrs>();
  return Reduced(context.shape(0), {attrs.axis}, attrs.keepdims);
}

inline Shape CumulativeShape(const TypeContext& context) {
  CheckOneElement(context, 1);
  if (const auto axis = IntegersInput(context, 1)) ResolveAxes(*axis, context.shape(0).size());
  return context.shape(0);
}

inline Shape LossShape(const TypeContext& context) {
  const std::string& reduction = context.attrs<LossAttrs>().reduction;
  CheckChoice("reduction", reduction, {"none", "sum", "mean"});
  CheckIntegers(context, 1);
  if (context.tensor(0).ranked && context.tensor(1).ranked) {
    CheckMinRank(context, 0, 2);
    const Shape expected = Reduced(context.shape(0), {1}, false);
    ShapeOfRank(context, 1, expected.size());
    CheckBroadcastsTo(context, 1, expected);
  }
  return reduction == "none" ? context.shape(1) : Shape();
}

inline Type CrossEntropyType(const TypeContext& context) {
  return MakeTupleType({TensorOf(context, &LossShape, context.dtype(0)), context.type(0)});
}

inline constexpr OpRow kReductionOps[] = {
    {"ReduceL1", {1, 2}, kAttrs<ReduceAttrs>, &ReduceShape},
    {"ReduceL2", {1, 2}, kAttrs<ReduceAttrs>, &ReduceShape},
    {"ReduceLogSum", {1, 2}, kAttrs<ReduceAttrs>, &ReduceShape},
    {"ReduceLogSumExp", {1, 2}, kAttrs<ReduceAttrs>, &ReduceShape},
    {"ReduceMean", {1, 2}, kAttrs<ReduceAttrs>, &ReduceShape},
    {"ReduceSumSquare", {1, 2}, kAttrs<ReduceAttrs>, &ReduceShape},
    {"ReduceMax", {1, 2}, kAttrs<ReduceAttrs>, &ReduceShape, &FirstDtype, &ReducedElements<DimOp::kMax>},
    {"ReduceMin", {1, 2}, kAttrs<ReduceAttrs>, &ReduceShape, &FirstDtype, &ReducedElements<DimOp::kMin>},
    {"ReduceProd", {1, 2}, kAttrs<ReduceAttrs>, &ReduceShape, &FirstDtype, &ReducedElements<DimOp::kMul>},
    {"ReduceSum", {1, 2}, kAttrs<ReduceAttrs>, &ReduceShape, &FirstDtype, &ReducedElements<DimOp::kAdd>},
    {"ArgMax", {1}, kAttrs<ArgReduceAttrs>, &ArgReduceShape, &Int64Dtype},
    {"ArgMin", {1}, kAttrs<ArgReduceAttrs>, &ArgReduceShape, &Int64Dtype},
    {"CumSum", {2}, kAttrs<CumulativeAttrs>, &CumulativeShape},
    {"CumProd", {2}, kAttrs<CumulativeAttrs>, &CumulativeShape},
    {"NegativeLogLikelihoodLoss", {2, 3}, kAttrs<LossAttrs>, &LossShape},
    {"SoftmaxCrossEntropyLoss", {2, 3}, kAttrs<LossAttrs>, &CrossEntropyType},
};

REFLIR_REGISTER_OP_FAMILY(kReductionOps);

}  // namespace reflir::detail::ops
