// What people use an e-graph for: arithmetic with folding, derivatives, logic and the lambda calculus.
#include <optional>
#include <reflir/analysis.hpp>
#include <reflir/egraph.hpp>
#include <reflir/reflir.hpp>

#include "support/check.hpp"

namespace calculus::programs_test {

using namespace reflir;
using namespace reflir::pattern;

struct Term {
  REFLIR_DECLARE_NODE(Term, "calculus.Term", Object);
};
using T = Ref<Term>;
struct Var {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Var, "calculus.Var", Term);
};
struct Int {
  std::int64_t value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Int, "calculus.Int", Term);
};
struct Add {
  T a, b;
  static constexpr Syntax kSyntax{"$a + $b", {.precedence = 10}};
  REFLIR_DECLARE_NODE(Add, "calculus.Add", Term);
};
struct Mul {
  T a, b;
  static constexpr Syntax kSyntax{"$a * $b", {.precedence = 20}};
  REFLIR_DECLARE_NODE(Mul, "calculus.Mul", Term);
};
/// 1 if they are equal, and otherwise 0.
struct Same {
  T a, b;
  static constexpr Syntax kSyntax{"$a == $b", {.precedence = 5}};
  REFLIR_DECLARE_NODE(Same, "calculus.Same", Term);
};
/// A named operator, such as `sin[x]`, `d[x, y]` or `not[p]`.
struct Op {
  std::string name;
  std::vector<T> operands;
  static constexpr Syntax kSyntax{"@$name[$operands]"};
  REFLIR_DECLARE_NODE(Op, "calculus.Op", Term);
};
struct If {
  T test, then, otherwise;
  static constexpr Syntax kSyntax{"if $test then $then else $otherwise", {.precedence = 1}};
  REFLIR_DECLARE_NODE(If, "calculus.If", Term);
};
struct Apply {
  T function, argument;
  static constexpr Syntax kSyntax{"$function($argument)", {.precedence = 30}};
  REFLIR_DECLARE_NODE(Apply, "calculus.Apply", Term);
};
struct Fn {
  Ref<Var> var;
  T body;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true}}};
  static constexpr Syntax kSyntax{"fn $var -> $body", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Fn, "calculus.Fn", Term);
};
struct Fix {
  Ref<Var> var;
  T body;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true}}};
  static constexpr Syntax kSyntax{"fix $var -> $body", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Fix, "calculus.Fix", Term);
};
REFLIR_REGISTER_NODES(Var, Int, Add, Mul, Same, Op, If, Apply, Fn, Fix);

using Number = std::optional<std::int64_t>;

const Fact<Number>& Constant() {
  static const Fact<Number> kFact(
      [](const ObjectRef& node, const Fact<Number>& of) {
        const auto both = [&](const auto& own, auto combine) {
          return of(own.a) && of(own.b) ? Number(combine(*of(own.a), *of(own.b))) : Number();
        };
        return Match(
            node, [](const Int& own) { return Number(own.value); },
            [&](const Add& own) { return both(own, std::plus<>()); },
            [&](const Mul& own) { return both(own, std::multiplies<>()); },
            [&](const Same& own) { return both(own, std::equal_to<>()); }, [](const Object&) { return Number(); });
      },
      [](const Number& a, const Number& b) { return a ? a : b; });
  return kFact;
}

ObjectRef AsTerm(const Number& value) { return value ? ObjectRef(Make<Int>(*value)) : nullptr; }

T Read(std::string_view text) {
  static const ParseOptions kNames = [] {
    ParseOptions options;
    for (const char* name : {"x", "y", "z"}) options.variables.Set(name, Make<Var>(name));
    return options;
  }();
  return ParseText<Term>(text, kNames);
}

/// With constants folded and pruned.
bool Proves(const std::vector<Rule>& rules, std::string_view from, std::string_view to, std::size_t iterations = 30) {
  EGraph graph;
  const auto first = graph.Add(Read(from));
  const Goal goal(first, graph.Add(Read(to)));
  const SaturateOptions options{.max_iterations = iterations,
                                .max_nodes = 5000,
                                .goals = {goal},
                                .actions = {Constant().Pruning("fold", AsTerm)}};
  return graph.Saturate(rules, options).stop == StopReason::kGoal;
}

std::vector<Rule> Arithmetic() {
  return ParseRules<Term>(R"(
    ?a + ?b => ?b + ?a
    ?a * ?b => ?b * ?a
    ?a + (?b + ?c) => (?a + ?b) + ?c
    ?a * (?b * ?c) => (?a * ?b) * ?c
    ?a + 0 => ?a
    ?a * 0 => 0
    ?a * 1 => ?a
    ?a * (?b + ?c) <=> ?a * ?b + ?a * ?c
  )");
}

