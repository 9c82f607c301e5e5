// Defines what <reflir/ir/expr.hpp> declares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/ir/expr.hpp>
#include <string_view>
#include <utility>

namespace reflir {

REFLIR_TENSOR_API const Node<TypeNode>& ExprNode::CheckedType() const {
  if (!checked_type_.defined()) throw Error("this ", GetTypeKey(), " has no type yet; call InferType first");
  return *checked_type_;
}

REFLIR_TENSOR_API void ExprNode::ThrowWrongType(std::string_view expected) const {
  if (const UnknownTypeNode* unknown = checked_type_.as<UnknownTypeNode>()) {
    throw TypeError("expected a ", expected, " but the type is unknown: ", Printable(unknown->reason));
  }
  throw TypeError("expected a ", expected, " but found the ", checked_type_->GetTypeKey(), ' ', Repr(checked_type_));
}

REFLIR_REGISTER_NODE(ExprNode);

REFLIR_REGISTER_NODE(VarNode);

REFLIR_REGISTER_NODE(GlobalVarNode);

REFLIR_REGISTER_NODE(ConstantNode);

REFLIR_TENSOR_API ObjectRef OpNode::DefaultAttrs() const {
  return attrs_type != nullptr ? ObjectRef(detail::Adopt{}, detail::Lifetime::NewDefault(*attrs_type)) : nullptr;
}

REFLIR_TENSOR_API String CallNode::OfOutput(std::size_t index, const String& first, const Array<String>& others) const {
  detail::CheckIndex(index, num_outputs, "a call's list of outputs");
  if (index == 0) return first;
  return index <= others.size() ? others[index - 1] : String();
}

REFLIR_REGISTER_NODE(CallNode);

REFLIR_REGISTER_NODE(TupleNode);

REFLIR_REGISTER_NODE(TupleGetItemNode);

REFLIR_REGISTER_NODE(IfNode);

REFLIR_REGISTER_NODE(FunctionNode);

REFLIR_TENSOR_API bool CallNode::IsPure() const {
  const OpNode* callee = op.as<OpNode>();
  if (callee == nullptr) return false;
  if (!callee->pure && (callee->is_pure_call == nullptr || !callee->is_pure_call(*this))) return false;
  // Dropout is random unless its third input, training_mode, is absent or the constant false.
  if (callee->name == "Dropout" && args.size() > 2 && args[2].defined()) {
    const ConstantNode* training = args.items()[2].as<ConstantNode>();
    return training != nullptr && training->data->bytes() == std::string_view("\0", 1);
  }
  for (const Any& arg : args.items()) {  // NOLINT(readability-use-anyofallof)
    if (arg.as<FunctionNode>() != nullptr || arg.as<GlobalVarNode>() != nullptr) return false;
  }
  return true;
}

namespace detail {

/// Makes a T and lets `fill` write to it. The node is new, so this skips the search for caches that CopyOnWrite does.
template <class T, class Fill>
Ref<T> MakeExpr(Span& span, Fill fill) {
  Ref<T> expr = Make<T>();
  T& node = *const_cast<T*>(expr.get());
  node.span = std::move(span);
  fill(node);
  return expr;
}

}  // namespace detail

REFLIR_TENSOR_API Var MakeVar(String name, Type type_annotation, Span span) {
  return detail::MakeExpr<VarNode>(span, [&](VarNode& var) {
    var.name = std::move(name);
    var.type_annotation = std::move(type_annotation);
  });
}

REFLIR_TENSOR_API GlobalVar MakeGlobalVar(String name, Span span) {
  return detail::MakeExpr<GlobalVarNode>(span, [&](GlobalVarNode& var) { var.name = std::move(name); });
}

REFLIR_TENSOR_API Constant MakeConstant(NDArray data, ConstantOptions options) {
  return detail::MakeExpr<ConstantNode>(options.span, [&](ConstantNode& constant) {
    constant.data = detail::Needed(data, "a constant's data");
    constant.name = std::move(options.name);
    constant.kvs = std::move(options.kvs);
  });
}

REFLIR_TENSOR_API Call MakeCall(Expr op, Array<Expr> args, ObjectRef attrs, CallOptions options) {
  if (options.num_outputs < 0) throw ValueError("a call cannot have ", options.num_outputs, " outputs");
  return detail::MakeExpr<CallNode>(options.span, [&](CallNode& call) {
    call.op = detail::Needed(op, "a call's operator");
    call.args = std::move(args);
    call.attrs = std::move(attrs);
    call.num_outputs = options.num_outputs;
    call.name = std::move(options.name);
    call.storage = std::move(options.storage);
    call.other_names = std::move(options.other_names);
    call.other_storages = std::move(options.other_storages);
  });
}

REFLIR_TENSOR_API Tuple MakeTuple(Array<Expr> fields, Span span) {
  return detail::MakeExpr<TupleNode>(span, [&](TupleNode& tuple) { tuple.fields = std::move(fields); });
}

REFLIR_TENSOR_API TupleGetItem MakeTupleGetItem(Expr tuple, std::int32_t index, Span span) {
  return detail::MakeExpr<TupleGetItemNode>(span, [&](TupleGetItemNode& item) {
    item.tuple = detail::Needed(tuple, "a tuple");
    item.index = index;
  });
}

REFLIR_TENSOR_API Let MakeLet(Var var, Expr value, Expr body, Span span) {
  return detail::MakeExpr<LetNode>(span, [&](LetNode& let) {
    let.var = detail::Needed(var, "a let's variable");
    let.value = detail::Needed(value, "a let's value");
    let.body = detail::Needed(body, "a let's body");
  });
}

REFLIR_TENSOR_API If MakeIf(Expr cond, Expr true_branch, Expr false_branch, Span span) {
  return detail::MakeExpr<IfNode>(span, [&](IfNode& choice) {
    choice.cond = detail::Needed(cond, "a condition");
    choice.true_branch = detail::Needed(true_branch, "a branch");
    choice.false_branch = detail::Needed(false_branch, "a branch");
  });
}

REFLIR_TENSOR_API Function MakeFunction(Array<Var> params, Expr body, FunctionOptions options) {
  return detail::MakeExpr<FunctionNode>(options.span, [&](FunctionNode& function) {
    function.params = std::move(params);
    function.body = detail::Needed(body, "a function's body");
    function.ret_annotation = std::move(options.ret_annotation);
    function.unused = std::move(options.unused);
    function.attrs = std::move(options.attrs);
  });
}

}  // namespace reflir
