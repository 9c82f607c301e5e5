// Defines what <reflir/transform/passes/shapes.hpp> declares.
#pragma once

#include <cstdint>
#include <optional>
#include <reflir/impl/tensor/passes/reshapes.ipp>
#include <reflir/transform/passes/shapes.hpp>
#include <vector>

namespace reflir {
namespace detail::passes {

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

inline std::vector<Rule> ShapeRules() {
  using namespace pattern;
  const Capture<Expr> x;
  const Capture<Expr> value;
  const auto computed = Is<Call>() | Is<TupleGetItem>();
  return {{"known_value", value & computed, [=](const Matched& m) { return KnownValue(m[value]); }},
          {"known_target", value & CallOf("Reshape", x, computed),
           [=](const Matched& m) { return ReshapeLike(m[x], m[value]); }}};
}

}  // namespace detail::passes

REFLIR_TENSOR_API Pass FoldShapes() { return detail::StandardPass("fold_shapes", detail::passes::ShapeRules()); }

REFLIR_REGISTER_PASS("fold_shapes", &FoldShapes);

}  // namespace reflir
