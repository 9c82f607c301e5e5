// Defines what <reflir/transform/passes/constants.hpp> declares.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <reflir/impl/tensor/eval/convert.hpp>
#include <reflir/impl/tensor/passes/fold_work.hpp>
#include <reflir/impl/tensor/passes/growth.hpp>
#include <reflir/transform/passes/constants.hpp>
#include <vector>

namespace reflir {
namespace detail::passes {

/// Whether a call is pure and has only constant arguments. A constant with `kvs`, such as a packed one, may not mean
/// what its data says, so it does not count. DequantizeLinear is not folded, since that would undo quantisation.
inline bool IsFoldable(const Call& call) {
  const auto is_plain = [](const Any& arg) {
    return !arg.defined() || (arg.as<ConstantNode>() != nullptr && arg.as<ConstantNode>()->kvs.empty());
  };
  return std::ranges::all_of(call->args.items(), is_plain) && call->num_outputs > 0 && IsPure(call) &&
         call->op.as<OpNode>()->name != "DequantizeLinear";
}

/// Estimates the work of folding a call: the bytes that it reads or writes, whichever is more, plus its
/// multiplications.
inline double WorkOf(const Call& call, const std::vector<NDArray>& inputs) {
  const String& op = call->op.as<OpNode>()->name;
  if (op == "Shape" || op == "Size") return 0;
  const TupleTypeNode* tuple = call->checked_type_.as<TupleTypeNode>();
  const Type first = tuple != nullptr ? tuple->fields[0] : call->checked_type();
  const TensorTypeNode* tensor = first.as<TensorTypeNode>();
  double read = 0;
  for (const NDArray& input : inputs) read += input.defined() ? static_cast<double>(input->nbytes()) : 0;
  if (tensor == nullptr || tensor->dtype.is_void()) return read;
  // A Range of unknown length may be of any length. A NonZero may give an index for each axis of each element.
  if (op == "Range" && !SmallCount(tensor->shape, PTRDIFF_MAX)) return 0x1p64;
  if (op == "NonZero") return read + static_cast<double>(sizeof(std::int64_t) * inputs[0]->size() * inputs[0]->ndim());
  const double results = BytesOf(first) / static_cast<double>(tensor->dtype.bytes());
  return std::max(read, BytesOf(call->checked_type())) + Multiplications(*call, inputs, results);
}

/// Whether each float lies in the range of the integer type. ONNX leaves the others undefined, and CPUs differ.
inline bool CastIsDefined(const NDArray& input, DataType to) {
  if (!to.is_integer() || input->dtype().is_integer() || input->dtype().is_bool() || input->dtype().is_string())
    return true;
  const double limit = std::ldexp(1.0, to.is_int() ? to.bits() - 1 : to.bits());
  const NDArray numbers = kernels::Convert(input, DataType::Float(64));
  return std::ranges::all_of(numbers->values<double>(), [&](double number) {
    return IsFinite(number) && std::trunc(number) >= (to.is_int() ? -limit : 0) && number < limit;
  });
}

inline bool RuntimesAgreeOn(const Call& call, const std::vector<NDArray>& inputs) {
  const String& op = call->op.as<OpNode>()->name;
  const TensorTypeNode* result = call->checked_type_.as<TensorTypeNode>();
  if (op == "Cast" || op == "CastLike") return result != nullptr && CastIsDefined(inputs[0], result->dtype);
  // ONNX has QuantizeLinear divide in the type of its scale, or in `precision`, and ONNX Runtime divides in float32.
  return op != "QuantizeLinear" ||
         (inputs[1]->dtype() == DataType::Float(32) && GetAttr(AttrsOf(call), "precision").cast<std::int64_t>() <= 1);
}

/// Evaluates a call of constants. Returns null if that would exceed a budget, fails, or gives a result on which
/// runtimes disagree. `freed` is the bytes of the arguments that nothing else reads.
inline Expr Folded(const Call& call, double freed, FoldOptions options) {
  std::vector<NDArray> inputs;
  for (const Expr& arg : call->args) inputs.push_back(arg.defined() ? arg.as<ConstantNode>()->data : NDArray());
  const auto limit = static_cast<double>(std::max(options.max_bytes, BytesOf(inputs)));
  if (BytesOf(call->checked_type()) > limit || !CanEvaluateCall(call, inputs)) return nullptr;
  const bool is_budgeted = options.max_bytes <= FoldOptions().max_bytes;
  if (is_budgeted && !GrowthBudget::Allows(StoredBytes(call->checked_type()) - freed)) return nullptr;
  if (!FoldWork().Affords(WorkOf(call, inputs))) return nullptr;
  if (!RuntimesAgreeOn(call, inputs)) return nullptr;
  std::vector<NDArray> results;
  try {
    results = EvaluateCall(call, inputs);
  } catch (const Error&) {
    return nullptr;  // The call may be in a branch that never runs. If it does run, it reports this itself.
  }
  // If a Resize keeps the shape, ONNX Runtime copies the input whatever the scales are, and ONNX's reference does not.
  if (call->op.as<OpNode>()->name == "Resize" && results[0]->shape() == inputs[0]->shape()) return nullptr;
  const double text = TextBytesOf(results);
  if (text > 0 && (text > std::max(limit, TextBytesOf(inputs)) || !FoldWork().Affords(text))) return nullptr;
  Array<Expr> constants;
  for (const NDArray& result : results) {
    constants.push_back(MakeConstant(result, {.name = call->output_name(constants.size()), .span = call->span}));
  }
  const Expr folded = constants.size() == 1 ? constants[0] : MakeTuple(constants);
  if (BytesOf(InferType(folded)) > limit) return nullptr;
  return !is_budgeted || GrowthBudget::TrySpend(StoredBytes(folded->checked_type()) + text - freed) ? folded : nullptr;
}

inline std::vector<Rule> FoldingRules(FoldOptions options) {
  using namespace pattern;
  const Capture<Call> call;
  const Capture<Array<Expr>> unshared;
  const Capture<Tuple> tuple;
  const Capture<std::int32_t> index;
  return {{"evaluate", call.Where(&IsFoldable) & UnsharedOperands<ConstantNode>(unshared),
           [=](const Matched& m) { return Folded(m[call], GrowthBudget::BytesOf(m[unshared]), options); }},
          {"tuple_item", Field(&TupleGetItemNode::tuple, tuple) & Field(&TupleGetItemNode::index, index),
           [=](const Matched& m) { return m[tuple]->fields[m[index]]; }}};
}

}  // namespace detail::passes

REFLIR_TENSOR_API Pass FoldConstants(FoldOptions options) {
  return detail::StandardPass("fold_constants", detail::passes::FoldingRules(options));
}

REFLIR_REGISTER_PASS("fold_constants", [] { return FoldConstants(); });

}  // namespace reflir
