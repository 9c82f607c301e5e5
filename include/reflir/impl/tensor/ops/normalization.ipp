// The type rules and the registration of the operators in <reflir/ops/normalization.hpp>.
#pragma once

#include <cstddef>
#include <reflir/impl/tensor/ops/family.hpp>
#include <reflir/ops/normalization.hpp>

namespace reflir::detail::ops {

/// The first input's shape, after checking that each later input has one value for each channel.
inline Shape PerChannelShape(const TypeContext& context) {
  const Dim channels = context.shape(0).size() > 1 ? context.shape(0)[1] : 1;
  for (std::size_t i = 1; i < context.num_inputs(); ++i) {
    if (context.tensor(i).ranked && ProvablyDifferent(channels, ShapeOfRank(context, i, 1)[0])) {
      throw TypeError("the channel count is ", Repr(channels), " but the size of input ", i, " is ",
                      Repr(context.shape(i)[0]));
    }
  }
  return context.shape(0);
}

inline Type BatchNormalizationType(const TypeContext& context) {
  Type output = TensorOf(context, &PerChannelShape, context.dtype(0));
  if (!context.attrs<BatchNormalizationAttrs>().training_mode) return output;
  return MakeTupleType({output, context.type(3), context.type(4)});
}

inline Shape ChannelsShape(const TypeContext& context) {
  CheckMinRank(context, 0, 2);
  return context.shape(0);
}

inline Shape InstanceNormalizationShape(const TypeContext& context) {
  CheckMinRank(context, 0, 2);
  return PerChannelShape(context);
}

inline Shape GroupNormalizationShape(const TypeContext& context) {
  DivideEvenly(ChannelsShape(context)[1], context.attrs<GroupNormalizationAttrs>().num_groups, "the channel count");
  return PerChannelShape(context);
}

template <class Attrs>
Shape ShapeWithAxis(const TypeContext& context) {
  ResolveAxis(context.attrs<Attrs>().axis, context.shape(0).size());
  for (std::size_t i = 1; i < context.num_inputs(); ++i) CheckBroadcastsTo(context, i, context.shape(0));
  return context.shape(0);
}

inline Shape LayerStatisticsShape(const TypeContext& context) {
  Shape shape = context.shape(0);
  const std::size_t axis = ResolveAxis(context.attrs<LayerNormalizationAttrs>().axis, shape.size());
  for (std::size_t i = axis; i < shape.size(); ++i) shape.Set(i, 1);
  return shape;
}

inline Type LayerNormalizationType(const TypeContext& context) {
  const DataType stash = DataTypeFromOnnx(context.attrs<LayerNormalizationAttrs>().stash_type);
  const Type statistics = TensorOf(context, &LayerStatisticsShape, stash);
  return MakeTupleType(
      {TensorOf(context, &ShapeWithAxis<LayerNormalizationAttrs>, CommonDataType(context)), statistics, statistics});
}

inline DataType ScaleDtype(const TypeContext& context) { return context.dtype(1); }

inline Shape MeanVarianceShape(const TypeContext& context) {
  ResolveAxes(context.attrs<MeanVarianceNormalizationAttrs>().axes, context.shape(0).size());
  return context.shape(0);
}

inline constexpr OpRow kNormalizationOps[] = {
    {"BatchNormalization", {5}, kAttrs<BatchNormalizationAttrs>, &BatchNormalizationType},
    {"InstanceNormalization", {3}, kAttrs<InstanceNormalizationAttrs>, &InstanceNormalizationShape, &SharedDtype},
    {"GroupNormalization", {3}, kAttrs<GroupNormalizationAttrs>, &GroupNormalizationShape, &SharedDtype},
    {"LayerNormalization", {2, 3}, kAttrs<LayerNormalizationAttrs>, &LayerNormalizationType},
    {"RMSNormalization", {2}, kAttrs<LayerNormalizationAttrs>, &ShapeWithAxis<LayerNormalizationAttrs>, &ScaleDtype},
    {"LpNormalization", {1}, kAttrs<LpNormalizationAttrs>, &ShapeWithAxis<LpNormalizationAttrs>},
    {"MeanVarianceNormalization", {1}, kAttrs<MeanVarianceNormalizationAttrs>, &MeanVarianceShape},
    {"LRN", {1}, kAttrs<LRNAttrs>, &ChannelsShape},
    {"Softmax", {1}, kAttrs<SoftmaxAttrs>, &ShapeWithAxis<SoftmaxAttrs>},
    {"LogSoftmax", {1}, kAttrs<SoftmaxAttrs>, &ShapeWithAxis<SoftmaxAttrs>},
    {"Hardmax", {1}, kAttrs<SoftmaxAttrs>, &ShapeWithAxis<SoftmaxAttrs>},
};

REFLIR_REGISTER_OP_FAMILY(kNormalizationOps);

}  // namespace reflir::detail::ops
