// The standard passes on graphs of 10,000 to 1,000,000 nodes. It prints CPU time per node, as a ratio to that of the
// smallest graph, and exits with 1 if a ratio is over the limit. Quadratic growth would give 100.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <reflir/eval/kernel.hpp>
#include <reflir/ops.hpp>
#include <reflir/transform.hpp>

namespace reflir {
namespace {

/// The smallest graph fits in the processor's caches and the largest does not, which costs a constant factor.
constexpr double kLimit = 3;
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

double SecondsPerNode(std::size_t nodes, int repeats) {
  const std::size_t blocks = nodes / kNodesPerBlock;
  const Module module = Chain(blocks);
  double best = 1e9;
  for (int i = 0; i < repeats; ++i) {
    const std::clock_t start = std::clock();
    const Module result = Optimize(module);
    best = std::min(best, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    std::size_t calls = 0;
    Walk(result, [&](const ObjectRef& node) { calls += node->IsInstance<CallNode>() ? 1 : 0; });
    if (calls != 4 * blocks) throw Error("expected Dense, Relu, Add and Sigmoid in each block, but ", calls, " calls");
  }
  return best / static_cast<double>(nodes);
}

int Run() {
  RegisterKernel("Neg", {.run = &Negate});
  double baseline = 0;
  bool linear = true;
  std::printf("%9s %10s %12s %7s\n", "nodes", "CPU s", "us per node", "ratio");
  for (const auto& [nodes, repeats] : {std::pair{10'000, 9}, {100'000, 3}, {1'000'000, 1}}) {
    const double time = SecondsPerNode(nodes, repeats);
    if (baseline == 0) baseline = time;
    linear = linear && time / baseline <= kLimit;
    std::printf("%9d %10.3f %12.2f %7.2f\n", nodes, time * nodes, time * 1e6, time / baseline);
  }
  return linear ? 0 : 1;
}

}  // namespace
}  // namespace reflir

int main() { return reflir::Run(); }
