// Type and shape inference.
#pragma once

#include <cstdint>
#include <reflir/algo/match.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/structure/stack.hpp>
#include <reflir/ir/module.hpp>
#include <reflir/ir/operands.hpp>
#include <reflir/reflect/attrs.hpp>
#include <vector>

namespace reflir {
namespace detail {

/// `expr` with all its types, or a copy with fresh let variables if the old ones have stale types.
REFLIR_TENSOR_API Expr Typed(const Expr& expr);

/// Whether `test` holds for the root or an expression under it. It follows only operands, which is much quicker than a
/// walk through every attribute and type.
template <class Test>
bool HasOperand(const ExprNode& root, Test test) {
  AddressSet<> met;
  Stack<const ExprNode*> pending;
  for (pending.push_back(&root); !pending.empty();) {
    const ExprNode* expr = pending.Pop();
    if (test(expr)) return true;
    ForEachOperand(*expr, [&](const ExprNode* operand) {
      if (!operand->IsInstance<OpNode>() && met.Add(operand)) pending.push_back(operand);
    });
  }
  return false;
}

}  // namespace detail

/// Fills `checked_type_` wherever it is missing under `expr`, and returns the type of `expr`. Errors name the
/// value, its operator and its input types.
REFLIR_TENSOR_API Type InferType(const Expr& expr);

/// The module with every expression typed. It is the same node unless a GlobalVar or a let variable had to be
/// replaced by one of the right type.
[[nodiscard]] REFLIR_TENSOR_API Module InferType(const Module& module);

/// Infers what is missing. Throws if the type is no tensor, is unknown, or has a dimension that is not a constant.
[[nodiscard]] REFLIR_TENSOR_API std::vector<std::int64_t> GetShape(const Expr& expr);

/// Infers what is missing. Throws if the type is no tensor or is unknown.
[[nodiscard]] REFLIR_TENSOR_API DataType GetDataType(const Expr& expr);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/infer_type.ipp>
#endif
