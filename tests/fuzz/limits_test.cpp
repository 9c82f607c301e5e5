// Small inputs that ask for too much. Each runs in a child process under a memory cap, with the default limits.
#include <reflir/eval/evaluate.hpp>
#include <reflir/formats/caffe2/import.hpp>
#include <reflir/formats/onnx/export.hpp>
#include <reflir/formats/onnx/import.hpp>
#include <reflir/transform/optimize.hpp>

#include "formats/onnx_bytes.hpp"
#include "fuzz/child.hpp"
#include "support/check.hpp"
#include "support/paths.hpp"

namespace fuzz::limits_test {

using namespace reflir;
using namespace test::onnx;
using Ints = std::vector<std::int64_t>;

void CheckRefused(std::string_view limit, const std::function<void()>& action, std::size_t megabytes = 64) {
  const std::string outcome = InChild(megabytes, action);
  INFO(outcome);
  CHECK(outcome.starts_with("limit: "));
  CHECK(outcome.find(StrCat("reflir.limits.update(", limit, '=')) != std::string::npos);
}

void CheckRefused(std::string_view limit, const std::string& model, std::size_t megabytes = 64) {
  CheckRefused(
      limit, [&] { static_cast<void>(ImportOnnxBytes(model)); }, megabytes);
}

std::string Repeated(std::string_view text, std::size_t count) {
  std::string all;
  for (; count > 0; --count) all += text;
  return all;
}

std::string List(std::string_view name, const Ints& values) {
  std::string tensor = Bytes(8, name) + Integer(1, std::ssize(values)) + Integer(2, 7);
  for (const std::int64_t value : values) tensor += Integer(7, value);
  return Bytes(5, tensor);
}

std::string InputOfShape(std::string_view name, int dtype, const std::string& dims) {
  return Bytes(11, Bytes(1, name) + Bytes(2, Bytes(1, Integer(1, dtype) + Bytes(2, dims))));
}

/// The function f0 has `body`, from x to y, and each further one calls the one before twice.
std::string Doubling(int levels, const std::string& body, const std::string& input = Input("x", 1, 3)) {
  const auto call = [](int level, const char* from, const char* to) {
    return Bytes(1, from) + Bytes(2, to) + Bytes(4, StrCat('f', level)) + Bytes(7, "app");
  };
  std::string model = ModelOf(input + Bytes(1, call(levels, "x", "y")) + Output("y"));
  for (int level = 0; level <= levels; ++level) {
    const std::string nodes =
        level == 0 ? body : Bytes(7, call(level - 1, "x", "t")) + Bytes(7, call(level - 1, "t", "y"));
    model += Bytes(25, Bytes(1, StrCat('f', level)) + Bytes(10, "app") + Bytes(4, "x") + Bytes(5, "y") + nodes);
  }
  return model;
}

/// A Step as a field of a FunctionProto.
std::string InFunction(std::string step) { return step.replace(0, 1, 1, '\x3A'); }

Module NetOf(const std::string& text) { return detail::caffe2::LoadNets({{text, nullptr}}, {}); }

Expr Fill(const Ints& shape, float value = 1) {
  return CallOp("ConstantOfShape", {MakeConstant(NDArray::FromValues({std::ssize(shape)}, shape))},
                {{"value", NDArray::FromValues<float>({1}, {value})}});
}

/// Throws unless the standard passes leave a call of `op`.
void OptimizeKeeping(const Expr& body, std::string_view op) {
  const bool gone = Walk(Optimize(ModuleFromExpr(body)), [&](const ObjectRef& node) {
    return node.same_as(GetOp(op)) ? WalkAction::kStop : WalkAction::kContinue;
  });
  if (gone) throw Error("every ", op, " was folded");
}

/// Each function gives `join` of two calls of the one before.
Module DoublingModule(int levels, const std::function<Expr(const Expr& callee, const Var& x)>& join) {
  Map<String, Function> functions;
  for (int level = 0; level <= levels; ++level) {
    const Var x = MakeVar("x", MakeTensorType({"n"}, DataType::Float(32)));
    functions.Set(level == levels ? "main" : StrCat('f', level),
                  MakeFunction({x}, level == 0 ? CallOp("Neg", {x}) : join(MakeGlobalVar(StrCat('f', level - 1)), x)));
  }
  return MakeModule(functions);
}

TEST_CASE("the cap on memory holds") {
  CHECK(InChild(64, [] { static_cast<void>(NDArray::Zeros({1 << 20}, DataType::Float(32))); }) == "done");
  CHECK(InChild(64, [] { static_cast<void>(NDArray::Zeros({1 << 25}, DataType::Float(32))); }) != "done");
}

TEST_CASE("nesting is limited in graphs, functions, types and nets, and the limit can be raised") {
  std::string graph = Output("x");
  std::string type;
  for (int i = 0; i < 150; ++i) {
    graph = Step("Nest", {}, "y", GraphAttribute("body", graph));
    type = Bytes(4, Bytes(1, type));
  }
  std::string net;
  for (int i = 0; i < 50; ++i) net = Bytes(2, Bytes(4, "Nest") + Bytes(5, Bytes(8, net)));
  const std::vector<std::function<void()>> loads{
      [&] { static_cast<void>(ImportOnnxBytes(ModelOf(Input("x", 1, 3) + graph))); },
      [&] { static_cast<void>(ImportOnnxBytes(ModelOf(Bytes(11, Bytes(1, "x") + Bytes(2, type))))); },
      [&] { NetOf(net); }, [&] { NetOf("op { type: 'Nest' " + Repeated("a {", 150) + Repeated("}", 151)); }};
  for (const auto& load : loads) {
    CheckRefused("max_nesting", load);
    CHECK(InChild(64, [&] {
            SetLimits({.max_nesting = 200});
            load();
          }) == "done");
  }
  CheckRefused("max_nesting", Doubling(0, InFunction(Step("f0", {"x"}, "y", Bytes(7, "app")))));
  CHECK_ERROR(ValueError, SetLimits({.max_nesting = 1001}), "max_nesting", "stack");
  CHECK(GetLimits() == Limits());
}

TEST_CASE("a model in our own formats is read within the same limits") {
  const Module module = ModuleFromExpr(Fill({2}));
  for (const std::string& file : {SaveJSON(module), SaveBinary(module)}) {
    const std::string outcome = InChild(64, [&] {
      SetLimits({.max_nodes = 2});
      static_cast<void>(LoadModel(ModelSource{{file, nullptr}}));
    });
    INFO(outcome);
    CHECK(outcome.starts_with("limit: "));
    CHECK(outcome.ends_with("reflir.limits.update"));
  }
}

TEST_CASE("a rank cannot be declared, or grow, beyond the limit") {
  const std::string one = Bytes(1, Integer(1, 1));
  CHECK(ImportOnnxBytes(ModelOf(InputOfShape("x", 1, Repeated(one, 64)))).defined());
  CheckRefused("max_rank", ModelOf(InputOfShape("x", 1, Repeated(one, 65))));
  CheckRefused("max_rank", ModelOf(Bytes(5, Bytes(8, "w") + Integer(2, 1) + Repeated(Integer(1, 0), 65))));
  CheckRefused("max_rank", ModelOf(Input("x", 1, 1) + List("s", Ints(1000, 1)) + Step("Reshape", {"x", "s"}, "y")));
  std::string graph = InputOfShape("v0", 7, one + one);
  for (int i = 0; i < 60; ++i) graph += Step("Gather", {StrCat('v', i), StrCat('v', i)}, StrCat('v', i + 1));
  CheckRefused("max_rank", ModelOf(graph));
  CheckRefused("max_rank", [] {
    NetOf(
        "op { type: 'FC' input: ['x', 'w'] output: 'y' arg { name: 'axis' i: 2000000000 } }"
        "op { type: 'NCHW2NHWC' input: 'y' output: 'z' }");
  });
}

TEST_CASE("a type that MakeTensorType would refuse does not reach a rule") {
  const auto infer = [](const TensorTypeNode& type) { InferType(CallOp("Neg", {MakeVar("x", Make(type))})); };
  CHECK_ERROR(ValueError, infer({{-1}, DataType::Float(32)}), "negative");
  CHECK_ERROR(ValueError, infer({{1}, DataType::Float(32), false}), "unknown rank");
}

TEST_CASE("counts and the names of sizes are limited") {
  CheckRefused("max_outputs", ModelOf(Step("Own", {}, "y", Repeated(Bytes(2, ""), 65'536))));
  CheckRefused("max_attributes", ModelOf(Step("Own", {}, "y", Repeated(Bytes(5, ""), 1025))));
  CheckRefused("max_attributes", ModelOf("") + Repeated(Bytes(8, Integer(2, 18)), 1024));
  CheckRefused("max_size_name_bytes", ModelOf(InputOfShape("x", 1, Bytes(1, Bytes(2, std::string(4097, 'n'))))));
  const Expr split = MakeCall(GetOp("Split"), {Fill({0})}, nullptr, {.num_outputs = INT32_MAX});
  CheckRefused("max_outputs", [&] { InferType(split); });
  CheckRefused("max_outputs", [&] { static_cast<void>(Evaluate(ModuleFromExpr(split), {})); });
}

TEST_CASE("an error about a wide call stays short") {
  const std::string input = InputOfShape("x", 1, Bytes(1, Bytes(2, std::string(4000, 'n'))));
  const std::string model = ModelOf(input + Step("Neg", std::vector<std::string>(50'000, "x"), "y"));
  CHECK(InChild(64, [&] { static_cast<void>(ImportOnnxBytes(model)); }).starts_with("error: "));
}

TEST_CASE("nested functions are refused before anything is made") {
  const std::string body = InFunction(Step("Neg", {"x"}, "y"));
  CheckRefused("max_expanded_nodes", Doubling(20, body), 8);
  CheckRefused("max_expanded_nodes", Doubling(60, body), 8);
  CHECK(ImportOnnxBytes(Doubling(10, body)).defined());
  CheckRefused("max_expanded_nodes", [&] {
    SetLimits({.max_expanded_nodes = 100});
    static_cast<void>(ImportOnnxBytes(Doubling(10, body)));
  });
}

TEST_CASE("few nodes cannot expand to many bytes") {
  const std::string values = Integer(1, 0) + Integer(2, 1) + Bytes(8, "w");
  CheckRefused("max_expanded_bytes", ModelOf(Bytes(15, Bytes(1, values) + Integer(3, 1 << 28))));
  const std::string text = Bytes(5, Bytes(1, "text") + Bytes(4, std::string(100'000, 'a')));
  CheckRefused("max_expanded_bytes", Doubling(16, InFunction(Step("Own", {"x"}, "y", text))));
  CheckRefused("max_expanded_bytes",
               Doubling(16, InFunction(Step("Neg", {"x"}, "y", Bytes(3, std::string(100'000, 'a'))))));
}

TEST_CASE("loops that are typed again and again are limited") {
  // Each level widens its own state, so it is made twice for each time that the level around it is.
  std::string inner;
  for (int level = 0; level < 40; ++level) {
    const std::string grow = Step("Concat", {"s", "s"}, "next", Bytes(5, Bytes(1, "axis") + Integer(3, 0)));
    const std::string body = StrCat(Bytes(11, Bytes(1, "i")), Bytes(11, Bytes(1, "c")), Bytes(11, Bytes(1, "s")), inner,
                                    grow, Output("c"), Output("next"));
    inner = Step("Loop", {"", "", "x"}, "y", GraphAttribute("body", body));
  }
  CheckRefused("max_expanded_nodes", [&] {
    SetLimits({.max_expanded_nodes = 1000});
    static_cast<void>(ImportOnnxBytes(ModelOf(Input("x", 1, 3) + inner)));
  });
}

TEST_CASE("the formula of a size cannot grow without end, or take long") {
  std::string graph = InputOfShape("x", 1, Bytes(1, Bytes(2, "n"))) + List("three", {3}) + Step("Shape", {"x"}, "v0");
  for (int i = 0; i < 24; ++i) {
    graph += Step("Mul", {StrCat('v', i), StrCat('v', i)}, StrCat('a', i)) +
             Step("Div", {StrCat('a', i), "three"}, StrCat('b', i)) +
             Step("Add", {StrCat('b', i), StrCat('v', i)}, StrCat('v', i + 1));
  }
  const std::string model = ModelOf(graph + Step("ConstantOfShape", {"v24"}, "y") + Output("y"));
  CHECK(Repr(ImportOnnxBytes(model)->Lookup("main")->ret_type) == "float32[?y.0]");

  std::string dims;
  for (int i = 0; i < 40; ++i) dims += InputOfShape(StrCat('x', i), 1, Bytes(1, Bytes(2, StrCat('n', i))));
  std::vector<std::string> inputs(400);
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = StrCat('x', i % 40);
  const auto load = [&] {
    SetLimits({.max_inference_steps = 10'000});
    static_cast<void>(ImportOnnxBytes(ModelOf(dims + Step("Sum", inputs, "y"))));
  };
  CheckRefused("max_inference_steps", load, 256);  // AddressSanitizer holds on to what the algebra frees.
}

TEST_CASE("functions cannot double a type or an exported graph without end") {
  const Module types = DoublingModule(40, [](const Expr& callee, const Var& x) {
    return MakeTuple({MakeCall(callee, {x}), MakeCall(callee, {CallOp("Concat", {x, x}, {{"axis", 0}})})});
  });
  CheckRefused("max_inference_steps", [&] {
    SetLimits({.max_inference_steps = 100'000});
    static_cast<void>(InferType(types));
  });
  const Module calls =
      DoublingModule(40, [](const Expr& callee, const Var& x) { return MakeCall(callee, {MakeCall(callee, {x})}); });
  const test::Scratch scratch;
  CheckRefused("max_expanded_nodes", [&] {
    SetLimits({.max_expanded_nodes = 10'000});
    ExportOnnx(calls, scratch.path() / "m.onnx");
  });
  CheckRefused("max_call_depth", [&] {
    SetLimits({.max_call_depth = 20});
    static_cast<void>(Evaluate(calls, {{"x", NDArray::Zeros({1}, DataType::Float(32))}}));
  });
}

TEST_CASE("a huge fill loads and optimises, and is refused when it is evaluated") {
  for (const char* fill : {"ConstantFill", "GaussianFill"}) {
    const std::string net =
        StrCat("op { type: '", fill, "' output: 'y' arg { name: 'shape' ints: [100000, 100000] } }");
    CHECK(InChild(64, [&] { static_cast<void>(Optimize(NetOf(net))); }) == "done");
    CheckRefused("max_result_bytes", [&] { static_cast<void>(Evaluate(NetOf(net), {})); });
  }
  // Inference does not read float16, so only the kernel learns this length.
  const auto half = [](std::string_view bytes) {
    return MakeConstant(NDArray::FromBytes({}, DataType::Float(16), bytes));
  };
  const Expr range = CallOp("Range", {half({"\0\0", 2}), half("\xFF\x7B"), half({"\1\0", 2})});
  CHECK(InChild(64, [&] { OptimizeKeeping(range, "Range"); }) == "done");
  CheckRefused("max_result_bytes", [&] { static_cast<void>(Evaluate(ModuleFromExpr(range), {})); });
}

TEST_CASE("folding stops before constants double or add up to too much") {
  Expr twice = Fill({1000});
  Expr mirrored = twice;
  for (int i = 0; i < 40; ++i) {
    twice = CallOp("Concat", {twice, twice}, {{"axis", 0}});
    mirrored = CallOp("Concat", {mirrored, CallOp("Reshape", {mirrored, CallOp("Shape", {mirrored})})}, {{"axis", 0}});
  }
  CHECK(InChild(64, [&] { OptimizeKeeping(twice, "Concat"); }) == "done");
  CHECK(InChild(512, [&] { OptimizeKeeping(mirrored, "Concat"); }) == "done");
  Array<Expr> fills;
  for (int i = 0; i < 100; ++i) fills.push_back(Fill({1 << 18}, static_cast<float>(i)));
  CHECK(InChild(64, [&] {
          SetLimits({.max_fold_work = 8 << 20});
          OptimizeKeeping(MakeTuple(fills), "ConstantOfShape");
        }) == "done");
}

TEST_CASE("text that is shared in memory counts each time that it would be written") {
  const Expr text = MakeConstant(NDArray::Scalar(String(std::string(100'000, 'a'))));
  const Expr copies = CallOp("Expand", {text, MakeConstant(NDArray::FromValues<std::int64_t>({1}, {100'000}))});
  CHECK(InChild(64, [&] { OptimizeKeeping(copies, "Expand"); }) == "done");

  const std::string input = InputOfShape("x", 1, Repeated(Bytes(1, Bytes(2, std::string(4000, 'n'))), 64));
  const test::Scratch scratch;
  CheckRefused("max_expanded_bytes", [&] {
    const Module module = ImportOnnxBytes(Doubling(10, InFunction(Step("Neg", {"x"}, "y")), input));
    SetLimits({.max_expanded_bytes = 1 << 20});
    ExportOnnx(module, scratch.path() / "m.onnx");
  });
}

TEST_CASE("a sparse attribute is exported as sparse") {
  const std::string values = Integer(1, 1) + Integer(2, 2) + Bytes(9, "a");
  const std::string indices = Integer(1, 1) + Integer(2, 7) + Integer(7, 5);
  const std::string sparse = Bytes(22, Bytes(1, values) + Bytes(2, indices) + Integer(3, 100'000));
  const Module module =
      ImportOnnxBytes(ModelOf(Step("Own", {}, "y", Bytes(5, Bytes(1, "s") + Integer(20, 11) + sparse)) + Output("y")));
  const test::Scratch scratch;
  ExportOnnx(module, scratch.path() / "m.onnx");
  CHECK(std::filesystem::file_size(scratch.path() / "m.onnx") < 1000);
  CHECK(StructuralEqual(ImportOnnx(scratch.path() / "m.onnx")->Lookup("main")->body, module->Lookup("main")->body));
}

TEST_CASE("folding leaves a call that is small but slow") {
  const Expr image = Fill({1, 1, 512, 512});
  const Ints pads{255, 255, 256, 256};
  CHECK(InChild(64, [&] { OptimizeKeeping(CallOp("Conv", {image, image}, {{"pads", pads}}), "Conv"); }) == "done");
  const Expr pool = CallOp("MaxPool", {image}, {{"kernel_shape", Ints{512, 512}}, {"pads", pads}});
  CHECK(InChild(64, [&] { OptimizeKeeping(pool, "MaxPool"); }) == "done");
}

TEST_CASE("a model's own constants earn the work of folding them") {
  const Expr weight = MakeConstant(NDArray::Zeros({64, 64}, DataType::Float(32)));
  const auto fold = [&] {
    SetLimits({.max_fold_work = 0});
    OptimizeKeeping(CallOp("Transpose", {weight}), "Transpose");
  };
  CHECK(InChild(64, fold) == "error: every Transpose was folded");
}

}  // namespace fuzz::limits_test
