#include <reflir/formats/caffe2/import.hpp>
#include <reflir/graph.hpp>
#include <set>
#include <sstream>

#include "support/check.hpp"
#include "support/paths.hpp"

namespace reflir::reflector_test {

using Sizes = std::vector<std::int64_t>;

Reflector Net(const std::string& name) {
  const std::filesystem::path folder = test::SharedPath("data/caffe2/" + name);
  Reflector graph;
  graph.LoadGraph(folder / "predict_net.pb", {.inputs = LoadInputTypes(folder / "inputs.json")});
  return graph;
}

std::string Names(const std::vector<ReflectorNode>& nodes) {
  return StrJoin(nodes, [](const ReflectorNode& node) { return node.name(); });
}

std::string Dump(const Reflector& graph) {
  std::ostringstream text;
  graph.DumpGraph(text);
  return text.str();
}

Sizes ShapeOf(const Reflector& graph, std::string_view name) { return GetShape(graph.GetNode(name).expr()); }

SHARED_TEST_CASE("ResNet-50's values are found by name, with their storage and edges") {
  const Reflector graph = Net("resnet50");
  const ReflectorNode relu = graph.FindNode("gpu_0/res3_2_branch2c_bn");
  CHECK(relu.op() == "Relu");
  CHECK(Repr(relu.type()) == "float32[1, 512, 28, 28]");
  const ReflectorNode sum = relu.inputs().at(0);
  CHECK(sum.op() == "Sum");
  CHECK(sum.storage() == relu.name());
  CHECK(sum.users() == std::vector{relu});
  CHECK(relu.users().size() == 2);
  CHECK(graph.FindInput("gpu_0/data").is_input());
  CHECK(graph.FindOutput("gpu_0/softmax") == graph.FindNode("gpu_0/softmax"));
  CHECK_FALSE(graph.FindInput("gpu_0/softmax"));
  CHECK_FALSE(graph.FindOutput("gpu_0/data"));
  CHECK_FALSE(graph.FindNode("absent"));
  CHECK_ERROR(ValueError, graph.FindNode("absent").name(), "null");
  CHECK_ERROR(KeyError, graph.GetAttrs("gpu_0/sofmax"), "did you mean 'gpu_0/softmax'");
  CHECK(graph.FindAllNodes([](const ReflectorNode& node) { return node.op() == "Conv"; }).size() == 53);
  CHECK(graph.Weights().size() == 267);
}

SHARED_TEST_CASE("the order is topological, and is the same after saving") {
  const Reflector graph = Net("resnet50");
  std::vector<ReflectorNode> order;
  std::set<String> met;
  for (ReflectorNode node = graph.FindNextNode(); node; node = graph.FindNextNode(node)) {
    for (const ReflectorNode& input : node.inputs()) CHECK(met.contains(input.name()));
    CHECK(met.insert(node.name()).second);
    order.push_back(node);
  }
  CHECK(order.size() == 269 + 175);
  const std::string saved = SaveBinary(graph.module());
  Reflector loaded;
  loaded.LoadGraph(std::as_bytes(std::span(saved)));
  CHECK(Names(loaded.FindAllNodes()) == Names(order));
  CHECK(Dump(loaded) == Dump(graph));
  loaded.ResetGraph();
  CHECK_FALSE(loaded.FindNextNode());
  loaded.Init(graph.module());
  CHECK(loaded.size() == order.size());
}

SHARED_TEST_CASE("a subgraph holds every path between its ends, and becomes a function") {
  const Reflector graph = Net("resnet50");
  const Subgraph block = graph.FindSubgraph({"gpu_0/res3_1_branch2c_bn", graph.FindNode("gpu_0/res3_2_branch2c_bn")});
  CHECK(block.nodes().size() == 11);
  CHECK(block.edges().size() == 11);
  CHECK(block.inputs().size() == 3 * 5 + 1);
  CHECK(Names(block.outputs()) == "gpu_0/res3_2_branch2c_bn");
  const Reflector part(block.ToModule());
  CHECK(Names(part.Inputs()) == Names(block.inputs()));
  CHECK(ShapeOf(part, "gpu_0/res3_2_branch2c_bn") == Sizes{1, 512, 28, 28});
  CHECK(part.size() == 11 + 16);
}

SHARED_TEST_CASE("setting attributes infers the users again, and a held node keeps the old graph") {
  Reflector graph = Net("lenet");
  const ReflectorNode held = graph.FindNode("conv1");
  CHECK(Repr(graph.GetAttrs("pool1")["strides"]) == "[2, 2]");
  const Module before = graph.module();
  CHECK_ERROR(TypeError, graph.SetAttrs("conv1", {{"strides", Sizes{2, 2}}}), "'conv1'", "Dense");
  CHECK_ERROR(AttributeError, graph.SetAttrs("conv1", {{"stride", 2}}), "did you mean 'strides'");
  CHECK_ERROR(AttributeError, graph.SetAttrs("fc3", {{"alpha", 2}}), "Relu", "'alpha'");
  CHECK(graph.module().same_as(before));

  graph.SetAttrs(held, {{"pads", Sizes{0, 0, 1, 1}}});
  CHECK(ShapeOf(graph, "conv1") == Sizes{1, 20, 25, 25});
  CHECK(graph.FindNode("pool1").inputs().at(0) == graph.GetNode(held));
  CHECK(graph.FindNode("conv1_w").expr().same_as(held.inputs().at(1).expr()));
  graph.ResetGraph();
  CHECK(GetShape(held.expr()) == Sizes{1, 20, 24, 24});
  CHECK(Names(held.users()) == "pool1");
}

SHARED_TEST_CASE("an exported node comes back into an empty graph, its own graph, or a changed one") {
  Reflector graph = Net("lenet");
  const std::string text = graph.Export("pool1");
  Reflector other;
  const ReflectorNode alone = other.Import(text);
  CHECK(Names(other.FindAllNodes()) == "data, conv1_w, conv1_b, conv1, pool1");
  CHECK(StructuralEqual(alone.expr(), graph.FindNode("pool1").expr(), {.map_free_vars = true}));

  const std::size_t size = graph.size();
  CHECK(graph.Import(text).name() == "pool1");
  CHECK(graph.size() == size);

  other.SetAttrs("pool1", {{"strides", Sizes{3, 3}}});
  const ReflectorNode added = graph.Import(other.Export("pool1"));
  CHECK(added.name() == "pool1@1");
  CHECK(added.inputs().at(0) == graph.FindNode("conv1"));
  CHECK(GetShape(added.expr()) == Sizes{1, 20, 8, 8});

  other.SetInputTypes({{"data", MakeTensorType({5, 1, 28, 28}, DataType::Float(32))}});
  CHECK_ERROR(TypeError, graph.Import(other.Export("pool1")), "'data'", "float32[5, 1, 28, 28]");
}

SHARED_TEST_CASE("uses are replaced and inputs are bound") {
  Reflector graph = Net("lenet");
  graph.ReplaceAllUses("conv1", MakeCall(GetOp("Relu"), {graph.FindNode("conv1").expr()}, nullptr, {.name = "act"}));
  CHECK(Names(graph.FindNode("conv1").users()) == "act");
  CHECK(Names(graph.FindNode("pool1").inputs()) == "act");
  CHECK(graph.module()->Lookup("main")->unused.empty());
  graph.ReplaceAllUses("act", "conv1");
  CHECK(Names(graph.FindNode("conv1").users()) == "pool1, act");
  CHECK_ERROR(ValueError, graph.ReplaceAllUses("conv1", "conv2"), "'pool1'", "cycle");

  graph.ReplaceAllUses("softmax", "pred");
  CHECK(graph.FindNode("softmax").name() == "pred");
  CHECK(graph.FindNode("softmax@1").op() == "Softmax");

  CHECK_ERROR(TypeError, graph.BindInputs({{"conv1_b", NDArray::Zeros({3}, DataType::Float(32))}}), "'conv1_b'",
              "[20]");
  CHECK_ERROR(ValueError, graph.BindInputs({{"conv1", NDArray::Scalar(0.0F)}}), "not an input");
  graph.BindInputs({{"conv1_b", NDArray::Zeros({20}, DataType::Float(32))}});
  CHECK(graph.FindNode("conv1_b").op() == "Constant");
  CHECK(graph.Inputs().size() == 8);
}

SHARED_TEST_CASE("text and drawings show operators, shapes and storage") {
  const Reflector graph = Net("lenet");
  const test::Scratch scratch;
  graph.DumpGraph(scratch.path() / "net.txt");
  const std::string text(ReadFile(scratch.path() / "net.txt").bytes);
  CHECK(text == Dump(graph));
  CHECK(text.find("  fc3@1: float32[1, 500] = Dense(pool2, fc3_w, fc3_b, axis=1) in fc3\n") != std::string::npos);
  graph.Save(scratch.path() / "net.dot");
  const std::string dot(ReadFile(scratch.path() / "net.dot").bytes);
  CHECK(dot == graph.ToDot());
  CHECK(dot.find(R"(Relu\nfc3: float32[1, 500]\nin fc3\n", fillcolor=)") != std::string::npos);
  CHECK(dot.find(R"(+ conv1_w: float32[20, 1, 5, 5])") != std::string::npos);
}

/// Returns zeros of each wanted value's shape, which it learns from its own copy of the graph.
Map<String, NDArray> RunShapes(std::string_view bytes, const Map<String, NDArray>& /*feeds*/,
                               const std::vector<std::string>& outputs) {
  const Reflector copy(Downcast<Module>(LoadBinary(bytes)));
  Map<String, NDArray> values;
  for (const std::string& name : outputs.empty() ? copy.OutputNames() : outputs) {
    values.Set(name, NDArray::Zeros(ShapeOf(copy, name), DataType::Float(32)));
  }
  return values;
}
REFLIR_REGISTER_TARGET("shapes", &RunShapes);

SHARED_TEST_CASE("a target gets the graph as it is now") {
  Reflector graph = Net("lenet");
  CHECK(graph.Run({}, {.target = "shapes"})["softmax"]->shape() == Sizes{1, 10});
  graph.SetInputTypes({{"data", MakeTensorType({4, 1, 28, 28}, DataType::Float(32))}});
  CHECK(graph.Run({}, {.outputs = {"pool2"}, .target = "shapes"})["pool2"]->shape() == Sizes{4, 50, 4, 4});
  CHECK_ERROR(KeyError, graph.Run({}, {.target = "shape"}), "did you mean 'shapes'");
}

Var Input(const char* name, Array<Dim> shape = {2}) {
  return MakeVar(name, MakeTensorType(std::move(shape), DataType::Float(32)));
}

Call Apply(const char* op, Array<Expr> args, const char* name = "") {
  return MakeCall(GetOp(op), std::move(args), nullptr, {.name = name});
}

Call Opaque(const char* op, Array<Expr> args, CallOptions options) {
  const Map<String, Any> attrs{{"level", 1}};
  return MakeCall(GetOp("Opaque"), std::move(args), MakeNode("OpaqueAttrs", {{"op_type", op}, {"attrs", attrs}}),
                  std::move(options));
}

TEST_CASE("each output of a call is a node, read or not") {
  const Call pair = Opaque("Pair", {Input("x")}, {.num_outputs = 3, .name = "a", .other_names = {"b"}});
  const Expr body = Apply("Add", {MakeTupleGetItem(pair, 1), MakeTupleGetItem(pair, 1)}, "y");
  Reflector graph(
      ModuleFromExpr(MakeFunction(FreeVars(body), body, {.unused = {Opaque("Log", {body}, {.num_outputs = 0})}})));
  CHECK(Dump(graph) == R"(function main {
  x: float32[2] = Input
  a: unknown = opaque Pair(x, level=1)
  b: unknown = output 1 of a
  %3: unknown = output 2 of a
  y: unknown = Add(b, b)
  %5: unknown = opaque Log(y, level=1)
  return y
}
)");
  CHECK(Names(graph.FindNode("x").users()) == "a, b, %3");
  CHECK(Names(graph.FindNode("b").users()) == "y");
  CHECK(graph.UnsupportedOps() == std::map<std::string, std::size_t>{{"Log", 1}, {"Pair", 1}});
  CHECK(graph.Import(graph.Export("%3")).name() == "%3");
  CHECK(graph.size() == 6);
  graph.SetAttrs("b", {{"level", 2}});
  CHECK(graph.GetAttrs("a")["level"] == Any(2));
  graph.ReplaceAllUses("b", "%3");
  CHECK(Names(graph.FindNode("y").inputs()) == "%3, %3");
}

TEST_CASE("made-up names outlast an edit, and a repeated name is made unique") {
  const Var x = Input("x");
  const Call first = Apply("Relu", {x});
  Reflector graph(ModuleFromExpr(Apply("Relu", {Apply("Relu", {first}, "x")})));
  CHECK(Names(graph.FindAllNodes()) == "x, %1, x%2, %3");
  CHECK(graph.FindNode("%1").expr().same_as(first));
  graph.ReplaceAllUses("%1", Apply("Add", {first, Input("z")}, "sum"));
  CHECK(Names(graph.FindAllNodes()) == "x, z, %1, sum, x%2, %3");
  CHECK(graph.Run({}, {.outputs = {"x%2"}, .target = "shapes"}).contains("x%2"));
}

TEST_CASE("a call reads what the functions that it takes read") {
  const Var x = Input("x");
  const Call outer = Apply("Relu", {x}, "outer");
  const Var step = Input("step");
  const Function inner = MakeFunction({step}, Apply("Add", {step, outer}, "inner"));
  const Call local = MakeCall(MakeGlobalVar("twice"), {x}, nullptr, {.name = "called"});
  const Var v = Input("v");
  const Function main = MakeFunction({x}, Opaque("Loop", {local, nullptr, inner}, {.name = "y"}), {.unused = {outer}});
  Reflector graph(MakeModule({{"main", main}, {"twice", MakeFunction({v}, Apply("Add", {v, v}, "w"))}}));
  CHECK(Names(graph.FindNode("y").inputs()) == "called, outer");
  CHECK_FALSE(graph.FindNode("inner"));
  CHECK(Dump(graph) == R"(function main {
  x: float32[2] = Input
  called: float32[2] = twice(x)
  outer: float32[2] = Relu(x)
  y: unknown = opaque Loop(called, _, $1, level=1)
  return y
}
function $1 {
  step: float32[2] = Input
  inner: float32[2] = Add(step, outer)
  return inner
}
function twice {
  v: float32[2] = Input
  w: float32[2] = Add(v, v)
  return w
}
)");
  CHECK(Repr(Reflector().Import(graph.Export("called")).type()) == "float32[2]");
  CHECK(Reflector(graph.FindSubgraph({"outer", "y"}).ToModule()).FindNode("outer"));
  Reflector other(ModuleFromExpr(Input("x")));
  CHECK(Names(other.Import(graph.Export("y")).inputs()) == "called, outer");
  other.ReplaceAllUses("outer", Apply("Neg", {other.FindNode("outer").expr()}, "negated"));
  CHECK(Names(other.FindNode("y").inputs()) == "called, negated");
  graph.ReplaceAllUses("outer", "called");
  CHECK(Dump(graph).find("Add(step, called)") != std::string::npos);
}

