// Defines what <reflir/ir/syntax.hpp> declares.
#pragma once

#include <cstddef>
#include <reflir/ir/syntax.hpp>
#include <string>

namespace reflir::detail {

/// Prints what follows `Conv(`: the arguments, and then the attributes by name.
inline void PrintCall(const CallNode& call, TextPrinter& printer) {
  printer.Cover("args");
  for (std::size_t i = 0; i < call.args.size(); ++i) {
    if (i != 0) printer.Text(", ");
    printer.Item("args", i);
  }
  const OpNode* op = call.op.as<OpNode>();
  if (op != nullptr && op->attrs_type != nullptr && call.attrs.defined() &&
      call.attrs->GetTypeKey() == op->attrs_type->key) {
    printer.Keywords("attrs", call.args.empty() ? "" : ", ");
  }
  printer.Text(")");
  printer.Rest();
}

inline void ParseCall(TextParser& parser) {
  const Any callee = parser.Peek("op");
  const TypeInfo* attrs_type = callee.as<OpNode>() != nullptr ? callee.as<OpNode>()->attrs_type : nullptr;
  while (!parser.Accept(")")) {
    if (attrs_type == nullptr || !parser.Keywords("attrs", *attrs_type)) parser.Item("args");
    if (parser.Accept(",")) continue;
    if (!parser.Accept(")")) parser.Fail("',' or ')'");
    break;
  }
  parser.Rest();
}

/// The result of `infer()`, or null if inference fails. Types are inferred before printing, so that the text does not
/// depend on which of them happened to be cached.
template <class Infer>
ObjectRef TypedOrNull(Infer infer) {
  try {
    return infer();
  } catch (const Error&) {
    return nullptr;
  }
}

/// `expr` with its types. Null if it holds a GlobalVar, which has a type only within a module.
inline ObjectRef TypedForText(const Expr& expr) {
  const auto look = [](const ObjectRef& node) {
    return node->IsInstance<GlobalVarNode>() ? WalkAction::kStop : WalkAction::kContinue;
  };
  return TypedOrNull([&]() -> ObjectRef { return Walk(expr, look) ? Typed(expr) : nullptr; });
}

/// The call's type, for the comment beside it. A fresh dimension such as "?17" is shown as "?", since its number
/// differs from one inference to the next.
inline std::string TypeComment(const CallNode& call) {
  std::string comment;
  for (const char c : call.checked_type_.defined() ? Repr(call.checked_type_) : "") {
    if (!IsDigit(c) || !comment.ends_with('?')) comment += c;
  }
  return comment;
}

REFLIR_REGISTER_SYNTAX(CallNode, {{{"$op(", {.label = "name"}}, {}, &PrintCall, &ParseCall}},
                       {.comment = &TypeComment});

REFLIR_REGISTER_SYNTAX(ExprNode, {}, {.prepare = &TypedForText});

REFLIR_REGISTER_SYNTAX(ModuleNode, {}, {.prepare = [](const Module& module) {
                         return TypedOrNull([&] { return InferType(module); });
                       }});

REFLIR_REGISTER_SYNTAX(TensorTypeNode, {{{"$dtype[...]"}, {{"ranked", false}}}});

REFLIR_REGISTER_SYNTAX(DimExprNode, {{{"$lhs + $rhs", {.precedence = 10}}, {{"op", DimOp::kAdd}}},
                                     {{"$lhs - $rhs", {.precedence = 10}}, {{"op", DimOp::kSub}}},
                                     {{"$lhs*$rhs", {.precedence = 20}}, {{"op", DimOp::kMul}}},
                                     {{"$lhs/$rhs", {.precedence = 20}}, {{"op", DimOp::kFloorDiv}}},
                                     {{"$lhs%$rhs", {.precedence = 20}}, {{"op", DimOp::kFloorMod}}},
                                     {{"min($lhs, $rhs)"}, {{"op", DimOp::kMin}}},
                                     {{"max($lhs, $rhs)"}, {{"op", DimOp::kMax}}},
                                     {{"broadcast_dim($lhs, $rhs)"}, {{"op", DimOp::kBroadcast}}},
                                     {{"nonzero_or($lhs, $rhs)"}, {{"op", DimOp::kNonzeroOr}}}});

}  // namespace reflir::detail
