// Reflector on a small residual net: load, query, edit, cut, draw and run it. Run it from the project's root.
#include <cmath>
#include <iostream>
#include <numeric>
#include <reflir/caffe2.hpp>
#include <reflir/eval.hpp>
#include <reflir/graph.hpp>
#include <stdexcept>

using namespace reflir;

namespace {

using Sizes = std::vector<std::int64_t>;

void Expect(bool condition, const char* what) {
  if (!condition) throw std::logic_error(what);
}

/// Small positive numbers, in place of trained weights or a real image.
NDArray MadeUp(const ReflectorNode& input) {
  NDArray array = NDArray::Empty(GetShape(input.expr()), DataType::Float(32));
  float angle = 0;
  for (float& value : array.mutable_values<float>()) value = 0.05F * std::abs(std::sin(++angle));
  return array;
}

void Query(const Reflector& graph) {
  // The net writes the blob "block" three times. Each write is a value, and the last has the blob's name.
  const auto writes = graph.FindAllNodes([](const ReflectorNode& node) { return node.storage() == "block"; });
  for (const ReflectorNode& node : writes)
    std::cout << node.name() << " = " << node.op() << ": " << node.type() << '\n';
  Expect(writes.size() == 3 && writes.back() == graph.FindNode("block"), "three writes");
  Expect(graph.FindNextNode(writes[0]) == writes[1], "the Sum follows the Conv");
  Expect(graph.FindNode("pool").users().size() == 2, "the branch and the shortcut read the pool");
  Expect(graph.FindInput("image") && graph.FindOutput("probabilities") && !graph.FindInput("pool"), "the interface");

  const Subgraph block = graph.FindSubgraph({"pool", "block"});
  Reflector(block.ToModule()).DumpGraph();
  Expect(block.nodes().size() == 6 && block.outputs().size() == 1, "the residual block");
}

void Edit(Reflector& graph) {
  const ReflectorNode old_block = graph.FindNode("block");
  std::cout << "pool: " << graph.GetAttrs("pool") << '\n';
  graph.SetAttrs("pool", {{"strides", Sizes{4, 4}}});
  Expect(GetShape(graph.GetNode(old_block).expr()) == Sizes{1, 16, 8, 8}, "the users have new shapes");
  Expect(GetShape(old_block.expr()) == Sizes{1, 16, 16, 16}, "a held node keeps the old graph");

  const Module before = graph.module();
  try {
    graph.SetAttrs("branch1@1", {{"strides", Sizes{2, 2}}});  // The branch would no longer match the shortcut.
  } catch (const TypeError& error) {
    std::cout << "refused: " << error.what() << '\n';
  }
  Expect(graph.module().same_as(before), "a failed edit changes nothing");

  const Expr features = graph.FindNode("features").expr();
  graph.ReplaceAllUses("features", MakeCall(GetOp("Tanh"), {features}, nullptr, {.name = "squashed"}));
  Expect(graph.FindNode("scores").inputs()[0].name() == "squashed", "a call was inserted");
}

void BindAndRun(Reflector& graph) {
  Map<String, NDArray> weights;
  for (const ReflectorNode& weight : graph.Weights()) weights.Set(weight.name(), MadeUp(weight));
  graph.BindInputs(weights);
  const Map<String, NDArray> feeds{{"image", MadeUp(graph.FindInput("image"))}};
  const Map<String, NDArray> values = graph.Run(feeds, {.outputs = {"pool", "probabilities"}});
  const std::span<const float> probabilities = values["probabilities"]->values<float>();
  Expect(std::abs(std::accumulate(probabilities.begin(), probabilities.end(), 0.0) - 1) < 1e-5, "they sum to 1");

  Reflector stem;
  stem.Import(graph.Export("pool"));
  Expect(StructuralEqual(stem.Run(feeds)["pool"], values["pool"]), "the exported stem computes the same");
  std::cout << stem.ToDot();
}

}  // namespace

int main() {
  const std::filesystem::path folder = "examples/models/residual";
  Reflector graph;
  graph.LoadGraph(folder / "predict_net.pbtxt", {.inputs = LoadInputTypes(folder / "inputs.json")});
  Query(graph);
  Edit(graph);
  BindAndRun(graph);
  graph.ResetGraph();
  Expect(graph.empty(), "nothing is left");
}
