#include <array>
#include <reflir/pass.hpp>
#include <sstream>

#include "transform/graphs.hpp"

namespace reflir::pass_test {

using namespace test;

Expr Branch(const Expr& cond, const Expr& yes, const Expr& no) {
  return CallOp("If", {cond, MakeFunction({}, yes), MakeFunction({}, no)});
}

Var Flag() { return MakeVar("flag", MakeTensorType({}, DataType::Bool())); }

TEST_CASE("a sequence reports each pass, and dumps only those that change something") {
  std::ostringstream dump;
  std::string seen;
  const PassResult result = RunPasses(
      ModuleFromExpr(Relu(CallOp("Identity", {Input({2})}))), {GetPass("remove_identities"), FoldShapes()},
      {.dump = &dump, .on_pass = [&](const PassReport& report, const Module&) { seen += report.name + ' '; }});
  CHECK(seen == "remove_identities fold_shapes ");
  CHECK(result.reports[0].changed);
  CHECK(result.reports[0].fired.at("identity") == 1);
  CHECK(result.reports[0].seconds > 0);
  CHECK_FALSE(result.reports[1].changed);
  CHECK(dump.str().starts_with("// after remove_identities\n"));
  CHECK(dump.str().find("= Relu(%x);  // float32[2]") != std::string::npos);
  CHECK(dump.str().find("fold_shapes") == std::string::npos);
  CHECK(Optimize(result.module).same_as(result.module));
  CHECK_ERROR(KeyError, GetPass("fold_constant"), "did you mean 'fold_constants'");
  for (const std::string& name : ListPasses()) CHECK(GetPass(name).name() == name);
}

TEST_CASE("rules in the tensor IR's text, pipelines and the opt tool work on modules") {
  const Pass fuse("fuse", ParseRules<ExprNode>("twice: Relu(Relu(?x)) => Relu(?x)\n"
                                               "leak: LeakyRelu(?x, alpha=0.0) => Relu(?x)"));
  const Expr graph = Named("y", Relu(CallOp("Identity", {CallOp("LeakyRelu", {Input({2})}, {{"alpha", 0.0}})})));
  std::istringstream in(ToText(ModuleFromExpr(graph)));
  std::ostringstream out;
  const std::array words{"opt", "--all"};
  const int code = OptMain<ModuleNode>(2, words.data(), {Pass::FixedPoint("all", {fuse, RemoveIdentities()})},
                                       {.in = &in, .out = &out});
  CHECK(code == 0);
  const Function main = ParseText<ModuleNode>(out.str())->Lookup("main");
  CHECK(Operators(main) == "Relu");
  CHECK(NamedResults(main)[0].name == "y");
}

TEST_CASE("a rebuilt call is inferred again when an operand tells more than it did") {
  const Expr target = CallOp("Identity", {Ints({3, 2})});
  const Var hidden = MakeVar("target", MakeTensorType({2}, DataType::Int(64)));
  const Rule reveal{"reveal", pattern::CallOf("Abs"), [&](const Matched&) { return ObjectRef(target); }};
  const Expr graph = Relu(CallOp("Reshape", {Input({6}), CallOp("Neg", {CallOp("Neg", {CallOp("Abs", {hidden})})})}));
  CHECK(Repr(ExprRewriter({reveal})(graph).root->checked_type()) == "float32[3, 2]");
}

TEST_CASE("a pass that breaks the graph or its interface is named") {
  const Var x = Input({2, 3});
  const auto giving = [&](const Array<Var>& params, const Expr& body) {
    return MainAfter({{"faulty", [&](const Module&) { return ModuleFromExpr(MakeFunction(params, body)); }}}, Relu(x));
  };
  const Var other = MakeVar("other", x->type_annotation);
  CHECK_ERROR(ValueError, giving({x}, Relu(other)), "the pass 'faulty'", "'other' is used outside");
  CHECK_ERROR(ValueError, giving({other}, Relu(other)), "the pass 'faulty'", "inputs from ('x') to ('other')");
  CHECK_ERROR(TypeError, giving({x}, CallOp("Transpose", {x})), "the pass 'faulty'", "to float32[3, 2]");
  const Function twice = giving({x}, Named("y", Relu(Named("y", Relu(x)))));
  CHECK(twice->body.as<CallNode>()->name == "y");
  CHECK(twice->body.as<CallNode>()->args[0].as<CallNode>()->name == "y_1");
}

TEST_CASE("the verifier checks scopes, types and names") {
  const Var x = Input({2});
  const Var v = MakeVar("v", x->type_annotation);
  const auto verify = [&](const Expr& body) { Verify(ModuleFromExpr(MakeFunction({x}, body))); };
  const Expr inside = Relu(v);
  const Expr inner = MakeFunction({}, inside);
  verify(MakeLet(v, x, MakeTuple({inside, inner, inside})));
  CHECK_ERROR(ValueError, verify(Sum(MakeLet(v, x, inside), inside)), "'v' is used outside");
  CHECK_ERROR(ValueError, verify(Sum(inside, MakeLet(v, x, inside))), "'v' is used outside");
  CHECK_ERROR(ValueError, verify(MakeTuple({inner, MakeLet(v, x, inner)})), "'v' is used outside");
  CHECK_ERROR(ValueError, verify(MakeLet(v, inside, x)), "'v' is used outside");
  CHECK_ERROR(ValueError, verify(MakeLet(x, x, x)), "'x' is bound twice");
  CHECK_ERROR(ValueError, verify(Named("x", Relu(x))), "two values have the name 'x'");
  CHECK_ERROR(TypeError, verify(Sum(x, Floats({3}, {1, 2, 3}))), "Sum");
  const Expr marked = Relu(x);
  marked->checked_type_ = MakeTensorType({3}, DataType::Float(32));
  CHECK_ERROR(TypeError, verify(marked), "marked as float32[3] but is float32[2]");
}

TEST_CASE("constant folding obeys its limit, and leaves what is random or fails") {
  const Expr fill = CallOp("Expand", {Floats({}, {1}), Ints({100})});
  CHECK(Operators(MainAfter({FoldConstants({.max_bytes = 400})}, fill)).empty());
  CHECK(Operators(MainAfter({FoldConstants({.max_bytes = 399})}, fill)) == "Expand");
  CHECK(Operators(MainAfter({FoldConstants({.max_bytes = 0})}, Relu(Floats({2}, {1, 2})))).empty());
  CHECK(Operators(MainAfter({FoldConstants()}, CallOp("Expand", {Floats({}, {1}), Ints({1LL << 40})}))) == "Expand");
  CHECK(Operators(MainAfter({FoldConstants()}, CallOp("RandomUniformLike", {Floats({1}, {1})}))) ==
        "RandomUniformLike");
  CHECK(Operators(MainAfter({FoldConstants()}, CallOp("Gather", {Floats({1}, {1}), Ints({5})}))) == "Gather");
}

TEST_CASE("Dropout goes only outside training, and random calls are never merged") {
  const Var x = Input({2});
  const auto dropout = [&](const Expr& training) { return CallOp("Dropout", {x, nullptr, training}); };
  const Expr yes = MakeConstant(NDArray::Scalar(true));
  CHECK(Operators(MainAfter(StandardPasses(), dropout(MakeConstant(NDArray::Scalar(false))))).empty());
  CHECK(Operators(MainAfter(StandardPasses(), dropout(Flag()))) == "Dropout");
  CHECK(Operators(MainAfter(StandardPasses(), Sum(dropout(yes), dropout(yes)))) == "Dropout Dropout Sum");
  const auto noise = [&] { return CallOp("RandomNormalLike", {x}); };
  CHECK(Operators(MainAfter(StandardPasses(), Sum(noise(), noise()))) == "RandomNormalLike RandomNormalLike Sum");
  const Expr both = MakeCall(GetOp("Dropout"), {x}, nullptr, {.num_outputs = 2});
  CHECK(MainAfter(StandardPasses(), MakeTupleGetItem(both, 0))->body.same_as(x));
  CHECK(Operators(MainAfter(StandardPasses(), MakeTupleGetItem(both, 1))) == "Dropout");
}

TEST_CASE("a value that only subgraphs read stays outside them") {
  const Var x = Input({2});
  const Var flag = Flag();
  const Expr noise = Named("noise", CallOp("RandomNormalLike", {x}));
  const Expr branch = Branch(flag, CallOp("Neg", {CallOp("Identity", {noise})}), CallOp("Neg", {noise}));
  for (const Function& input : {MakeFunction({x, flag}, branch, {.unused = {Relu(noise)}}),
                                MakeFunction({x, flag}, CallOp("Expand", {branch, CallOp("Shape", {noise})}))}) {
    const Function main = MainAfter(StandardPasses(), input);
    CHECK(main->unused == Array<Expr>{noise});
    CHECK(Operators(main).starts_with("RandomNormalLike Neg Neg If"));
  }
}

TEST_CASE("shape computations fold as far as symbolic sizes allow") {
  const Var x = Input({"n", "s", 6});
  const Expr shape = CallOp("Shape", {x});
  const auto size = [&](std::int64_t axis) { return CallOp("Gather", {shape, Ints({axis})}); };
  const auto reshape = [&](const Array<Expr>& sizes) {
    return MainAfter({FoldShapes()}, CallOp("Reshape", {x, CallOp("Concat", sizes, {{"axis", 0}})}));
  };
  CHECK(StructuralEqual(MainAfter({FoldShapes()}, size(2))->body, Ints({6})));
  CHECK(Operators(MainAfter({FoldShapes()}, size(0))) == "Shape Gather");
  CHECK(StructuralEqual(reshape({size(0), size(1), Ints({2, 3})})->body.as<CallNode>()->args[1], Ints({0, 0, 2, 3})));
  CHECK(Operators(reshape({size(1), size(0), size(2)})) == "Shape Gather Gather Concat Reshape");
}

TEST_CASE("a scale folds only into a layer that nothing else reads, and only along its channels") {
  const Expr conv = CallOp("Conv", {Input({"n", 1, 2, 2}), Floats({2, 1, 1, 1}, {1, 2})});
  const auto times = [&](const std::vector<std::int64_t>& shape) {
    return CallOp("Mul", {Floats(shape, {3, 4}), conv});
  };
  CHECK(Operators(MainAfter({FoldScales()}, times({2}))) == "Conv Mul");
  CHECK(Operators(MainAfter({FoldScales()}, times({1, 1, 2, 1, 1}))) == "Conv Mul");
  CHECK(Operators(MainAfter({FoldScales()}, Sum(times({2, 1, 1}), conv))) == "Conv Mul Sum");
  CHECK(Operators(MainAfter({FoldScales()}, CallOp("Div", {conv, Floats({}, {0})}))) == "Conv Div");
  CHECK(Operators(MainAfter({FoldScales()}, CallOp("Sub", {Floats({}, {1}), conv}))) == "Conv Sub");
}

TEST_CASE("passes cope with unknown types and with calls of other functions") {
  const Expr untyped = CallOp("Transpose", {CallOp("Flatten", {CallOp("Identity", {MakeVar("u")})})});
  CHECK(Operators(MainAfter(StandardPasses(), untyped)) == "Flatten Transpose");
  const Var x = Input({2});
  const Var y = Input({2});
  const Module module =
      MakeModule({{"main", MakeFunction({x}, MakeCall(MakeGlobalVar("f"), {CallOp("Identity", {x})}))},
                  {"f", MakeFunction({y}, Relu(CallOp("Identity", {y})))}});
  CHECK(Operators(Optimize(module, {.verify = true})) == "Relu");
}

TEST_CASE("the pipeline neither recurses on depth nor repeats shared work") {
  OnSmallStack([] {
    Expr x = Input({2});
    for (int i = 0; i < 3000; ++i) x = CallOp("Identity", {Sum(x, x)});
    CHECK(Operators(MainAfter(StandardPasses(), x)).size() == 3000 * std::string("Sum ").size() - 1);
  });
}

}  // namespace reflir::pass_test
