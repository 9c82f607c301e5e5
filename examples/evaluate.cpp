// Evaluating a module with a kernel and a target of our own, and exporting it. Another source file of the program
// includes <reflir/eval.hpp>.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <reflir/eval/evaluate.hpp>
#include <reflir/eval/target.hpp>
#include <reflir/formats/onnx/export.hpp>
#include <reflir/serial/binary.hpp>
#include <string>
#include <string_view>
#include <vector>

using namespace reflir;

REFLIR_REGISTER_OP("Twice").set_num_inputs(1).set_type_rule([](const TypeContext& context) { return context.type(0); });

std::vector<NDArray> Twice(const KernelContext& context) {
  NDArray result = context.NewOutput();
  std::ranges::transform(context.input(0)->values<float>(), result.mutable_values<float>().begin(),
                         [](float x) { return 2 * x; });
  return {result};
}
REFLIR_REGISTER_KERNEL("Twice", {.run = &Twice, .dtypes = {DataType::Float(32)}});

Map<String, NDArray> RunOnSimulator(std::string_view graph, const Map<String, NDArray>& feeds,
                                    const std::vector<std::string>& outputs) {
  return Evaluate(Downcast<ModuleNode>(LoadBinary(graph)), feeds, outputs);
}
REFLIR_REGISTER_TARGET("simulator", &RunOnSimulator);

int main() {
  const Expr x = MakeVar("x", MakeTensorType({"n"}, DataType::Float(32)));
  const Expr relu = MakeCall(GetOp("Relu"), {x}, nullptr, {.name = "relu"});
  const Module module = ModuleFromExpr(MakeCall(GetOp("Twice"), {relu}, nullptr, {.name = "y"}));
  const NDArray tensor = NDArray::FromValues<float>({2}, {-1, 3});

  Map<String, NDArray> results = Evaluate(module, {{"x", tensor}}, {"relu"});
  if (!std::ranges::equal(results["relu"]->values<float>(), std::vector<float>{0, 3})) return EXIT_FAILURE;

  results = GetTarget("simulator")(SaveBinary(module), {{"x", tensor}}, {});
  if (!std::ranges::equal(results["y"]->values<float>(), std::vector<float>{0, 6})) return EXIT_FAILURE;

  const auto path = std::filesystem::temp_directory_path() / StrCat("reflir-example-", std::random_device()(), ".onnx");
  ExportOnnx(module, path, {.opset = 13});
  return std::filesystem::remove(path) ? EXIT_SUCCESS : EXIT_FAILURE;
}
