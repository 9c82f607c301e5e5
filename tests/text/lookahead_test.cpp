// Types whose forms are the same, and which the next token tells apart.
#include <reflir/analysis.hpp>
#include <reflir/pass/generate.hpp>
#include <reflir/text.hpp>
#include <reflir/text/document.hpp>

#include "support/check.hpp"
#include "support/text_law.hpp"

namespace test::lookahead_test {

using namespace reflir;

struct Located {
  Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
  static constexpr Lexicon kLexicon{};
  REFLIR_DECLARE_NODE(Located, "lookahead.Located", Object);
};
struct Expr {
  REFLIR_DECLARE_NODE(Expr, "lookahead.Expr", Located);
};
struct Var {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Var, "lookahead.Var", Expr);
};
struct Name {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Name, "lookahead.Name", Located);
};
struct Table {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Table, "lookahead.Table", Located);
};
struct Call {
  Ref<Name> callee;
  std::vector<Ref<Expr>> arguments;
  static constexpr Syntax kSyntax{"$callee($arguments)"};
  REFLIR_DECLARE_NODE(Call, "lookahead.Call", Expr);
};
struct Index {
  Ref<Table> table;
  Ref<Expr> at;
  static constexpr Syntax kSyntax{"$table[$at]"};
  REFLIR_DECLARE_NODE(Index, "lookahead.Index", Expr);
};
struct Add {
  Ref<Expr> a, b;
  static constexpr Syntax kSyntax{"$a + $b", {.precedence = 10}};
  REFLIR_DECLARE_NODE(Add, "lookahead.Add", Expr);
};
struct When {
  Ref<Expr> test, value;
  static constexpr Syntax kSyntax{"when $test ($value)"};
  REFLIR_DECLARE_NODE(When, "lookahead.When", Expr);
};
struct Stmt {
  REFLIR_DECLARE_NODE(Stmt, "lookahead.Stmt", Located);
};
struct Do {
  Ref<Expr> value;
  static constexpr Syntax kSyntax{"$value;"};
  REFLIR_DECLARE_NODE(Do, "lookahead.Do", Stmt);
};
struct Assign {
  Ref<Var> var;
  Ref<Expr> value;
  static constexpr Syntax kSyntax{"$var = $value;"};
  REFLIR_DECLARE_NODE(Assign, "lookahead.Assign", Stmt);
};
struct Function {
  Ref<Name> name;
  std::vector<Ref<Var>> parameters;
  std::vector<Ref<Table>> tables;
  std::vector<Ref<Stmt>> body;
  static constexpr FieldNote kFieldNotes[] = {
      {"name", {.symbol = true}}, {"parameters", {.definition = true}}, {"tables", {.definition = true}}};
  static constexpr Syntax kSyntax{"def $name($parameters)[$tables] { $body }"};
  REFLIR_DECLARE_NODE(Function, "lookahead.Function", Located);
};
struct Module {
  std::vector<Ref<Function>> functions;
  static constexpr Syntax kSyntax{"\n$functions"};
  REFLIR_DECLARE_NODE(Module, "lookahead.Module", Located);
};
REFLIR_REGISTER_NODES(Var, Name, Table, Call, Index, Add, When, Do, Assign, Function, Module);

/// `(` continues a Thing, and a Word too.
struct Thing {
  REFLIR_DECLARE_NODE(Thing, "lookahead.Thing", Object);
};
struct Plain {
  std::string text;
  static constexpr Syntax kSyntax{"$text"};
  REFLIR_DECLARE_NODE(Plain, "lookahead.Plain", Thing);
};
struct Word {
  std::string text;
  static constexpr Syntax kSyntax{"$text"};
  REFLIR_DECLARE_NODE(Word, "lookahead.Word", Object);
};
struct OfThing {
  Ref<Thing> of;
  static constexpr Syntax kSyntax{"$of()"};
  REFLIR_DECLARE_NODE(OfThing, "lookahead.OfThing", Thing);
};
struct OfWord {
  Ref<Word> of;
  static constexpr Syntax kSyntax{"$of(1)"};
  REFLIR_DECLARE_NODE(OfWord, "lookahead.OfWord", Thing);
};
REFLIR_REGISTER_NODES(Plain, Word, OfThing, OfWord);

TEST_CASE("one name can be a function, a variable and a table") {
  constexpr std::string_view kText = "def f(f)[f] {\n  f = f(f[f], f) + f;\n  f(f);\n  f;\n}";
  const Ref<Module> module = ParseText<Module>(kText);
  CHECK(Diagnose(module).empty());
  CHECK_EQ(ToText(module), kText);
  CHECK_EQ(FormatText<Module>("def f(f)[f]{f=f(f[f],f)+f;f(f);f;}"), StrCat(kText, '\n'));
  const Ref<Function> function = module->functions[0];
  const auto* call = function->body[0].as<Assign>()->value.as<Add>()->a.as<Call>();
  CHECK(call->callee == function->name);
  CHECK(call->arguments[0].as<Index>()->table == function->tables[0]);
  CHECK(call->arguments[1] == function->parameters[0]);
}

TEST_CASE("a variable before a parenthesis is kept from becoming a call") {
  const Ref<Expr> when = Make<When>(Make<Var>("x"), Make<Var>("y"));
  CHECK_EQ(ToText(when), "when (x) (y)");
  CHECK_EQ(BreachOfLaw(when), "");
}

TEST_CASE("an error after a name lists what could follow a variable") {
  CHECK_ERROR(ParseError, ParseText<Module>("def f()[] { x y; }"), "1:15", "'='", "'+'");
  CHECK_ERROR(ParseError, ParseText<Expr>("(f)(x)"), "1:4");
  CHECK(Document("def f(x)[] { x y; f(x); x + ; }", TypeInfoOf<Module>(), {}).Problems().size() == 2);
}

TEST_CASE("an error in a language with a lexicon does not speak of registration") {
  try {
    static_cast<void>(ParseText<Module>("def f(x(y))[] {}"));
    FAIL("it parsed");
  } catch (const ParseError& error) {
    CHECK(std::string_view(error.what()).find("registered") == std::string_view::npos);
  }
}

TEST_CASE("forms that one token continues alike are refused") {
  CHECK_ERROR(TypeError, ParseText<Thing>("a"), "lookahead.Plain", "lookahead.Word", "cannot be told apart");
}

TEST_CASE("random programs read back") {
  for (std::uint32_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    const Ref<Module> module = Generate<Module>(seed, {.size = 10 + seed});
    REQUIRE_EQ(BreachOfLaw(module), "");
    REQUIRE(ToText(module).find('#') == std::string::npos);
  }
}

}  // namespace test::lookahead_test
