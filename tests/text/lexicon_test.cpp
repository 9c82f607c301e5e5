// Languages that declare their tokens.
#include <array>
#include <random>
#include <reflir/pass/generate.hpp>
#include <reflir/rewrite.hpp>
#include <reflir/text.hpp>

#include "../examples/bril/bril.hpp"
#include "../examples/lox/lox.hpp"
#include "support/check.hpp"
#include "support/text_law.hpp"

namespace test::lexicon_test {

using namespace reflir;

struct Term {
  static constexpr Lexicon kLexicon{.line_comment = "",
                                    .comment_start = "(*",
                                    .comment_end = "*)",
                                    .nested_comments = true,
                                    .name = "[a-z_][A-Za-z0-9_']*",
                                    .integer = "[0-9][0-9_]*|0x[0-9A-Fa-f]+",
                                    .real = R"([0-9]+\.[0-9]*)",
                                    .character_quote = '\''};
  REFLIR_DECLARE_NODE(Term, "ml.Term", Object);
};
struct Var {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Var, "ml.Var", Term);
};
struct Int {
  std::int64_t value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Int, "ml.Int", Term);
};
struct Real {
  double value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Real, "ml.Real", Term);
};
struct Char {
  std::string value;
  static constexpr Syntax kSyntax{"$value", {.token = "character"}};
  REFLIR_DECLARE_NODE(Char, "ml.Char", Term);
};
struct Apply {
  Ref<Term> callee;
  std::vector<Ref<Term>> args;
  static constexpr Syntax kSyntax{R"($callee $args+" ")", {.precedence = 50}};
  REFLIR_DECLARE_NODE(Apply, "ml.Apply", Term);
};
struct Neg {
  Ref<Term> a;
  static constexpr Syntax kSyntax{"-$a", {.precedence = 30}};
  REFLIR_DECLARE_NODE(Neg, "ml.Neg", Term);
};
struct Sub {
  Ref<Term> a, b;
  static constexpr Syntax kSyntax{"$a - $b", {.precedence = 10}};
  REFLIR_DECLARE_NODE(Sub, "ml.Sub", Term);
};
struct Deref {
  Ref<Term> a;
  static constexpr Syntax kSyntax{"*$a", {.precedence = 20}};
  REFLIR_DECLARE_NODE(Deref, "ml.Deref", Term);
};
struct NewArray {
  Ref<Term> size;
  static constexpr Syntax kSyntax{"`Array.make` $size", {.precedence = 40}};
  REFLIR_DECLARE_NODE(NewArray, "ml.NewArray", Term);
};
struct Seq {
  Ref<Term> a, b;
  static constexpr Syntax kSyntax{"$a; $b", {.precedence = 2, .associativity = Associativity::kRight}};
  REFLIR_DECLARE_NODE(Seq, "ml.Seq", Term);
};
struct Let {
  Ref<Var> var;
  Ref<Term> value, body;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .scope = "body"}}};
  static constexpr Syntax kSyntax{"let $var = $value in $body", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Let, "ml.Let", Term);
};
struct If {
  Ref<Term> test, then;
  Ref<Term> otherwise{};
  static constexpr FieldNote kFieldNotes[] = {{"otherwise", {.optional = true}}};
  static constexpr Syntax kSyntax{"if $test then $then $(else $otherwise)?",
                                  {.precedence = 3, .associativity = Associativity::kRight}};
  REFLIR_DECLARE_NODE(If, "ml.If", Term);
};
struct Quote {
  Any value;
  static constexpr Syntax kSyntax{"<$value>"};
  REFLIR_DECLARE_NODE(Quote, "ml.Quote", Term);
};
REFLIR_REGISTER_NODES(If, Quote, Var, Int, Real, Char, Apply, Neg, Sub, Deref, NewArray, Seq, Let);

template <class T = Term>
std::string Again(std::string_view text) {
  const Ref<T> node = ParseText<T>(text, {.source = "in"});
  CHECK_EQ(BreachOfLaw(node), "");
  CHECK_EQ(BreachOfLaw(node, {.header = true}), "");
  return ToText(node);
}

TEST_CASE("an ML has juxtaposition, nested comments, primes and its own numbers") {
  CHECK(Again("let x' = 1. (* a (* b *)\n c *) in f x' 0xFF 1_000 - y; null inf '\\n'") ==
        "let x' = 1.0 in f x' 255 1000 - y; null inf '\\n'");
  CHECK(ParseText<Term>("f x - y").as<Sub>()->a.as<Apply>()->args.size() == 1);
  CHECK(Again("f (-y) (g x) (Array.make 2) ( *p)") == "f (-y) (g x) (Array.make 2) ( *p)");
  CHECK(ToText(Make<Real>(1.5e21)) == "1500000000000000000000.0");
  CHECK(ToText(Make<Real>(2.5e-7)) == "0.00000025");
}

