// Names that are declared once and checked at their uses, and binders that take effect together.
#include <reflir/analysis.hpp>
#include <reflir/pass/generate.hpp>
#include <reflir/rewrite.hpp>
#include <reflir/text.hpp>

#include "support/check.hpp"
#include "support/text_law.hpp"

namespace test::symbols_test {

using namespace reflir;

struct Located {
  Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
  static constexpr Lexicon kLexicon{};
  REFLIR_DECLARE_NODE(Located, "symbols.Located", Object);
};
struct Expr {
  REFLIR_DECLARE_NODE(Expr, "symbols.Expr", Located);
};
struct Int {
  std::uint8_t value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Int, "symbols.Int", Expr);
};
struct Var {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Var, "symbols.Var", Expr);
};
struct Binding {
  Ref<Var> var;
  Ref<Expr> value;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .reach = Reach::kOnwards}}};
  static constexpr Syntax kSyntax{"$var = $value"};
  REFLIR_DECLARE_NODE(Binding, "symbols.Binding", Located);
};
struct Let {
  std::vector<Ref<Binding>> bindings;
  Ref<Expr> body;
  static constexpr FieldNote kFieldNotes[] = {{"bindings", {.scope = "body", .together = true}}};
  static constexpr Syntax kSyntax{"let $bindings in $body", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Let, "symbols.Let", Expr);
};

struct Name {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr Syntax kSyntax{"@$name"};
  REFLIR_DECLARE_NODE(Name, "symbols.Name", Located);
};
struct Function {
  Ref<Name> name;
  std::vector<Ref<Var>> parameters;
  Ref<Expr> body;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.symbol = true}}, {"parameters", {.definition = true}}};
  static constexpr Syntax kSyntax{"def $name($parameters) = $body;"};
  REFLIR_DECLARE_NODE(Function, "symbols.Function", Located);
};
struct Call {
  Ref<Name> callee;
  std::vector<Ref<Expr>> arguments;
  static constexpr Syntax kSyntax{"$callee($arguments)"};
  void Verify(Diagnostics& diagnostics) const {
    const Ref<Function> function = Definitions::In(diagnostics).Of<Function>(callee);
    if (!function || function->parameters.size() == arguments.size()) return;
    diagnostics.Warning("this takes ", function->parameters.size()).At(callee).Note(function, "it is defined here");
  }
  REFLIR_DECLARE_NODE(Call, "symbols.Call", Expr);
};
struct Local {
  std::vector<Ref<Function>> functions;
  Ref<Expr> body;
  static constexpr FieldNote kFieldNotes[] = {{"functions", {.scope = "body"}}};
  static constexpr Syntax kSyntax{"{ $functions } $body", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Local, "symbols.Local", Expr);
};
struct Module {
  std::vector<Ref<Function>> functions;
  static constexpr Syntax kSyntax{"\n$functions"};
  REFLIR_DECLARE_NODE(Module, "symbols.Module", Located);
};
REFLIR_REGISTER_NODES(Int, Var, Binding, Let, Name, Function, Call, Local, Module);

std::string Report(const Ref<Module>& module) {
  std::string report;
  for (const Diagnostic& found : Diagnose(module)) report += FormatDiagnostic(found, {}) + '\n';
  return report;
}
Ref<Module> Read(std::string_view text) { return ParseText<Module>(text, {.source = "in"}); }

TEST_CASE("let x = y, y = x swaps") {
  const Ref<Let> let = ParseText<Let>("let x = y, y = x in y");
  CHECK(FreeVariables(let) == std::vector<ObjectRef>{let->bindings[0]->value, let->bindings[1]->value});
  CHECK(let->body == let->bindings[1]->var);
  CHECK(ToText(let) == "let x = y, y = x in y");
  CHECK(ToText(SubstituteFree(let, {{let->bindings[1]->value, let->bindings[0]->var}})) == "let x = y, y = x in y");
  CHECK(Definitions(let).Of(let->body) == let->bindings[1]);
  CHECK_FALSE(Definitions(let).Of(let->bindings[0]->value).defined());
}

TEST_CASE("a symbol is resolved at its uses, before or after its definition") {
  const Ref<Module> module = Read("def @f(x) = @g(x);\ndef @g(x) = { def @f() = 1; } @f();");
  CHECK(Report(module) == "");
  const Definitions definitions(module);
  CHECK(definitions.Of<Function>(module->functions[0]->body.as<Call>()->callee) == module->functions[1]);
  const auto* local = module->functions[1]->body.as<Local>();
  CHECK(definitions.Of<Function>(local->body.as<Call>()->callee) == local->functions[0]);
  CHECK_FALSE(definitions.Of<Let>(module->functions[0]->name).defined());
  CHECK(StructuralEqual(Read("def @f(x) = @f(x);"), Read("def @f(y) = @f(y);")));
  CHECK_FALSE(StructuralEqual(Read("def @f(x) = @f(x);"), Read("def @g(x) = @g(x);")));
}

TEST_CASE("a symbol is checked at its uses, and has one definition") {
  CHECK(Report(Read("def @f() = @g(1);\ndef @g(a, b) = a;")) ==
        "in:1:12: warning: this takes 2\nin:2:1: note: it is defined here\n");
  CHECK(Report(Read("def @f() = @h();")).starts_with("in:1:12: error: the variable 'h' is used outside"));
  CHECK(Report(Read("def @f() = 1;\ndef @f() = 2;")).starts_with("in:2:1: error: the variable 'f' is bound twice"));
  const auto both = std::vector{Read("def @f() = 1;")->functions[0], Read("\ndef @f() = 2;")->functions[0]};
  CHECK(Report(Make<Module>(both)) ==
        "in:2:1: error: the name 'f' is defined twice\nin:1:1: note: it is first defined here\n");
}

TEST_CASE("random programs have distinct symbols, and read back") {
  for (std::uint32_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    const Ref<Module> module = Generate<Module>(seed, {.size = 10 + 3 * seed});
    REQUIRE(BreachOfLaw(module) == "");
    REQUIRE(StructuralEqual(RenewBinders(module), module));
    REQUIRE(Diagnose(RenewBinders(module)).empty());
  }
}

}  // namespace test::symbols_test
