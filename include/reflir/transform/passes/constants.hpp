// Computing calls whose arguments are all constants.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/eval/evaluate_call.hpp>
#include <reflir/transform/pass.hpp>
#include <vector>

namespace reflir {

struct FoldOptions {
  /// A call stays if its results take more bytes than this and more than its arguments do.
  std::size_t max_bytes = std::size_t{1} << 20;
};

namespace detail::passes {

/// The least that a value of this type takes. It is a double because the product may be huge.
inline double BytesOf(const Type& type) {
  const TupleTypeNode* tuple = type.as<TupleTypeNode>();
  double total = 0;
  for (const Type& field : tuple != nullptr ? tuple->fields : Array<Type>{type}) {
    const TensorTypeNode* tensor = field.as<TensorTypeNode>();
    if (tensor == nullptr) continue;
    auto bytes = static_cast<double>(tensor->dtype.bytes());
    for (const Dim& dim : tensor->shape)
      bytes *= as_const_int(dim) != nullptr ? static_cast<double>(*as_const_int(dim)) : 0;
    total += bytes;
  }
  return total;
}

/// A constant with notes may not mean what its data says. Dequantised weights would undo a model's quantisation.
inline bool IsFoldable(const Call& call) {
  const auto is_plain = [](const Any& arg) {
    return !arg.defined() || (arg.as<ConstantNode>() != nullptr && arg.as<ConstantNode>()->kvs.empty());
  };
  return std::ranges::all_of(call->args.items(), is_plain) && call->num_outputs > 0 && IsPure(call) &&
         call->op.as<OpNode>()->name != "DequantizeLinear";
}

inline Expr Folded(const Call& call, FoldOptions options) {
  std::vector<NDArray> inputs;
  std::size_t input_bytes = 0;
  for (const Expr& arg : call->args) {
    inputs.push_back(arg.defined() ? arg.as<ConstantNode>()->data : NDArray());
    if (arg.defined()) input_bytes += inputs.back()->nbytes();
  }
  const auto limit = static_cast<double>(std::max(options.max_bytes, input_bytes));
  if (BytesOf(call->checked_type()) > limit || !CanEvaluateCall(call, inputs)) return nullptr;
  Array<Expr> constants;
  try {
    for (const NDArray& result : EvaluateCall(call, inputs)) {
      constants.push_back(MakeConstant(result, {.name = call->output_name(constants.size()), .span = call->span}));
    }
  } catch (const Error&) {
    return nullptr;  // The call may be in a branch that never runs. If it does run, it reports this itself.
  }
  const Expr folded = constants.size() == 1 ? constants[0] : MakeTuple(constants);
  return BytesOf(InferType(folded)) <= limit ? folded : nullptr;
}

}  // namespace detail::passes

/// It uses the evaluator's kernels, and leaves the calls that have none.
[[nodiscard]] inline Pass FoldConstants(FoldOptions options = {}) {
  using namespace pattern;
  const Capture<Call> call;
  const Capture<Tuple> tuple;
  const Capture<std::int32_t> index;
  return {"fold_constants",
          {{"evaluate", call.Where(&detail::passes::IsFoldable),
            [=](const Matched& m) { return detail::passes::Folded(m[call], options); }},
           {"tuple_item", Field(&TupleGetItemNode::tuple, tuple) & Field(&TupleGetItemNode::index, index),
            [=](const Matched& m) { return m[tuple]->fields[m[index]]; }}}};
}

REFLIR_REGISTER_PASS("fold_constants", [] { return FoldConstants(); });

}  // namespace reflir