TEST_CASE("a node that would take in the token after it gets parentheses, each time") {
  const std::string text = "if a then (if b then c) else d";
  CHECK(Again(text) == text);
  CHECK(Again(StrCat(text, "; ", text, "; if b then c")) == StrCat(text, "; ", text, "; if b then c"));
  CHECK(Again("if a then (if b then c else d)") == "if a then if b then c else d");
}

TEST_CASE("a field of any type holds what one token says") {
  CHECK(Again(R"(f <1> <1.> <"a">)") == R"(f <1> <1.0> <"a">)");
  CHECK(ToText(Make<Quote>(Array<int>{1})).starts_with("#reflir"));
}

TEST_CASE("an error has the user's line and column, and what is not closed is reported where it opens") {
  CHECK_ERROR(ParseError, ParseText<Term>("(* one\r\ntwo *) f\n (* a (* b *)"), "3:2", "no closing '*)'");
  CHECK_ERROR(ParseError, ParseText<Term>("(* é\n é *) f #g"), "2:9", "found '#'");
  CHECK_ERROR(ParseError, ParseText<Term>("99999999999999999999"), "1:1", "64 bits");
  CHECK_ERROR(ParseError, ParseText<lox::Program>("print \"a\nb\";\n print \"c;\n\n"), "3:8", "closing \"");
  CHECK_ERROR(ParseError, ParseText<lox::Program>("print \"a\nb\" 1;"), "2:4", "';'");
  for (const char* text :
       {"f(a,);", "(a) = 1;", "a + b = 1;", "var this;", "a.\"b\";", "if (a) var b;", "1.;", "$1;"}) {
    CHECK_ERROR(ParseError, ParseText<lox::Program>(text), "error");
  }
}

TEST_CASE("a variable is renamed to avoid a keyword, or a character that no name may have") {
  const Ref<Term> args[] = {Make<Var>("in"), Make<Var>("in_"), Make<Var>("Two words")};
  CHECK(ToText(Make<Apply>(Make<Var>("f"), std::vector(args, args + 3))) == "f in_ in__1 vTwowords");
}

TEST_CASE("what a language cannot spell gets a header and reflir's notation, or else an error that names it") {
  const Ref<Term> negative = Make<Neg>(Make<Int>(-1));
  CHECK(ToText(negative).starts_with("#reflir(2, "));
  CHECK_EQ(BreachOfLaw(negative), "");
  CHECK_ERROR(ValueError, ToText(Make<lox::Number>(-1.0)), "lox.Number", "its value is -1.0");
  CHECK_ERROR(ValueError, ToText(Make<lox::String>("\"")), "lox.String");
  CHECK_ERROR(ValueError, ToText(Make<lox::Variable>("while")), "lox.Variable", "'while'");
  CHECK_ERROR(ValueError, ToText(Make<lox::Print>()), "lox.Print");
  const Ref<lox::If> inner = ParseText<lox::If>("if (a) b;");
  CHECK_ERROR(ValueError, ToText(Make<lox::If>(inner->test, inner, inner->then)), "lox.If", "'else'");
}

TEST_CASE("what is shared is repeated, within a limit") {
  Ref<lox::Expr> call = Make<lox::This>();
  for (int depth = 1; depth <= 60; ++depth) {
    call = Make<lox::Call>(call, std::vector{call});
    if (depth == 8) CHECK_EQ(BreachOfLaw(call), "");
  }
  CHECK_ERROR(ValueError, ToText(call), "lox.Call", "repeated");
}

TEST_CASE("in Bril a keyword is a name where no keyword fits") {
  const char* text =
      "@print(int: ptr<ptr<int>>) {\n  .true:\n  print: int = id int;\n  print print;\n  br a.b .true .id;\n"
      "  c: char = const ''';\n  ret;\n}";
  CHECK(Again<bril::Program>(text) == text);
  CHECK(Again<bril::Program>("# Nothing.").empty());
  CHECK(Again<bril::Item>("x = const +.5e1;") == "x = const 5.0;");
}

