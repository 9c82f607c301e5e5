// Patterns, rules and pipelines for the loop language.
#include <reflir/pass.hpp>

#include "loops.hpp"

using namespace loops;
using namespace reflir;
using namespace reflir::pattern;

static void Expect(bool holds) {
  if (!holds) std::abort();
}

static Rewriter Simplifier() {
  const Capture<Expr> x;
  const Capture<std::int64_t> i, j;
  std::vector<Rule> rules = ParseRules<Expr>("cancel: ?x - ?x => 0");
  rules.push_back(MakeRule("plus_zero", Commutative<Add>(x, Of<Int>(0)), x));
  rules.push_back(
      {"least", Of<Min>(Of<Int>(i), Of<Int>(j)), [=](const Matched& m) { return Make<Int>(std::min(m[i], m[j])); }});
  return Rewriter(rules);
}

static void Rules() {
  const Rewritten<Ref<Expr>> result = Simplifier()(ParseText<Expr>("min(a * b - a * b, 7) + n"));
  Expect(ToText(result.root) == "n" && result.fired.size() == 3);

  const auto doubled = Of<Mul>(Anything(), Of<Int>(2));
  Expect(doubled.WhyNot(ParseText<Expr>("n * 3"))->message == "at b.value: expected 2 but found 3");
}

static void Pipelines() {
  using Pass = BasicPass<Func>;
  const Pass drop("drop_zero", ParseRules<Expr>("?x + 0 => ?x"));
  const Pass check("check_name", [](const Ref<Func>& func, Diagnostics& diagnostics) {
    if (func->name == "main") diagnostics.Warning("this name is reserved");
    return func;
  });
  const Ref<Func> func = ParseText<Func>("func main(a) { a[0] = a[1] + 0; }");
  const auto result = RunPasses(func, {check, Pass::FixedPoint("clean", {drop})}, {.verify = true});
  std::cout << ToText(result.root) << '\n' << FormatTiming(result.reports);
  Expect(result.reports[0].warnings.size() == 1 && result.reports[1].changed);
}

static void Testing() {
  const auto has_min = [](const Ref<Func>& func) { return ToText(func).find("min(") != std::string::npos; };
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Ref<Func> func = Generate<Func>(seed, {.size = 60});
    Expect(Diagnose(func).empty());
    if (has_min(func)) Expect(ToText(Reduce(func, has_min)).size() < 60);
  }
}

int main() {
  Rules();
  Pipelines();
  Testing();
}
