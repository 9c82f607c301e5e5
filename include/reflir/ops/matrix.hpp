// Matrix products.
#pragma once

#include <cstdint>
#include <reflir/ops/detail/rules.hpp>

namespace reflir {

/// Dense(x, weight, bias?) is `x * transpose(weight) + bias`, with both flattened to matrices.
struct DenseAttrs {
  /// The size of the result's last axis. 0 takes it from the weight.
  std::int64_t units = 0;
  /// The axes of `x` from this one on are summed over. The earlier ones are kept.
  std::int64_t axis = -1;
  /// The axes of the weight from this one on are summed over. The earlier ones make up the units.
  std::int64_t weight_axis = 1;
  static constexpr FieldNote kFieldNotes[] = {{"units", {.min = 0}}};
  REFLIR_DECLARE_NODE(DenseAttrs, "DenseAttrs", Object);
};

namespace detail {

inline Type DenseType(const TypeContext& context) {
  const auto& attrs = context.attrs<DenseAttrs>();
  const Array<Dim>& data = context.shape(0);
  const Array<Dim>& weight = context.shape(1);
  const std::size_t axis = ResolveAxis(attrs.axis, data.size());
  const std::size_t weight_axis = ResolveAxis(attrs.weight_axis, weight.size());
  CheckSameSize(Product(data, axis, data.size()), "the input's feature count",
                Product(weight, weight_axis, weight.size()), "the weight's");
  Dim units = Product(weight, 0, weight_axis);
  if (attrs.units != 0)
    CheckSameSize(attrs.units, "units", std::exchange(units, attrs.units), "the weight's row count");
  if (context.has_input(2))
    CheckSameSize(Product(context.shape(2), 0, context.shape(2).size()), "the bias's size", units,
                  "the weight's row count");
  Array<Dim> shape(data.begin(), data.begin() + static_cast<std::ptrdiff_t>(axis));
  shape.push_back(units);
  return MakeTensorType(shape, CommonDataType(context));
}

}  // namespace detail

REFLIR_REGISTER_OP("Dense").set_num_inputs(2, 3).set_attrs_type<DenseAttrs>().set_type_rule(&detail::DenseType);

}  // namespace reflir
