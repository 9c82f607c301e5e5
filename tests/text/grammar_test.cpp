// What formats can say, with reflir's own tokens.
#include <reflir/analysis/diagnose.hpp>
#include <reflir/text.hpp>

#include "support/check.hpp"
#include "support/text_law.hpp"

namespace test::grammar_test {

using namespace reflir;

struct Located {
  Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Located, "grammar.Located", Object);
};
struct Expr {
  REFLIR_DECLARE_NODE(Expr, "grammar.Expr", Located);
};
struct Atom {
  REFLIR_DECLARE_NODE(Atom, "grammar.Atom", Expr);
};
struct Int {
  int value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Int, "grammar.Int", Atom);
};
struct Var {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"%$name"};
  REFLIR_DECLARE_NODE(Var, "grammar.Var", Atom);
};
struct Paren {
  Ref<Expr> inner;
  static constexpr Syntax kSyntax{"($inner)"};
  REFLIR_DECLARE_NODE(Paren, "grammar.Paren", Atom);
};
struct Root {
  Ref<Atom> of;
  static constexpr Syntax kSyntax{"sqrt $of", {.precedence = 35}};
  REFLIR_DECLARE_NODE(Root, "grammar.Root", Expr);
};
struct Neg {
  Ref<Expr> a;
  static constexpr Syntax kSyntax{"-$a", {.precedence = 30}};
  REFLIR_DECLARE_NODE(Neg, "grammar.Neg", Expr);
};
struct Pow {
  Ref<Expr> a, b;
  static constexpr Syntax kSyntax{"$a ** $b", {.precedence = 40, .associativity = Associativity::kRight}};
  void Verify(Diagnostics& diagnostics) const {
    if (b.as<Var>() != nullptr) diagnostics.Error("a power needs a constant").At(diagnostics.node(), &Pow::b);
  }
  REFLIR_DECLARE_NODE(Pow, "grammar.Pow", Expr);
};
struct Sum {
  enum class Op : std::uint8_t { kAdd, kSub, kUnspelt };
  Op op;
  Ref<Expr> a, b;
  static constexpr Syntax kSyntax{"$a $op $b", {.precedence = 10, .spellings = "kAdd=+ kSub=-"}};
  REFLIR_DECLARE_NODE(Sum, "grammar.Sum", Expr);
};
struct Apply {
  Ref<Expr> callee;
  std::vector<Ref<Expr>> args;
  static constexpr Syntax kSyntax{R"($callee $args+" ")", {.precedence = 50}};
  void Verify(Diagnostics& diagnostics) const { diagnostics.Warning("the last").At(args.back()); }
  REFLIR_DECLARE_NODE(Apply, "grammar.Apply", Expr);
};
struct Yield {
  std::vector<Ref<Expr>> values;
  static constexpr Syntax kSyntax{"yield $values"};
  REFLIR_DECLARE_NODE(Yield, "grammar.Yield", Expr);
};
struct Stmt {
  REFLIR_DECLARE_NODE(Stmt, "grammar.Stmt", Located);
};
struct Do {
  Ref<Expr> value;
  static constexpr Syntax kSyntax{"$value;"};
  REFLIR_DECLARE_NODE(Do, "grammar.Do", Stmt);
};
struct While {
  Ref<Expr> test;
  Ref<Stmt> body;
  static constexpr Syntax kSyntax{"while $test do $body"};
  REFLIR_DECLARE_NODE(While, "grammar.While", Stmt);
};
struct Return {
  Ref<Expr> value;
  static constexpr Syntax kSyntax{"return$( $value)?;"};
  REFLIR_DECLARE_NODE(Return, "grammar.Return", Stmt);
};
struct Program {
  std::vector<Ref<Stmt>> body;
  static constexpr Syntax kSyntax{"\n$body"};
  REFLIR_DECLARE_NODE(Program, "grammar.Program", Located);
};
struct Global {
  std::string name;
  int align = 0;
  std::string section{};
  static constexpr Syntax kSyntax{"global $name$(, align $align)?$(, section $section)?"};
  REFLIR_DECLARE_NODE(Global, "grammar.Global", Object);
};
struct Ends {
  std::vector<int> items;
  int last = 0;
  int middle = 0;
  static constexpr Syntax kSyntax{R"(ends($items*2", ", $last$(; 0 $middle)?))"};
  REFLIR_DECLARE_NODE(Ends, "grammar.Ends", Object);
};
struct Range {
  int a = 0, b = 0, c = 0;
  static constexpr Syntax kSyntax{"range($a$(, $b)?$(, $c)?)"};
  REFLIR_DECLARE_NODE(Range, "grammar.Range", Object);
};
REFLIR_REGISTER_NODES(Yield, Int, Var, Paren, Root, Neg, Pow, Sum, Apply, Do, While, Return, Program, Global, Ends,
                      Range);

/// The node, after checking that it prints as the same text.
template <class T = Expr>
Ref<T> Read(std::string_view text) {
  Ref<T> node = ParseText<T>(text, {.source = "in"});
  CHECK_EQ(ToText(node), text);
  CHECK_EQ(BreachOfLaw(node), "");
  return node;
}

TEST_CASE("a minus sign follows the declared precedence") {
  CHECK(ParseText<Expr>("-2 ** 2").as<Neg>() != nullptr);
  CHECK(Read("(-2) ** 2").as<Pow>()->a.as<Int>()->value == -2);
  CHECK(Read("2 ** -2").as<Pow>()->b.as<Int>()->value == -2);
  CHECK(Read("-2 + 2").as<Sum>()->a.as<Int>()->value == -2);
  for (const char* text : {"%f %x - %y", "%f %x -%y", "%f %x -1", "%f -1"}) {
    CHECK(ParseText<Expr>(text).as<Sum>()->op == Sum::Op::kSub);
  }
  CHECK(Read("%f %x (-1) (-%y)").as<Apply>()->args.size() == 3);
  CHECK(Read("yield -1, -2").as<Yield>()->values.size() == 2);
}

