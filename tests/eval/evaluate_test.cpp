#include <memory>
#include <reflir/eval/evaluate.hpp>
#include <reflir/eval/target.hpp>
#include <reflir/serial/binary.hpp>

#include "support/check.hpp"

namespace reflir::evaluate_test {

using Floats = std::vector<float>;
constexpr DataType kFloat = DataType::Float(32);

Var Input(String name, Array<Dim> shape = {}) {
  return MakeVar(std::move(name), MakeTensorType(std::move(shape), kFloat));
}
Expr Number(float value) { return MakeConstant(NDArray::Scalar(value)); }
Expr Apply(std::string_view op, Array<Expr> args, String name = {}) {
  return MakeCall(GetOp(op), std::move(args), nullptr, {.name = std::move(name)});
}
Expr Opaque(const char* domain, const char* type, Array<Expr> args) {
  return MakeCall(GetOp("Opaque"), std::move(args), MakeNode("OpaqueAttrs", {{"domain", domain}, {"op_type", type}}));
}
Floats Values(const NDArray& x) { return {x->values<float>().begin(), x->values<float>().end()}; }

/// The only result, for an input "x" if there is one.
float Result(const Module& module, float x = 0) {
  Map<String, NDArray> feeds;
  if (!module->Lookup("main")->params.empty()) feeds.Set("x", NDArray::Scalar(x));
  const Map<String, NDArray> results = Evaluate(module, feeds);
  REQUIRE(results.size() == 1);
  return Values((*results.begin()).second).at(0);
}
float Result(const Expr& body, float x = 0) { return Result(ModuleFromExpr(body), x); }

/// "test.Count" gives its first input plus one, and keeps count of its runs and of the results that are alive.
struct Counts {
  int runs = 0;
  int alive = 0;
  int most_alive = 0;
};
Counts counts;

std::vector<NDArray> Count(const KernelContext& context) {
  ++counts.runs;
  counts.most_alive = std::max(counts.most_alive, ++counts.alive);
  const std::shared_ptr<float> value(new float(context.input(0)->values<float>()[0] + 1), [](const float* dead) {
    --counts.alive;
    delete dead;
  });
  return {NDArray::Borrow({}, kFloat, {reinterpret_cast<const char*>(value.get()), sizeof(float)}, value)};
}

REFLIR_REGISTER_OP("test.Count").set_type_rule([](const TypeContext& context) { return context.type(0); });
REFLIR_REGISTER_KERNEL("test.Count", {.run = &Count, .dtypes = {kFloat}});
REFLIR_REGISTER_TARGET("test.size", [](std::string_view graph, const auto& /*feeds*/, const auto& outputs) {
  return Map<String, NDArray>{{outputs.at(0), NDArray::Scalar(static_cast<float>(graph.size()))}};
});

Expr Counted(const Expr& x, String name = {}) { return Apply("test.Count", {x}, std::move(name)); }

TEST_CASE("Evaluate gives the results under their names, or any named values") {
  const Var x = Input("x", {2});
  const Expr bias = MakeConstant(NDArray::FromValues<float>({2}, {1, -5}), {.name = "bias"});
  const Expr sum = Apply("Add", {x, bias}, "sum");
  const Expr body = MakeTuple({Apply("Relu", {sum}, "relu"), Apply("Add", {sum, sum})});
  const Map<String, NDArray> feeds{{"x", NDArray::FromValues<float>({2}, {1, 2})}};

  Map<String, NDArray> results = Evaluate(ModuleFromExpr(body), feeds);
  CHECK(results.size() == 2);
  CHECK(Values(results["relu"]) == Floats{2, 0});
  CHECK(Values(results["output1"]) == Floats{4, -6});

  const Module named = ModuleFromExpr(MakeFunction(
      {x}, body, {.unused = {Apply("Relu", {bias}, "spare")}, .attrs = {{"output_names", Array<String>{"a", "b"}}}}));
  CHECK(Values(Evaluate(named, feeds)["b"]) == Floats{4, -6});
  results = Evaluate(named, feeds, {"sum", "x", "bias", "a", "relu", "spare", "sum"});
  CHECK(results.size() == 6);
  CHECK(Values(results["sum"]) == Floats{2, -3});
  CHECK(Values(results["x"]) == Floats{1, 2});
  CHECK(Values(results["bias"]) == Floats{1, -5});
  CHECK(Values(results["a"]) == Floats{2, 0});
  CHECK(Values(results["spare"]) == Floats{1, 0});
  CHECK_ERROR(KeyError, Evaluate(named, feeds, {"summ"}), "'summ'", "did you mean 'sum'");
}

TEST_CASE("each output of a call can be asked for by name") {
  const Expr pool = MakeCall(GetOp("MaxPool"), {MakeConstant(NDArray::FromValues<float>({1, 1, 3}, {4, 9, 2}))},
                             MakeNode("MaxPoolAttrs", {{"kernel_shape", Array<int>{3}}}),
                             {.num_outputs = 2, .name = "top", .other_names = {"where"}});
  CHECK(Evaluate(ModuleFromExpr(pool), {}, {"where"})["where"]->values<std::int64_t>()[0] == 1);
  CHECK(Values(Evaluate(ModuleFromExpr(pool), {})["top"]) == Floats{9});
}

TEST_CASE("only what the outputs need runs, once, and needs a feed") {
  const Expr shared = Counted(Input("x"), "shared");
  const Expr other = Opaque("caffe2", "Unheard", {Counted(Input("y"))});
  const Module module = ModuleFromExpr(MakeTuple({Apply("Add", {shared, shared}, "twice"), other}));
  counts = {};
  CHECK(Values(Evaluate(module, {{"x", NDArray::Scalar(1.0F)}}, {"twice", "shared"})["twice"]) == Floats{4});
  CHECK(counts.runs == 1);
}

TEST_CASE("a buffer is freed at its last use, even where a branch that is not taken would have read it") {
  const Expr no = MakeConstant(NDArray::Scalar(false));
  Expr value = Input("x");
  for (int i = 0; i < 50; ++i) value = MakeIf(no, Counted(Counted(value)), Counted(value));
  counts = {};
  CHECK(Result(value) == 50);
  CHECK(counts.runs == 50);
  CHECK(counts.most_alive == 2);
  CHECK(counts.alive == 0);
}

TEST_CASE("all operators without a kernel are listed before anything runs") {
  const Expr first = Counted(Input("x"));
  counts = {};
  CHECK_ERROR(KeyError, Result(Opaque("caffe2", "RoIAlign", {Opaque("", "Novel", {first})})),
              "no kernel for the operators 'ai.onnx.Novel', 'caffe2.RoIAlign'");
  CHECK(counts.runs == 0);
}

TEST_CASE("feeds are checked against the inputs") {
  const Module module = ModuleFromExpr(
      MakeFunction({Input("left", {"n", 2}), Input("right", {"n", 2}), Input("long", {Dim("n") * 2})}, Number(0)));
  const auto run = [&](const Map<String, NDArray>& feeds) { return Evaluate(module, feeds); };
  const NDArray good = NDArray::Zeros({3, 2}, kFloat);
  CHECK(run({{"left", good}, {"right", good}, {"long", NDArray::Zeros({6}, kFloat)}}).size() == 1);
  CHECK_ERROR(KeyError, run({{"lefty", good}}), "no input 'lefty'", "did you mean 'left'");
  CHECK_ERROR(ValueError, run({{"left", nullptr}}), "'left'", "null");
  CHECK_ERROR(TypeError, run({{"left", NDArray::Zeros({3, 2}, DataType::Float(64))}}), "'left'", "float32[n, 2]",
              "float64[3, 2]");
  CHECK_ERROR(ValueError, run({{"left", NDArray::Zeros({3}, kFloat)}}), "float32[n, 2]", "float32[3]");
  CHECK_ERROR(ValueError, run({{"left", NDArray::Zeros({3, 5}, kFloat)}}), "float32[n, 2]", "float32[3, 5]");
  CHECK_ERROR(ValueError, run({{"left", good}, {"right", NDArray::Zeros({4, 2}, kFloat)}}), "'right'", "[4, 2]",
              "'left' makes 'n' 3");
  CHECK_ERROR(ValueError, run({{"left", good}, {"long", NDArray::Zeros({5}, kFloat)}}), "'long'", "[5]", "axis 0 6");
  CHECK_ERROR(KeyError, Evaluate(ModuleFromExpr(Apply("Add", {Input("a"), Input("b")})), {}),
              "no feed for the inputs 'a', 'b'");
}

TEST_CASE("an input without a type takes any feed, and a misfit then names the call") {
  const Module module = ModuleFromExpr(Apply("Add", {MakeVar("a"), MakeVar("b")}, "sum"));
  const NDArray pair = NDArray::FromValues<float>({2}, {1, 2});
  CHECK(Values(Evaluate(module, {{"a", pair}, {"b", pair}})["sum"]) == Floats{2, 4});
  CHECK_ERROR(TypeError, Evaluate(module, {{"a", pair}, {"b", NDArray::Zeros({3}, kFloat)}}), "'sum'", "Add",
              "float32[2]", "float32[3]");
}

TEST_CASE("lets bind, also where one variable has several binders") {
  const Var x = Input("x");
  const Var v = MakeVar("v");
  const Expr twice = Apply("Add", {v, v});
  CHECK(Result(MakeLet(v, Counted(x), twice), 2) == 6);
  CHECK(Result(Apply("Add", {MakeLet(v, x, twice), MakeLet(v, Number(10), twice)}), 2) == 24);
  CHECK(Result(MakeLet(v, x, Apply("Add", {twice, MakeLet(v, Counted(v), twice)})), 2) == 10);
  CHECK(Result(MakeLet(x, Counted(x), x), 2) == 3);
  CHECK_ERROR(ValueError, Result(MakeFunction({}, MakeLet(v, Counted(v), v))), "its own variable");
  CHECK_ERROR(ValueError, Result(MakeFunction({}, twice)), "'v'", "nothing binds it");
}

TEST_CASE("functions share outer values, and keep them after their maker has returned") {
  const Expr outer = Counted(Input("x"));
  const Var a = MakeVar("a");
  const Var b = MakeVar("b");
  const Expr adder = MakeFunction({a}, MakeFunction({b}, Apply("Sum", {a, b, outer})));
  const Expr add_ten = MakeCall(adder, {Number(10)});
  const Expr add_hundred = MakeCall(adder, {Number(100)});
  counts = {};
  CHECK(Result(MakeCall(add_ten, {MakeCall(add_hundred, {outer})}), 1) == 116);
  CHECK(counts.runs == 1);
  CHECK_ERROR(TypeError, Result(MakeCall(adder, {})), "expected 1 arguments but found 0");
  CHECK_ERROR(TypeError, Result(add_ten), "not a tensor");
  CHECK_ERROR(TypeError, Result(MakeCall(Number(1), {})), "calls no function");
  CHECK_ERROR(TypeError, Result(MakeIf(Number(1), outer, outer)), "one bool");
}

TEST_CASE("global functions recurse, and graphs are deep, on a small stack") {
  test::OnSmallStack([] {
    const Var n = Input("n");
    const Var x = Input("x");
    const Expr total = MakeGlobalVar("total");
    const Expr rest = MakeCall(total, {Apply("Sub", {n, Number(1)})});
    const Function body = MakeFunction({n}, MakeIf(Apply("Less", {n, Number(1)}), n, Apply("Add", {n, rest})));
    CHECK(Result(MakeModule({{"total", body}, {"main", MakeFunction({x}, MakeCall(total, {x}))}}), 3000) == 4501500);

    Expr chain = x;
    for (int i = 0; i < 10000; ++i) {
      const Var v = MakeVar("v");
      chain = MakeLet(v, chain, MakeTupleGetItem(MakeTuple({Counted(v), v}), 0));
    }
    CHECK(Result(chain) == 10000);
  });
}

TEST_CASE("a user's kernel can serve an opaque operator, and is checked against the type rule") {
  const auto constant = [](float value) {
    return Kernel{[value](const KernelContext&) { return std::vector{NDArray::Scalar(value)}; }};
  };
  RegisterKernel("test.Answer", constant(41));
  CHECK_ERROR(ValueError, RegisterKernel("test.Answer", constant(42)), "already registered");
  RegisterKernel("test.Answer", constant(42), {.replace = true});
  CHECK(Result(Opaque("test", "Answer", {})) == 42);
  CHECK(FindKernel("test.Count")->dtypes == std::vector{kFloat});

  const Call call = MakeCall(GetOp("test.Count"), {Input("x")}, nullptr, {.name = "c"});
  CHECK(Values(EvaluateCall(call, {NDArray::Scalar(2.0F)}).at(0)) == Floats{3});
  CHECK(CanEvaluateCall(call, {NDArray::Scalar(2.0F)}));
  CHECK(!CanEvaluateCall(call, {NDArray::Scalar(2)}));
  CHECK_ERROR(TypeError, EvaluateCall(call, {NDArray::Scalar(2)}), "'c'", "no kernel for int32, only for float32");
  CHECK_ERROR(TypeError, EvaluateCall(call, {NDArray::Zeros({2}, kFloat)}), "kernel's output", "float32[2]",
              "float32[]");
}

TEST_CASE("a target gets the serialised graph, and its results outlive those bytes") {
  const Expr weight = MakeConstant(NDArray::FromValues<float>({2}, {3, -4}), {.name = "w"});
  std::string graph = SaveBinary(ModuleFromExpr(Apply("Relu", {weight}, "y")));
  CHECK(Values(GetTarget("test.size")(graph, {}, {"n"})["n"]) == Floats{static_cast<float>(graph.size())});
  const Map<String, NDArray> results = GetTarget("cpu")(graph, {}, {"w", "y"});
  std::fill(graph.begin(), graph.end(), '\0');
  CHECK(Values(results["w"]) == Floats{3, -4});
  CHECK(Values(results["y"]) == Floats{3, 0});
  CHECK_ERROR(KeyError, GetTarget("cpus"), "target 'cpus'", "did you mean 'cpu'");
}

}  // namespace reflir::evaluate_test
