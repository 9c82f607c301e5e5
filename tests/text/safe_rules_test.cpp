// What a rule declines or renames, so as to keep effects and scopes.
#include <reflir/analysis.hpp>
#include <reflir/reflir.hpp>
#include <reflir/rewrite.hpp>
#include <reflir/text.hpp>

#include "support/check.hpp"
#include "support/effects.hpp"

namespace effects::safe_rules_test {

using namespace reflir;
using namespace reflir::pattern;

std::string Once(const std::vector<Rule>& rules, std::string_view text) {
  const E result = Rewriter(rules, {.max_rewrites = 1})(ParseText<Expr>(text)).root;
  CHECK(Diagnose(result).empty());
  return ToText(result);
}
std::string Once(std::string_view rule, std::string_view text) { return Once(ParseRules<Expr>(rule), text); }
bool Declines(std::string_view rule, std::string_view text) {
  return Rewriter(ParseRules<Expr>(rule))(ParseText<Expr>(text)).fired.empty();
}

TEST_CASE("a rule does not drop, copy, merge or reorder an impure term that it only captured") {
  CHECK(Declines("?x * 0.0 => 0.0", "square(read()) * 0.0"));
  CHECK(Declines("?x * 2.0 => ?x + ?x", "read() * 2.0"));
  CHECK(Declines("?x + ?x => ?x * 2.0", "read() + read()"));
  CHECK(Declines("?a + ?b => ?b * ?a", "read() + print(1.0)"));
  CHECK(Declines("read() + ?b => ?b * read()", "read() + print(1.0)"));
  CHECK(Declines("block(?all...) => 0.0", "block(1.0, read())"));
  CHECK(Rewriter(ParseRules<Expr>("zero: ?x * 0.0 => 0.0"))(ParseText<Expr>("read() * 0.0")).refused.at("zero") == 1);
}

TEST_CASE("it still fires around them, and on those that it names") {
  CHECK(Once("?x * 1.0 => ?x", "print(read()) * 1.0") == "print(read())");
  CHECK(Once("?a + ?b => ?b * ?a", "read() + 2.0") == "2.0 * read()");
  CHECK(Once("(?a + ?b) + ?c => ?a + (?b + ?c)", "read() + print(1.0) + read()") == "read() + (print(1.0) + read())");
  CHECK(Once("first(?a, read()) => ?a", "first(print(1.0), read())") == "print(1.0)");
  CHECK(Once("print(?a) => print(print(?a))", "print(read())") == "print(print(read()))");
  std::vector<Rule> dead = ParseRules<Expr>("first(?a, ?b) => ?a");
  dead[0].may_change_effects = true;
  CHECK(Once(dead, "first(1.0, read())") == "1.0");
}

TEST_CASE("a function is held to the same, also for what its pattern passes over") {
  const Rule zero{"zero", Of<Mul>(), [](const Matched&) { return Make<Real>(0.0); }};
  CHECK(Once({zero}, "read() * 3.0") == "read() * 3.0");
  CHECK(Once({zero}, "2.0 * 3.0") == "0.0");
  const Capture<Read> read;
  CHECK(Once({MakeRule("typed", Of<Square>(read), Of<Real>(1.0))}, "square(read())") == "square(read())");

  const Rule inline_it{"inline", Of<Let>(), [](const Matched& m) {
                         const Let& let = *m.root().as<Let>();
                         return SubstituteFree(let.body, {{let.var, let.value}});
                       }};
  CHECK(Once({inline_it}, "let v = 2.0 in print(v) + print(v * v)") == "print(2.0) + print(2.0 * 2.0)");
  CHECK(Once({inline_it}, "let v = read() in print(v)") == "print(read())");
  for (const char* text : {"let v = read() in v + v", "let v = read() in 1.0", "let v = read() in print(1.0) + v"}) {
    CHECK(Once({inline_it}, text) == text);
  }
}

TEST_CASE("a rule declines where a variable would be left unbound") {
  CHECK(Declines("let v = ?e in ?b => ?b", "let t = 2.0 in t * t"));
  CHECK(Once("let v = ?e in ?b => ?b", "let t = 2.0 in 3.0") == "3.0");
  CHECK(Declines("var(v = ?e) => ?e", "block(var(t = 2.0), t)"));
  CHECK(Declines("block(?a, ?b) => block(?b, ?a)", "block(var(t = 2.0), t)"));
  // The first declaration is free to go once the second has.
  const E chain = ParseText<Expr>("block(var(s = 1.0), var(t = s), 2.0)");
  CHECK(ToText(Rewriter(ParseRules<Expr>("var(v = ?e) => 0.0"))(chain).root) == "block(0.0, 0.0, 2.0)");
}

TEST_CASE("a variable that a function takes out of its scope is an error") {
  const E term = ParseText<Expr>("(let t = 1.0 in t) + 2.0");
  const ObjectRef& t = term.as<Add>()->a.as<Let>()->var;
  CHECK_ERROR(ValueError, Rewriter({{"leak", Of<Real>(2.0), [&](const Matched&) { return t; }}})(term), "'t'", "scope");
}

TEST_CASE("a binder that would capture gets a new variable, and others keep theirs") {
  const Rewriter hoist(ParseRules<Expr>("(let v = ?e in ?b) * ?c => let v = ?e in ?b * ?c"));
  const Ref<Var> x = Make<Var>("x");
  const E let = Make<Let>(x, Make<Real>(1.0), x);
  CHECK(hoist(E(Make<Mul>(let, Make<Real>(2.0)))).root.as<Let>()->var.same_as(x));
  const E renamed = hoist(E(Make<Mul>(let, x))).root;
  CHECK(FreeVariables(renamed) == std::vector<ObjectRef>{x});
  CHECK(renamed.as<Let>()->body.as<Mul>()->a.same_as(renamed.as<Let>()->var));

  const Rule own{"own", Of<Add>(), [&](const Matched& m) {
                   return Make<Let>(x, m.root().as<Add>()->a, Make<Mul>(x, m.root().as<Add>()->b));
                 }};
  const Ref<Var> y = Make<Var>("y");
  CHECK(StructuralEqual(Rewriter({own})(E(Make<Add>(let, x))).root, Make<Let>(y, let, Make<Mul>(y, x))));
}

TEST_CASE("a rule that splits a binder, or rebuilds one use of a shared one, leaves each variable one binder") {
  const Capture<Var> v;
  const Capture<Expr> e, a, b;
  const Rule split = MakeRule("split", Of<Let>(v, e, Of<Add>(a, b)), Of<Mul>(Of<Let>(v, e, a), Of<Let>(v, e, b)));
  CHECK(StructuralEqual(ParseText<Expr>(Once({split}, "let t = 1.0 in t + t")),
                        ParseText<Expr>("(let s = 1.0 in s) * (let t = 1.0 in t)")));
  const E shared = ParseText<Expr>("let t = 1.0 in t");
  const E term = Make<First>(Make<Square>(shared), shared);
  const E result = Rewriter(ParseRules<Expr>("square(let v = ?e in ?b) => let v = ?e in square(?b)"))(term).root;
  CHECK(result.as<First>()->a->IsInstance<Let>());
  CHECK(Diagnose(result).empty());
}

TEST_CASE("substitution keeps one binder for a variable, also where it changes a binder that it inserts") {
  const Ref<Var> x = Make<Var>("x"), t = Make<Var>("t");
  const E let = Make<Let>(t, x, t);
  CHECK(Diagnose(SubstituteFree(let, {{x, let}}), {.allow_free_variables = true}).empty());
}

TEST_CASE("an Interner keeps impure nodes apart, and merges what only reads the same one") {
  const E read = Make<Read>();
  const E twins = Interner()(ParseText<Expr>("(let t = read() in t) + (let t = read() in t)"));
  CHECK_FALSE(twins.as<Add>()->a.same_as(twins.as<Add>()->b));
  const E apart = Interner()(E(Make<Add>(Make<Square>(read), Make<Square>(Make<Read>()))));
  CHECK_FALSE(apart.as<Add>()->a.as<Square>()->a.same_as(apart.as<Add>()->b.as<Square>()->a));
  const E merged = Interner()(E(Make<Add>(Make<Square>(read), Make<Square>(read))));
  CHECK(merged.as<Add>()->a.same_as(merged.as<Add>()->b));
}

// Each of these would take minutes if it were quadratic.
TEST_CASE("the checks take linear time and no stack, in a deep nest whose variables are all used at its bottom") {
  test::OnSmallStack([] {
    std::vector<Ref<Var>> variables;
    E term = Make<Read>();
    for (int i = 0; i < 10'000; ++i) term = Make<First>(variables.emplace_back(Make<Var>("v")), term);
    for (const Ref<Var>& variable : variables) term = Make<Let>(variable, Make<Real>(1.0), term);
    const Rewritten<E> result = Rewriter(ParseRules<Expr>("a: let v = ?e in ?b => ?b \n b: first(?a, ?b) => ?a"))(term);
    CHECK(result.refused == std::map<std::string, std::size_t>{{"a", 10'000}, {"b", 10'000}});
  });
}

TEST_CASE("a repeated capture compares terms that lie inside each other in linear time") {
  constexpr int kCount = 20'000;
  std::vector<E> items;
  E a = Make<Real>(0.0), b = Make<Real>(0.0), c = Make<Real>(1.0);
  for (int i = 0; i < kCount; ++i) {
    a = Make<Square>(a);
    b = Make<Square>(b);
    c = Make<Square>(c);
    items.insert(items.end(), {Make<First>(a, b), Make<First>(a, c)});
  }
  const Rewriter rewriter(ParseRules<Expr>("same: first(?x, ?x) => 0.0"));
  CHECK(rewriter(E(Make<Block>(items))).fired.at("same") == kCount);
}

TEST_CASE("a rule with thousands of arrows is refused at once") {
  std::string text = "1.0";
  for (int i = 0; i < 20'000; ++i) text += " => 1.0";
  CHECK_ERROR(ParseError, ParseRules<Expr>(text), "at most 400 arrows");
}

struct FloorAdd {
  static constexpr Syntax kSyntax{"$a plus $b", {.precedence = 10}};
  REFLIR_DECLARE_NODE(FloorAdd, "safe_rules.FloorAdd", Add);
};

TEST_CASE("a form matches no subtype") {
  const E one = Make<Real>(1.0);
  const Rewriter rewriter(ParseRules<Expr>("?a + ?b => ?a * ?b \n square(?a + ?b) => ?a"));
  CHECK(rewriter(E(Make<Square>(Make<FloorAdd>(Add{one, one})))).fired.empty());
  CHECK(rewriter(E(Make<Add>(one, one))).root->IsInstance<Mul>());
}

}  // namespace effects::safe_rules_test
