#include <reflir/ir/expr_functor.hpp>
#include <reflir/ir/infer_type.hpp>

#include "support/check.hpp"
#include "support/exprs.hpp"

namespace reflir::sharing_test {

using namespace test;

/// Written as for TVM, where the overload visits its own operands.
struct SumToRelu : ExprMutator {
  int calls = 0;

  Expr VisitExpr_(const CallNode* op) override {
    ++calls;
    return Relu(Sum(VisitExpr(op->args[0]), VisitExpr(op->args[1])));
  }
};

TEST_CASE("a mutator and the analyses handle each of 64 doublings once") {
  const Var x = Input({2});
  Expr value = x;
  for (int i = 0; i < 64; ++i) value = Sum(value, value);
  SumToRelu mutator;
  CHECK(GetShape(mutator.Mutate(value)) == std::vector<std::int64_t>{2});
  CHECK(mutator.calls == 64);
  CHECK(FreeVars(value) == Array<Var>{x});
  CHECK(GetShape(Downcast<Expr>(Substitute(value, {{x, Input({3})}}))) == std::vector<std::int64_t>{3});
}

}  // namespace reflir::sharing_test
