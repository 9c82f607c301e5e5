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

/// Infers all types under `expr` and returns it. If a let variable has a cached type that no longer matches its value,
/// this returns a typed copy with new let variables instead.
REFLIR_TENSOR_API Expr Typed(const Expr& expr);

/// Whether `test` holds for the root or an expression under it. The search follows only operands, which is much quicker
/// than a walk through every attribute and type.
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

/// Fills `checked_type_` wherever it is missing under `expr`, and returns the type of `expr`.
///
///     const Expr x = MakeVar("x", MakeTensorType({"n", 3, 4}, DataType::Float(32)));
///     const Type type = InferType(MakeCall(GetOp("Flatten"), {x}));  // float32[n, 12]
///
/// An error names the value, its operator and its input types.
REFLIR_TENSOR_API Type InferType(const Expr& expr);

/// Returns the module with every expression typed. The result is the same node unless a GlobalVar or a let variable had
/// to be replaced by one of the right type.
[[nodiscard]] REFLIR_TENSOR_API Module InferType(const Module& module);

/// The shape of `expr` as numbers, after inferring any missing types. Throws if the type is not a tensor type, is
/// unknown, or has a dimension that is not a constant.
[[nodiscard]] REFLIR_TENSOR_API std::vector<std::int64_t> GetShape(const Expr& expr);

/// The dtype of `expr`, after inferring any missing types. Throws if the type is not a tensor type or is unknown.
[[nodiscard]] REFLIR_TENSOR_API DataType GetDataType(const Expr& expr);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/infer_type.ipp>
#endif
