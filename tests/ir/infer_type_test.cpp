#include <reflir/ir/infer_type.hpp>
#include <reflir/serial/json.hpp>

#include "support/check.hpp"
#include "support/exprs.hpp"

namespace reflir::infer_type_test {

using namespace test;
using Shape = std::vector<std::int64_t>;

struct RepeatAttrs {
  std::int64_t times = 2;
  REFLIR_DECLARE_NODE(RepeatAttrs, "infer_type_test.RepeatAttrs", Object);
};
int rule_runs = 0;
REFLIR_REGISTER_OP("test.Repeat")
    .set_num_inputs(1)
    .set_attrs_type<RepeatAttrs>()
    .set_attr("cost", 3)
    .set_type_rule([](const TypeContext& context) {
      ++rule_runs;
      return MakeTensorType({context.shape(0)[0] * context.attrs<RepeatAttrs>().times}, context.dtype(0));
    });

TEST_CASE("a client's operator has attributes, defaults and a rule") {
  const Op repeat = GetOp("test.Repeat");
  CHECK(repeat->attrs["cost"] == 3);
  CHECK(GetShape(MakeCall(repeat, {Input({3})})) == Shape{6});
  CHECK(GetShape(MakeCall(repeat, {Input({3})}, MakeNode("infer_type_test.RepeatAttrs", {{"times", 5}}))) == Shape{15});
  CHECK_ERROR(TypeError, InferType(MakeCall(repeat, {})), "test.Repeat", "1 inputs", "found 0");
  CHECK_ERROR(TypeError, InferType(MakeCall(repeat, {Input({3})}, Input({1}))), "RepeatAttrs", "Var");
  CHECK_ERROR(TypeError, InferType(MakeCall(repeat, {Input({3})}, nullptr, {.num_outputs = 2})), "at most 1 outputs");
  CHECK_ERROR(KeyError, GetOp("Rellu"), "did you mean 'Relu'");
  CHECK_ERROR(ValueError, OpRegistration("Relu").Register(), "already registered");
}

TEST_CASE("inference does only the missing work, at any depth") {
  const ObjectRef once = Make<RepeatAttrs>(1);
  Expr asked = Input({3});
  Expr unasked = asked;
  rule_runs = 0;
  for (int i = 0; i < 100'000; ++i) {
    asked = MakeCall(GetOp("test.Repeat"), {asked}, once);
    unasked = Relu(unasked);
    static_cast<void>(GetShape(asked));
  }
  CHECK(rule_runs == 100'000);
  OnSmallStack([&] { CHECK(GetShape(unasked) == Shape{3}); });
  for (int i = 0; i < 64; ++i) asked = Sum(asked, asked);
  CHECK(GetShape(asked) == Shape{3});
}

TEST_CASE("a failure names the value, the operator, the shapes and the place") {
  const Expr bad =
      MakeCall(GetOp("Sum"), {Input({2, 3}), Input({4})}, nullptr, {.name = "total", .span = MakeSpan("net.txt", 12)});
  CHECK_ERROR(TypeError, InferType(Relu(bad)), "'total' = Sum(float32[2, 3], float32[4]) at net.txt:12");
}

TEST_CASE("tuples, lets, ifs and calls of functions have types") {
  const Expr pair = MakeTuple({Input({2}), MakeConstant(NDArray::Scalar(true))});
  CHECK(Repr(InferType(pair)) == "(float32[2], bool[])");
  CHECK(GetShape(MakeIf(MakeTupleGetItem(pair, 1), MakeTupleGetItem(pair, 0), Input({2}))) == Shape{2});
  CHECK_ERROR(IndexError, InferType(MakeTupleGetItem(pair, 2)), "index 2");
  CHECK_ERROR(TypeError, InferType(MakeIf(Input({}), pair, pair)), "condition", "bool");
  CHECK_ERROR(TypeError, InferType(MakeIf(MakeTupleGetItem(pair, 1), Input({2}), Input({3}))), "branches");
  CHECK_ERROR(TypeError, GetShape(pair), "TensorType", "TupleType");
  CHECK_ERROR(TypeError, InferType(MakeLet(Input({2}), Input({3}), pair)), "declared as float32[2]");
  CHECK_ERROR(ValueError, GetShape(Input({2, "n"})), "dimension 1", "n");
  const Var x = Input({"n"}), y = Input({"n"});
  const Function sum = MakeFunction({x, y}, Sum(x, y));
  CHECK(GetShape(MakeCall(sum, {Input({5}), Input({5})})) == Shape{5});
  CHECK_ERROR(TypeError, InferType(MakeCall(sum, {Input({5}), Input({6})})), "argument 1");
  CHECK_ERROR(TypeError, InferType(MakeFunction({x}, x, {.ret_annotation = MakeTupleType({})})),
              "the result is declared");
}

TEST_CASE("replacing an argument gives the new shape, and keeps names and spans") {
  const Var x = Input({2});
  const Span span = MakeSpan("net.txt", 1);
  const Function function = MakeFunction({x}, MakeCall(GetOp("Relu"), {x}, nullptr, {.name = "y", .span = span}));
  InferType(function);
  const auto changed = Downcast<Function>(Substitute(function, {{x, Input({7})}}));
  CHECK_FALSE(changed->ret_type.defined());
  CHECK(Repr(InferType(changed)) == "fn(float32[7]) -> float32[7]");
  CHECK(Repr(function->ret_type) == "float32[2]");
  CHECK(changed->body.as<CallNode>()->name == "y");
  CHECK(changed->body->span.same_as(span));
}

TEST_CASE("replacing a let's value gives the new shape") {
  const Var x = Input({2}), v = MakeVar("v");
  const Module module = InferType(ModuleFromExpr(MakeLet(v, Relu(x), Relu(v))));
  const auto changed = Downcast<Module>(Substitute(module, {{x, Input({7})}}));
  CHECK(GetShape(changed->Lookup("main")->body) == Shape{7});
  CHECK(GetShape(InferType(changed)->Lookup("main")->body.as<LetNode>()->body) == Shape{7});
  CHECK(GetShape(v) == Shape{2});
}

TEST_CASE("substituting a dimension by its name rewrites types") {
  const Expr doubled = MakeCall(GetOp("test.Repeat"), {Input({"n"})});
  CHECK(Repr(Substitute(InferType(doubled), {{Dim("n"), Dim(4)}})) == "float32[8]");
  CHECK(GetShape(Downcast<Expr>(Substitute(doubled, {{Dim("n"), Dim(4)}}))) == Shape{8});
}

TEST_CASE("a type does not outlive a change to the global function that it came from") {
  const auto giving = [](std::int64_t size) {
    return MakeFunction({}, MakeConstant(NDArray::Zeros({size}, DataType::Float(32))));
  };
  const Function main = MakeFunction({}, Relu(MakeCall(MakeGlobalVar("f"), {})));
  const Module first = InferType(MakeModule({{"main", main}, {"f", giving(2)}}));
  CHECK(InferType(first).same_as(first));
  CHECK_ERROR(TypeError, InferType(main), "'f'", "module");
  const Module second = WithFunction(first, "f", giving(3));
  CHECK_FALSE(second->Lookup("main")->body->checked_type_.defined());
  CHECK(GetShape(InferType(second)->Lookup("main")->body) == Shape{3});
  const auto third = Downcast<Module>(Substitute(first, {{first->Lookup("f"), giving(4)}}));
  CHECK_FALSE(third->Lookup("main")->ret_type.defined());
  Module fourth = first;
  fourth.CopyOnWrite()->functions.Set("f", giving(5));
  CHECK(GetShape(InferType(fourth)->Lookup("main")->body) == Shape{5});
  CHECK(GetShape(first->Lookup("main")->body) == Shape{2});
  CHECK_ERROR(KeyError, InferType(MakeModule({{"main", main}})), "no function 'f'");
}

TEST_CASE("a recursive function needs a declared result") {
  const Var x = Input({2});
  const Expr again = MakeCall(MakeGlobalVar("f"), {x});
  CHECK_ERROR(TypeError, InferType(MakeModule({{"f", MakeFunction({x}, again)}})), "recursive", "ret_annotation");
  const Module module =
      InferType(MakeModule({{"f", MakeFunction({x}, again, {.ret_annotation = x->type_annotation})}}));
  CHECK(GetShape(module->Lookup("f")->body) == Shape{2});
}

TEST_CASE("operators load and copy as themselves, and types are not saved") {
  const Module module = InferType(ModuleFromExpr(Relu(Input({2}))));
  CHECK(SaveJSON(module).find("checked_type") == std::string::npos);
  for (const ObjectRef& twin : {LoadJSON(SaveJSON(module)), ObjectRef(DeepCopy(module))}) {
    CHECK(Downcast<Module>(twin)->Lookup("main")->body.as<CallNode>()->op.same_as(GetOp("Relu")));
    CHECK(StructuralEqual(twin, module));
  }
  CHECK(StructuralEqual(MakeGlobalVar("f"), MakeGlobalVar("f")));
  CHECK_FALSE(StructuralEqual(GetOp("Relu"), GetOp("Sum")));
}

}  // namespace reflir::infer_type_test
