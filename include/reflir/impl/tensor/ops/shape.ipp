// The type rules and the registration of the operators in <reflir/ops/shape.hpp>.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/tensor/ops/elements.hpp>
#include <reflir/ops/shape.hpp>
#include <utility>
#include <vector>

namespace reflir::detail::ops {

inline Shape SelectedSizes(const TypeContext& context) {
  const auto& attrs = context.attrs<ShapeAttrs>();
  const auto rank = static_cast<std::int64_t>(context.shape(0).size());
  const auto clamped = [&](std::int64_t axis) {
    return static_cast<std::size_t>(std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  return SubShape(context.shape(0), clamped(attrs.start), clamped(attrs.end.value_or(rank)));
}

inline bool HasRank(const TypeContext& context, std::size_t input) {
  return !context.type(input)->IsInstance<UnknownTypeNode>() && context.tensor(input).ranked;
}

inline Shape ShapeShape(const TypeContext& context) {
  return {HasRank(context, 0) ? Dim(SelectedSizes(context).size()) : context.FreshSize()};
}

inline Elements ShapeElements(const TypeContext& context, const TensorTypeNode& /*result*/) {
  Elements elements;
  for (const Dim& size : SelectedSizes(context)) elements.push_back({size, 1, true});
  return elements;
}

inline Elements SizeElements(const TypeContext& context, const TensorTypeNode& /*result*/) {
  if (!HasRank(context, 0)) return {};
  return Elements{{Product(context.shape(0)), 1, true}};
}

/// Corrects the result's shape of a Reshape for symbolic entries of the target that may be 0 or -1 at run time. A 0
/// copies the input's dimension, and a -1 takes whatever is left of the elements. `shape` has the entries as they are
/// listed, with the constant -1, if there is one, at `inferred`.
inline Shape WithSpecialSizes(const TypeContext& context, Shape shape, const Elements& target,
                              std::optional<std::size_t> inferred) {
  const TensorTypeNode& input = context.tensor(0);
  const auto others = [&](std::size_t axis) { return Product(WithSize(shape, axis, 1)); };
  const auto is_open = [&](std::size_t axis) {
    return target[axis].known() && !target[axis].number() && !IsAtLeast(target[axis].value, 1, input.shape);
  };
  const bool copies = !context.attrs<ReshapeAttrs>().allowzero;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!copies || !is_open(axis) || (input.ranked && axis >= input.shape.size())) continue;
    shape.Set(axis, NonzeroOr(shape[axis], input.ranked ? input.shape[axis] : context.FreshSize()));
  }
  for (std::size_t axis = 0; axis < shape.size() && !inferred; ++axis) {
    const bool is_plain = target[axis].known() && NotNegative(target[axis]) && shape[axis].same_as(target[axis].value);
    if (is_plain || (target[axis].known() && !is_open(axis))) continue;
    const Dim rest = others(axis);
    if (input.ranked && ProvablyAtMost(1, rest)) {  // The element count determines this dimension.
      shape.Set(axis, FloorDiv(Product(input.shape), rest));
    } else if (target[axis].known() && !NotNegative(target[axis])) {
      const Dim quotient = input.ranked ? FloorDiv(Product(input.shape), Maximum(rest, 1)) : context.FreshSize();
      shape.Set(axis, shape[axis] + OneIfNegative(target[axis].value) * (quotient + 1));
    }
  }
  return shape;
}

inline Shape ReshapeShape(const TypeContext& context) {
  const Elements target = KnownLengthInput(context, 1);
  const bool ranked = context.tensor(0).ranked;
  Shape source = context.tensor(0).shape;  // Copied dimensions are left out of both element counts.
  Shape shape;
  std::vector<bool> copied(target.size());
  std::optional<std::size_t> inferred;
  for (const Element& element : target) {
    const std::size_t axis = shape.size();
    shape.push_back(element.value);
    if (!element.known()) {
      shape.Set(axis, context.FreshSize());
    } else if (element.number() == -1) {
      if (std::exchange(inferred, axis)) throw TypeError("the new shape has more than one -1");
    } else if (element.number() == 0 && !context.attrs<ReshapeAttrs>().allowzero) {
      if (ranked && axis >= source.size())
        throw TypeError("the new shape copies axis ", axis, ", which the input lacks");
      shape.Set(axis, ranked ? source[axis] : context.FreshSize());
      if (ranked) source.Set(axis, 1);
      copied[axis] = true;
    } else {
      shape.Set(axis, SizeOrFresh(context, element.value));
    }
  }
  shape = WithSpecialSizes(context, shape, target, inferred);
  Dim given = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!copied[axis] && axis != inferred) given = given * shape[axis];
  }
  const auto mismatch = [&] {
    const auto text = [](const Element& element) { return element.known() ? Repr(element.value) : "?"; };
    return TypeError(Repr(context.shape(0)), " cannot be reshaped to [", StrJoin(target, text), "]");
  };
  if (!ranked) return inferred ? WithSize(shape, *inferred, context.FreshSize()) : shape;
  if (inferred) {
    const Dim total = Product(source);
    if (ProvablyEqual(given, 0) || ProvablyDifferent(FloorMod(total, given), 0)) throw mismatch();
    shape.Set(*inferred, FloorDiv(total, given));
  } else if (ProvablyDifferent(Product(context.shape(0)), Product(shape))) {
    throw mismatch();
  }
  return shape;
}

inline Shape FlattenShape(const TypeContext& context) {
  if (!context.tensor(0).ranked) return FreshShape(context, 2);
  const Shape& input = context.shape(0);
  const std::int64_t axis = context.attrs<FlattenAttrs>().axis;
  const std::size_t split = std::cmp_equal(axis, input.size()) ? input.size() : ResolveAxis(axis, input.size());
  return {Product(input, 0, split), Product(input, split, input.size())};
}

