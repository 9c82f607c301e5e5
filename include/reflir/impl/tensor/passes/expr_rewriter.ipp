// Defines what <reflir/transform/expr_rewriter.hpp> declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/tensor/ir/declared_types.hpp>
#include <reflir/impl/tensor/ir/type_of.hpp>
#include <reflir/transform/expr_rewriter.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

REFLIR_TENSOR_API Call CallOp(std::string_view name, Array<Expr> args, std::initializer_list<NamedValue> attrs) {
  const Op op = GetOp(name);
  if (attrs.size() == 0) return MakeCall(op, std::move(args));
  if (op->attrs_type == nullptr) throw AttributeError(detail::Quoted(name), " has no attributes");
  return MakeCall(op, std::move(args), MakeNode(op->attrs_type->key, attrs));
}

REFLIR_TENSOR_API bool IsPure(const Call& call) { return call->IsPure(); }

namespace detail {

REFLIR_TENSOR_API bool KeepsType(const Type& before, const Type& after) {
  const auto same_size = [&](const Dim& a, const Dim& b) {
    return ProvablyEqual(a, b) || HasFreshDim(a) || HasFreshDim(b);
  };
  std::vector<std::pair<Type, Type>> pending{{before, after}};
  PointerMap<bool, PointerPair> met;
  const auto add = [&](const Array<Type>& a, const Array<Type>& b) {
    if (a.size() != b.size()) return false;
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (!std::exchange(met[{a[i].get(), b[i].get()}], true)) pending.emplace_back(a[i], b[i]);
    }
    return true;
  };
  while (!pending.empty()) {
    const auto [a, b] = std::move(pending.back());
    pending.pop_back();
    if (a.same_as(b) || a->IsInstance<UnknownTypeNode>()) continue;
    if (a->GetTypeKey() != b->GetTypeKey()) return false;
    if (const TensorTypeNode* old = a.as<TensorTypeNode>()) {
      const TensorTypeNode* now = b.as<TensorTypeNode>();
      if (old->dtype != now->dtype && !old->dtype.is_void()) return false;
      if (old->ranked && !(now->ranked && std::equal(old->shape.begin(), old->shape.end(), now->shape.begin(),
                                                     now->shape.end(), same_size))) {
        return false;
      }
    } else if (const TupleTypeNode* tuple = a.as<TupleTypeNode>()) {
      if (!add(tuple->fields, b.as<TupleTypeNode>()->fields)) return false;
    } else if (const FuncTypeNode* function = a.as<FuncTypeNode>()) {
      const FuncTypeNode* other = b.as<FuncTypeNode>();
      if (!add(function->arg_types, other->arg_types) || !add({function->ret_type}, {other->ret_type})) return false;
    } else if (!StructuralEqual(a, b)) {
      return false;
    }
  }
  return true;
}

/// Whether two operands look the same to a type rule: they have the same type and the same known elements.
inline bool LooksSameToInference(const Any& before, const Any& after) {
  if (before.object() == after.object()) return true;
  const ExprNode* a = before.as<ExprNode>();
  const ExprNode* b = after.as<ExprNode>();
  if (a == nullptr || b == nullptr || a->IsInstance<ConstantNode>() || b->IsInstance<ConstantNode>()) return false;
  const TensorTypeNode* old = a->checked_type_.as<TensorTypeNode>();
  const TensorTypeNode* now = b->checked_type_.as<TensorTypeNode>();
  if (old == nullptr || now == nullptr) return false;
  if (old == now) return !old->elements_.defined() || OwnsElements(*a) == OwnsElements(*b);
  const auto same_size = [](const Any& x, const Any& y) {
    const IntImmNode* size = x.as<IntImmNode>();
    return x.object() == y.object() ||
           (size != nullptr && y.as<IntImmNode>() != nullptr && size->value == y.as<IntImmNode>()->value);
  };
  return old->dtype == now->dtype && old->ranked == now->ranked && !old->elements_.defined() &&
         !now->elements_.defined() && std::ranges::equal(old->shape.items(), now->shape.items(), same_size);
}

REFLIR_TENSOR_API void CarryType(const ObjectRef& original, const ObjectRef& copy) {
  const CallNode* old = original.as<CallNode>();
  const CallNode* now = copy.as<CallNode>();
  if (old == nullptr || now == nullptr || !old->checked_type_.defined() || !old->op.same_as(now->op) ||
      !old->op->IsInstance<OpNode>() || !old->attrs.same_as(now->attrs) || old->num_outputs != now->num_outputs) {
    return;
  }
  if (std::ranges::equal(old->args.items(), now->args.items(), &LooksSameToInference))
    now->checked_type_.SetIfEmpty(old->checked_type_);
}

}  // namespace detail

REFLIR_TENSOR_API ObjectRef ExprRewriter::Begin(const ObjectRef& root) const {
  if (root->IsInstance<ModuleNode>()) return InferType(Downcast<Module>(root));
  return root->IsInstance<ExprNode>() ? ObjectRef(detail::Typed(Downcast<Expr>(root))) : root;
}

REFLIR_TENSOR_API void ExprRewriter::Prepare(const ObjectRef& node) const {
  const ExprNode* expr = node.as<ExprNode>();
  if (expr != nullptr && !expr->checked_type_.defined()) InferType(GetRef(expr));
}

REFLIR_TENSOR_API void ExprRewriter::Rebuilt(const ObjectRef& original, const ObjectRef& copy) const {
  detail::CarryType(original, copy);
}

REFLIR_TENSOR_API ObjectRef ExprRewriter::Inherit(const ObjectRef& node, const ObjectRef& replacement) const {
  const ExprNode* old = node.as<ExprNode>();
  const CallNode* call = replacement.as<CallNode>();
  if (old == nullptr || (call == nullptr && !replacement->IsInstance<ConstantNode>())) {
    return Rewriter::Inherit(node, replacement);
  }
  Expr result = Downcast<Expr>(replacement);
  const String name = detail::OwnName(result);
  bool copied = false;
  if (!name.empty())
    ForEachOperand(*old, [&](const ExprNode* operand) { copied |= detail::OwnName(GetRef(operand)) == name; });
  if (copied) result = WithAttrs(result, {{"name", ""}, {"span", nullptr}});
  if (copied && call != nullptr) result = WithAttrs(result, {{"storage", ""}});
  const TupleGetItemNode* item = node.as<TupleGetItemNode>();
  if (item != nullptr && (copied || name.empty())) {
    result = WithAttrs(
        result, {{"name", detail::OwnName(GetRef(item))}, {"span", result->span ? result->span : item->tuple->span}});
  }
  return Rewriter::Inherit(node, result);
}

REFLIR_TENSOR_API void ExprRewriter::Check(const ObjectRef& node, const ObjectRef& replacement) const {
  const ExprNode* old = node.as<ExprNode>();
  if (old == nullptr) return;
  const Type type = InferType(Downcast<Expr>(replacement));
  if (detail::LooksSameToInference(node, replacement) || detail::KeepsType(old->checked_type(), type)) return;
  throw TypeError("it changed the type of ", detail::Describe(*old), " from ", Repr(old->checked_type()), " to ",
                  Repr(type));
}

}  // namespace reflir
