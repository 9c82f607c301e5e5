#include <reflir/analysis.hpp>
#include <reflir/pass.hpp>
#include <reflir/reflir.hpp>
#include <set>

#include "../examples/loops.hpp"
#include "support/check.hpp"
#include "support/scoped.hpp"

namespace loops::generate_test {

using namespace reflir;

enum class Colour : std::uint8_t { kRed = 3, kBlue = 7 };
struct Point {
  double x = 0;
  std::optional<std::uint8_t> y{};
};
struct Shape {
  REFLIR_DECLARE_NODE(Shape, "generate_test.Shape", Object);
};
struct Dot {
  Colour colour = Colour::kRed;
  std::int32_t radius = 100;
  Point at{};
  static constexpr FieldNote kFieldNotes[] = {{"radius", {.min = 100, .max = 103}}};
  void Verify(Diagnostics& diagnostics) const {
    if (at.x < 0) diagnostics.Error("it is off the page");
  }
  REFLIR_DECLARE_NODE(Dot, "generate_test.Dot", Shape);
};
struct Group {
  std::array<Ref<Shape>, 2> pair{};
  std::map<std::string, Ref<Dot>> named{};
  std::variant<bool, Ref<Shape>> extra{};
  REFLIR_DECLARE_NODE(Group, "generate_test.Group", Shape);
};
struct Endless {
  Ref<Endless> next;
  REFLIR_DECLARE_NODE(Endless, "generate_test.Endless", Object);
};
REFLIR_REGISTER_NODES(Dot, Group, Endless);

std::size_t NodesIn(const ObjectRef& root, std::set<std::string_view>* keys = nullptr) {
  std::size_t count = 0;
  Walk(root, [&](const ObjectRef& node) {
    count += node->IsInstance<SpanNode>() ? 0 : 1;
    if (keys != nullptr) keys->insert(node->GetTypeKey());
  });
  return count;
}

/// Returns how many types the terms had.
template <class T>
std::size_t CheckTerms() {
  std::set<std::string_view> keys;
  std::set<std::uint64_t> distinct;
  std::size_t nodes = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const Ref<T> term = Generate<T>(seed, {.size = 40});
    REQUIRE(Diagnose(term).empty());
    REQUIRE(StructuralEqual(ParseText<T>(ToText(term)), term, {.map_free_vars = true}));
    if (seed < 5) CHECK(ToText(Generate<T>(seed, {.size = 40})) == ToText(term));
    distinct.insert(StructuralHash(term));
    nodes += NodesIn(term, &keys);
  }
  CHECK(distinct.size() > 50);
  CHECK_MESSAGE((nodes / 60 >= 15 && nodes / 60 <= 80), (nodes / 60));
  return keys.size();
}

TEST_CASE("generated terms are well formed, varied, of about the size asked for, and have every type") {
  CHECK(CheckTerms<Func>() == 14);
  CHECK(CheckTerms<Expr>() == 9);
  CHECK(CheckTerms<scoped::Term>() == 17);
  CHECK(CheckTerms<Shape>() == 2);
}

TEST_CASE("options give free variables and leave out types, and an impossible term is an error") {
  const ObjectRef n = Make<Var>("n");
  std::set<std::string_view> keys;
  std::size_t open = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Ref<Expr> term = Generate<Expr>(seed, {.variables = {n}, .exclude = {"loops.Load", "loops.Let"}});
    NodesIn(term, &keys);
    for (const ObjectRef& variable : FreeVariables(term)) open += variable == n ? 1 : 100;
  }
  CHECK((open > 10 && open <= 20));
  CHECK_FALSE((keys.contains("loops.Load") || keys.contains("loops.Let")));
  CHECK(NodesIn(Generate<Expr>(1, {.size = 1})) == 1);
  test::OnSmallStack([] { CHECK(NodesIn(Generate<Func>(1, {.size = 5000})) > 1000); });
  CHECK_ERROR(ValueError, Generate<Endless>(1), "no generate_test.Endless could be generated", "finite");
  CHECK_ERROR(ValueError, Generate<Store>(1), "no variable is in scope");
  CHECK_ERROR(KeyError, Generate<Expr>(1, {.exclude = {"loops.Lod"}}), "loops.Load");
}

TEST_CASE("Reduce keeps only what the failure needs, and shows the test only well-formed terms") {
  const auto big_product = [](const Ref<Func>& func) {
    REQUIRE(Diagnose(func).empty());
    return !Walk(func, [](const ObjectRef& node) {
      const Int* factor = node.as<Mul>() != nullptr ? node.as<Mul>()->b.as<Int>() : nullptr;
      return factor != nullptr && factor->value >= 1000 ? WalkAction::kStop : WalkAction::kContinue;
    });
  };
  const Ref<Func> func = ParseText<Func>(R"(func f(a, b, n) {
    a[0] = 1;
    for i in 0..n { if i < 3 { b[i] = 2; } else { a[i, 7] = let t = b[i] in min(t, 5 + (t - i) * 123456789012); } }
  })");
  const Ref<Func> small = Reduce(func, big_product);
  CHECK_MESSAGE(NodesIn(small) <= 6, ToText(small));
  CHECK(ToText(small).find("0 * 1000") != std::string::npos);
  CHECK_ERROR(ValueError, Reduce(ParseText<Func>("func f() {}"), big_product), "does not fail");
}

