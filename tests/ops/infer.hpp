// Short ways to make calls and read their types.
#pragma once

#include <reflir/ir/infer_type.hpp>

#include "support/check.hpp"

namespace reflir::ops_support {

using Ints = std::vector<std::int64_t>;

inline Expr Input(Array<Dim> shape, DataType dtype = DataType::Float(32)) {
  return MakeVar("x", MakeTensorType(std::move(shape), dtype));
}
inline Expr List(const Ints& values) { return MakeConstant(NDArray::FromValues({std::ssize(values)}, values)); }
inline Expr Number(std::int64_t value) { return MakeConstant(NDArray::Scalar(value)); }

inline Expr Apply(std::string_view name, Array<Expr> args, std::initializer_list<NamedValue> attrs = {},
                  CallOptions options = {.name = "y"}) {
  const Op op = GetOp(name);
  return MakeCall(op, std::move(args), attrs.size() != 0 ? MakeNode(op->attrs_type->key, attrs) : nullptr,
                  std::move(options));
}

/// The printed type of a call named "y".
inline std::string Infer(std::string_view name, Array<Expr> args, std::initializer_list<NamedValue> attrs = {}) {
  return Repr(InferType(Apply(name, std::move(args), attrs)));
}

}  // namespace reflir::ops_support
