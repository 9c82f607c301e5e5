// Defines what <reflir/transform/passes/transposes.hpp> declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <reflir/impl/tensor/passes/module_runner.hpp>
#include <reflir/impl/tensor/passes/transposed_regions.hpp>
#include <reflir/transform/passes/transposes.hpp>
#include <utility>
#include <vector>

namespace reflir {
namespace detail::passes {

/// Moves a Transpose from the operands of an elementwise call to its result: `Transpose(x) + c` becomes `Transpose(x +
/// c2)`, where `c2` is the constant `c` transposed back.
inline Expr TransposedLast(const Call& call, const Call& transpose, const Array<Expr>& unshared) {
  const Ints order = OrderOf(transpose);
  if (order.empty()) return nullptr;
  const auto is_alike = [&](const Expr& arg) {
    return AsCallOf(arg, "Transpose") && OrderOf(Downcast<Call>(arg)) == order;
  };
  for (const Expr& arg : call->args) {
    if (arg.defined() && arg != transpose && !Covers(transpose, ShapeOf(arg))) return nullptr;
    if (!is_alike(arg) && !IsOneNumber(arg) && !arg->IsInstance<ConstantNode>()) return nullptr;
  }
  Array<Expr> args;
  for (const Expr& arg : call->args) {
    if (is_alike(arg) || IsOneNumber(arg)) {
      args.push_back(is_alike(arg) ? Downcast<Call>(arg)->args[0] : arg);
      continue;
    }
    const auto constant = Downcast<Constant>(arg);
    Ints shape = constant->data->shape();
    shape.insert(shape.begin(), order.size() - shape.size(), 1);
    const Call moved = CallOp("Transpose", {MakeConstant(constant->data.Reshaped(shape), {.kvs = constant->kvs})},
                              {{"perm", Inverse(order)}});
    const bool is_freed = std::find(unshared.begin(), unshared.end(), arg) != unshared.end();
    args.push_back(FoldedFor(arg, "transposed", moved, is_freed ? Array<Expr>{arg} : Array<Expr>()));
    if (!args.back().defined()) return nullptr;
  }
  return CallOp("Transpose", {CallLike(call, args)}, {{"perm", order}});
}

/// Recognises Reshape(Transpose(Reshape(x))) as a swap of the last two axes. PyTorch's exporter merges the leading axes
/// before such a swap, and then splits them again.
inline Expr LastTwoSwapped(const Expr& x, const Call& transpose, const Expr& result) {
  if (RankOf(x) < 2 || OrderOf(transpose) != Ints{0, 2, 1}) return nullptr;
  Ints order(RankOf(x));
  std::iota(order.begin(), order.end(), 0);
  for (const std::size_t from_end : {1, 2}) {
    if (!ProvablyEqual((*ShapeOf(x))[order.size() - from_end], (*ShapeOf(transpose))[from_end])) return nullptr;
  }
  std::swap(order.back(), order[order.size() - 2]);
  return IfShapedLike(result, CallOp("Transpose", {x}, {{"perm", order}}));
}

inline std::vector<Rule> TransposeRules() {
  using namespace pattern;
  const Capture<Expr> x;
  const Capture<Call> call;
  const Capture<Call> transpose;
  const Capture<Array<Expr>> unshared;
  const auto own = SingleUse(transpose & CallOf("Transpose"));
  const auto any = Anything();
  return {
      {"sink_transpose",
       call & CallOf(OpsIn(kElementwise)).Args(Items(own, any, any) | Items(any, own, any) | Items(any, any, own)) &
           UnsharedOperands<ConstantNode>(unshared),
       [=](const Matched& m) { return TransposedLast(m[call], m[transpose], m[unshared]); }},
      {"batched_transpose", call & CallOf("Reshape", transpose & CallOf("Transpose", CallOf("Reshape", x, any)), any),
       [=](const Matched& m) { return LastTwoSwapped(m[x], m[transpose], m[call]); }}};
}

/// A step that drops the transposes around whole regions, and then applies the rules.
inline AnyPass::Step AfterRegions(std::vector<Rule> rules) {
  const Pass regions = StandardPass("regions", [](const Function& whole) { return TransposedRegions(whole).Run(); });
  return [regions, sweep = StandardPass("rules", std::move(rules))](const ObjectRef& root, Diagnostics& diagnostics) {
    return sweep.step()(regions.step()(root, diagnostics).root, diagnostics);
  };
}

}  // namespace detail::passes

REFLIR_TENSOR_API Pass MoveTransposes() {
  using namespace detail::passes;
  const AnyPass::Step step = AfterRegions(Together({KeepingTypes(TransposeRules()), ReshapeRules()}));
  return BasicPass<ModuleNode>(AnyPass("move_transposes", step).Promising(detail::kStandardPass));
}

REFLIR_REGISTER_PASS("move_transposes", &MoveTransposes);

}  // namespace reflir
