// The type rules and the registration of the operators in <reflir/ops/indexing.hpp>.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/tensor/ops/elements.hpp>
#include <reflir/ops/indexing.hpp>
#include <string_view>

namespace reflir::detail::ops {

inline DataType IndexedDtype(const TypeContext& context) {
  CheckIntegers(context, 1);
  if (context.has_input(2) && context.dtype(2) != context.dtype(0) && !context.dtype(0).is_void()) {
    throw TypeError("the data is ", context.dtype(0).name(), " but the updates are ", context.dtype(2).name());
  }
  return context.dtype(0);
}

inline void CheckSameShape(const Shape& a, std::string_view what_a, const Shape& b, std::string_view what_b) {
  if (!std::equal(a.begin(), a.end(), b.begin(), b.end(),
                  [](const Dim& x, const Dim& y) { return !ProvablyDifferent(x, y); })) {
    throw TypeError(what_a, " is ", Repr(a), " but ", what_b, " is ", Repr(b));
  }
}

inline Shape GatherShape(const TypeContext& context) {
  const Shape& data = context.shape(0);
  const std::size_t axis = ResolveAxis(context.attrs<GatherAttrs>().axis, data.size());
  return JoinShapes(JoinShapes(SubShape(data, 0, axis), context.shape(1)), SubShape(data, axis + 1, data.size()));
}

inline Elements GatheredElements(const TypeContext& context, const TensorTypeNode& /*result*/) {
  const Elements source = InputElements(context, 0);
  if (source.empty()) return {};
  const Elements indices = InputElements(context, 1);
  const ElementView view(context.shape(0));
  const std::size_t axis = ResolveAxis(context.attrs<GatherAttrs>().axis, view.sizes.size());
  const std::int64_t size = view.sizes[axis];
  const std::int64_t run = view.strides[axis];
  Elements gathered;
  for (auto row = source.begin(); row != source.end(); row += size * run) {
    for (const Element& element : indices) {
      const std::int64_t* index = as_const_int(element.value);
      if (index == nullptr || *index < -size || *index >= size) return {};
      const auto first = row + (*index < 0 ? *index + size : *index) * run;
      gathered.insert(gathered.end(), first, first + run);
    }
  }
  return gathered;
}

inline Shape GatherElementsShape(const TypeContext& context) {
  ResolveAxis(context.attrs<GatherAttrs>().axis, context.shape(1).size());
  if (context.tensor(0).ranked) ShapeOfRank(context, 0, context.shape(1).size());
  return context.shape(1);
}

/// The shape of what the index tuples in input 1 pick out of input 0.
inline Shape IndexedShape(const TypeContext& context, std::size_t batch_axes) {
  const Shape& data = context.shape(0);
  const Shape& indices = context.shape(1);
  if (batch_axes >= std::min(data.size(), indices.size()))
    throw TypeError("both inputs need a rank above ", batch_axes);
  const Dim last = indices.back();
  if (as_const_int(last) == nullptr) throw UnknownTypeError("its rank depends on the size ", Repr(last));
  const std::size_t indexed = batch_axes + static_cast<std::size_t>(*as_const_int(last));
  if (indexed > data.size()) throw TypeError("the indices address ", indexed, " axes of ", Repr(data));
  return JoinShapes(SubShape(indices, 0, indices.size() - 1), SubShape(data, indexed, data.size()));
}

inline Shape GatherNDShape(const TypeContext& context) {
  return IndexedShape(context, static_cast<std::size_t>(context.attrs<GatherNDAttrs>().batch_dims));
}

inline Shape ScatterElementsShape(const TypeContext& context) {
  const auto& attrs = context.attrs<ScatterElementsAttrs>();
  CheckChoice("reduction", attrs.reduction, {"none", "add", "mul", "max", "min"});
  ResolveAxis(attrs.axis, context.shape(0).size());
  if (context.tensor(1).ranked && context.tensor(2).ranked) {
    CheckSameShape(ShapeOfRank(context, 1, context.shape(0).size()), "the indices' shape", context.shape(2),
                   "the updates'");
  }
  return context.shape(0);
}

inline Shape ScatterNDShape(const TypeContext& context) {
  CheckChoice("reduction", context.attrs<ScatterNDAttrs>().reduction, {"none", "add", "mul", "max", "min"});
  if (context.tensor(2).ranked && !context.tensor(1).shape.empty() &&
      as_const_int(context.shape(1).back()) != nullptr) {
    CheckSameShape(IndexedShape(context, 0), "the indexed shape", context.shape(2), "the updates'");
  }
  return context.shape(0);
}

inline Shape TensorScatterShape(const TypeContext& context) {
  const Shape& cache = context.shape(0);
  const std::size_t axis = ResolveAxis(context.attrs<TensorScatterAttrs>().axis, cache.size());
  const Shape& update = ShapeOfRank(context, 1, cache.size());
  CheckSameShape(WithSize(cache, axis, update[axis]), "the written shape", update, "the update's");
  return cache;
}

inline Shape OneHotShape(const TypeContext& context) {
  Shape shape = context.shape(0);
  const Dim depth = SizeOrFresh(context, StoredAs(ScalarInput(context, 1), kInt64).value);
  if (context.tensor(2).ranked) CheckSameSize(Product(context.shape(2)), "the number of values", 2, "that needed");
  shape.insert(ResolveAxis(context.attrs<OneHotAttrs>().axis, shape.size() + 1), depth);
  return shape;
}

inline DataType ThirdDtype(const TypeContext& context) { return context.dtype(2); }

/// The number of elements of an input that are not zero, or a fresh symbol unless all of them are known.
inline Dim CountNonZero(const TypeContext& context, std::size_t input) {
  const std::optional<Elements> elements = context.elements(input);
  if (!elements) return context.FreshSize();
  std::int64_t count = 0;
  for (const Element& element : *elements) {
    if (!element.number()) return context.FreshSize();
    if (element.number() != 0) ++count;
  }
  return count;
}

inline Shape NonZeroShape(const TypeContext& context) {
  // The specification gives a scalar's indices no rows, and runtimes give them one.
  const std::size_t rank = context.tensor(0).shape.size();
  return {rank != 0 ? Dim(rank) : context.FreshSize(), CountNonZero(context, 0)};
}

inline Shape CompressShape(const TypeContext& context) {
  CheckBools(context, 1);
  const std::optional<std::int64_t>& axis = context.attrs<CompressAttrs>().axis;
  if (!axis) return {CountNonZero(context, 1)};
  return WithSize(context.shape(0), ResolveAxis(*axis, context.shape(0).size()), CountNonZero(context, 1));
}

inline Type UniqueType(const TypeContext& context) {
  const std::optional<std::int64_t>& given = context.attrs<UniqueAttrs>().axis;
  const Shape input =
      given ? context.shape(0) : Shape{context.tensor(0).ranked ? Product(context.shape(0)) : context.FreshSize()};
  const std::size_t axis = ResolveAxis(given.value_or(0), input.size());
  const Dim count = context.FreshSize();
  return MakeTupleType({MakeTensorType(WithSize(input, axis, count), context.dtype(0)), MakeTensorType({count}, kInt64),
                        MakeTensorType({input[axis]}, kInt64), MakeTensorType({count}, kInt64)});
}

inline Shape TopKShape(const TypeContext& context) {
  CheckIntegers(context, 1);
  const Shape& input = context.shape(0);
  const std::size_t axis = ResolveAxis(context.attrs<TopKAttrs>().axis, input.size());
  const Dim count = SizeInput(context, 1);
  if (ProvablyAtMost(input[axis] + 1, count))
    throw TypeError("k is ", Repr(count), " but the axis's size is ", Repr(input[axis]));
  return WithSize(input, axis, count);
}

inline Type TopKType(const TypeContext& context) {
  const Type values = TensorOf(context, &TopKShape, context.dtype(0));
  return MakeTupleType({values, WithDtype(values, kInt64)});
}

inline Shape MatricesShape(const TypeContext& context) {
  CheckMinRank(context, 0, 2);
  return context.shape(0);
}

inline constexpr OpRow kIndexingOps[] = {
    {"Gather", {2}, kAttrs<GatherAttrs>, &GatherShape, &IndexedDtype, &GatheredElements},
    {"GatherElements", {2}, kAttrs<GatherAttrs>, &GatherElementsShape, &IndexedDtype},
    {"GatherND", {2}, kAttrs<GatherNDAttrs>, &GatherNDShape, &IndexedDtype},
    {"ScatterElements", {3}, kAttrs<ScatterElementsAttrs>, &ScatterElementsShape, &IndexedDtype},
    {"ScatterND", {3}, kAttrs<ScatterNDAttrs>, &ScatterNDShape, &IndexedDtype},
    {"TensorScatter", {2, 3}, kAttrs<TensorScatterAttrs>, &TensorScatterShape},
    {"OneHot", {3}, kAttrs<OneHotAttrs>, &OneHotShape, &ThirdDtype},
    {"NonZero", {1}, kNoAttrs, &NonZeroShape, &Int64Dtype},
    {"Compress", {2}, kAttrs<CompressAttrs>, &CompressShape},
    {"Unique", {1}, kAttrs<UniqueAttrs>, &UniqueType},
    {"TopK", {2}, kAttrs<TopKAttrs>, &TopKType},
    {"Trilu", {1, 2}, kAttrs<TriluAttrs>, &MatricesShape},
    {"ReverseSequence", {2}, kAttrs<ReverseSequenceAttrs>, &MatricesShape, &IndexedDtype},
};

REFLIR_REGISTER_OP_FAMILY(kIndexingOps);

}  // namespace reflir::detail::ops
