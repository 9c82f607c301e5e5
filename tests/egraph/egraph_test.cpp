#include <cmath>
#include <reflir/egraph.hpp>
#include <reflir/pass/opt_main.hpp>
#include <reflir/reflir.hpp>
#include <sstream>

#include "../examples/loops.hpp"
#include "support/check.hpp"

namespace loops::egraph_test {

using namespace reflir;
using namespace reflir::pattern;
using E = Ref<Expr>;

/// Reads terms that share their free variables.
struct Terms {
  ParseOptions options{.source = "input"};
  Terms() {
    for (const char* name : {"a", "b", "c", "d", "e", "f", "g", "h"}) options.variables.Set(name, Make<Var>(name));
  }
  E operator()(std::string_view text) const { return ParseText<Expr>(text, options); }
};

const char* const kSums = "commute: ?x + ?y => ?y + ?x\n associate: (?x + ?y) + ?z <=> ?x + (?y + ?z)";

Rule Folding() {
  const Capture<std::int64_t> i, j;
  return {"fold", Of<Add>(Of<Int>(i), Of<Int>(j)), [=](const Matched& m) { return Make<Int>(m[i] + m[j]); }};
}

std::string Best(std::string_view text, const std::vector<Rule>& rules, const Cost& cost = {}) {
  EGraph graph;
  const EGraph::Id id = graph.Add(Terms()(text));
  graph.Saturate(rules);
  return ToText(graph.Extract<Expr>(id, cost));
}

TEST_CASE("merging closes under congruence") {
  const Terms term;
  EGraph graph;
  const auto first = graph.Add(term("min(a + 1, 2) * c")), second = graph.Add(term("min(b + 1, 2) * c"));
  CHECK(graph.Add(term("min(a + 1, 2) * c")) == first);
  CHECK_FALSE(graph.Equal(first, second));
  CHECK(graph.Merge(graph.Add(term("a")), graph.Add(term("b"))));
  CHECK(graph.Equal(first, second));
  CHECK_FALSE(graph.Merge(first, second));
  CHECK(graph.Find(second) == first);
  CHECK_EQ(graph.node_count(), 8);
  CHECK_EQ(graph.class_count(), 7);
  CHECK_EQ(graph.Members(graph.Add(term("b"))).size(), 2);
  CHECK_FALSE(graph.Equal(graph.Add(Make<Var>("a")), graph.Add(term("a"))));
}

TEST_CASE("sums saturate to the known number of nodes") {
  EGraph graph;
  const auto sum = graph.Add(Terms()("a + b + c + d + e + f + g"));
  const SaturationReport report = graph.Saturate(ParseRules<Expr>(kSums));
  CHECK((report.converged && report.stop == StopReason::kSaturated && report.unsettled.empty()));
  // A class for each subset, and in it a node for each way to split it.
  CHECK_EQ(report.classes, 127);
  CHECK_EQ(report.nodes, 2187 - 256 + 1 + 7);
  CHECK_EQ(graph.Members(sum).size(), 126);
  CHECK_EQ(report.fired.size(), 3);
  const SaturationReport again = graph.Saturate(ParseRules<Expr>(kSums), {.backoff = 0});
  CHECK((again.iterations == 1 && again.fired.empty()));
}

TEST_CASE("each kind of pattern matches every node of a class") {
  const Capture<E> x, y;
  const Capture<Ref<Mul>> product;
  const Capture<std::int64_t> i;
  const auto with = [](const Rule& rule) {
    std::vector<Rule> rules = ParseRules<Expr>("?x + ?x => ?x * 2");
    rules.push_back(rule);
    return rules;
  };
  const auto seven = [](const Matched& /*match*/) { return Make<Int>(7); };
  CHECK_EQ(Best("min(a + a, b)", with(MakeRule("r", Commutative<Min>(y, Of<Mul>(x)), x))), "a");
  CHECK_EQ(Best("min(a + a, b)", with({"r", Of<Min>(product), [=](const Matched& m) { return m[product]->b; }})), "2");
  const auto through_root = [](const Matched& m) { return m.root().as<Min>()->a.as<Mul>()->b; };
  CHECK_EQ(Best("min(a + a, b)", with({"r", Of<Min>(Of<Mul>()), through_root})), "2");
  const auto is_product = [](const E& e) { return e->IsInstance<Mul>(); };
  CHECK_EQ(Best("min(a + a, b)", with({"r", Of<Min>(x.Where(is_product)), seven})), "7");
  CHECK_ERROR(ValueError, Best("a", {{"r", Of<Min>(SingleUse(Of<Mul>())), seven}}), "'r'", "cannot count the uses");
  CHECK_EQ(Best("min(a + a, b)", with({"r", Of<Min>(Of<Sub>() | Of<Mul>(Field(&Var::name, "a"))), seven})), "7");
  CHECK_EQ(Best("min(b + b, b)", with({"r", Of<Min>(Of<Mul>(Field(&Var::name, "a"))), seven})), "min(b + b, b)");
  CHECK_EQ(Best("(a + a) - 2", with({"r", Of<Sub>(Of<Mul>(x, Of<Int>(i)), Of<Int>(i)), seven})), "7");
  CHECK_EQ(Best("(a + a) - 3", with({"r", Of<Sub>(Of<Mul>(x, Of<Int>(i)), Of<Int>(i)), seven})), "a + a - 3");
  const auto on_products = [&](const Matched& m) { return m.root().as<Mul>() != nullptr ? E(seven(m)) : nullptr; };
  CHECK_EQ(Best("a + a", with({"r", Anything(), on_products})), "7");
  const auto is_four = [=](const Matched& m) { return m[x].as<Int>() != nullptr && m[x].as<Int>()->value == 4; };
  CHECK_EQ(Best("min(1 + 3, b)", {Folding(), {"r", Of<Min>(x).When(is_four), seven}}), "7");
}

TEST_CASE("lists are matched and built item by item, or whole") {
  const auto rules = ParseRules<Expr>(R"(
    ?x + 0 => ?x
    ?b[?i, ?j, 0] => ?b[?i, ?j]
    ?p[?is...] - ?p[?is...] => 0
    min(?p[?is...], ?q[]) => ?q[?is...]
  )");
  CHECK_EQ(Best("a[b, c + 0, 0 + 0]", rules), "a[b, c]");
  CHECK_EQ(Best("a[b, c, 0, 0]", rules), "a[b, c, 0, 0]");
  CHECK_EQ(Best("a[b + 0, c] - a[b, c]", rules), "0");
  CHECK_EQ(Best("a[b, c] - a[b]", rules), "a[b, c] - a[b]");
  CHECK_EQ(Best("min(a[c + 0, d], b[])", rules), "b[c, d]");
}

TEST_CASE("each bound stops it, and leaves a graph to extract from and to go on with") {
  const Terms term;
  const std::vector<Rule> rules = ParseRules<Expr>(StrCat(kSums, "\n zero: ?x + 0 => ?x"));
  const std::vector<std::pair<SaturateOptions, StopReason>> cases{{{.max_iterations = 2}, StopReason::kIterations},
                                                                  {{.max_nodes = 100}, StopReason::kNodes},
                                                                  {{.max_seconds = 0}, StopReason::kTime}};
  for (const auto& [options, reason] : cases) {
    EGraph graph;
    const auto sum = graph.Add(term("a + b + c + d + e + f + 0")), other = graph.Add(term("f + e + d + c + b + a"));
    const SaturationReport report = graph.Saturate(rules, options);
    CHECK((report.stop == reason && !report.converged));
    CHECK_LE(report.nodes, reason == StopReason::kNodes ? 101 : 200);
    CHECK_EQ(report.unsettled.empty(), reason == StopReason::kTime);
    CHECK_EQ(ToText(graph.Extract<Expr>(sum)).size(), reason == StopReason::kTime ? 25 : 21);
    CHECK(graph.Saturate(rules).converged);
    CHECK(graph.Equal(sum, other));
  }
  CHECK_ERROR(ValueError, EGraph().Saturate(rules, {.max_seconds = -1}), "max_seconds");
}

TEST_CASE("a rule that explodes rests, so that the others get their turn") {
  std::vector<Rule> rules = ParseRules<Expr>(StrCat(kSums, "\n step: min(min(?x, 0), 0) => min(?x, 0)"));
  const Capture<std::int64_t> i;
  rules.push_back({"count", Of<Less>(Of<Int>(i.Where([](std::int64_t n) { return n > 0; })), Of<Int>(0)),
                   [=](const Matched& m) { return Make<Less>(Make<Int>(m[i] - 1), Make<Int>(0)); }});
  for (const std::size_t backoff : {0, 20}) {
    const Terms term;
    EGraph graph;
    graph.Add(term("a + b + c + d + e + f + g + h + 1 + 2 + 3 + 4"));
    const auto slow = graph.Add(term("12 < 0"));
    const SaturationReport report =
        graph.Saturate(rules, {.max_iterations = 14, .max_nodes = 3000, .backoff = backoff});
    CHECK_EQ(graph.Equal(slow, graph.Add(term("0 < 0"))), backoff != 0);
    CHECK_EQ(report.rested.contains("associate"), backoff != 0);
    CHECK_FALSE(report.rested.contains("count"));
  }
}

TEST_CASE("extraction follows the cost") {
  const auto rules = ParseRules<Expr>(StrCat(kSums, "\n ?x * 2 <=> ?x + ?x"));
  const auto dear = [](std::string_view key) {
    return [key](const ObjectRef& node) { return node->GetTypeKey() == key ? 10 : 1; };
  };
  CHECK_EQ(Best("a * 2", rules, dear("loops.Mul")), "a + a");
  CHECK_EQ(Best("a + a", rules, dear("loops.Add")), "a * 2");
  const auto depth = [](const ObjectRef& /*node*/, std::span<const double> operands) {
    return operands.empty() ? 0 : 1 + std::ranges::max(operands);
  };
  const E balanced = ParseText<Expr>(Best("a + b + c + d", rules, depth));
  CHECK((balanced.as<Add>()->a->IsInstance<Add>() && balanced.as<Add>()->b->IsInstance<Add>()));
  const auto never = [](const ObjectRef& node) { return node->IsInstance<Mul>() ? HUGE_VAL : 0; };
  CHECK_EQ(Best("a * 2 - a * 3", rules, never), "a + a - a * 3");
  CHECK_ERROR(ValueError, Best("a", rules, [](const ObjectRef&) { return -1; }), "loops.Var", "at least 0");
  CHECK_ERROR(ValueError, Best("a", rules, [](const ObjectRef&) { return NAN; }), "not a number");
  const auto falling = [](const ObjectRef&, std::span<const double> operands) { return operands.empty() ? 2 : 1; };
  CHECK_ERROR(ValueError, Best("a - b", rules, falling), "loops.Sub", "operand");
}

TEST_CASE("extraction pays once for what is shared, and saves at any depth") {
  const auto rules = ParseRules<Expr>("?x * ?y + ?z => ?x[?y, ?z]\n ?x - 0 => ?x");
  const auto work = [](const ObjectRef& node) { return node->IsInstance<Mul>() || node->IsInstance<Load>() ? 10 : 1; };
  CHECK_EQ(Best("a * b + c", rules, work), "a[b, c]");
  CHECK_EQ(Best("min(a * b + c, a * b)", rules, work), "min(a * b + c, a * b)");
  CHECK_EQ(Best("min(a * b + c, a * b + d)", rules, work), "min(a * b + c, a * b + d)");

  const auto never = [](const ObjectRef& node) { return node->IsInstance<Less>() ? HUGE_VAL : 1; };
  CHECK_EQ(Best("(a < b) - 0", rules, never), "a < b");
  E deep = Terms()("a"), best = deep;
  for (int i = 0; i < 2000; ++i) {
    deep = Make<Sub>(Make<Min>(deep, deep), Make<Int>(0));
    best = Make<Min>(best, best);
  }
  EGraph graph;
  const auto id = graph.Add(deep);
  graph.Saturate(rules);
  CHECK(StructuralEqual(graph.Extract(id), best));
}

TEST_CASE("a saving that needs all users to move is taken at any depth") {
  const Terms term;
  E deep = term("a"), best = deep;
  for (int i = 0; i < 2000; ++i) {
    deep = Make<Add>(Make<Min>(deep, deep), term("0 - b"));
    best = Make<Sub>(Make<Min>(best, best), term("b"));
  }
  EGraph graph;
  const auto id = graph.Add(deep);
  graph.Saturate(ParseRules<Expr>("?x + (0 - ?y) => ?x - ?y"));
  CHECK(StructuralEqual(graph.Extract(id), best));
}

TEST_CASE("many roots are extracted together") {
  const Terms term;
  EGraph graph;
  const std::vector ids{graph.Add(term("a * (b + c)")), graph.Add(term("a * b")), graph.Add(term("a * c"))};
  graph.Saturate(ParseRules<Expr>("?x * (?y + ?z) => ?x * ?y + ?x * ?z"));
  const std::vector<ObjectRef> terms = graph.Extract(ids);
  CHECK((terms[0].as<Add>()->a.same_as(terms[1]) && terms[0].as<Add>()->b.same_as(terms[2])));
  CHECK_EQ(ToText(graph.Extract<Expr>(ids[0])), "a * (b + c)");
  CHECK(graph.Extract(std::vector<EGraph::Id>()).empty());
}

TEST_CASE("with own_variables a term takes no variable from another") {
  for (const bool own : {false, true}) {
    const Terms term;
    EGraph graph({.own_variables = own});
    const auto id = graph.Add(term("1 + 2 + 3"));
    graph.Merge(id, graph.Add(term("a")));
    CHECK_EQ(ToText(graph.Extract<Expr>(id)), own ? "1 + 2 + 3" : "a");
  }
}

TEST_CASE("the classes can be listed, and a term built from one's own choice") {
  const Terms term;
  EGraph graph;
  const auto id = graph.Add(term("(a * 2) * 1"));
  graph.Saturate(ParseRules<Expr>("?x * 2 => ?x + ?x\n ?x * 1 => ?x"));
  std::map<std::size_t, std::vector<EGraph::Member>> nodes;
  for (const EGraph::Class& one : graph.Classes()) nodes[one.id.index()] = one.nodes;
  CHECK_EQ(nodes.size(), 4);
  const auto choose = [&](auto is_wanted) {
    return [&, is_wanted](EGraph::Id of) {
      const auto& all = nodes.at(of.index());
      return (all.size() == 1 ? all.begin() : std::ranges::find_if(all, is_wanted))->id;
    };
  };
  const auto is_sum = [](const EGraph::Member& node) { return node.term->IsInstance<Add>(); };
  CHECK_EQ(ToText(Downcast<Expr>(graph.Build(id, choose(is_sum)))), "a + a");
  const auto is_given = [&](const EGraph::Member& node) { return node.id == id; };
  CHECK_ERROR(ValueError, graph.Build(id, choose(is_given)), "cycle");
  const auto leaf = graph.Add(term("a"));
  CHECK_ERROR(ValueError, graph.Build(id, [&](EGraph::Id) { return leaf; }), "not one of those listed");
}

/// The class of 0 has a product with each of these variables.
EGraph WithZeros(int count) {
  EGraph graph;
  for (int i = 0; i < count; ++i)
    graph.Merge(graph.Add(Make<Mul>(Make<Var>("x"), Make<Int>(0))), graph.Add(Make<Int>(0)));
  return graph;
}

TEST_CASE("matches that add nothing count for back-off, and the work has a bound") {
  const auto rules = ParseRules<Expr>("deep: ?a * (?b * (?c * 0)) => 0");
  CHECK(WithZeros(20).Saturate(rules).rested.contains("deep"));
  CHECK(WithZeros(50).Saturate(rules, {.max_steps = 10'000}).stop == StopReason::kSteps);
  // A join takes steps for its matches, and not for each pair of nodes.
  const auto joined = ParseRules<Expr>("?a * (?a * 0) => 0");
  CHECK(WithZeros(1000).Saturate(joined, {.max_steps = 20'000}).converged);
  const Capture<E> x, y;
  const Rule both = MakeRule("both", Of<Mul>(x, Of<Int>(0)) & Elsewhere(Of<Mul>(x, y)), y);
  CHECK(WithZeros(1000).Saturate({both}, {.max_steps = 1'000'000}).converged);
  // Nor does a rule take any while the graph lacks its constant.
  CHECK(WithZeros(1000).Saturate(ParseRules<Expr>("?a * (?b * 7) => 0"), {.max_steps = 1}).converged);
}

TEST_CASE("a join finds each match in a large class") {
  const Terms term;
  EGraph graph;
  const auto left = graph.Add(term("a")), right = graph.Add(term("b"));
  for (int i = 0; i < 60; ++i) {
    graph.Merge(left, graph.Add(term(StrCat(i, " * 1000"))));
    graph.Merge(right, graph.Add(term(StrCat("c[1000, ", 2 * i, "]"))));
    graph.Merge(right, graph.Add(term(StrCat("2000 * ", 3 * i))));
  }
  const auto sum = graph.Add(term("a + b"));
  const auto count = [&](const char* rule) { return graph.Search(sum, ParseRules<Expr>(rule)[0].pattern).size(); };
  CHECK_EQ(count("?x * ?y + ?z * ?x => 0"), 20);
  CHECK_EQ(count("?x * ?y + ?p[?y, ?x] => 0"), 30);
}

TEST_CASE("extraction gives a node of the type that is asked for") {
  EGraph graph;
  const auto id = graph.Add(Terms()("(a + 0) * 1"));
  graph.Saturate(ParseRules<Expr>("?x + 0 => ?x\n ?x * 1 => ?x"));
  CHECK_EQ(ToText(graph.Extract<Expr>(id)), "a");
  CHECK_EQ(ToText(graph.Extract<Mul>(id)), "a * 1");
  CHECK(graph.Extract(id)->IsInstance<Var>());
  CHECK_ERROR(TypeError, graph.Extract<Min>(id), "loops.Mul", "no loops.Min");
}

TEST_CASE("what is unchanged is the same node, and what a rule makes has the span of the match") {
  const Terms term;
  const E input = term("min((a - b) * (a - b),\n c * d + c * e)");
  const auto rules = ParseRules<Expr>("?x * ?y + ?x * ?z => ?x * (?y + ?z)");
  const Min& before = *input.as<Min>();
  for (const bool explain : {false, true}) {
    EGraph graph({explain});
    const auto other = graph.Add(term("f * g + f * h")), id = graph.Add(input);
    CHECK(graph.Extract(id).same_as(input));
    graph.Saturate(rules);
    const Ref<Min> after = graph.Extract<Min>(id);
    CHECK(after->span.same_as(input->span));
    CHECK(after->a.same_as(before.a));
    CHECK_EQ(ToText(after->b), "c * (d + e)");
    CHECK(after->b->span.same_as(before.b->span));
    CHECK(after->b.as<Mul>()->b->span.same_as(before.b->span));
    CHECK_EQ(graph.Extract<Expr>(other)->span->line, 1);
  }
}

TEST_CASE("a class holds only nodes that fit the fields that read it") {
  const Terms term;
  EGraph graph;
  const auto load = graph.Add(term("a[b * 1] + a * 1"));
  const SaturationReport report = graph.Saturate(ParseRules<Expr>("one: ?x * 1 => ?x"));
  CHECK_EQ(ToText(graph.Extract<Expr>(load)), "a[b] + a * 1");
  CHECK(report.converged);
  CHECK_GT(report.refused.at("one"), 0);
  CHECK_ERROR(TypeError, graph.Merge(graph.Add(term("3")), graph.Add(term("a"))), "only a loops.Var", "loops.Int");
  CHECK(graph.Merge(graph.Add(term("a")), graph.Add(term("c"))));

  // Here the field comes after the merge.
  graph.Merge(graph.Add(term("3")), graph.Add(term("d")));
  const auto late = graph.Add(term("d[d + 3]"));
  CHECK_EQ(ToText(graph.Extract<Expr>(late)), "d[3 + 3]");
  CHECK(graph.Add(term("d[d + 3]")) == late);
}

struct Range {
  double low = -HUGE_VAL, high = HUGE_VAL;
  bool operator==(const Range&) const = default;
};

Fact<Range> Ranges() {
  const auto make = [](const ObjectRef& node, const Fact<Range>& of) {
    return Match(
        node,
        [](const Int& e) {
          return Range{static_cast<double>(e.value), static_cast<double>(e.value)};
        },
        [](const Less&) {
          return Range{0, 1};
        },
        [&](const Add& e) {
          return Range{of(e.a).low + of(e.b).low, of(e.a).high + of(e.b).high};
        },
        [&](const Min& e) {
          return Range{std::min(of(e.a).low, of(e.b).low), std::min(of(e.a).high, of(e.b).high)};
        },
        [&](const Let& e) { return of(e.body); }, [](const Object&) { return Range{}; });
  };
  return {make, [](const Range& a, const Range& b) { return Range{std::max(a.low, b.low), std::min(a.high, b.high)}; }};
}

TEST_CASE("facts are joined within a class and passed up") {
  const Terms term;
  const Fact<Range> range = Ranges();
  EGraph graph;
  const auto sum = graph.Add(term("(a + 1) + (let t = b in t < 2)"));
  CHECK(graph.FactOf(sum, range) == Range{});
  graph.Merge(graph.Add(term("a")), graph.Add(term("min(b, 5)")));
  CHECK(graph.FactOf(sum, range) == Range{-HUGE_VAL, 7});
  graph.Merge(graph.Add(term("b")), graph.Add(term("c < d")));
  CHECK(graph.FactOf(sum, range) == Range{1, 3});

  // This would shrink for ever.
  graph.Merge(graph.Add(term("e")), graph.Add(term("min(e + -1, 0)")));
  CHECK_LT(graph.FactOf(graph.Add(term("e")), range).high, -1);
  const Fact<int> endless([](const ObjectRef& node, const Fact<int>& of) { return of(node); }, std::plus<>());
  CHECK_ERROR(ValueError, graph.FactOf(sum, endless), "only at the operands");
}

TEST_CASE("a fact reaches its fixed point however often a class changes") {
  const Fact<Range> range = Ranges();
  EGraph graph;
  const E y = Make<Var>("y");
  const auto above = graph.Add(Make<Add>(y, Make<Int>(1)));
  std::vector<E> sources;
  for (int i = 0; i < 300; ++i)
    graph.Merge(graph.Add(y), graph.Add(Make<Add>(sources.emplace_back(Make<Var>("x")), Make<Int>(0))));
  for (int i = 0; i < 300; ++i)
    graph.Merge(graph.Add(sources[i]), graph.Add(Make<Min>(Make<Var>("z"), Make<Int>(300 - i))));
  CHECK_EQ(graph.FactOf(above, range).high, 2);
}

TEST_CASE("a guard reads the facts of a class, and in a rewriter those of the term") {
  const Fact<Range> range = Ranges();
  const Capture<E> x, y;
  const auto is_less = [=](const Matched& m) { return range(m[x]).high <= range(m[y]).low; };
  std::vector<Rule> rules = ParseRules<Expr>("?x - ?x => 0");
  rules.push_back(MakeRule("least", Commutative<Min>(x, y).When(is_less), x));
  for (const char* text : {"min(5, (a < b) + 1)", "min(5, (a < b) + 1 + (c - c))"}) {
    CHECK(Best(text, rules).starts_with("(a < b) + 1"));
    CHECK_EQ(Best(text, rules), ToText(Rewriter(rules)(Terms()(text)).root));
  }
  CHECK_EQ(Best("min(1, (a < b) + (c < d))", rules), "min(1, (a < b) + (c < d))");
  // Only its class knows that the difference is 0.
  const auto cost = [&](const ObjectRef& node) {
    return node->IsInstance<Var>() || (node->IsInstance<Sub>() && range(node).high == 0) ? 0 : 9;
  };
  CHECK_EQ(Best("0 * (a - a)", rules, cost), "(a - a) * (a - a)");
}

TEST_CASE("an explanation is a chain of rules") {
  const Terms term;
  EGraph graph({.explain = true});
  const auto from = graph.Add(term("(2 + (a + 3)) * b")), to = graph.Add(term("(a + 5) * c"));
  std::vector<Rule> rules =
      ParseRules<Expr>("commute: ?x + ?y => ?y + ?x\n associate: (?x + ?y) + ?z => ?x + (?y + ?z)");
  rules.push_back(Folding());
  graph.Saturate(rules);
  CHECK_ERROR(ValueError, graph.Explain(from, to), "not known to be equal");
  graph.Merge(graph.Add(term("c")), graph.Add(term("b")), "assumed");
  CHECK_EQ(graph.Explain(from, to),
           "  (2 + (a + 3)) * b\n"
           "= (a + 3 + 2) * b  // commute\n"
           "= (a + (3 + 2)) * b  // associate\n"
           "= (3 + 2 + a) * b  // commute\n"
           "= (5 + a) * b  // fold\n"
           "= (a + 5) * b  // commute, backwards\n"
           "= (a + 5) * c  // assumed, backwards\n");
  CHECK_EQ(graph.Explain(from, to, 1), "  (2 + (a + 3)) * b\n= (a + 3 + 2) * b  // commute\n...\n");
  CHECK_EQ(graph.Explain(to, to), "  (a + 5) * c\n");
  EGraph plain;
  CHECK_ERROR(ValueError, plain.Explain(plain.Add(term("a")), plain.Add(term("a"))), "option explain");
}

TEST_CASE("an explanation proves a shared step once") {
  const Terms term;
  E from = term("a * 1"), to = term("a");
  for (int i = 0; i < 40; ++i) {
    from = Make<Add>(from, from);
    to = Make<Add>(to, to);
  }
  EGraph graph({.explain = true});
  const auto first = graph.Add(from);
  graph.Saturate(ParseRules<Expr>("one: ?x * 1 => ?x"));
  const std::string text = graph.Explain(first, graph.Add(to));
  CHECK((text.ends_with("// as above\n") && text.find("// one") != text.npos && text.size() < 100'000));
}

TEST_CASE("a drawing has a box for each class") {
  EGraph graph;
  graph.Add(Make<Add>(Make<Var>("x\"<&"), Make<Int>(0)));
  graph.Saturate(ParseRules<Expr>("?x + 0 => ?x"));
  const std::string dot = graph.ToDot();
  for (const char* part : {R"(name = \"x\\\"<&amp;\"")", "value = 0", "n2 -> n0 [label=\"a\"];",
                           "n2 -> n1 [label=\"b\", lhead=cluster_1];"}) {
    CHECK_MESSAGE(dot.find(part) != std::string::npos, dot);
  }
  CHECK_EQ(dot.find("cluster_2"), std::string::npos);
}

TEST_CASE("misuse is an error, after which the graph still works") {
  const Terms term;
  EGraph graph, other;
  const auto id = graph.Add(term("(a + 0) - b"));
  CHECK_ERROR(TypeError, graph.Add(nullptr), "a node", "null");
  CHECK_ERROR(TypeError, graph.Add(Any(Array<E>{term("a")}).cast<ObjectRef>()), "a node", "Array");
  CHECK_ERROR(ValueError, graph.Equal(id, other.Add(term("a"))), "not from this e-graph");
  CHECK_ERROR(ValueError, graph.Extract(EGraph::Id()), "not from this e-graph");
  CHECK_ERROR(ValueError, graph.Saturate({{"empty", Anything(), nullptr}}), "'empty'", "no function");
  std::vector<Rule> rules = ParseRules<Expr>("?x + 0 => ?x");
  rules.push_back({"nosy", Of<Sub>(), [&](const Matched& m) {
                     graph.Add(m.root());
                     return nullptr;
                   }});
  CHECK_ERROR(ValueError, graph.Saturate(rules), "'nosy'", "in use");
  const EGraph moved = std::move(graph);
  CHECK_EQ(ToText(moved.Extract<Expr>(id)), "a - b");
}

TEST_CASE("depth does not matter") {
  test::OnSmallStack([] {
    constexpr int kDepth = 20'000;
    const E a = Make<Var>("a"), b = Make<Var>("b");
    E left = Make<Mul>(a, Make<Int>(1)), right = b, nest = a;
    for (int i = 0; i < kDepth; ++i) {
      left = Make<Add>(left, Make<Int>(1));
      right = Make<Add>(right, Make<Int>(1));
      const Ref<Var> t = Make<Var>("t");
      nest = Make<Let>(t, a, Make<Min>(Make<Mul>(t, Make<Int>(1)), nest));
    }
    EGraph graph({.explain = true});
    const auto first = graph.Add(left), second = graph.Add(right), third = graph.Add(nest);
    graph.Merge(graph.Add(a), graph.Add(b));
    CHECK(graph.Saturate(ParseRules<Expr>("?x * 1 => ?x")).converged);
    CHECK(graph.Equal(first, second));
    CHECK(graph.FactOf(third, Ranges()) == Range{});
    CHECK_EQ(std::ranges::count(graph.Explain(first, second), '\n'), 3);
    std::size_t nodes = 0;
    Walk(graph.Extract(third), [&](const ObjectRef& /*node*/) { ++nodes; });
    CHECK_EQ(nodes, 3 * kDepth + 1);
  });
}

TEST_CASE("the pass works under binders, and OptMain runs it") {
  std::vector<Rule> rules = ParseRules<Expr>(kSums);
  rules.push_back(Folding());
  const Ref<Func> func = ParseText<Func>("func f(a) { for i in 0..1 + 1 { a[i] = 1 + i + 2; } }");
  const auto result = RunPasses(func, {SaturationPass<Func>("saturate", rules)}, {.verify = true});
  CHECK_EQ(ToText(result.root), "func f(a) {\n  for i in 0..2 {\n    a[i] = i + 3;\n  }\n}");
  CHECK((result.reports[0].converged && result.reports[0].fired.contains("fold")));
  CHECK(RunPasses(result.root, {SaturationPass<Func>("saturate", rules)}).root.same_as(result.root));

  std::istringstream in(ToText(func));
  std::ostringstream out, err;
  const std::array words{"opt", "--briefly"};
  const auto briefly = SaturationPass<Func>("briefly", rules, {.max_iterations = 1});
  CHECK_EQ(OptMain<Func>(2, words.data(), {briefly}, {.in = &in, .out = &out, .err = &err}), 0);
  CHECK_NE(out.str().find("0..2"), std::string::npos);
  CHECK_NE(err.str().find("'briefly' stopped at its bound; still at work: 'commute'"), std::string::npos);
}

}  // namespace loops::egraph_test
