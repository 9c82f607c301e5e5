// Turning a small tensor whose elements inference knows into a constant.
#pragma once

#include <cstdint>
#include <optional>
#include <reflir/ir/expr.hpp>
#include <reflir/ir/type_rule.hpp>

namespace reflir::detail {

/// A constant with these elements. Null if one of them is not a constant integer, is only assumed, or does not fit a T.
template <class T>
Expr ConstantOf(const Elements& elements, const TensorTypeNode& type) {
  NDArray data = NDArray::Empty(ConvertToConstants(type.shape), type.dtype);
  auto next = data.mutable_values<T>().begin();
  for (const Element& element : elements) {
    const std::int64_t* number = as_const_int(element.integer());
    if (number == nullptr || element.is_assumed || static_cast<T>(*number) != *number) return nullptr;
    *next++ = static_cast<T>(*number);
  }
  return MakeConstant(data);
}

/// A constant equal to `value`, or null unless inference knows all its elements. Only int64, int32 and bool are folded.
/// Floats are left alone, since inference does not round them as a kernel does.
inline Expr KnownValue(const Expr& value) {
  const TensorTypeNode* type = value->checked_type_.as<TensorTypeNode>();
  if (type == nullptr || !type->elements_.defined()) return nullptr;
  const std::optional<Elements> elements = ElementsOf(*value);
  if (!elements) return nullptr;
  if (type->dtype == DataType::Int(64)) return ConstantOf<std::int64_t>(*elements, *type);
  if (type->dtype == DataType::Int(32)) return ConstantOf<std::int32_t>(*elements, *type);
  return type->dtype == DataType::Bool() ? ConstantOf<bool>(*elements, *type) : nullptr;
}

}  // namespace reflir::detail
