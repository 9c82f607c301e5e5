// The expressions directly inside an expression, and the variables that it leaves unbound.
#pragma once

#include <algorithm>
#include <cstddef>
#include <reflir/algo/walk.hpp>
#include <reflir/ir/op.hpp>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

/// Null for a subtype, which may have more fields.
template <class T>
const T* Exactly(const ExprNode& expr) {
  return expr.GetTypeInfo().hash() == TypeInfoOf<T>().hash() ? static_cast<const T*>(&expr) : nullptr;
}

}  // namespace detail

/// Calls `visit(const ExprNode*)` for each operand that is not null, in field order. A call's operator counts.
/// For an expression type of your own, the operands are the nearest expressions in its fields.
template <class Visit>
void ForEachOperand(const ExprNode& expr, Visit visit) {
  const auto each = [&]<class... Fields>(const Fields&... fields) {
    const auto one = [&]<class Field>(const Field& field) {
      if constexpr (std::derived_from<Field, ObjectRef>) {
        if (field.defined()) visit(static_cast<const ExprNode*>(field.get()));
      } else {
        for (const Any& item : field.items()) {
          if (item.defined()) visit(static_cast<const ExprNode*>(item.object()));
        }
      }
    };
    (one(fields), ...);
  };
  // The commonest types are spelt out for speed.
  if (const auto* call = detail::Exactly<CallNode>(expr)) return each(call->op, call->args);
  if (expr.IsInstance<VarNode>() || expr.IsInstance<ConstantNode>() || expr.IsInstance<OpNode>()) return;
  if (const auto* item = detail::Exactly<TupleGetItemNode>(expr)) return each(item->tuple);
  if (const auto* tuple = detail::Exactly<TupleNode>(expr)) return each(tuple->fields);
  if (const auto* let = detail::Exactly<LetNode>(expr)) return each(let->var, let->value, let->body);
  Walk(GetRef(&expr), [&](const ObjectRef& node) {
    const ExprNode* operand = node.as<ExprNode>();
    if (operand == nullptr || operand == &expr) return WalkAction::kContinue;
    visit(operand);
    return WalkAction::kSkip;
  });
}

namespace detail {

/// Calls `finish` for `root` and each operand under it that `is_done` does not know, operands first.
template <class IsDone, class Enter, class Finish>
void OperandsFirst(const Expr& root, IsDone is_done, Enter enter, Finish finish) {
  std::vector<std::pair<Expr, bool>> stack{{root, false}};
  while (!stack.empty()) {
    const auto [expr, opened] = std::move(stack.back());
    stack.pop_back();
    if (is_done(expr)) continue;
    if (opened) {
      finish(expr);
    } else if (enter(expr)) {
      stack.emplace_back(expr, true);
      const auto first = static_cast<std::ptrdiff_t>(stack.size());
      ForEachOperand(*expr, [&](const ExprNode* operand) { stack.emplace_back(GetRef(operand), false); });
      std::reverse(stack.begin() + first, stack.end());
    }
  }
}

}  // namespace detail

/// The variables in `expr` that no function or let inside it defines, in the order in which a walk meets them.
[[nodiscard]] inline Array<Var> FreeVars(const Expr& expr) {
  std::vector<Var> met;
  std::unordered_set<Var> bound;
  Walk(expr, [&](const ObjectRef& node) {
    if (const VarNode* var = node.as<VarNode>()) met.push_back(GetRef(var));
    if (const LetNode* let = node.as<LetNode>()) bound.insert(let->var);
    if (const FunctionNode* function = node.as<FunctionNode>())
      bound.insert(function->params.begin(), function->params.end());
  });
  std::erase_if(met, [&](const Var& var) { return bound.contains(var); });
  return met;
}

}  // namespace reflir
