// Loads the plugin that its argument names, runs the plugin's pass, and evaluates the fused graph.
#include <cmath>
#include <iostream>
#include <reflir/eval/evaluate.hpp>
#include <reflir/ops/elementwise.hpp>
#include <reflir/plugin.hpp>
#include <reflir/transform/pass.hpp>

using namespace reflir;

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: silu_host PLUGIN\n";
    return 2;
  }
  LoadPlugin(argv[1]);

  const Var x = MakeVar("x", MakeTensorType({"n"}, DataType::Float(32)));
  const Expr y = MakeCall(GetOp("Mul"), {CallOp("Sigmoid", {x}), x}, nullptr, {.name = "y"});
  const PassResult fused = RunPasses(ModuleFromExpr(y), {GetPass("fuse_silu")}, {.verify = true, .dump = &std::cout});

  const NDArray result = Evaluate(fused.module, {{"x", NDArray::FromValues<float>({2}, {0, 2})}})["y"];
  const bool right = result->at<float>({0}) == 0 && std::abs(result->at<float>({1}) - 1.761594F) < 1e-5F;
  return right && pattern::CallOf("Silu", x).Match(fused.module->Lookup("main")->body) ? 0 : 1;
}
