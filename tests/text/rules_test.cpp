#include <reflir/analysis.hpp>
#include <reflir/rewrite.hpp>
#include <reflir/text.hpp>

#include "../examples/loops.hpp"
#include "support/check.hpp"

namespace loops::text_rules_test {

using namespace reflir;

/// A language that has `=>`, `?` and `:` of its own, and numbers and words inside its forms.
struct Term {
  REFLIR_DECLARE_NODE(Term, "text_rules.Term", Object);
};
struct Atom {
  std::string word;
  static constexpr Syntax kSyntax{"$word"};
  REFLIR_DECLARE_NODE(Atom, "text_rules.Atom", Term);
};
struct Implies {
  Ref<Term> a, b;
  static constexpr Syntax kSyntax{"$a => $b", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Implies, "text_rules.Implies", Term);
};
struct Choose {
  Ref<Term> test, yes, no;
  static constexpr Syntax kSyntax{"$test ? $yes : $no", {.precedence = 2}};
  REFLIR_DECLARE_NODE(Choose, "text_rules.Choose", Term);
};
struct Repeat {
  Ref<Term> term;
  std::int32_t count = 0;
  static constexpr Syntax kSyntax{"repeat($term, $count)"};
  REFLIR_DECLARE_NODE(Repeat, "text_rules.Repeat", Term);
};
REFLIR_REGISTER_NODES(Atom, Implies, Choose, Repeat);

template <class T = Expr>
std::string After(std::string_view rules, std::string_view text) {
  return ToText(Rewriter(ParseRules<T>(rules))(ParseText<T>(text)).root);
}

std::string Names(std::string_view rules) {
  return StrJoin(ParseRules<Located>(rules), [](const Rule& rule) { return rule.name; });
}

TEST_CASE("captures stand for any operand, and twice for equal terms") {
  CHECK(After("?x - ?x => 0", "(a + 1) - (a + 1) + (a - b)") == "0 + (a - b)");
  CHECK(After("?x - ?x => 0", "(let t = 1 in t) - (let u = 1 in u)") == "0");
  CHECK(After("?x * (?y + ?z) => ?x * ?y + ?x * ?z", "a * (b + 2)") == "a * b + a * 2");
  CHECK(After("?x -1 => ?x + -1", "a - 1") == "a + -1");
  CHECK(After("?b[?i, 0] => ?b[?i]", "a[n, 0] + a[n, 1] + a[n, 0, 0]") == "a[n] + a[n, 1] + a[n, 0, 0]");
  CHECK(After<Stmt>("?b[?i] = ?b[?i]; => { }", "a[n + 1] = a[n + 1];") == "{}");
  CHECK(After("#loops.Int(value=?n) * 0 => #loops.Int(value=?n)", "7 * 0 + a * 0") == "7 + a * 0");
}

TEST_CASE("a rule without a name may have its arrow at the start of a later line") {
  CHECK(After("?x + 0 => ?x\n?x * 1\n  => ?x\n-1 *\n  ?x\n=> 0 - ?x", "-1 * (a * 1 + 0)") == "0 - a");
  CHECK(After("?x + 0 =>\n?x\n  * 2\n?x - 1\n  => ?x", "(a - 1) + 0") == "a * 2");
  CHECK_ERROR(ParseError, ParseRules<Expr>("?x + 0 => ?x\n* 2\n?x * 1\n=> ?x"), "4:1", "give it a name");
  CHECK_ERROR(ParseError, ParseRules<Expr>("?x + 0 => ?x\n  ?x * 1\n=> ?x"), "3:1", "give it a name");
}

TEST_CASE("a capture with dots stands for a whole list, and one without for an item") {
  const char* const text = "if 1 { a[0] = 1; a[1] = 2; }";
  CHECK(After<Stmt>("if 1 { ?all... } => { ?all... }", text) == "{\n  a[0] = 1;\n  a[1] = 2;\n}");
  CHECK(After<Stmt>("if 1 { ?one } => ?one", text).starts_with("if 1"));
  CHECK(After<Stmt>("if 1 { ?one ?two } => ?two", text) == "a[1] = 2;");
  CHECK_ERROR(ParseError, ParseRules<Stmt>("{ ?a ?rest... } => ?a"), "?rest...", "alone");
}

TEST_CASE("a field that the text leaves out must have its default, so that no rule loses it") {
  const char* const rule = "for ?i in 0..1 { ?s } => for ?i in 1..2 { ?s }";
  CHECK(After<Stmt>("if 0 { ?s... } => { }", "if 0 { } else { a[0] = 1; }").starts_with("if 0"));
  const Ref<Stmt> loop = ParseText<Stmt>("for i in 0..1 { a[i] = 0; }");
  CHECK(Rewriter(ParseRules<Stmt>(rule))(loop).fired.size() == 1);
  CHECK(Rewriter(ParseRules<Stmt>(rule))(WithAttrs(loop, {{"parallel", true}})).fired.empty());
}

TEST_CASE("a variable of the left side is any variable, and one of the right side is new each time") {
  CHECK(After("let t = ?e in t => ?e", "(let u = a in u) + (let u = 1 in a)") == "a + (let u = 1 in a)");
  const Ref<Expr> squares = ParseText<Expr>("(t + 1) * (t + 1) + (b + 1) * (b + 1)");
  const Ref<Expr> result = Rewriter(ParseRules<Expr>("(?x + 1) * (?x + 1) => let t = ?x + 1 in t * t"))(squares).root;
  CHECK(Diagnose(result, {.allow_free_variables = true}).empty());
  CHECK(FreeVariables(result) == FreeVariables(squares));

  const Ref<Expr> n = Make<Var>("n");
  const Rewriter known(ParseRules<Expr>("n => 4", {.variables = {{"n", n}}}));
  CHECK(ToText(known(Ref<Expr>(Make<Add>(n, Make<Var>("n")))).root) == "4 + n");
}

TEST_CASE("what a rule builds has the span of what it replaces, and none from the rule's text") {
  const Ref<Expr> input = ParseText<Expr>("\n\n  a * 2", {.source = "program"});
  const Ref<Expr> result = Rewriter(ParseRules<Expr>("?x * 2 => ?x + (?x - 0)", {.source = "rules"}))(input).root;
  CHECK(result.as<Add>()->b.as<Sub>()->b->span.same_as(input->span));
}

TEST_CASE("rules may have no name, span lines, go both ways and be saved in any way") {
  CHECK(Names("").empty());
  CHECK(Names("// None.\n").empty());
  CHECK(Names("?x + 0 => ?x  // one\n?x * 1 => ?x") == "?x + 0 => ?x, ?x * 1 => ?x");
  CHECK(Names("min:\n  ?x + 0\n  => ?x\n\nfold.add-2 : ?x * 1 =>\n  ?x\n  + 0") == "min, fold.add-2");
  CHECK(Names("\xEF\xBB\xBF"
              "a: ?x+0=>?x\r\nb: if 1 {\r\n ?s\r\n} => ?s\r\n") == "a, b");
  CHECK(Names("turn: ?x + (?y + ?z) <=> (?x + ?y) + ?z") == "turn, turn_reversed");
}

TEST_CASE("a language keeps its own arrows, question marks and colons, and a capture may stand for a number") {
  CHECK(After<Term>("same: ?c ? ?x : ?x => ?x", "p ? q : q") == "q");
  CHECK(After<Term>("self: (?x => ?x) => yes", "(p => p) => q") == "yes => q");
  CHECK(After<Term>("repeat(?x ? ?y : ?z, ?n) => ?x ? repeat(?y, ?n) : ?z", "repeat(p ? q : r, 3)") ==
        "p ? repeat(q, 3) : r");
  CHECK_ERROR(ParseError, ParseRules<Term>("repeat(?x, ?n) => repeat(?n, 1)"), "?n", "text_rules.Repeat.term");
  CHECK_ERROR(ParseError, ParseText<Expr>("?x + 1"), "found '?'");
}

TEST_CASE("a faulty rule is refused with its name and its place") {
  const auto read = [](std::string_view text) { return ParseRules<Expr>(text, {.source = "r"}); };
  CHECK_ERROR(ParseError, read("ok: ?x * 1 => ?x\nwrong: ?x + 0 => ?y"), "r:2:18", "'wrong'", "?y");
  CHECK_ERROR(ParseError, read("half: ?x * 0 <=> 0"), "'half_reversed'", "?x");
  CHECK_ERROR(ParseError, read("a: x + 0 => x"), "r:1:4", "write ?x");
  CHECK_ERROR(ParseError, read("a: ?x + => ?x"), "r:1:9", "the end of this side");
  CHECK_ERROR(ParseError, read("a: ?x + 0 -> ?x"), "no '=>'");
  CHECK_ERROR(ParseError, read("a:"), "no '=>'");
  CHECK_ERROR(ParseError, read("a: ?x + 0 =>"), "the end of this side");
  CHECK_ERROR(ParseError, read("a: ?x => ?x b: 1 => 2"), "found 'b'");
  CHECK_ERROR(ParseError, read("a: ?x + 0 => a[0] = ?x;"), "expected a loops.Expr but found a loops.Store");
  CHECK_ERROR(ParseError, read("a: 1 => let t = 1 in let t = 2 in t"), "'t' twice");
  CHECK_ERROR(ParseError, ParseRules<Located>("a: ?x + 0 => { }"), "fits no field that holds a loops.Add");
  CHECK_ERROR(ParseError, ParseRules<Stmt>("a: if ?c { ?s } => if ?s { }"), "?s", "loops.If.test");
  std::string deep = "?x";
  for (int i = 0; i < 20'000; ++i) deep += " + 1";
  test::OnSmallStack([&] { CHECK_ERROR(ParseError, read(deep + " => ?x"), "at most 200 deep"); });
}

}  // namespace loops::text_rules_test
