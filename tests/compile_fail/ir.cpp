// Mistakes in using the tensor IR.
#include <reflir/ir/expr.hpp>

const reflir::TensorTypeNode* TypeOf(const reflir::Expr& expr) {
#ifdef CASE_TYPE_AS_NON_TYPE  // expect: type_as<T> needs a type node, such as TensorTypeNode
  static_cast<void>(expr->type_as<reflir::CallNode>()->args);
#endif
  return expr->type_as<reflir::TensorTypeNode>();
}
