// The type rules and the registration of the operators in <reflir/ops/generators.hpp>.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <reflir/impl/tensor/ops/elements.hpp>
#include <reflir/ops/generators.hpp>
#include <vector>

namespace reflir::detail::ops {

inline Shape ConstantOfShapeShape(const TypeContext& context) { return SizesInput(context, 0); }

inline DataType ConstantOfShapeDtype(const TypeContext& context) {
  const NDArray& value = context.attrs<ConstantOfShapeAttrs>().value;
  if (value.defined() && value->size() != 1) throw TypeError("the value must have one element, not ", value->size());
  return value.defined() ? value->dtype() : DataType::Float(32);
}

inline Elements ConstantOfShapeElements(const TypeContext& context, const TensorTypeNode& result) {
  const NDArray& value = context.attrs<ConstantOfShapeAttrs>().value;
  return Elements(SmallCount(result.shape).value_or(0), value.defined() ? ReadElements(*value)[0] : Element{0});
}

inline Shape RangeShape(const TypeContext& context) {
  const Element start = ScalarInput(context, 0);
  const Element limit = ScalarInput(context, 1);
  const Element delta = ScalarInput(context, 2);
  if (delta.number() == 0) throw ValueError("delta is 0");
  if (start.integer() && limit.integer() && as_const_int(delta.integer()) != nullptr) {
    const Dim count = FloorDiv(limit.value - start.value + (delta.number() > 0 ? -1 : 1), delta.value) + 1;
    return {limit.is_size && ProvablyEqual(count, limit.value) ? count : Maximum(count, 0)};
  }
  if (!start.number() || !limit.number() || !delta.number()) return {context.FreshSize()};
  const double count = std::ceil((*limit.number() - *start.number()) / *delta.number());
  return {SizeOrFresh(context, Element::OfNumber(std::max(count, 0.0)).integer())};
}

inline Elements RangeElements(const TypeContext& context, const TensorTypeNode& result) {
  if (!result.dtype.is_integer()) return {};
  Elements elements{ScalarInput(context, 0)};
  while (elements.size() < SmallCount(result.shape)) {
    elements.push_back(Arithmetic(DimOp::kAdd, elements.back(), ScalarInput(context, 2), result.dtype));
  }
  return elements;
}

inline Shape EyeLikeShape(const TypeContext& context) { return ShapeOfRank(context, 0, 2); }

inline Shape MultinomialShape(const TypeContext& context) {
  return {ShapeOfRank(context, 0, 2)[0], context.attrs<MultinomialAttrs>().sample_size};
}

template <class Attrs>
Shape ShapeAttribute(const TypeContext& context) {
  const std::vector<std::int64_t>& shape = context.attrs<Attrs>().shape;
  return {shape.begin(), shape.end()};
}

/// The dtype that the attribute `dtype` names, or the first input's if it is not set.
template <class Attrs>
DataType DtypeAttribute(const TypeContext& context) {
  const std::optional<std::int64_t> code = context.attrs<Attrs>().dtype;
  return code ? DataTypeFromOnnx(*code) : context.dtype(0);
}

inline constexpr OpRow kGeneratorOps[] = {
    {"ConstantOfShape",
     {1},
     kAttrs<ConstantOfShapeAttrs>,
     &ConstantOfShapeShape,
     &ConstantOfShapeDtype,
     &ConstantOfShapeElements},
    {"Range", {3}, kAttrs<RangeAttrs>, &RangeShape, &SharedDtype, &RangeElements},
    {"EyeLike", {1}, kAttrs<EyeLikeAttrs>, &EyeLikeShape, &DtypeAttribute<EyeLikeAttrs>},
    OpRow("RandomNormal", {0}, kAttrs<RandomNormalAttrs>, &ShapeAttribute<RandomNormalAttrs>,
          &DtypeAttribute<RandomNormalAttrs>)
        .Impure(),
    OpRow("RandomUniform", {0}, kAttrs<RandomUniformAttrs>, &ShapeAttribute<RandomUniformAttrs>,
          &DtypeAttribute<RandomUniformAttrs>)
        .Impure(),
    OpRow("RandomNormalLike", {1}, kAttrs<RandomNormalLikeAttrs>, &FirstShape, &DtypeAttribute<RandomNormalLikeAttrs>)
        .Impure(),
    OpRow("RandomUniformLike", {1}, kAttrs<RandomUniformLikeAttrs>, &FirstShape,
          &DtypeAttribute<RandomUniformLikeAttrs>)
        .Impure(),
    OpRow("Bernoulli", {1}, kAttrs<BernoulliAttrs>, &FirstShape, &DtypeAttribute<BernoulliAttrs>).Impure(),
    OpRow("Multinomial", {1}, kAttrs<MultinomialAttrs>, &MultinomialShape, &DtypeAttribute<MultinomialAttrs>).Impure(),
};

REFLIR_REGISTER_OP_FAMILY(kGeneratorOps);

}  // namespace reflir::detail::ops
