// Short ways to write tensor expressions.
#pragma once

#include <reflir/ir/op.hpp>

namespace test {

inline reflir::Var Input(reflir::Array<reflir::Dim> shape) {
  return reflir::MakeVar("x", reflir::MakeTensorType(std::move(shape), reflir::DataType::Float(32)));
}

inline reflir::Expr Relu(const reflir::Expr& x) {
  static const reflir::Op kRelu = reflir::GetOp("Relu");
  return reflir::MakeCall(kRelu, {x});
}

inline reflir::Expr Sum(const reflir::Expr& a, const reflir::Expr& b) {
  return reflir::MakeCall(reflir::GetOp("Sum"), {a, b});
}

}  // namespace test
