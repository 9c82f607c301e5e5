// Defines what <reflir/graph/node.hpp> declares.
#pragma once

#include <cstdint>
#include <memory>
#include <reflir/graph/node.hpp>
#include <reflir/impl/tensor/model/describe.hpp>
#include <utility>
#include <vector>

namespace reflir {

REFLIR_TENSOR_API Call ReflectorNode::call() const { return GetRef(detail::ExprAs<CallNode>(Step().expr)); }

REFLIR_TENSOR_API ReflectorNode ReflectorNode::untyped_input() const {
  return {index_, type()->IsInstance<UnknownTypeNode>() ? Step().untyped_input : detail::kNoValue};
}

REFLIR_TENSOR_API String ReflectorNode::op() const { return is_input() ? "Input" : detail::OperatorOf(Step().expr); }

REFLIR_TENSOR_API bool ReflectorNode::is_opaque() const { return detail::OpaqueAttrsOf(Step().expr).defined(); }

REFLIR_TENSOR_API std::vector<ReflectorNode> ReflectorNode::inputs() const {
  std::vector<ReflectorNode> nodes;
  for (const detail::ValueId input : Index().InputsOf(Step())) nodes.push_back({index_, input});
  return nodes;
}

REFLIR_TENSOR_API std::vector<ReflectorNode> ReflectorNode::users() const {
  std::vector<ReflectorNode> nodes;
  for (const std::uint32_t user : Index().UsersOf(id_)) {
    const auto [first, count] = index_->steps()[user].values;
    for (detail::ValueId i = 0; i < count; ++i) nodes.push_back({index_, first + i});
  }
  return nodes;
}

REFLIR_TENSOR_API Map<String, Any> ReflectorNode::attrs() const {
  return detail::AttrsOf(Step().expr, detail::WhichAttrs::kAll);
}

REFLIR_TENSOR_API ReflectorNode::ReflectorNode(std::shared_ptr<const detail::GraphIndex> index, detail::ValueId id)
    : index_(id != detail::kNoValue ? std::move(index) : nullptr), id_(id) {}

REFLIR_TENSOR_API const detail::GraphIndex& ReflectorNode::Index() const {
  if (!defined()) detail::ThrowNull("ReflectorNode");
  return *index_;
}

REFLIR_TENSOR_API detail::ValueId NodeName::In(const detail::GraphIndex& index) const {
  if (node_.index_.get() == &index) return node_.id_;
  if (!node_.defined()) return index.Lookup(name_);
  // A generated name such as "%3" is only a position, which may belong to another value in another graph. So a node is
  // looked up by name only after an edit or if the name is its own, and otherwise by its expression.
  const ExprNode* old = node_.Step().expr;
  const bool is_edited = node_.index_->history == index.history && detail::HoldsName(old);
  if (is_edited) return index.Lookup(name_);
  if (detail::HoldsName(old) && detail::OwnName(old, node_.output_index()) == name_) {
    const detail::ValueId id = index.Lookup(name_);
    const detail::GraphIndex::Step& step = index.StepOf(id);
    if (index.values()[id].name != name_ || detail::OwnName(step.expr, id - step.values.first) == name_) return id;
  }
  const auto [first, count] = index.Find(old);
  if (count == 0) {
    throw KeyError("the unnamed value ", detail::Quoted(name_), " is from before an edit; find it again");
  }
  return first + static_cast<detail::ValueId>(node_.output_index());
}

}  // namespace reflir