inline Shape SqueezeShape(const TypeContext& context) {
  const Shape& input = context.shape(0);
  const auto axes = IntegersInput(context, 1);
  if (!axes) {
    const std::size_t count = KnownLengthInput(context, 1).size();
    if (count > input.size()) throw TypeError("there are more axes than the input has");
    return FreshShape(context, input.size() - count);
  }
  std::vector<bool> dropped(input.size());
  for (const std::size_t axis : ResolveAxes(*axes, input.size())) {
    if (ProvablyDifferent(input[axis], 1))
      throw TypeError("axis ", axis, " has the size ", Repr(input[axis]), ", not 1");
    dropped[axis] = true;
  }
  Shape shape;
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    if (axes->empty() && !ProvablyDifferent(input[axis], 1)) {
      if (as_const_int(input[axis]) == nullptr) throw UnknownTypeError("the size ", Repr(input[axis]), " may be 1");
    } else if (!dropped[axis]) {
      shape.push_back(input[axis]);
    }
  }
  return shape;
}

inline Shape UnsqueezeShape(const TypeContext& context) {
  Shape shape = context.shape(0);
  const auto axes = IntegersInput(context, 1);
  if (!axes) return FreshShape(context, shape.size() + KnownLengthInput(context, 1).size());
  std::vector<std::size_t> added = ResolveAxes(*axes, shape.size() + axes->size());
  std::sort(added.begin(), added.end());
  for (const std::size_t axis : added) shape.insert(axis, 1);
  return shape;
}

inline std::vector<std::size_t> Permutation(const TypeContext& context) {
  const std::size_t rank = context.shape(0).size();
  std::vector<std::int64_t> perm = context.attrs<TransposeAttrs>().perm;
  if (perm.empty()) {
    perm = FirstAxes(rank);
    std::reverse(perm.begin(), perm.end());
  }
  CheckCount("perm", perm.size(), rank);
  return ResolveAxes(perm, rank);
}

inline Shape TransposeShape(const TypeContext& context) {
  const std::size_t rank = context.attrs<TransposeAttrs>().perm.size();
  if (!context.tensor(0).ranked && rank != 0) return FreshShape(context, rank);
  Shape shape;
  for (const std::size_t axis : Permutation(context)) shape.push_back(context.shape(0)[axis]);
  return shape;
}

inline Elements TransposeElements(const TypeContext& context, const TensorTypeNode& result) {
  const Elements source = InputElements(context, 0);
  if (source.empty()) return {};
  const ElementView own(context.shape(0));
  ElementView view(result.shape);
  view.strides.clear();
  for (const std::size_t axis : Permutation(context)) view.strides.push_back(own.strides[axis]);
  return view.Read(source);
}

inline Shape ExpandShape(const TypeContext& context) { return Broadcast(context.shape(0), SizesInput(context, 1)); }

inline Elements ExpandElements(const TypeContext& context, const TensorTypeNode& result) {
  return BroadcastElements(context, 0, result.shape);
}

inline Shape TileShape(const TypeContext& context) {
  if (!ListInput(context, 1)) return FreshShape(context, context.shape(0).size());
  Shape shape = SizesInput(context, 1);
  CheckCount("repeats", shape.size(), context.shape(0).size());
  for (std::size_t i = 0; i < shape.size(); ++i) shape.Set(i, shape[i] * context.shape(0)[i]);
  return shape;
}

inline Shape DepthToSpaceShape(const TypeContext& context) {
  const auto& attrs = context.attrs<DepthToSpaceAttrs>();
  CheckChoice("mode", attrs.mode, {"DCR", "CRD"});
  const Shape& x = ShapeOfRank(context, 0, 4);
  const Dim block = attrs.blocksize;
  return {x[0], DivideEvenly(x[1], block * block, "the channel count"), x[2] * block, x[3] * block};
}

inline Shape SpaceToDepthShape(const TypeContext& context) {
  const Shape& x = ShapeOfRank(context, 0, 4);
  const Dim block = context.attrs<SpaceToDepthAttrs>().blocksize;
  return {x[0], x[1] * block * block, DivideEvenly(x[2], block, "the height"), DivideEvenly(x[3], block, "the width")};
}

inline constexpr OpRow kShapeOps[] = {
    OpRow("Shape", {1}, kAttrs<ShapeAttrs>, &ShapeShape, &Int64Dtype, &ShapeElements).AcceptsUnknown(),
    OpRow("Size", {1}, kNoAttrs, &ScalarShape, &Int64Dtype, &SizeElements).AcceptsUnknown(),
    {"Reshape", {2}, kAttrs<ReshapeAttrs>, &ReshapeShape, &FirstDtype, &SameElements},
    {"Flatten", {1}, kAttrs<FlattenAttrs>, &FlattenShape, &FirstDtype, &SameElements},
    {"Squeeze", {1, 2}, kNoAttrs, &SqueezeShape, &FirstDtype, &SameElements},
    {"Unsqueeze", {2}, kNoAttrs, &UnsqueezeShape, &FirstDtype, &SameElements},
    {"Transpose", {1}, kAttrs<TransposeAttrs>, &TransposeShape, &FirstDtype, &TransposeElements},
    {"Expand", {2}, kNoAttrs, &ExpandShape, &FirstDtype, &ExpandElements},
    {"Tile", {2}, kNoAttrs, &TileShape},
    {"DepthToSpace", {1}, kAttrs<DepthToSpaceAttrs>, &DepthToSpaceShape},
    {"SpaceToDepth", {1}, kAttrs<SpaceToDepthAttrs>, &SpaceToDepthShape},
};

REFLIR_REGISTER_OP_FAMILY(kShapeOps);

}  // namespace reflir::detail::ops
