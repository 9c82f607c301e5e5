// Small modules that between them hold every kind of expression, type and dimension.
#pragma once

#include <reflir/ir/module.hpp>
#include <reflir/reflect/attrs.hpp>
#include <vector>

namespace fuzz {

inline std::vector<reflir::Module> SampleModules() {
  using namespace reflir;
  const auto apply = [](const char* op, const Array<Expr>& args) { return MakeCall(GetOp(op), args); };
  const auto tensor = [](const Array<Dim>& shape) { return MakeTensorType(shape, DataType::Float(32)); };
  const Type flag = MakeTensorType({}, DataType::Bool());
  const Var x = MakeVar("x", tensor({"n", Maximum(FloorDiv(Dim("n") + 2, 2), 2)}));
  const Var cond = MakeVar("cond", flag);
  const Expr pair = MakeConstant(NDArray::FromValues<float>({2}, {1, 2}), {.name = "pair"});
  const Expr sizes = MakeConstant(NDArray::FromValues<std::int64_t>({2}, {1, 1}));
  const auto main = [&](const Expr& body, const Array<Expr>& unused = {}) {
    return MakeFunction({x, cond}, body, {.unused = unused});
  };

  const Var local = MakeVar("local");
  const Expr let = MakeLet(local, apply("Relu", {x}), MakeIf(cond, apply("Neg", {local}), x));
  const Expr split = MakeCall(GetOp("Split"), {pair, sizes}, nullptr, {.num_outputs = 2, .name = "split"});
  const Expr items = MakeTuple({MakeTupleGetItem(split, 1), MakeTupleGetItem(MakeTuple({x, pair}), 0)});

  const Var item = MakeVar("item", tensor({"a", "b"}));
  const Function twice = MakeFunction({item}, apply("Add", {item, item}), {.ret_annotation = tensor({"a", "b"})});
  const Var both = MakeVar("both", MakeTupleType({tensor({2}), flag}));
  const Var callee = MakeVar("callee", MakeFuncType({tensor({2})}, tensor({2})));
  const Var one = MakeVar("one", tensor({2}));
  const Expr higher = MakeCall(MakeFunction({both, callee}, MakeCall(callee, {MakeTupleGetItem(both, 0)})),
                               {MakeTuple({pair, cond}), MakeFunction({one}, one)});

  const Expr choice = apply("If", {cond, MakeFunction({}, apply("Abs", {x})), MakeFunction({}, x)});
  const Var again = MakeVar("again", flag);
  const Var state = MakeVar("state", tensor({2}));
  const Var turn = MakeVar("turn", MakeTensorType({}, DataType::Int(64)));
  const Function body =
      MakeFunction({turn, again, state}, MakeTuple({apply("Identity", {again}), apply("Neg", {state})}));
  const Expr loop = apply("Loop", {MakeConstant(NDArray::Scalar<std::int64_t>(2)), nullptr, pair, body});

  const Expr weight = MakeConstant(NDArray::FromValues<float>({2, 2}, {1, 2, 3, 4}));
  const Expr gemm = MakeCall(GetOp("Gemm"), {x, weight, pair}, MakeNode("GemmAttrs", {{"transB", true}}));
  const Expr layers = apply("Reshape", {apply("Identity", {apply("Mul", {gemm, pair})}), apply("Shape", {x})});
  const Expr opaque = MakeCall(GetOp("Opaque"), {x},
                               MakeNode("OpaqueAttrs", {{"op_type", "Own"},
                                                        {"domain", "app"},
                                                        {"attrs", Map<String, Any>{{"k", Array<Any>{1, 2}}}},
                                                        {"output_types", Array<Type>{tensor({2})}}}));
  return {ModuleFromExpr(main(let)),
          ModuleFromExpr(main(items, {apply("Neg", {pair})})),
          MakeModule({{"main", main(MakeCall(MakeGlobalVar("twice"), {x}))}, {"twice", twice}}),
          ModuleFromExpr(main(higher)),
          ModuleFromExpr(main(choice)),
          ModuleFromExpr(main(loop)),
          ModuleFromExpr(main(layers)),
          ModuleFromExpr(main(opaque))};
}

}  // namespace fuzz
