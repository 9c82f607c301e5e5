#include <memory>
#include <reflir/ir/expr_functor.hpp>
#include <reflir/ir/infer_type.hpp>

#include "support/check.hpp"
#include "support/exprs.hpp"

namespace reflir::expr_functor_test {

using namespace test;

/// Written as for TVM: each overload recurses through the base class.
struct Counter : ExprVisitor {
  int calls = 0;
  int types = 0;
  Expr skipped;

  void VisitExpr_(const CallNode* op) override {
    for (const Expr& arg : op->args) VisitExpr(arg);
    ExprVisitor::VisitExpr_(op);
    ++calls;
  }
  void VisitType(const Type& /*type*/) override { ++types; }
  bool PreVisit(const Expr& expr) override { return !expr.same_as(skipped); }
};

struct Resize : ExprMutator {
  Type VisitType(const Type& type) override { return Downcast<Type>(Substitute(type, {{Dim("n"), Dim(4)}})); }
};

struct DropRelu : ExprMutator {
  Expr VisitExpr_(const CallNode* op) override {
    return op->op.as<OpNode>()->name == "Relu" ? VisitExpr(op->args[0]) : ExprMutator::VisitExpr_(op);
  }
};

TEST_CASE("a visitor sees each distinct expression once, and can skip a subtree") {
  const Expr inner = Relu(Relu(Input({2})));
  Expr wide = Sum(inner, Input({2}));
  for (int i = 0; i < 64; ++i) wide = Sum(wide, wide);
  Counter all;
  all(wide);
  CHECK((all.calls == 67 && all.types == 2));
  Counter some;
  some.skipped = inner;
  some(wide);
  CHECK((some.calls == 65 && some.types == 1));
}

/// Its result is a reference, and its argument can only be moved.
struct Innermost : ExprFunctor<const String&(const Expr&, std::unique_ptr<int>)> {
  int depth = 0;
  const String& VisitExpr_(const CallNode* op, std::unique_ptr<int> count) override {
    ++*count;
    return VisitExpr(op->args[0], std::move(count));
  }
  const String& VisitExpr_(const VarNode* op, std::unique_ptr<int> count) override {
    depth = *count;
    return op->name;
  }
};

DEEP_TEST_CASE("a functor recurses to any depth") {
  const Var x = MakeVar("x");
  Expr chain = x;
  for (int i = 0; i < 50'000; ++i) chain = Relu(chain);
  Innermost innermost;
  OnSmallStack([&] { CHECK(&innermost(chain, std::make_unique<int>()) == &x->name); });
  CHECK(innermost.depth == 50'000);
}

TEST_CASE("a let's value lies outside its scope") {
  const Var x = MakeVar("x");
  const Var y = MakeVar("y");
  CHECK(StructuralEqual(MakeLet(x, Relu(x), x), MakeLet(y, Relu(x), y)));
  CHECK_FALSE(StructuralEqual(MakeLet(x, Relu(x), x), MakeLet(y, Relu(y), y)));
  CHECK(FreeVars(Sum(MakeLet(x, y, x), x)) == Array<Var>{y, x});
}

TEST_CASE("a mutator reuses what is unchanged, and leaves no stale type") {
  const Var x = Input({"n"});
  const Expr fixed = Relu(Input({1}));
  const Function function = MakeFunction({x}, MakeCall(GetOp("Sum"), {x, fixed}, nullptr, {.name = "y"}),
                                         {.ret_annotation = x->type_annotation});
  InferType(function);
  CHECK(ExprMutator().Mutate(function).same_as(function));
  const auto resized = Downcast<Function>(Resize().Mutate(function));
  const CallNode* sum = resized->body.as<CallNode>();
  CHECK_FALSE(sum->checked_type_.defined());
  CHECK(sum->name == "y");
  CHECK(sum->args[0].same_as(resized->params[0]));
  CHECK(sum->args[1].same_as(fixed));
  CHECK(Repr(resized->ret_annotation) == "float32[4]");
  CHECK(GetShape(resized->body) == std::vector<std::int64_t>{4});
}

TEST_CASE("visitors and mutators survive a long chain of calls or lets") {
  constexpr int kLength = 200'000;
  const Var x = Input({2});
  OnSmallStack([&] {
    Expr calls = x;
    for (int i = 0; i < kLength; ++i) calls = Relu(calls);
    Counter counter;
    counter(calls);
    CHECK(counter.calls == kLength);
    CHECK(DropRelu().Mutate(calls).same_as(x));

    Expr lets = Relu(x);
    for (int i = 0; i < kLength; ++i) lets = MakeLet(MakeVar({}), x, lets);
    Expr inner = DropRelu().Mutate(lets);
    int depth = 0;
    for (; inner->IsInstance<LetNode>(); ++depth) inner = inner.as<LetNode>()->body;
    CHECK((depth == kLength && inner.same_as(x)));
  });
}

TEST_CASE("a long chain of lets infers, and equals its copy") {
  const Var first = MakeVar("first");
  Var var = MakeVar("v");
  Expr lets = var;
  for (int i = 0; i < 30'000; ++i) {
    const Var outer = MakeVar("v");
    lets = MakeLet(std::exchange(var, outer), Sum(outer, first), lets);
  }
  lets = MakeLet(first, MakeConstant(NDArray::Zeros({2}, DataType::Float(32))), MakeLet(var, first, lets));
  OnSmallStack([&] {
    CHECK(GetShape(lets) == std::vector<std::int64_t>{2});
    CHECK(StructuralEqual(lets, DeepCopy(lets)));
    CHECK(FreeVars(lets).empty());
  });
}

struct Hint {
  Expr inner{};
  REFLIR_DECLARE_NODE(Hint, "expr_functor_test.Hint", ExprNode);
};

TEST_CASE("an expression type of the user's own is visited through its fields") {
  const Var x = Input({2});
  CHECK(DropRelu().Mutate(Make<Hint>(Relu(x))).as<Hint>()->inner.same_as(x));
}

struct Layouts : ExprFunctor<std::string(const Expr&, const std::string&)> {
  std::string VisitExpr_(const VarNode* op, const std::string& layout) override {
    return StrCat(op->name, ':', layout);
  }
  std::string VisitExpr_(const CallNode* op, const std::string& layout) override {
    return VisitExpr(op->args[0], layout) + " " + VisitExpr(op->args[1], "OIHW");
  }
};

TEST_CASE("ExprFunctor passes arguments down") {
  CHECK(Layouts()(Sum(MakeVar("x"), MakeVar("w")), "NCHW") == "x:NCHW w:OIHW");
  CHECK_ERROR(TypeError, Layouts()(MakeTuple({}), ""), "Tuple");
}

TEST_CASE("a functor's arguments may be move-only") {
  struct Unwrap : ExprFunctor<int(const Expr&, std::unique_ptr<int>)> {
    int VisitExprDefault_(const Object* /*op*/, std::unique_ptr<int> number) override { return *number; }
  };
  CHECK(Unwrap()(MakeVar("x"), std::make_unique<int>(4)) == 4);
}

}  // namespace reflir::expr_functor_test
