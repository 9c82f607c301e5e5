// Defines what <reflir/ir/type_rule.hpp> declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <reflir/impl/tensor/ir/allowance.hpp>
#include <reflir/impl/tensor/ir/signature.hpp>
#include <reflir/ir/type_rule.hpp>
#include <utility>

namespace reflir {
namespace detail {

REFLIR_TENSOR_API std::optional<std::size_t> SmallCount(const Array<Dim>& shape, std::size_t limit) {
  std::size_t count = 1;
  for (const Any& dim : shape.items()) {
    const IntImmNode* size = dim.as<IntImmNode>();
    if (size == nullptr || static_cast<std::size_t>(size->value) > limit) return std::nullopt;
    count *= static_cast<std::size_t>(size->value);
    if (count > limit) return std::nullopt;
  }
  return count;
}

REFLIR_REGISTER_NODE(ShapeVarNode);

REFLIR_TENSOR_API bool OwnsElements(const ExprNode& expr) {
  const ExprNode* source =
      expr.IsInstance<TupleGetItemNode>() ? static_cast<const TupleGetItemNode&>(expr).tuple.get() : &expr;
  if (!source->IsInstance<CallNode>()) return expr.IsInstance<ShapeVarNode>();
  const Expr& callee = static_cast<const CallNode*>(source)->op;
  return callee->GetTypeInfo().kind == NodeKind::kSingleton || callee->IsInstance<GlobalVarNode>();
}

REFLIR_TENSOR_API std::optional<Elements> ElementsOf(const ExprNode& expr, std::size_t limit) {
  const TensorTypeNode* type = expr.checked_type_.as<TensorTypeNode>();
  if (type == nullptr || !type->ranked) return std::nullopt;
  const std::optional<std::size_t> count = SmallCount(type->shape, limit);
  SpendSteps(count.value_or(0));
  if (type->elements_.defined() && OwnsElements(expr)) return type->elements_->elements;
  if (!count) return std::nullopt;
  return expr.IsInstance<ConstantNode>() ? ReadElements(*static_cast<const ConstantNode&>(expr).data)
                                         : Elements(*count);
}

REFLIR_TENSOR_API std::optional<bool> KnownTruth(const ExprNode& expr) {
  const std::optional<Elements> elements = ElementsOf(expr, 1);
  const std::optional<double> number = elements && !elements->empty() ? elements->front().number() : std::nullopt;
  return number ? std::optional(*number != 0) : std::nullopt;
}

}  // namespace detail

REFLIR_TENSOR_API const ExprNode& TypeContext::input(std::size_t index) const {
  if (!has_input(index)) throw TypeError("input ", index, " is absent");
  return *call_->args.items()[index].as<ExprNode>();
}

REFLIR_TENSOR_API const Node<TensorTypeNode>& TypeContext::tensor(std::size_t index) const {
  const Cache<TypeNode>& type = input(index).checked_type_;
  if (const auto* tensor = type.as<TensorTypeNode>()) return *tensor;
  if (const UnknownTypeNode* unknown = type.as<UnknownTypeNode>()) throw UnknownTypeError(unknown->reason);
  throw TypeError("input ", index, " must be a tensor");
}

REFLIR_TENSOR_API const Array<Dim>& TypeContext::shape(std::size_t index) const {
  if (!tensor(index).ranked) throw UnknownTypeError("it depends on a tensor of unknown rank");
  return tensor(index).shape;
}

REFLIR_TENSOR_API std::optional<Elements> TypeContext::elements(std::size_t index, std::size_t limit) const {
  return detail::ElementsOf(input(index), limit);
}

REFLIR_TENSOR_API void TypeContext::set_elements(Elements elements, std::size_t output) const {
  if (elements.size() > detail::kMaxElements ||
      std::none_of(elements.begin(), elements.end(), std::mem_fn(&Element::known)))
    return;
  if (output >= noted_.size()) noted_.resize(output + 1);
  noted_[output] = std::move(elements);
}

}  // namespace reflir
