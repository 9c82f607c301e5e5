// A plugin that adds an operator with its type rule and kernel, and a pass that fuses calls into it.
#include <algorithm>
#include <cmath>
#include <reflir/eval/kernel.hpp>
#include <reflir/plugin.hpp>
#include <reflir/transform/pass.hpp>

REFLIR_PLUGIN();

using namespace reflir;
using namespace reflir::pattern;

Type SiluType(const TypeContext& context) {
  if (context.dtype(0) != DataType::Float(32)) throw TypeError("the input must be float32");
  return context.type(0);
}
REFLIR_REGISTER_OP("Silu").describe("x * sigmoid(x)").set_num_inputs(1).set_type_rule(&SiluType);

std::vector<NDArray> RunSilu(const KernelContext& context) {
  NDArray result = context.NewOutput();
  std::ranges::transform(context.input(0)->values<float>(), result.mutable_values<float>().begin(),
                         [](float x) { return x / (1 + std::exp(-x)); });
  return {result};
}
REFLIR_REGISTER_KERNEL("Silu", {.run = &RunSilu});

Pass FuseSilu() {
  const Capture<Expr> x;
  const auto gated = Commutative("Mul", x & HasDtype(DataType::Float(32)), SingleUse(CallOf("Sigmoid", x)));
  return {"fuse_silu", {{"silu", gated, [=](const Matched& m) { return CallOp("Silu", {m[x]}); }}}};
}
REFLIR_REGISTER_PASS("fuse_silu", &FuseSilu);
