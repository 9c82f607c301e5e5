// Rules that see through the names of results.
#include <reflir/flow.hpp>

#include "support/check.hpp"

namespace test::peephole_test {

using namespace reflir;

struct Expr {
  REFLIR_DECLARE_NODE(Expr, "named.Expr", Object);
};
struct Var {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Var, "named.Var", Expr);
};
struct Int {
  int value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Int, "named.Int", Expr);
};
struct Add {
  Ref<Expr> a, b;
  static constexpr Syntax kSyntax{"add $a $b", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Add, "named.Add", Expr);
};
struct Sub {
  Ref<Expr> a, b;
  static constexpr Syntax kSyntax{"sub $a $b", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Sub, "named.Sub", Expr);
};
struct Read {
  static constexpr Syntax kSyntax{"read"};
  static Effects EffectsOf() { return {.reads = true}; }
  REFLIR_DECLARE_NODE(Read, "named.Read", Expr);
};
struct Assign {
  Ref<Var> result;
  Ref<Expr> value;
  static constexpr FieldNote kFieldNotes[] = {
      {"result", {.definition = true, .optional = true, .reach = Reach::kOnwards, .stands_for = "value"}}};
  static constexpr Syntax kSyntax{"do $($result =)? $value;"};
  REFLIR_DECLARE_NODE(Assign, "named.Assign", Object);
};
struct Code {
  std::vector<Ref<Assign>> body;
  static constexpr FieldNote kFieldNotes[] = {{"body", {.region = kSsaRegion}}};
  static constexpr Syntax kSyntax{R"(code $body*" ")"};
  REFLIR_DECLARE_NODE(Code, "named.Code", Object);
};
REFLIR_REGISTER_NODES(Var, Int, Add, Sub, Read, Assign, Code);

BasicPassResult<Code> Run(const std::vector<Rule>& rules, std::string_view body) {
  const StockPasses<Code> stock(InstructionSet<Assign>{.name = [](const ObjectRef& node) {
    return node.as<Int>() != nullptr ? nullptr : Make<Assign>(Make<Var>("t"), Downcast<Expr>(node));
  }});
  return RunPasses(ParseText<Code>(StrCat("code ", body)),
                   {stock.Peephole("rules", rules, {50}), stock.NumberValues(), stock.RemoveDeadCode()},
                   {.verify = true, .diagnose = {.allow_free_variables = true}});
}
std::string After(const std::vector<Rule>& rules, std::string_view body) {
  return ToText(Run(rules, body).root).substr(5);
}

TEST_CASE("the rules for trees match across instructions") {
  const std::vector<Rule> rules = ParseRules<Expr>("sub (add ?x ?y) ?y => ?x\nadd ?x 0 => ?x");
  CHECK(ToText(Rewriter(rules)(ParseText<Expr>("sub (add a b) b")).root) == "a");
  CHECK(After(rules, "do z = 0; do s = add a b; do u = add s z; do d = sub u b; do add d d;") == "do add a a;");
  CHECK(After(rules, "do s = add a b; do d = sub s c; do d;") == "do s = add a b; do d = sub s c; do d;");
}

TEST_CASE("a rule builds several instructions, and reuses the names of what it has matched") {
  CHECK(After(ParseRules<Expr>("sub ?x (add ?y ?z) => sub (sub ?x ?y) (sub ?z 1)"),
              "do s = add b c; do d = sub a s; do d;") == "do t = sub a b; do t_1 = sub c 1; do d = sub t t_1; do d;");
  using namespace pattern;
  const Capture<Add> sum;
  const Rule twice = MakeRule("twice", Of<Sub>(SingleUse(sum), Anything()), Of<Add>(sum, sum));
  CHECK(After({twice}, "do s = add b c; do d = sub s a; do d;") == "do s = add b c; do d = add s s; do d;");
  CHECK(Run({twice}, "do s = add b c; do d = sub s a; do add d s;").reports[0].fired.empty());
}

TEST_CASE("no rule sees through an effect, or drops one") {
  const std::vector<Rule> rules = ParseRules<Expr>("sub read read => 0\ndrop: add ?x 0 => 0");
  CHECK(After(rules, "do a = read; do d = sub a a; do d;") == "do a = read; do d = sub a a; do d;");
  CHECK(Run(rules, "do a = add read 0; do a;").reports[0].refused.at("drop") == 1);
}

TEST_CASE("a rule on a whole instruction gives several, but may not lose a result") {
  const Rule split{"split", pattern::Field(&Assign::value, pattern::Of<Int>(2)), [](const Matched& match) {
                     const Ref<Var> one = Make<Var>("one");
                     return Splice({Make<Assign>(one, Make<Int>(1)),
                                    Make<Assign>(match.root().as<Assign>()->result, Make<Add>(one, one))});
                   }};
  CHECK(After({split}, "do a = 2; do a;") == "do one = 1; do a = add one one; do a;");
  const Rule lose{"lose", split.pattern, [](const Matched& /*match*/) { return Splice({}); }};
  CHECK_ERROR(DiagnosticError, After({lose}, "do a = 2; do a;"), "'rules'",
              "'a' is used, but its definition has been erased");
}

TEST_CASE("rules that never settle stop at their bound") {
  const PassReport report = Run(ParseRules<Expr>("turn: add ?x ?y => add ?y ?x"), "do s = add a b; do s;").reports[0];
  CHECK((!report.converged && report.unsettled == std::vector<std::string>{"turn"}));
}

TEST_CASE("an operand may lie at any depth in its instruction") {
  const auto code = ParseText<Code>("code do a = 1; do b = 1; do b;");
  Ref<Expr> sum = code->body[1]->result;
  for (int i = 0; i < 100'000; ++i) sum = Make<Add>(sum, sum);
  Editor edit(code);
  const InstructionId deep = edit.Insert(edit.AtEnd(edit.Blocks()[0]), Make<Assign>(nullptr, sum));
  edit.ReplaceUses(code->body[1]->result, code->body[0]->result);
  CHECK(FreeVariables(edit.NodeOf(deep)) == std::vector<ObjectRef>{code->body[0]->result});
}

}  // namespace test::peephole_test
