// Rules that see through the names of results.
#include <random>
#include <reflir/flow.hpp>
#include <reflir/flow/saturation.hpp>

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

InstructionSet<Assign> Naming() {
  return {.name = [](const ObjectRef& node) {
    return node.as<Int>() != nullptr ? nullptr : Make<Assign>(Make<Var>("t"), Downcast<Expr>(node));
  }};
}

BasicPassResult<Code> Run(const std::vector<Rule>& rules, std::string_view body) {
  const StockPasses<Code> stock(Naming());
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

Ref<Code> Saturated(const Ref<Code>& code) {
  static const auto kPass = SsaSaturationPass<Code>("saturate", Naming(), ParseRules<Expr>(R"(
    add ?x ?y => add ?y ?x
    add (add ?x ?y) ?z => add ?x (add ?y ?z)
    sub (add ?x ?y) ?y => ?x
    sub ?x ?x => 0
    add ?x 0 => ?x
  )"),
                                                    {.max_nodes = 500});
  return RunPasses(code, {kPass}, {.verify = true, .diagnose = {.allow_free_variables = true}}).root;
}

TEST_CASE("saturation works on the pure instructions") {
  const auto after = [](std::string_view body) {
    return ToText(Saturated(ParseText<Code>(StrCat("code ", body)))).substr(5);
  };
  CHECK(after("do s = add a b; do u = add s c; do d = sub u a; do d;") == "do d = add b c; do d;");
  CHECK(after("do s = add a b; do u = add b a; do d = sub s u; do d;") == "do d = 0; do d;");
  CHECK(after("do s = add a b; do s; do u = add c a; do v = add u b; do v;") ==
        "do s = add a b; do s; do v = add c s; do v;");
  CHECK(after("do p = read; do q = read; do d = sub p q; do z = sub p p; do e = add d z; do e;") ==
        "do p = read; do q = read; do d = sub p q; do d;");
  const auto same = ParseText<Code>("code do one = 1; do s = add a one; do s;");
  CHECK(Saturated(same).same_as(same));
}

/// What the instructions without a result give.
std::vector<std::uint32_t> Outputs(const Ref<Code>& code) {
  std::map<const Object*, std::uint32_t> values;
  std::vector<std::uint32_t> outputs;
  std::mt19937 reads(1);
  for (const Ref<Assign>& one : code->body) {
    const auto value = Fold<std::uint32_t>(
        one->value, [](const Int& own, auto&) { return own.value; }, [&](const Read&, auto&) { return reads(); },
        [&](const Ref<Var>& own, auto&) { return values.at(own.get()); },
        [](const Add& own, auto& of) { return of(own.a) + of(own.b); },
        [](const Sub& own, auto& of) { return of(own.a) - of(own.b); });
    one->result.defined() ? void(values[one->result.get()] = value) : outputs.push_back(value);
  }
  return outputs;
}

TEST_CASE("saturation keeps what random code gives") {
  std::size_t saved = 0;
  for (std::uint32_t seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    std::string text = "code do v0 = read;";
    for (std::uint32_t i = 1; i < 12; ++i) {
      const std::string a = StrCat(" v", random() % i), b = StrCat(" v", random() % i);
      const std::array<std::string, 6> forms{"read", "0", StrCat("add", a, b), StrCat("add", b, a), StrCat("sub", a, b),
                                             a};
      text += StrCat(" do v", i, " = ", forms[random() % 6], ';', random() % 3 == 0 ? StrCat(" do v", i, ';') : "");
    }
    const auto before = ParseText<Code>(text), after = Saturated(before);
    CHECK_MESSAGE((Outputs(before) == Outputs(after) && after->body.size() <= before->body.size()), text);
    saved += before->body.size() - after->body.size();
  }
  CHECK(saved > 100);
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