TEST_CASE("a let's variable reads its value") {
  const Var v = MakeVar("v");
  const Reflector graph(ModuleFromExpr(MakeLet(v, Apply("Relu", {Input("x")}, "r"), Apply("Relu", {v}, "y"))));
  CHECK(Names(graph.FindAllNodes()) == "x, r, v, y, %4");
  CHECK(Names(graph.FindNode("v").inputs()) == "r");
  CHECK_FALSE(graph.FindInput("v"));
}

TEST_CASE("an unknown type is traced to the input that lacks one, and to no other cause") {
  const Var bare = MakeVar("bare");
  const Var disguised = MakeVar("the input 'x' has no type", MakeUnknownType("in other words"));
  const Call opaque = Opaque("Odd", {bare}, {.name = "opaque"});
  const Expr item = MakeTupleGetItem(MakeTuple({Input("x"), bare}), 1);
  const Call inner = MakeCall(MakeFunction({bare}, bare), {Input("z")}, nullptr, {.name = "inner"});
  const Reflector graph(ModuleFromExpr(
      MakeTuple({Apply("Add", {Input("w"), Apply("Relu", {bare})}, "sum"), Apply("Add", {opaque, bare}, "after"),
                 Apply("Relu", {item}, "picked"), Apply("Relu", {disguised}, "other")})));
  for (const char* name : {"bare", "sum", "picked"}) CHECK(graph.FindNode(name).untyped_input().name() == "bare");
  CHECK(graph.FindNode("other").untyped_input().expr().same_as(disguised));
  for (const char* name : {"w", "opaque", "after"}) CHECK_FALSE(graph.FindNode(name).untyped_input());
  const ReflectorNode called = Reflector(ModuleFromExpr(inner)).FindNode("inner");
  CHECK((called.type()->IsInstance<UnknownTypeNode>() && !called.untyped_input()));
}

