// The types of a loop body's parameters, on which importers and the type rules of loops must agree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/ir/type.hpp>
#include <string_view>

namespace reflir::detail {

/// Widens `param`, the type of the loop parameter `name`, so that it also admits values of the type `actual`. Returns
/// `param` itself if it already does. A dimension that differs between iterations becomes FreshDim(name, axis), so
/// float32[1, 4] widened by float32[2, 4] is float32[?name.0, 4]. Different ranks give an unranked type.
inline Type Widened(const Type& param, const Type& actual, std::string_view name) {
  const TensorTypeNode* own = param.as<TensorTypeNode>();
  const TensorTypeNode* other = actual.as<TensorTypeNode>();
  if (own == nullptr || other == nullptr) return param;
  if (own->dtype != other->dtype && !own->dtype.is_void() && !other->dtype.is_void()) {
    throw TypeError("the body's input ", Quoted(name), " is ", Repr(param), " but is given ", Repr(actual));
  }
  if (!own->ranked) return param;
  if (!other->ranked || other->shape.size() != own->shape.size()) return MakeUnrankedType(own->dtype);
  Array<Dim> shape = own->shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Dim varying = FreshDim(name, axis);
    if (!ProvablyEqual(shape[axis], other->shape[axis]) && !ProvablyEqual(shape[axis], varying))
      shape.Set(axis, varying);
  }
  return shape.same_as(own->shape) ? param : MakeTensorType(shape, own->dtype);
}

/// The type of one slice of a scanned tensor, which lacks `axis`. A negative axis counts from the end.
inline Type SliceOf(const Type& type, std::int64_t axis) {
  const TensorTypeNode* tensor = type.as<TensorTypeNode>();
  if (tensor == nullptr || !tensor->ranked) return type;
  const auto rank = static_cast<std::int64_t>(tensor->shape.size());
  if (axis < -rank || axis >= rank) throw TypeError(Repr(type), " cannot be scanned along axis ", axis);
  Array<Dim> shape = tensor->shape;
  shape.erase(static_cast<std::size_t>((axis + rank) % rank));
  return MakeTensorType(shape, tensor->dtype);
}

}  // namespace reflir::detail
