// Defines what <reflir/ir/operands.hpp> declares.
#pragma once

#include <reflir/impl/structure/stack.hpp>
#include <reflir/ir/operands.hpp>

namespace reflir {

REFLIR_TENSOR_API Array<Var> FreeVars(const Expr& expr) {
  Array<Var> vars;
  for (const ObjectRef& variable : FreeVariables(expr)) {
    if (variable->IsInstance<VarNode>()) vars.push_back(Downcast<Var>(variable));
  }
  return vars;
}

}  // namespace reflir
