// Checks the rules of the loop language against an evaluator, and finds one that is wrong.
#include <reflir/reflir.hpp>

#include "loops_passes.hpp"

using namespace loops;

static std::int64_t Evaluate(const Ref<Expr>& expr) {
  // Arithmetic wraps around, since the terms also have the largest and the smallest integer.
  const auto bits = [](const Ref<Expr>& operand) { return static_cast<std::uint64_t>(Evaluate(operand)); };
  return reflir::Match(
      expr, [](const Int& number) { return number.value; },
      [&](const Add& e) { return static_cast<std::int64_t>(bits(e.a) + bits(e.b)); },
      [&](const Sub& e) { return static_cast<std::int64_t>(bits(e.a) - bits(e.b)); },
      [&](const Mul& e) { return static_cast<std::int64_t>(bits(e.a) * bits(e.b)); },
      [](const Min& e) { return std::min(Evaluate(e.a), Evaluate(e.b)); },
      [](const Less& e) -> std::int64_t { return Evaluate(e.a) < Evaluate(e.b) ? 1 : 0; },
      [](const Let& e) {
        return Evaluate(SubstituteFree(e.body, {{e.var, e.value}}));
      },
      [](const Expr&) -> std::int64_t { throw ValueError("it reads memory"); });
}

int main() {
  std::vector<Rule> rules = Algebra();
  rules.push_back(ParseRules<Expr>("distribute: min(?x, ?y) * ?z => min(?x * ?z, ?y * ?z)")[0]);

  const RuleCheck check = CheckRules(rules, &Evaluate);
  for (const WrongRule& rule : check.wrong) std::cout << rule.message << '\n';
  for (const std::string& name : check.untested) std::cout << "not tested: " << name << '\n';
  return check.wrong.size() == 1 && check.wrong[0].name == "distribute" ? 0 : 1;
}
