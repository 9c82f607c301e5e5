// What only C++ can build or ask for. tests/python/test_onnx_export.py checks the files against ONNX's own tools.
#include <reflir/eval/evaluate.hpp>
#include <reflir/formats/onnx/export.hpp>
#include <reflir/formats/onnx/import.hpp>

#include "support/check.hpp"
#include "support/paths.hpp"

namespace reflir::onnx_export_test {

Var Input(String name) { return MakeVar(std::move(name), MakeTensorType({}, DataType::Float(32))); }
Expr Number(float value) { return MakeConstant(NDArray::Scalar(value)); }
Expr Apply(std::string_view op, Array<Expr> args, String name = {}) {
  return MakeCall(GetOp(op), std::move(args), nullptr, {.name = std::move(name)});
}

Module Reloaded(const Module& module) {
  const test::Scratch scratch;
  ExportOnnx(module, scratch.path() / "model.onnx");
  return ImportOnnx(scratch.path() / "model.onnx");
}
Module Reloaded(const Expr& body) { return Reloaded(ModuleFromExpr(body)); }

/// Such as "y=2, z=3".
std::string Results(const Module& module, float x) {
  return StrJoin(Evaluate(module, {{"x", NDArray::Scalar(x)}}), [](const std::pair<String, NDArray>& result) {
    return StrCat(result.first, '=', static_cast<int>(result.second->values<float>()[0]));
  });
}

TEST_CASE("functions and lets are inlined") {
  const Var x = Input("x");
  const Var a = Input("a");
  const Var v = MakeVar("v");
  const Function square_next =
      MakeFunction({a}, MakeLet(v, Apply("Add", {a, Number(1)}, "next"), Apply("Mul", {v, v})));
  const Expr global = MakeGlobalVar("square_next");
  const Expr body = MakeCall(global, {MakeCall(square_next, {MakeCall(global, {x})})});
  const Function main = MakeFunction({x}, body, {.attrs = {{"output_names", Array<String>{"y"}}}});
  CHECK(Results(Reloaded(MakeModule({{"main", main}, {"square_next", square_next}})), 1) == "y=676");

  const Function endless = MakeFunction({a}, MakeCall(global, {a}), {.ret_annotation = a->type_annotation});
  CHECK_ERROR(ValueError, Reloaded(MakeModule({{"main", main}, {"square_next", endless}})), "'square_next'",
              "recursive");
}

TEST_CASE("a branch holds what only it needs, so what it guards does not run") {
  const Var x = Input("x");
  const auto cast = [](const Expr& value, const NDArray& like) {
    return Apply("CastLike", {value, MakeConstant(like)});
  };
  const Expr whole = cast(x, NDArray::Scalar(0));
  const Expr share = Apply("Div", {MakeConstant(NDArray::Scalar(12)), whole});
  const Expr choice = MakeIf(Apply("Greater", {x, Number(0)}), MakeTuple({Apply("Add", {share, share}), whole}),
                             MakeTuple({whole, whole}));
  const Module module = Reloaded(MakeTuple({cast(MakeTupleGetItem(choice, 0), NDArray::Scalar(0.0F)), x}));
  CHECK(Results(module, 4) == "output0=6, x=4");
  CHECK(Results(module, 0) == "output0=0, x=0");
}

TEST_CASE("names are made unique, and results keep theirs") {
  const Var x = Input("x");
  const Expr first = Apply("Neg", {Apply("Neg", {x}, "x")}, "y");
  const Expr second = Apply("Add", {Apply("Add", {first, x}), Apply("Neg", {Number(-9)}, "value_1")}, "y");
  const Module module = Reloaded(MakeTuple({second, second}));
  CHECK(Results(module, 2) == "y=13");
  CHECK(Evaluate(module, {}, {"value_1"})["value_1"]->values<float>()[0] == 9);
}

TEST_CASE("a long chain of shared values exports on a small stack") {
  test::OnSmallStack([] {
    Expr value = Input("x");
    for (int i = 0; i < 3000; ++i) value = Apply("Max", {value, value});
    CHECK(Results(Reloaded(Apply("Neg", {value}, "y")), 5) == "y=-5");
  });
}

TEST_CASE("what ONNX cannot hold is refused") {
  const Var x = Input("x");
  CHECK_ERROR(TypeError, Reloaded(Apply("Neg", {MakeVar("bare")})), "'bare'", "no tensor type");
  CHECK_ERROR(TypeError, Reloaded(MakeTuple({x, MakeTuple({x, x})})), "(float32[], float32[])");
  CHECK_ERROR(ValueError, Reloaded(MakeConstant(NDArray::Zeros({}, DataType::Int(5)))), "int5");
  Expr nested = x;
  for (int i = 0; i < 40; ++i) nested = MakeIf(Apply("IsNaN", {x}), x, nested);
  CHECK_ERROR(ValueError, Reloaded(nested), "nest");
}

TEST_CASE("a large model keeps its weights beside it, also when it is saved over itself") {
  const auto weights = [](std::int64_t count, float value) {
    return Apply("ReduceSum", {MakeConstant(NDArray::FromValues({count}, std::vector<float>(count, value)))});
  };
  Module module = ModuleFromExpr(Apply("Sum", {Input("x"), weights(1001, 1), weights(3, 2), weights(2000, 3)}, "y"));
  const test::Scratch scratch;
  const std::filesystem::path path = scratch.path() / "model.onnx";
  ExportOnnx(module, path);
  CHECK(!std::filesystem::exists(scratch.path() / "model.onnx.data"));
  for (int round = 0; round < 2; ++round) {
    ExportOnnx(module, path, {.external_data_above = 10000});
    CHECK(std::filesystem::file_size(path) < 1000);
    CHECK(std::filesystem::file_size(scratch.path() / "model.onnx.data") == 4032 + 8000);
    module = ImportOnnx(path);
    CHECK(Results(module, 1) == "y=7008");
  }
}

}  // namespace reflir::onnx_export_test
