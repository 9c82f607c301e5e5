// The expressions directly inside an expression, and the variables that it leaves unbound.
#pragma once

#include <algorithm>
#include <cstddef>
#include <reflir/algo/walk.hpp>
#include <reflir/analysis/free_variables.hpp>
#include <reflir/impl/structure/stack.hpp>
#include <reflir/ir/op.hpp>
#include <utility>

namespace reflir {
namespace detail {

/// `expr` as a T if that is its exact type. Null for any other, including a subtype of T, which may have more fields.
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
      if constexpr (detail::Handle<Field>) {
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

/// Traverses expressions depth first, with an explicit stack. `enter(expr, push)` is called each time that an
/// expression is met, so skipping shared nodes is up to the caller. `enter` either returns false to skip the
/// expression, or calls `push` for each operand to visit, in order, and returns true. `leave(expr)` is then called
/// after those operands.
template <class Enter, class Leave>
void DepthFirst(const ExprNode* root, Enter enter, Leave leave) {
  Stack<std::pair<const ExprNode*, bool>> stack;
  const auto push = [&](const ExprNode* operand) { stack.push_back({operand, false}); };
  for (push(root); !stack.empty();) {
    const auto [expr, opened] = stack.Pop();
    if (opened) {
      leave(expr);
      continue;
    }
    stack.push_back({expr, true});
    const std::size_t first = stack.size();
    if (enter(expr, push)) {
      std::reverse(stack.begin() + first, stack.end());
    } else {
      stack.PopTo(first - 1);
    }
  }
}

/// A DepthFirst that visits all the operands of each expression for which `enter(expr)` is true.
template <class Enter, class Leave = void (*)(const ExprNode*)>
void OperandsFirst(
    const ExprNode* root, Enter enter, Leave leave = [](const ExprNode* /*expr*/) {}) {
  const auto push_operands = [&](const ExprNode* expr, auto push) {
    if (!enter(expr)) return false;
    ForEachOperand(*expr, push);
    return true;
  };
  DepthFirst(root, push_operands, leave);
}

}  // namespace detail

/// The free variables of `expr`: those results of FreeVariables that are a Var.
[[nodiscard]] REFLIR_TENSOR_API Array<Var> FreeVars(const Expr& expr);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/operands.ipp>
#endif