TEST_CASE("x * 1 saturates under associativity, since folding prunes") {
  const auto rules =
      ParseRules<Term>("?a * ?b => ?b * ?a\n(?a * ?b) * ?c <=> ?a * (?b * ?c)\n?a * 1 => ?a\n?a * 0 => 0");
  for (const auto& [text, best] : {std::pair("x * 1", "x"), {"x * 0 * y", "0"}, {"2 * x * 3", "x * 6"}}) {
    EGraph graph;
    const auto id = graph.Add(Read(text));
    const SaturationReport report = graph.Saturate(rules, {.actions = {Constant().Pruning("fold", AsTerm)}});
    CHECK((report.converged && report.nodes < 20));
    CHECK(graph.Equal(id, graph.Add(Read(best))));
    CHECK_EQ(ToText(graph.Extract<Term>(id)).size(), std::string_view(best).size());
  }
}

TEST_CASE("a fact adds a term to its class, and may prune the rest") {
  for (const bool prunes : {false, true}) {
    EGraph graph({.explain = true});
    const auto sum = graph.Add(Read("1 + 2 * 3")), whole = graph.Add(Read("x + (1 + 2 * 3)"));
    const FactAction fold = prunes ? Constant().Pruning("fold", AsTerm) : Constant().Adding("fold", AsTerm);
    CHECK_EQ(graph.Saturate(std::vector<Rule>(), {.actions = {fold}}).fired.at("fold"), 2);
    CHECK_EQ(graph.Members(sum).size(), prunes ? 1 : 2);
    CHECK_EQ(graph.Search(Of<Mul>()).size(), prunes ? 0 : 1);
    CHECK_EQ(graph.Explain(whole, graph.Add(graph.Extract(whole))), "  x + (1 + 2 * 3)\n= x + 7  // fold\n");
    const auto dear = [](const ObjectRef& node) {
      return node.as<Int>() != nullptr && node.as<Int>()->value > 3 ? 99 : 1;
    };
    CHECK_EQ(ToText(graph.Extract<Term>(sum, dear)), "1 + 2 * 3");
  }
}

TEST_CASE("sums and products are proved equal") {
  CHECK(Proves(Arithmetic(), "(x + 3) * (x + 1)", "x * x + 4 * x + 3"));
  CHECK(Proves(Arithmetic(), "1 + (x + (2 + (y + 3)))", "y + x + 6"));
  CHECK_FALSE(Proves(Arithmetic(), "x + y", "x * y"));
}

