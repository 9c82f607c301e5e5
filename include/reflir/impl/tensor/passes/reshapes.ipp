// Defines what <reflir/transform/passes/reshapes.hpp> declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <reflir/impl/tensor/passes/facts.hpp>
#include <reflir/transform/passes/reshapes.hpp>
#include <vector>

namespace reflir {
namespace detail::passes {

/// Whether the value is a Reshape that has -1 for this axis.
inline bool InfersAxis(const Expr& value, std::size_t axis) {
  const CallNode* call = value.as<CallNode>();
  if (call == nullptr || !call->op.same_as(GetOp("Reshape"))) return false;
  const std::optional<Elements> target = ElementsOf(*call->args[1]);
  return target && axis < target->size() && (*target)[axis].number() == -1;
}

/// Returns a Reshape of `x` to the shape of `like` with a constant target, or null if no target is right for all values
/// of the symbolic dimensions. A 0 in the target copies a dimension of `x`. A -1 fails if another dimension is 0, so a
/// new -1 is used only if all other dimensions are positive constants.
inline Expr ReshapeLike(const Expr& x, const Expr& like) {
  const TensorTypeNode* from = x->checked_type_.as<TensorTypeNode>();
  const TensorTypeNode* to = like->checked_type_.as<TensorTypeNode>();
  if (from == nullptr || to == nullptr || !to->ranked) return nullptr;
  const auto is_positive = [](const Dim& dim) { return as_const_int(dim) != nullptr && *as_const_int(dim) > 0; };
  const auto others = to->shape.size() - std::count_if(to->shape.begin(), to->shape.end(), is_positive);
  std::vector<std::int64_t> target;
  for (const Dim& dim : to->shape) {
    const bool copied = target.size() < from->shape.size() && ProvablyEqual(dim, from->shape[target.size()]);
    if (!is_positive(dim) && !copied && others > 1 && !InfersAxis(like, target.size())) return nullptr;
    target.push_back(is_positive(dim) ? *as_const_int(dim) : (copied ? 0 : -1));
  }
  const Expr reshape = CallOp("Reshape", {x, ListFor(like, "shape", target)});
  return KeepsType(like->checked_type(), InferType(reshape)) ? reshape : nullptr;
}

/// Returns the permutation of a Transpose, which is empty if it is unknown or invalid.
inline std::vector<std::int64_t> OrderOf(const Call& transpose) {
  auto order = GetAttr(AttrsOf(transpose), "perm").cast<std::vector<std::int64_t>>();
  for (std::int64_t& axis : order) axis += axis < 0 ? std::ssize(order) : 0;
  const TensorTypeNode* type = transpose->checked_type_.as<TensorTypeNode>();
  if (order.empty() && type != nullptr) {
    order.resize(type->shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
  }
  std::vector<std::int64_t> axes(order.size());
  std::iota(axes.begin(), axes.end(), 0);
  return std::is_permutation(order.begin(), order.end(), axes.begin()) ? order : std::vector<std::int64_t>();
}

inline std::vector<Rule> ReshapeRules() {
  using namespace pattern;
  const Capture<Expr> x;
  const Capture<Call> inner;
  const Capture<Call> outer;
  const Capture<Array<Dim>> shape;
  const auto input = [=](const Matched& m) { return m[x]; };
  const auto same_shape = HasType(Field(&TensorTypeNode::ranked, true) & Field(&TensorTypeNode::shape, shape));
  const auto reshape = [](const Pattern<Expr>& operand) {
    return CallOf({"Reshape", "Flatten", "Squeeze", "Unsqueeze"}, operand, Anything());
  };
  const auto in_order = [](const Call& call) {
    const std::vector<std::int64_t> order = OrderOf(call);
    return !order.empty() && std::ranges::is_sorted(order);
  };
  const auto compose = [=](const Matched& m) -> Expr {
    const std::vector<std::int64_t> first = OrderOf(m[inner]);
    std::vector<std::int64_t> order = OrderOf(m[outer]);
    if (order.empty() || order.size() != first.size()) return nullptr;
    for (std::int64_t& axis : order) axis = first[axis];
    return CallOp("Transpose", {m[x]}, {{"perm", order}});
  };
  return {{"same_shape", reshape(x & same_shape) & same_shape, input},
          {"two_reshapes", outer & reshape(reshape(x)), [=](const Matched& m) { return ReshapeLike(m[x], m[outer]); }},
          {"same_order", CallOf("Transpose", x).Where(in_order), input},
          {"two_transposes", outer & CallOf("Transpose", inner & CallOf("Transpose", x)), compose}};
}

}  // namespace detail::passes

REFLIR_TENSOR_API Pass MergeReshapes() {
  return detail::StandardPass("merge_reshapes", detail::passes::ReshapeRules());
}

REFLIR_REGISTER_PASS("merge_reshapes", &MergeReshapes);

}  // namespace reflir