TEST_CASE("in a text of version 1 a sign belongs to its number") {
  CHECK(ParseText<Expr>(R"(#reflir(1, "grammar.Expr") -2 ** 2)").as<Pow>()->a.as<Int>()->value == -2);
  CHECK(ParseText<Expr>(R"(#reflir(1, "grammar.Expr") %f %x -1)").as<Apply>()->args.size() == 2);
}

TEST_CASE("an expression is a statement at the top, as a body and in a list of any length") {
  CHECK(Read<Stmt>("1 + 2;").as<Do>() != nullptr);
  CHECK(Read<Stmt>("while 1 do %x + 2;").as<While>()->body.as<Do>() != nullptr);
  CHECK(Read<Program>("")->body.empty());
  CHECK(Read<Program>("1;")->body.size() == 1);
  CHECK(Read<Program>("1;\n-%x;\nreturn 3;")->body.size() == 3);
  for (const char* text : {"", "1;"}) CHECK_EQ(BreachOfLaw(ParseText<Program>(text), {.header = true}), "");
}

TEST_CASE("a form in parentheses is taken where grouping does not fit") {
  CHECK(Read("sqrt (1 + 2)").as<Root>()->of.as<Paren>() != nullptr);
  CHECK(ParseText<Expr>("sqrt (1)").as<Root>()->of.as<Int>() != nullptr);
}

TEST_CASE("groups and lists may begin alike") {
  CHECK(Read<Global>("global g, section data")->section == "data");
  CHECK(Read<Global>("global g, align 4, section data")->align == 4);
  const Ref<Ends> ends = Read<Ends>("ends(0, 1, 2, 0; 0 7)");
  CHECK((ends->items == std::vector{0, 1, 2} && ends->last == 0 && ends->middle == 7));
  CHECK_ERROR(ParseError, ParseText<Ends>("ends(1, 2)"), "1:6", "at least 2 items");
  CHECK(ToText(Make<Ends>(std::vector{1}, 2)).starts_with("#grammar.Ends("));
  // The text would read as the other group.
  CHECK(Read<Range>("range(1, 2)")->b == 2);
  CHECK(ToText(Make<Range>(1, 0, 3)) == "range(1, 0, 3)");
}

TEST_CASE("a form is only for the enumerators that it spells") {
  const Ref<Expr> one = Make<Int>(1);
  CHECK(ToText(Make<Sum>(Sum::Op::kUnspelt, one, one)) == "#grammar.Sum(op=kUnspelt, a=1, b=1)");
}

TEST_CASE("null is no operand, unless it is asked for in so many words") {
  CHECK_ERROR(ParseError, ParseText<Expr>("1 + null"), "1:5", "expected a grammar.Expr but found 'null'");
  CHECK_FALSE(Read("1 + #null()").as<Sum>()->b.defined());
  CHECK_FALSE(ParseText<Expr>(R"(#reflir(1, "grammar.Expr") 1 + null)").as<Sum>()->b.defined());
  CHECK_ERROR(ParseError, ParseText<Stmt>("return;"), "'value'", "`optional`");
}

TEST_CASE("a span has an end, and each use of a variable has a place") {
  const String text = "%long;\n(%long) ** %long + %f 1 %long\n;";
  const Ref<Program> program = ParseText<Program>(text, {.source = "in"});
  const Span statement = program->body[1]->span;
  CHECK(StrCat(statement->line, ':', statement->column, ' ', statement->end_line, ':', statement->end_column) ==
        "2:1 3:2");
  const std::vector<Diagnostic> found = Diagnose(program, {.allow_free_variables = true});
  REQUIRE(found.size() == 2);
  const auto shown = [&](const Diagnostic& diagnostic) { return FormatDiagnostic(diagnostic, {{"in", text}}); };
  CHECK(shown(found[0]) == "in:2:12: error: a power needs a constant\n(%long) ** %long + %f 1 %long\n           ^~~~~");
  CHECK(shown(found[1]).starts_with("in:2:25: warning: the last"));
  CHECK(shown({.span = statement}).ends_with("\n^" + std::string(28, '~')));
  CHECK(ParseText<Program>(ToText(program, {.spans = WrittenSpans::kAll}))->body[1]->span->end_line == 3);
}

TEST_CASE("the place of a name in backquotes covers them") {
  const String text = "%long ** %`a b`;";
  const std::vector<Diagnostic> found =
      Diagnose(ParseText<Program>(text, {.source = "in"}), {.allow_free_variables = true});
  REQUIRE(found.size() == 1);
  CHECK(FormatDiagnostic(found[0], {{"in", text}}).ends_with("\n         ^~~~~~"));
}

TEST_CASE("a line is filled to the width") {
  const Ref<Stmt> sum = ParseText<Stmt>("%first + %second + %third + %fourth;");
  CHECK(ToText(sum, {.width = 18}) == "%first + %second +\n    %third +\n    %fourth;");
  CHECK_EQ(BreachOfLaw(sum, {.header = true, .width = 1}), "");
}

TEST_CASE("a subnormal number has the fewest digits that read back") {
  CHECK(ToText(Array<double>{2.5e-310, 5e-324}) == "[2.5e-310, 5e-324]");
}

}  // namespace test::grammar_test
