// The type rules and the registration of the operators in <reflir/ops/pooling.hpp>.
#pragma once

#include <cstddef>
#include <reflir/impl/tensor/ops/window.hpp>
#include <reflir/ops/pooling.hpp>

namespace reflir::detail::ops {

inline Shape Pooled(const TypeContext& context, Window window) {
  if (!context.tensor(0).ranked) return FreshShape(context, window.kernel_shape.size() + 2);
  CheckMinRank(context, 0, 3);
  window.may_overhang = true;
  return window.OutputShape(context.shape(0), context.shape(0)[1]);
}

template <class Attrs>
Shape PoolShape(const TypeContext& context) {
  const auto& attrs = context.attrs<Attrs>();
  return Pooled(context,
                {attrs.auto_pad, attrs.kernel_shape, attrs.strides, attrs.dilations, attrs.pads, attrs.ceil_mode});
}

inline Type MaxPoolType(const TypeContext& context) {
  const Type values = TensorOf(context, &PoolShape<MaxPoolAttrs>, context.dtype(0));
  return MakeTupleType({values, WithDtype(values, kInt64)});
}

inline Shape GlobalPoolShape(const TypeContext& context) {
  CheckMinRank(context, 0, 3);
  return JoinShapes(SubShape(context.shape(0), 0, 2), Shape(context.shape(0).size() - 2, 1));
}

inline Shape MaxUnpoolShape(const TypeContext& context) {
  if (context.has_input(2)) return SizesInput(context, 2);
  const auto& attrs = context.attrs<MaxUnpoolAttrs>();
  CheckMinRank(context, 0, 3);
  Shape shape = context.shape(0);
  Window window{"NOTSET", attrs.kernel_shape, attrs.strides, {}, attrs.pads};
  window.Complete(shape.size() - 2);
  for (std::size_t axis = 2; axis < shape.size(); ++axis) shape.Set(axis, window.Covered(shape[axis], axis - 2));
  return shape;
}

inline constexpr OpRow kPoolingOps[] = {
    {"MaxPool", {1}, kAttrs<MaxPoolAttrs>, &MaxPoolType},
    {"AveragePool", {1}, kAttrs<AveragePoolAttrs>, &PoolShape<AveragePoolAttrs>},
    {"LpPool", {1}, kAttrs<LpPoolAttrs>, &PoolShape<LpPoolAttrs>},
    {"GlobalMaxPool", {1}, kNoAttrs, &GlobalPoolShape},
    {"GlobalAveragePool", {1}, kNoAttrs, &GlobalPoolShape},
    {"GlobalLpPool", {1}, kAttrs<GlobalLpPoolAttrs>, &GlobalPoolShape},
    {"MaxUnpool", {2, 3}, kAttrs<MaxUnpoolAttrs>, &MaxUnpoolShape},
};

REFLIR_REGISTER_OP_FAMILY(kPoolingOps);

}  // namespace reflir::detail::ops
