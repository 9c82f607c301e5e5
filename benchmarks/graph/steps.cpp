// One step of a back end on one deep chain, in a process of its own.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <reflir/backend.hpp>
#include <reflir/eval/kernel.hpp>
#include <reflir/ops.hpp>
#include <reflir/transform.hpp>
#include <string>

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
Module Chain(std::size_t blocks, const Dim& rows) {
  std::size_t count = 0;
  const auto call = [&](std::string_view op, const Array<Expr>& args) -> Expr {
    return MakeCall(GetOp(op), args, nullptr, {.name = StrCat('v', count++)});
  };
  const auto floats = [&](const std::vector<std::int64_t>& shape) -> Expr {
    const std::vector<float> values(shape.size() == 1 ? 2 : 4, 1 + static_cast<float>(count) / 0x1p20F);
    return MakeConstant(NDArray::FromValues(shape, values), {.name = StrCat('v', count++)});
  };
  const Var input = MakeVar("x", MakeTensorType({rows, 2}, DataType::Float(32)));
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

std::size_t CallsIn(const Module& module) {
  std::size_t calls = 0;
  Walk(module, [&](const ObjectRef& node) { calls += node->IsInstance<CallNode>() ? 1 : 0; });
  return calls;
}

/// Each step starts from the module, so the time of a Reflector's index is included.
void Run(const std::string& step, std::size_t nodes, double seconds) {
  RegisterKernel("Neg", {.run = &Negate});
  const std::size_t blocks = nodes / kNodesPerBlock;
  const Module module = Chain(blocks, step == "fix_sizes" ? Dim("n") : Dim(4));
  const std::size_t calls = CallsIn(module);
  const auto supported = [](const ReflectorNode& node) { return node.op() != "Sigmoid"; };
  bench::Meter meter(seconds);
  const auto time = [&](auto work) { return meter.Run([&] { return work(Reflector(module)); }); };
  const std::map<std::string, std::function<bool()>> steps{
      // Each block is left with Dense, Relu, Add and Sigmoid.
      {"optimize", [&] { return CallsIn(meter.Run([&] { return Optimize(module); })) == 4 * blocks; }},
      {"fuse",
       [&] {
         return CallsIn(meter.Run([&] { return RunPasses(module, StandardPasses({}, FusionPasses())); }).module) ==
                4 * blocks;
       }},
      {"fix_sizes",
       [&] {
         return GetShape(time([](const Reflector& graph) {
                           return graph.FixSizes({{"n", 4}});
                         })
                             .module()
                             ->Lookup("main")
                             ->body)[0] == 4;
       }},
      {"cut",
       [&] {
         return CallsIn(time([](const Reflector& graph) { return graph.Cut({"x"}, {}); }).module()) == calls - blocks;
       }},
      {"to_float16",
       [&] { return CallsIn(time([](const Reflector& graph) { return graph.ToFloat16(); }).module()) > calls; }},
      {"partition",
       [&] {
         return time([&](const Reflector& graph) { return Partition(graph, supported); }).module()->functions.size() ==
                blocks + 1;
       }},
      {"cost",
       [&] { return ProvablyEqual(time([](const Reflector& graph) { return CostOf(graph); }).macs, 16 * blocks); }},
      {"plan_memory", [&] { return time([](const Reflector& graph) { return PlanMemory(graph); }).arena_bytes > 0; }}};
  bench::Require(steps.contains(step), "there is no step " + step);
  while (meter.wants_more()) bench::Require(steps.at(step)(), step + " gave a wrong result");
  meter.Print(static_cast<std::int64_t>(blocks * kNodesPerBlock));
}

}  // namespace
}  // namespace reflir

int main(int argc, char** argv) try {
  bench::Require(argc == 4, "the arguments are STEP NODES SECONDS");
  reflir::Run(argv[1], std::stoull(argv[2]), std::stod(argv[3]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
