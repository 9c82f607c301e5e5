// Operators that rescale a tensor and keep its shape.
#pragma once

#include <cstdint>
#include <reflir/ops/detail/rules.hpp>

namespace reflir {

struct BatchNormalizationAttrs {
  float epsilon = 1e-5F;
  float momentum = 0.9F;
  bool training_mode = false;
  REFLIR_DECLARE_NODE(BatchNormalizationAttrs, "BatchNormalizationAttrs", Object);
};

struct SoftmaxAttrs {
  std::int64_t axis = -1;
  REFLIR_DECLARE_NODE(SoftmaxAttrs, "SoftmaxAttrs", Object);
};

namespace detail {

inline Type BatchNormalizationType(const TypeContext& context) {
  const Dim channels = context.shape(0).size() > 1 ? context.shape(0)[1] : 1;
  for (std::size_t i = 1; i < 5; ++i) {
    if (context.shape(i).size() != 1) throw TypeError("input ", i, " must have rank 1");
    CheckSameSize(channels, "the channel count", context.shape(i)[0], StrCat("the size of input ", i));
  }
  if (!context.attrs<BatchNormalizationAttrs>().training_mode) return context.type(0);
  return MakeTupleType({context.type(0), context.type(3), context.type(4)});
}

inline Type SoftmaxType(const TypeContext& context) {
  if (context.tensor(0).ranked) ResolveAxis(context.attrs<SoftmaxAttrs>().axis, context.shape(0).size());
  return context.type(0);
}

}  // namespace detail

REFLIR_REGISTER_OP("BatchNormalization")
    .set_num_inputs(5)
    .set_attrs_type<BatchNormalizationAttrs>()
    .set_type_rule(&detail::BatchNormalizationType);
REFLIR_REGISTER_OP("Softmax").set_num_inputs(1).set_attrs_type<SoftmaxAttrs>().set_type_rule(&detail::SoftmaxType);

}  // namespace reflir
