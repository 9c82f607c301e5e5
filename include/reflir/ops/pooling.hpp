// Pooling. Tensors are [batch, channels, spatial...].
#pragma once

#include <cstdint>
#include <reflir/ops/detail/window.hpp>
#include <string>
#include <vector>

namespace reflir {

struct MaxPoolAttrs {
  std::string auto_pad = "NOTSET";
  bool ceil_mode = false;
  std::vector<std::int64_t> dilations{};
  std::vector<std::int64_t> kernel_shape{};
  std::vector<std::int64_t> pads{};
  std::int64_t storage_order = 0;
  std::vector<std::int64_t> strides{};
  static constexpr FieldNote kFieldNotes[] = {{"dilations", {.min = 1}},
                                              {"kernel_shape", {.required = true, .min = 1}},
                                              {"pads", {.min = 0}},
                                              {"strides", {.min = 1}}};
  REFLIR_DECLARE_NODE(MaxPoolAttrs, "MaxPoolAttrs", Object);
};

struct AveragePoolAttrs {
  std::string auto_pad = "NOTSET";
  bool ceil_mode = false;
  bool count_include_pad = false;
  std::vector<std::int64_t> dilations{};
  std::vector<std::int64_t> kernel_shape{};
  std::vector<std::int64_t> pads{};
  std::vector<std::int64_t> strides{};
  static constexpr const auto& kFieldNotes = MaxPoolAttrs::kFieldNotes;
  REFLIR_DECLARE_NODE(AveragePoolAttrs, "AveragePoolAttrs", Object);
};

namespace detail {

template <class Attrs>
TensorType PoolType(const TypeContext& context) {
  const auto& attrs = context.attrs<Attrs>();
  CheckMinRank(context, 0, 3);
  Window window{attrs.auto_pad, attrs.kernel_shape, attrs.strides, attrs.dilations, attrs.pads, attrs.ceil_mode};
  return MakeTensorType(window.OutputShape(context.shape(0), context.shape(0)[1]), context.dtype(0));
}

inline Type MaxPoolType(const TypeContext& context) {
  const TensorType values = PoolType<MaxPoolAttrs>(context);
  return MakeTupleType({values, MakeTensorType(values->shape, DataType::Int(64))});
}

inline Type GlobalPoolType(const TypeContext& context) {
  CheckMinRank(context, 0, 3);
  Array<Dim> shape = context.shape(0);
  for (std::size_t i = 2; i < shape.size(); ++i) shape.Set(i, 1);
  return MakeTensorType(shape, context.dtype(0));
}

}  // namespace detail

REFLIR_REGISTER_OP("MaxPool").set_num_inputs(1).set_attrs_type<MaxPoolAttrs>().set_type_rule(&detail::MaxPoolType);
REFLIR_REGISTER_OP("AveragePool")
    .set_num_inputs(1)
    .set_attrs_type<AveragePoolAttrs>()
    .set_type_rule(&detail::PoolType<AveragePoolAttrs>);
REFLIR_REGISTER_OP("GlobalMaxPool").set_num_inputs(1).set_type_rule(&detail::GlobalPoolType);
REFLIR_REGISTER_OP("GlobalAveragePool").set_num_inputs(1).set_type_rule(&detail::GlobalPoolType);

}  // namespace reflir
