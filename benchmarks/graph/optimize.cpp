// The standard passes on one deep chain, in a process of its own. It also compiles with the headers of the first
// release.
#include <algorithm>
#include <cstdio>
#include <reflir/eval/kernel.hpp>
#include <reflir/ops.hpp>
#include <reflir/transform.hpp>

#include "harness.hpp"

namespace reflir {
namespace {

constexpr std::size_t kNodesPerBlock = 20;

/// The one kernel that these graphs need. The evaluator's would add much to the build and nothing to the measure.
std::vector<NDArray> Negate(const KernelContext& context) {
  NDArray result = context.NewOutput();
  std::ranges::transform(context.input(0)->values<float>(), result.mutable_values<float>().begin(), std::negate());
  return {result};
}

/// One deep chain of named values, in blocks that each give every pass something to do.
Module Chain(std::size_t blocks) {
  std::size_t count = 0;
  const auto call = [&](std::string_view op, const Array<Expr>& args) -> Expr {
    return MakeCall(GetOp(op), args, nullptr, {.name = StrCat('v', count++)});
  };
  const auto floats = [&](const std::vector<std::int64_t>& shape) -> Expr {
    const std::vector<float> values(shape.size() == 1 ? 2 : 4, static_cast<float>(count + 1));
    return MakeConstant(NDArray::FromValues(shape, values), {.name = StrCat('v', count++)});
  };
  const Var input = MakeVar("x", MakeTensorType({4, 2}, DataType::Float(32)));
  Expr x = input;
  Array<Expr> unused;
  for (std::size_t i = 0; i < blocks; ++i) {
    const Expr dense = call("Dense", {x, floats({2, 2})});
    unused.push_back(call("Tanh", {dense}));
    const Expr ones = floats({2});
    x = call("BatchNormalization", {call("Identity", {dense}), ones, floats({2}), floats({2}), ones});
    x = call("Mul", {x, call("Neg", {floats({2})})});
    x = call("Reshape", {call("Flatten", {x}), call("Shape", {x})});
    x = call("Transpose", {call("Transpose", {x})});
    x = call("Add", {call("Relu", {x}), call("Relu", {x})});
    x = call("Sigmoid", {x});
  }
  if (count != blocks * kNodesPerBlock) throw Error("the graph has ", count, " nodes");
  return InferType(ModuleFromExpr(MakeFunction({input}, x, {.unused = unused})));
}

void Run(std::size_t nodes, double seconds) {
  RegisterKernel("Neg", {.run = &Negate});
  const std::size_t blocks = nodes / kNodesPerBlock;
  const Module module = Chain(blocks);
  bench::Meter meter(seconds);
  while (meter.wants_more()) {
    std::size_t calls = 0;
    Walk(meter.Run([&] { return Optimize(module); }),
         [&](const ObjectRef& node) { calls += node->IsInstance<CallNode>() ? 1 : 0; });
    bench::Require(calls == 4 * blocks, "each block should be left with Dense, Relu, Add and Sigmoid");
  }
  meter.Print(static_cast<std::int64_t>(blocks * kNodesPerBlock));
}

}  // namespace
}  // namespace reflir

int main(int argc, char** argv) try {
  bench::Require(argc == 3, "the arguments are NODES SECONDS");
  reflir::Run(std::stoull(argv[1]), std::stod(argv[2]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
