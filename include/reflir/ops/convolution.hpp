// Convolutions. Tensors are [batch, channels, spatial...].
#pragma once

#include <cstdint>
#include <reflir/ops/detail/window.hpp>
#include <string>
#include <vector>

namespace reflir {

struct ConvAttrs {
  std::string auto_pad = "NOTSET";
  std::vector<std::int64_t> dilations{};
  std::int64_t group = 1;
  std::vector<std::int64_t> kernel_shape{};
  std::vector<std::int64_t> pads{};
  std::vector<std::int64_t> strides{};
  static constexpr FieldNote kFieldNotes[] = {{"dilations", {.min = 1}},
                                              {"group", {.min = 1}},
                                              {"kernel_shape", {.min = 1}},
                                              {"pads", {.min = 0}},
                                              {"strides", {.min = 1}}};
  REFLIR_DECLARE_NODE(ConvAttrs, "ConvAttrs", Object);
};

namespace detail {

inline Type ConvType(const TypeContext& context) {
  const auto& attrs = context.attrs<ConvAttrs>();
  const Array<Dim>& data = context.shape(0);
  const Array<Dim>& weight = context.shape(1);
  CheckMinRank(context, 0, 3);
  if (weight.size() != data.size()) throw TypeError("the input and the weight must have the same rank");
  CheckSameSize(data[1], "the input's channel count", weight[1] * attrs.group, "the weight's times the group count");
  if (const std::int64_t* filters = as_const_int(weight[0]); filters != nullptr && *filters % attrs.group != 0) {
    throw TypeError(*filters, " filters do not divide into ", attrs.group, " groups");
  }
  if (context.has_input(2))
    CheckSameSize(Product(context.shape(2), 0, context.shape(2).size()), "the bias's size", weight[0],
                  "the filter count");
  Window window{attrs.auto_pad, attrs.kernel_shape, attrs.strides, attrs.dilations, attrs.pads};
  if (window.kernel_shape.empty()) window.kernel_shape = ConvertToConstants({weight.begin() + 2, weight.end()});
  const Array<Dim> shape = window.OutputShape(data, weight[0]);
  for (std::size_t i = 2; i < weight.size(); ++i)
    CheckSameSize(window.kernel_shape[i - 2], "the kernel's size", weight[i], "the weight's");
  return MakeTensorType(shape, CommonDataType(context));
}

}  // namespace detail

REFLIR_REGISTER_OP("Conv").set_num_inputs(2, 3).set_attrs_type<ConvAttrs>().set_type_rule(&detail::ConvType);

}  // namespace reflir
