// Classes with a virtual function for each kind of expression, as TVM's passes are written.
#pragma once

#include <reflir/algo/match.hpp>
#include <reflir/algo/rewrite.hpp>
#include <reflir/impl/rules/deep_call.hpp>
#include <reflir/ir/operands.hpp>
#include <reflir/reflect/attrs.hpp>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace reflir {

template <class Signature>
class ExprFunctor;

/// Calls the VisitExpr_ overload for an expression's kind, and passes the other arguments on. It visits operands only
/// where your overloads do, and their recursion may go to any depth. It has no memo, so a shared node is visited once
/// for each path to it. Use ExprVisitor or ExprMutator when nothing needs passing down.
template <class Result, class... Args>
class ExprFunctor<Result(const Expr&, Args...)> {
 public:
  ExprFunctor() = default;
  ExprFunctor(const ExprFunctor&) = default;
  ExprFunctor& operator=(const ExprFunctor&) = default;
  virtual ~ExprFunctor() = default;

  Result operator()(const Expr& expr, Args... args) { return VisitExpr(expr, std::forward<Args>(args)...); }

  /// Calls the VisitExpr_ for the expression's kind.
  virtual Result VisitExpr(const Expr& expr, Args... args) {
    const auto to = [&]<class T>(std::type_identity<T> /*kind*/) {
      return [&](const T& node) -> Result { return this->VisitExpr_(&node, std::forward<Args>(args)...); };
    };
    using std::type_identity;
    return detail::DeepCall([&]() -> Result {
      return Match(expr, to(type_identity<VarNode>{}), to(type_identity<GlobalVarNode>{}),
                   to(type_identity<ConstantNode>{}), to(type_identity<OpNode>{}), to(type_identity<CallNode>{}),
                   to(type_identity<TupleNode>{}), to(type_identity<TupleGetItemNode>{}), to(type_identity<LetNode>{}),
                   to(type_identity<IfNode>{}), to(type_identity<FunctionNode>{}), [&](const ExprNode& node) -> Result {
                     return VisitExprDefault_(&node, std::forward<Args>(args)...);
                   });
    });
  }

  /// Override the overloads that you need. The others call VisitExprDefault_.
  // NOLINTBEGIN(readability-identifier-naming): TVM's names.
  virtual Result VisitExpr_(const VarNode* op, Args... args) {
    return VisitExprDefault_(op, std::forward<Args>(args)...);
  }
  virtual Result VisitExpr_(const GlobalVarNode* op, Args... args) {
    return VisitExprDefault_(op, std::forward<Args>(args)...);
  }
  virtual Result VisitExpr_(const ConstantNode* op, Args... args) {
    return VisitExprDefault_(op, std::forward<Args>(args)...);
  }
  virtual Result VisitExpr_(const OpNode* op, Args... args) {
    return VisitExprDefault_(op, std::forward<Args>(args)...);
  }
  virtual Result VisitExpr_(const CallNode* op, Args... args) {
    return VisitExprDefault_(op, std::forward<Args>(args)...);
  }
  virtual Result VisitExpr_(const TupleNode* op, Args... args) {
    return VisitExprDefault_(op, std::forward<Args>(args)...);
  }
  virtual Result VisitExpr_(const TupleGetItemNode* op, Args... args) {
    return VisitExprDefault_(op, std::forward<Args>(args)...);
  }
  virtual Result VisitExpr_(const LetNode* op, Args... args) {
    return VisitExprDefault_(op, std::forward<Args>(args)...);
  }
  virtual Result VisitExpr_(const IfNode* op, Args... args) {
    return VisitExprDefault_(op, std::forward<Args>(args)...);
  }
  virtual Result VisitExpr_(const FunctionNode* op, Args... args) {
    return VisitExprDefault_(op, std::forward<Args>(args)...);
  }

  /// Called for each overload that you do not override, and for expression types of your own. It throws a TypeError.
  virtual Result VisitExprDefault_(const Object* op, Args... /*args*/) {
    throw TypeError("this ExprFunctor has no VisitExpr_ for ", op->GetTypeKey());
  }
  // NOLINTEND(readability-identifier-naming)
};

/// Calls VisitExpr_ once for each distinct expression, after its operands, at any depth. Inside an overload,
/// VisitExpr on an operand therefore does nothing. An instance remembers what it has visited.
class ExprVisitor : public ExprFunctor<void(const Expr&)> {
 public:
  /// Visits the expressions under `expr` and then `expr` itself, skipping any that this visitor has already visited.
  REFLIR_TENSOR_API void VisitExpr(const Expr& expr) final;

  /// Called on the way down. Return false to skip this expression and whatever is reached only through it.
  virtual bool PreVisit(const Expr& /*expr*/) { return true; }

  /// Called by the default overloads for a variable's annotation and a function's.
  virtual void VisitType(const Type& /*type*/) {}

  REFLIR_TENSOR_API void VisitExprDefault_(const Object* op) override;

 private:
  std::unordered_set<Expr> visited_;
};

/// Like ExprVisitor, but each overload returns a replacement for its node. The overload gets the original node, and
/// VisitExpr on one of that node's operands looks up the operand's replacement.
///
///     class DropRelu : public ExprMutator {
///       Expr VisitExpr_(const CallNode* call) override {
///         return call->op.same_as(GetOp("Relu")) ? VisitExpr(call->args[0]) : ExprMutator::VisitExpr_(call);
///       }
///     };
///
/// The default overloads return the node itself when no operand changed, and otherwise a copy with the same names and
/// span and no `checked_type_`.
class ExprMutator : public ExprFunctor<Expr(const Expr&)> {
 public:
  /// The same as VisitExpr.
  Expr Mutate(const Expr& expr) { return VisitExpr(expr); }

  /// Returns the replacement of `expr`, which is computed once and then remembered.
  REFLIR_TENSOR_API Expr VisitExpr(const Expr& expr) final;

  /// Called on the way down. Return false to leave this expression as it is.
  virtual bool PreVisit(const Expr& /*expr*/) { return true; }

  /// Called by the default overloads for a variable's annotation and a function's.
  virtual Type VisitType(const Type& type) { return type; }

  REFLIR_TENSOR_API Expr VisitExprDefault_(const Object* op) override;

 private:
  std::unordered_map<Expr, Expr> results_;
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/expr_functor.ipp>
#endif