TEST_CASE("each of many items is written as it is alone") {
  for (std::uint32_t seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto name = [&]() -> std::string {
      constexpr std::array kNames{"a", "b.1", "e5", "id", "print", "const"};
      return random() % 40 == 0 ? std::string(random() % 700 + 1, 'x') : kNames[random() % kNames.size()];
    };
    std::string text = "@f {\n";
    for (int i = 0; i < 60; ++i) {
      std::string item = random() % 2 == 0 ? "print" : StrCat(name(), random() % 2 == 0 ? ": ptr<int>" : "", " = call");
      for (std::size_t count = random() % 8 == 0 ? random() % 40 : random() % 3; count-- > 0;)
        item += StrCat(std::array{" ", " .", " @"}[random() % 3], name());
      if (random() % 4 == 0)
        item = StrCat(name(), " = const ", std::array{"1", "-1", "1.5", "true", "'a'"}[random() % 5]);
      text += StrCat("  ", Again<bril::Item>(item + ';'), '\n');
    }
    CHECK(Again<bril::Program>(text + '}') == text + '}');
  }
}

TEST_CASE("rules are read with the language's tokens") {
  const Rewriter rules(ParseRules<Term>("(* Twice is none. *)\ntwice: -(-?x) => ?x"));
  CHECK(ToText(rules(ParseText<Term>("f (- -x')")).root) == "f x'");
}

template <class T>
void CheckRandom(std::size_t least_spelt) {
  std::size_t spelt = 0;
  for (std::uint32_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    const Ref<T> root = Generate<T>(seed, {.size = 1 + seed % 12, .small_numbers = true});
    REQUIRE(BreachOfLaw(root, {.header = true}) == "");
    try {
      spelt += ToText(root).starts_with("#reflir") ? 0 : 1;
    } catch (const ValueError&) {
      continue;
    }
    REQUIRE(BreachOfLaw(root) == "");
    REQUIRE(BreachOfLaw(root, {.width = 10}) == "");
  }
  CHECK(spelt >= least_spelt);
}

TEST_CASE("whatever is printed reads back") {
  CheckRandom<Term>(30);
  CheckRandom<lox::Program>(30);
  CheckRandom<bril::Program>(30);
}

TEST_CASE("a deep program and a long comment take no stack") {
  const std::size_t depth = 100'000;
  const std::string text = StrCat(std::string(depth, '('), 'a', std::string(depth, ')'), ';');
  CHECK(ToText(ParseText<lox::Program>(text)) == text);
  std::string comments;
  for (std::size_t i = 0; i < depth; ++i) comments += "(*";
  CHECK_ERROR(ParseError, ParseText<Term>(comments), "1:1");
}

struct Letters {
  std::vector<std::string> items;
  static constexpr Lexicon kLexicon{.name = "a|a*b"};
  static constexpr Syntax kSyntax{R"($items*" ")"};
  REFLIR_DECLARE_NODE(Letters, "lexicon.Letters", Object);
};
REFLIR_REGISTER_NODES(Letters);

TEST_CASE("a pattern that fails only far ahead does not read the text again for each token") {
  const std::string row(500'000, 'a');
  const Ref<Letters> letters = ParseText<Letters>(StrCat(row, ' ', row, 'b'));
  CHECK(letters->items.size() == row.size() + 1);
  CHECK(letters->items.back().size() == row.size() + 1);
}

struct BadPattern {
  static constexpr Lexicon kLexicon{.name = "[a-z]*"};
  REFLIR_DECLARE_NODE(BadPattern, "lexicon.BadPattern", Object);
};
struct BadLiteral {
  static constexpr Lexicon kLexicon{.line_comment = "--"};
  static constexpr Syntax kSyntax{"a --> b"};
  REFLIR_DECLARE_NODE(BadLiteral, "lexicon.BadLiteral", Object);
};
struct BadKind {
  std::string text;
  static constexpr Lexicon kLexicon{};
  static constexpr Syntax kSyntax{"$text", {.token = "atom"}};
  REFLIR_DECLARE_NODE(BadKind, "lexicon.BadKind", Object);
};
REFLIR_REGISTER_NODES(BadPattern, BadLiteral, BadKind);

TEST_CASE("a faulty declaration is refused at its first use") {
  CHECK_ERROR(TypeError, ParseText<BadPattern>("a"), "a name", "empty text");
  CHECK_ERROR(TypeError, ParseText<BadLiteral>("a"), "'-->'", "comment");
  CHECK_ERROR(TypeError, ParseText<BadKind>("a"), "lexicon.BadKind", "'atom'");
}

}  // namespace test::lexicon_test
