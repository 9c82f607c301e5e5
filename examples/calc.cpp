// A language, its text and a rule. The README starts with it.
#include <iostream>
#include <reflir/pass.hpp>
using namespace reflir;

struct Expr {
  REFLIR_DECLARE_NODE(Expr, "calc.Expr", Object);
};
struct Num {
  int value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Num, "calc.Num", Expr);
};
struct Mul {
  Ref<Expr> a, b;
  static constexpr Syntax kSyntax{"$a * $b", {.precedence = 20}};
  REFLIR_DECLARE_NODE(Mul, "calc.Mul", Expr);
};
REFLIR_REGISTER_NODES(Num, Mul);

int main() {
  const Rewriter simplify(ParseRules<Expr>("?x * 1 => ?x"));
  std::cout << ToText(simplify(ParseText<Expr>("2 * (3 * 1) * 1")).root) << '\n';  // 2 * 3
}
