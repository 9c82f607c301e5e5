// Defines what <reflir/transform/call_pattern.hpp> declares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/transform/call_pattern.hpp>
#include <vector>

namespace reflir {

REFLIR_TENSOR_API ObjectRef AttrsOf(const Call& call) {
  const OpNode* op = call->op.as<OpNode>();
  return call->attrs.defined() || op == nullptr ? call->attrs : op->DefaultAttrs();
}

namespace pattern {

REFLIR_TENSOR_API detail::Search CallPattern::AsFlag(const detail::Search& part) {
  const bool is_bit = part->literal.kind() == Any::Kind::kInt && part->literal.bits() <= 1;
  return is_bit ? detail::MatchLiteral(part->literal.bits() == 1) : part;
}

REFLIR_TENSOR_API detail::Search CallPattern::OfOperators(const std::vector<Op>& ops) {
  detail::LeanVector<detail::Search> each;
  each.MakeRoom(ops.size());
  for (const Op& op : ops) each.push_back(detail::MatchLiteral(op));
  return Is<Call>(Field(&CallNode::op, Pattern<Any>(detail::MatchEither(each)))).search();
}

REFLIR_TENSOR_API Pattern<Expr> OutputOf(const Pattern<Any>& call, std::int32_t index) {
  const Pattern<Expr> item = Field(&TupleGetItemNode::index, index) & Field(&TupleGetItemNode::tuple, call);
  return index != 0 ? item : item | (Field(&CallNode::num_outputs, 1) & call);
}

REFLIR_TENSOR_API Pattern<Expr> HasDtype(DataType dtype) { return HasType(Field(&TensorTypeNode::dtype, dtype)); }

REFLIR_TENSOR_API Pattern<Expr> HasRank(std::size_t rank) {
  return HasType(Is<TensorType>().Where([rank](const TensorType& t) { return t->ranked && t->shape.size() == rank; }));
}

REFLIR_TENSOR_API Pattern<Constant> Filled(double value) {
  return Is<Constant>().Where([value](const Constant& constant) {
    const NDArray& data = constant->data;
    if (data->size() == 0 || data->dtype().is_string()) return false;
    const std::size_t width = data->dtype().bytes();
    if (data->bytes().substr(width) != data->bytes().substr(0, data->nbytes() - width)) return false;
    const NDArray first = NDArray::FromBytes({}, data->dtype(), data->bytes().substr(0, width));
    if (data->dtype() == DataType::Float(32)) return first->values<float>()[0] == detail::Narrow(value);
    if (data->dtype() == DataType::Float(64)) return first->values<double>()[0] == value;
    return detail::ReadElements(*first)[0].number() == value;
  });
}

}  // namespace pattern
}  // namespace reflir
