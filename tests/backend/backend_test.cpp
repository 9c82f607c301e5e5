#include <reflir/backend.hpp>
#include <vector>

#include "support/check.hpp"

namespace reflir::backend_test {

Expr Input() { return MakeVar("x", MakeTensorType({"n", 4}, DataType::Float(32))); }
Map<String, NDArray> Feeds() { return {{"x", NDArray::FromValues<float>({1, 4}, {1, -2, 3, -4})}}; }

std::vector<float> Result(const Reflector& graph) {
  const NDArray result = graph.Run(Feeds()).at(graph.OutputNames()[0]);
  return {result->values<float>().begin(), result->values<float>().end()};
}

TEST_CASE("depth does not matter to a back end") {
  test::OnSmallStack([] {
    constexpr int kDepth = 6000;
    Expr chain = Input();
    for (int i = 0; i < kDepth; ++i) chain = CallOp(i % 1000 == 500 ? "Abs" : "Neg", {chain});
    const Reflector graph = Reflector(ModuleFromExpr(chain)).FixSizes({{"n", 1}});
    const Reflector split = Partition(graph, [](const ReflectorNode& node) { return node.op() == "Neg"; });
    CHECK(split.module()->functions.size() == 8);
    CHECK(Result(split) == Result(graph));
    CHECK(Result(graph.ToFloat16()) == Result(graph));
    CHECK(graph.Cut({graph.FindAllNodes()[10]}, {}).size() == kDepth - 9);
    CHECK(PlanMemory(graph).arena_bytes == 64);
    CHECK(Repr(CostOf(Reflector(ModuleFromExpr(chain))).peak_bytes) == "16*n");
  });
}

TEST_CASE("a pattern's calls run on its target") {
  static std::vector<std::size_t> sizes;
  RegisterTarget("counting", [](std::string_view bytes, const Map<String, NDArray>& feeds,
                                const std::vector<std::string>& outputs) {
    sizes.push_back(Reflector(Downcast<Module>(LoadBinary(bytes))).size());
    return GetTarget("cpu")(bytes, feeds, outputs);
  });
  const Reflector graph(ModuleFromExpr(CallOp("Neg", {CallOp("Relu", {CallOp("Neg", {Input()})})})));
  const Reflector split = Partition(graph, {pattern::CallOf("Relu", pattern::CallOf("Neg"))}, {.target = "counting"});
  CHECK(Result(split) == std::vector<float>{0, -2, 0, -4});
  CHECK(sizes == std::vector<std::size_t>{3});
  CHECK(FunctionAsModel(split.module(), "counting_0")->Lookup("main")->attrs.size() == 1);
}

TEST_CASE("a tensor is padded to whole blocks, and back") {
  const NDArray plain = NDArray::FromValues<int>({3, 2}, {1, 2, 3, 4, 5, 6});
  const NDArray packed = Relayout(plain, Layout("CW"), Layout("CW2c"));
  CHECK(StructuralEqual(packed, NDArray::FromValues<int>({2, 2, 2}, {1, 3, 2, 4, 5, 0, 6, 0})));
  CHECK(StructuralEqual(Relayout(packed, Layout("CW2c"), Layout("CW"), {{"C", 3}}), plain));
  CHECK_ERROR(ValueError, Layout("CW2h"), "'h' at position 4");
}

}  // namespace reflir::backend_test