TEST_CASE("derivatives simplify") {
  std::vector<Rule> rules = Arithmetic();
  for (const Rule& rule : ParseRules<Term>(R"(
    @d[?x, ?x] => 1
    @d[?x, ?a + ?b] => @d[?x, ?a] + @d[?x, ?b]
    @d[?x, ?a * ?b] => ?a * @d[?x, ?b] + ?b * @d[?x, ?a]
    @d[?x, @sin[?a]] => @cos[?a] * @d[?x, ?a]
  )"))
    rules.push_back(rule);
  const Capture<T> x, leaf;
  const auto is_other = [=](const Matched& m) { return !KnownEqual(m[x], m[leaf]); };
  const auto of_leaf = Of<Op>("d", Items(x, leaf & (Of<Int>() | Of<Var>())));
  rules.push_back(MakeRule("other", of_leaf.When(is_other), Of<Int>(0)));
  CHECK(Proves(rules, "@d[x, 1 + y * x]", "y"));
  CHECK(Proves(rules, "@d[x, x * x * x]", "x * (x + x) + x * x"));
  CHECK(Proves(rules, "@d[x, @sin[3 * x]]", "3 * @cos[x * 3]"));

  EGraph graph;
  const auto id = graph.Add(Read("@d[x, 1 + 2 * x]"));
  graph.Saturate(rules, {.max_iterations = 8, .actions = {Constant().Pruning("fold", AsTerm)}});
  CHECK_EQ(ToText(graph.Extract<Term>(id)), "2");
}

TEST_CASE("logic: a contrapositive, and a chain of implications by a rule with two patterns") {
  const auto rules = ParseRules<Term>(R"(
    @implies[?a, ?b] <=> @or[@not[?a], ?b]
    @or[?a, ?b] => @or[?b, ?a]
    @not[@not[?a]] => ?a
  )");
  CHECK(Proves(rules, "@implies[x, y]", "@implies[@not[y], @not[x]]"));
  CHECK_FALSE(Proves(rules, "@implies[x, y]", "@implies[y, x]"));

  const Capture<T> a, b, c;
  const auto implies = [](const auto& from, const auto& to) { return Of<Op>("implies", Items(from, to)); };
  const auto is_true = [](const Matched& m) { return KnownEqual(m.root(), Make<Int>(1)); };
  const auto holds = [&](const Matched& m) {
    return is_true(m) && KnownEqual(Make<Op>("implies", std::vector{m[b], m[c]}), Make<Int>(1));
  };
  const Rule transitive = MakeRule("transitive", (implies(a, b) & Elsewhere(implies(b, c))).When(holds), implies(a, c));
  EGraph graph;
  for (const char* known : {"@implies[x, y]", "@implies[y, z]"})
    graph.Merge(graph.Add(Read(known)), graph.Add(Read("1")));
  graph.Add(Read("@implies[z, x]"));
  CHECK(graph.Saturate({transitive}).converged);
  CHECK(graph.Equal(graph.Add(Read("@implies[x, z]")), graph.Add(Read("1"))));
  CHECK_FALSE(graph.Equal(graph.Add(Read("@implies[y, x]")), graph.Add(Read("1"))));
  CHECK_ERROR(ValueError, Rewriter({transitive})(Read("@implies[x, y]")), "'transitive'", "only an e-graph");
}

std::vector<Rule> Lambda() {
  std::vector<Rule> rules = ParseRules<Term>(R"(
    if 1 then ?a else ?b => ?a
    if 0 then ?a else ?b => ?b
    ?a + ?b => ?b + ?a
    (?a + ?b) + ?c => ?a + (?b + ?c)
  )");
  const Capture<Var> var;
  const Capture<T> body, value, a, b;
  const Capture<Fix> fix;
  rules.push_back({"beta", Of<Apply>(Of<Fn>(var, body), value), [=](const Matched& m) {
                     return SubstituteFree(m[body], {{m[var], m[value]}});
                   }});
  rules.push_back({"unroll", Of<Apply>(fix, value & Of<Int>()), [=](const Matched& m) {
                     return Make<Apply>(SubstituteFree(m[fix]->body, {{m[fix]->var, m[fix]}}), m[value]);
                   }});
  // If the branches agree where the test holds, the test is not needed.
  const auto agree = [=](const Matched& m) {
    return KnownEqual(SubstituteFree(m[a], {{m[var], m[value]}}), SubstituteFree(m[b], {{m[var], m[value]}}));
  };
  rules.push_back(MakeRule("untest", Of<If>(Of<Same>(var, value), a, b).When(agree), b));
  return rules;
}

TEST_CASE("the lambda calculus reduces under binders, and captures nothing") {
  CHECK(Proves(Lambda(), "fn a -> 4 + (fn b -> b)(4)", "fn c -> 8"));
  CHECK(Proves(Lambda(), "fn a -> (fn b -> fn c -> b + c)(a)", "fn c -> fn a -> c + a"));
  CHECK_FALSE(Proves(Lambda(), "fn a -> (fn b -> fn c -> b)(a)", "fn c -> fn a -> a"));
  CHECK(Proves(Lambda(), "(fn f -> fn a -> f(f(f(a))))(fn b -> b + 1)", "fn c -> c + 3"));
  CHECK(Proves(Lambda(), "if x == y then x + x else x + y", "x + y"));
  CHECK_FALSE(Proves(Lambda(), "if x == y then x + 1 else x + y", "x + y"));
}

TEST_CASE("a recursive Fibonacci evaluates") {
  const std::string fib = "(fix f -> fn n -> if n == 0 then 0 else if n == 1 then 1 else f(n + -1) + f(n + -2))";
  CHECK(Proves(Lambda(), fib + "(4)", "3", 60));
  CHECK(Proves(Lambda(), fib + "(10)", "55", 100));
}

TEST_CASE("a goal may be a pattern, and a search gives each match") {
  EGraph graph;
  const auto id = graph.Add(Read("x * y + z * x"));
  const Capture<T> a, b;
  const auto factored = Of<Mul>(a, Of<Add>());
  CHECK(graph.Search(factored).empty());
  const SaturationReport report = graph.Saturate(Arithmetic(), {.goals = {{id, factored}}});
  CHECK((report.stop == StopReason::kGoal && report.iterations == 2 && !report.converged));
  const auto found = graph.Search(id, factored);
  REQUIRE_FALSE(found.empty());
  CHECK((found[0].id == id && found[0].match[a] == Read("x") && graph.Equal(graph.Add(found[0].match.root()), id)));
  CHECK(graph.Search(graph.Add(Read("x")), factored).empty());
  CHECK_EQ(graph.Saturate(Arithmetic(), {.goals = {{id, factored}}}).iterations, 0);
  CHECK_ERROR(ValueError, EGraph().Saturate(Arithmetic(), {.goals = {{id, id}}}), "not from this e-graph");
}

}  // namespace calculus::programs_test
