// Defines what <reflir/ir/expr_functor.hpp> declares.
#pragma once

#include <reflir/impl/rules/deep_call.hpp>
#include <reflir/ir/expr_functor.hpp>

namespace reflir {
namespace detail {

/// Calls `visit(type, field name)` for the types that an expression declares.
template <class Visit>
void ForEachAnnotation(const Object* expr, Visit visit) {
  if (expr->IsInstance<VarNode>()) visit(static_cast<const VarNode*>(expr)->type_annotation, "type_annotation");
  if (expr->IsInstance<FunctionNode>()) visit(static_cast<const FunctionNode*>(expr)->ret_annotation, "ret_annotation");
}

}  // namespace detail

REFLIR_TENSOR_API void ExprVisitor::VisitExpr(const Expr& expr) {
  const Expr root = expr;  // NOLINT(performance-unnecessary-copy-initialization): an overload may reset it.
  if (!root.defined()) return;
  const auto enter = [&](const ExprNode* met) {
    const Expr node = GetRef(met);
    if (visited_.contains(node)) return false;
    if (PreVisit(node)) return true;
    visited_.insert(node);
    return false;
  };
  detail::OperandsFirst(root.get(), enter, [&](const ExprNode* met) {
    if (const Expr node = GetRef(met); visited_.insert(node).second) ExprFunctor::VisitExpr(node);
  });
}

REFLIR_TENSOR_API void ExprVisitor::VisitExprDefault_(const Object* op) {
  detail::ForEachAnnotation(op, [&](const Type& type, const char* /*field*/) {
    if (type.defined()) VisitType(type);
  });
}

REFLIR_TENSOR_API Expr ExprMutator::VisitExpr(const Expr& expr) {
  const Expr root = expr;  // NOLINT(performance-unnecessary-copy-initialization): an overload may reset it.
  if (!root.defined()) return nullptr;
  const auto enter = [&](const ExprNode* met) {
    const Expr node = GetRef(met);
    if (results_.contains(node)) return false;
    if (PreVisit(node)) return true;
    results_.emplace(node, node);
    return false;
  };
  detail::OperandsFirst(root.get(), enter, [&](const ExprNode* met) {
    if (const Expr node = GetRef(met); !results_.contains(node)) results_.emplace(node, ExprFunctor::VisitExpr(node));
  });
  return results_.at(root);
}

REFLIR_TENSOR_API Expr ExprMutator::VisitExprDefault_(const Object* op) {
  const auto operand = [&](const ObjectRef& node) -> ObjectRef {
    if (node.get() == op) return nullptr;
    return node->IsInstance<ExprNode>() ? VisitExpr(Downcast<Expr>(node)) : nullptr;
  };
  bool changed = false;
  ForEachOperand(static_cast<const ExprNode&>(*op),
                 [&](const ExprNode* node) { changed = changed || VisitExpr(GetRef(node)).get() != node; });
  auto result = Downcast<Expr>(changed ? detail::RewriteGraph(GetRef(op), operand, {}) : GetRef(op));
  detail::ForEachAnnotation(op, [&](const Type& type, const char* field) {
    const Type visited = type.defined() ? VisitType(type) : type;
    if (!visited.same_as(type)) result = WithAttrs(result, {{field, visited}});
  });
  return result;
}

}  // namespace reflir
