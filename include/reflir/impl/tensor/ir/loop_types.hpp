// The types of a loop body's parameters, on which importers and the type rules of loops must agree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/ir/op.hpp>
#include <reflir/ir/type_rule.hpp>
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

/// The number of iterations of a call of Loop whose operands are typed. That is its limit if the condition is true
/// throughout. Otherwise it is null.
inline Dim KnownTripCount(const CallNode& loop) {
  const FunctionNode& body = *loop.args.back().as<FunctionNode>();
  Expr next = body.body.as<TupleNode>() != nullptr ? body.body.as<TupleNode>()->fields[0] : body.body;
  for (const CallNode* call = nullptr; (call = next.as<CallNode>()) != nullptr; next = call->args[0]) {
    if (call->op.as<OpNode>() == nullptr || call->op.as<OpNode>()->name != "Identity") break;
  }
  const bool starts = !loop.args[1].defined() || KnownTruth(*loop.args[1]) == true;
  const bool continues = next.same_as(body.params[1]) || KnownTruth(*next) == true;
  const std::optional<Elements> limit = loop.args[0].defined() ? ElementsOf(*loop.args[0], 1) : std::nullopt;
  if (!starts || !continues || !limit || limit->empty() || !limit->front().integer()) return nullptr;
  return limit->front().is_size ? limit->front().value : Maximum(limit->front().value, 0);
}

}  // namespace reflir::detail