TEST_CASE("Reduce needs few steps and no stack for a long chain") {
  test::OnSmallStack([] {
    Ref<Expr> chain = Make<Min>(Make<Int>(5), Make<Int>(6));
    for (int i = 0; i < 5000; ++i) chain = Make<Add>(chain, Make<Int>(i));
    int steps = 0;
    const auto has_min = [&](const Ref<Expr>& term) {
      ++steps;
      return !Walk(term,
                   [](const ObjectRef& node) { return node.as<Min>() ? WalkAction::kStop : WalkAction::kContinue; });
    };
    CHECK(ToText(Reduce(chain, has_min)) == "min(0, 0)");
    CHECK(steps < 500);
  });
}

double Evaluate(const Ref<Expr>& expr) {
  const auto at = [](const Ref<Expr>& part) { return Evaluate(part); };
  return reflir::Match(
      expr, [](const Int& e) { return static_cast<double>(e.value); }, [&](const Add& e) { return at(e.a) + at(e.b); },
      [&](const Sub& e) { return at(e.a) - at(e.b); }, [&](const Mul& e) { return at(e.a) * at(e.b); },
      [&](const Min& e) { return std::min(at(e.a), at(e.b)); },
      [&](const Less& e) { return at(e.a) < at(e.b) ? 1.0 : 0.0; },
      [&](const Let& e) {
        return at(SubstituteFree(e.body, {{e.var, e.value}}));
      },
      [](const Expr&) -> double { throw ValueError("it has no value"); });
}

TEST_CASE("CheckRules finds the wrong rules, each with a smallest example, and says which it could not test") {
  std::vector<Rule> rules = ParseRules<Expr>(R"(
    right:   ?x * (?y + ?z) => ?x * ?y + ?x * ?z
    swap:    ?x - ?y => ?y - ?x
    cancel:  (?x + ?y) - ?x => ?y
    rare:    (?x + 4711) * (?x - 815) => ?x * ?x
    unlet:   let ?v = ?e in ?body => ?body
    memory:  min(?x, 77) => let m = 0 in m[?x]
    load:    ?b[?i] => ?b[?i + 0]
  )");
  rules.push_back({"throws", pattern::Of<Less>(), [](const Matched&) -> ObjectRef { throw KeyError("lost"); }});
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const RuleCheck check =
        CheckRules(rules, &Evaluate, {.trials = 200, .seed = seed, .terms = {.size = 12, .small_numbers = true}});
    REQUIRE(StrJoin(check.wrong, [](const WrongRule& one) { return one.name; }) == "swap, rare, memory, throws");
    CHECK(check.untested == std::vector<std::string>{"load"});
    CHECK((check.wrong[0].message == "the rule 'swap' changes the value of 0 - 1, which becomes 1 - 0" ||
           check.wrong[0].message == "the rule 'swap' changes the value of 1 - 0, which becomes 0 - 1"));
    CHECK(ToText(Downcast<Expr>(check.wrong[1].before)) == "(0 + 4711) * (0 - 815)");
    CHECK(check.wrong[2].message.find("takes away the value of min(0, 77)") != std::string::npos);
    CHECK(check.wrong[3].message == "the rule 'throws' fails on 0 < 0: the rule 'throws': lost");
  }
  // With doubles for integers, these two hold only while the numbers are small.
  const auto evaluate = [](const auto& term) { return Evaluate(term); };
  CHECK(CheckRules<Expr>({rules[0], rules[2]}, evaluate, {.terms = {.size = 12, .small_numbers = true}}).ok());
  CHECK(CheckRules<Expr>({rules[0], rules[2]}, evaluate).wrong.size() == 2);
}

TEST_CASE("CheckRules puts a rule's left side inside a root of another type") {
  const auto stores = [](const Ref<Func>& func) {
    std::size_t count = 0;
    Walk(func, [&](const ObjectRef& node) { count += node->IsInstance<Store>() ? 1 : 0; });
    return count;
  };
  const RuleCheck check = CheckRules(ParseRules<Located>("drop: if 31 { ?s... } => { }\n zero: ?x + 0 => ?x"), stores);
  REQUIRE(check.wrong.size() == 1);
  CHECK(check.untested.empty());
  CHECK_MESSAGE(NodesIn(check.wrong[0].before) <= 6, check.wrong[0].message);
}

}  // namespace loops::generate_test

namespace lambda_calculus_test {

using namespace reflir;

struct Term {
  REFLIR_DECLARE_NODE(Term, "lambda.Term", Object);
};
struct Name {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Name, "lambda.Name", Term);
};
struct Fn {
  Ref<Name> param;
  Ref<Term> body;
  static constexpr FieldNote kFieldNotes[] = {{"param", {.definition = true}}};
  static constexpr Syntax kSyntax{"fn $param: $body", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Fn, "lambda.Fn", Term);
};
struct Apply {
  Ref<Term> callee, argument;
  static constexpr Syntax kSyntax{"$callee $argument", {.precedence = 9}};
  REFLIR_DECLARE_NODE(Apply, "lambda.Apply", Term);
};
REFLIR_REGISTER_NODES(Name, Fn, Apply);

TEST_CASE("a language whose only leaf is a variable has closed terms of every size") {
  for (std::uint64_t seed = 0; seed < 40; ++seed)
    CHECK(Diagnose(Generate<Term>(seed, {.size = 1 + static_cast<std::size_t>(seed)})).empty());
  CHECK(Diagnose(Generate<Term>(1, {.size = 3000})).empty());
  CHECK(CheckRules(ParseRules<Term>("(fn x: x) ?a => ?a"), [](const Ref<Term>& /*term*/) { return 0; }).ok());
}

}  // namespace lambda_calculus_test