TEST_CASE("binding an input settles its named sizes") {
  Reflector graph(ModuleFromExpr(Apply("Add", {Input("x", {"n"}), Input("z", {"n"})}, "y")));
  const NDArray three = NDArray::Zeros({3}, DataType::Float(32));
  CHECK_ERROR(TypeError, graph.BindInputs({{"x", three}, {"z", NDArray::Zeros({4}, DataType::Float(32))}}), "'z'",
              "n: 3");
  graph.BindInputs({{"x", three}});
  CHECK(ShapeOf(graph, "z") == Sizes{3});
}

TEST_CASE("odd names stay text, and a large constant is summarised") {
  const Constant big = MakeConstant(NDArray::Zeros({1 << 18}, DataType::Float(32)), {.name = "a->b|{c}\\"});
  const Reflector graph(ModuleFromExpr(Apply("Relu", {big}, "say \"hi\"\n")));
  CHECK(graph.ToDot().find(R"(Relu\nsay \"hi\"\\x0a: float32[262144]\n+ a->b|{c}\\: float32[262144]\l")") !=
        std::string::npos);
  CHECK(Dump(graph).find(R"(  "a->b|{c}\\": float32[262144] = Constant([0.0, 0.0,)") != std::string::npos);
  CHECK(Dump(graph).size() < 300);
}

TEST_CASE("a very deep graph with doubled edges needs no deep stack") {
  test::OnSmallStack([] {
    constexpr std::size_t kDepth = 20'000;
    Expr value = Input("x");
    for (std::size_t i = 0; i < kDepth; ++i) value = Apply("Add", {value, value});
    Reflector graph(ModuleFromExpr(value));
    CHECK(graph.FindSubgraph({"x", graph.OutputNames().at(0)}).ToFunction()->params.size() == 1);
    graph.ReplaceAllUses("%2", "%1");
    CHECK(graph.size() == kDepth + 1);
    CHECK(std::ranges::count(Dump(graph), '\n') == kDepth + 4);
    CHECK(std::ranges::count(graph.ToDot(), '>') == 2 * kDepth + 1);
  });
}

}  // namespace reflir::reflector_test
