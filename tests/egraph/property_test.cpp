// Generated terms, against an evaluator and a naive congruence closure.
#include <random>
#include <reflir/analysis.hpp>
#include <reflir/egraph.hpp>
#include <reflir/pass/generate.hpp>
#include <reflir/reflir.hpp>
#include <set>
#include <sstream>

#include "../examples/loops.hpp"
#include "support/check.hpp"

namespace loops::egraph_property_test {

using namespace reflir;
using namespace reflir::pattern;
using E = Ref<Expr>;
using Values = std::map<const Object*, std::uint64_t>;

/// Modulo 2^64, which is a ring.
std::uint64_t Evaluate(const E& expr, const Values& values) {
  const auto of = [&](const E& part) { return Evaluate(part, values); };
  return Match(
      expr, [](const Int& e) { return static_cast<std::uint64_t>(e.value); },
      [&](const Var&) { return values.at(expr.get()); }, [&](const Add& e) { return of(e.a) + of(e.b); },
      [&](const Sub& e) { return of(e.a) - of(e.b); }, [&](const Mul& e) { return of(e.a) * of(e.b); },
      [&](const Min& e) { return std::min(of(e.a), of(e.b)); },
      [&](const Less& e) -> std::uint64_t { return of(e.a) < of(e.b) ? 1 : 0; },
      [&](const Load& e) {
        std::uint64_t value = of(e.buffer);
        for (const E& index : e.index) value = detail::HashMix(value, of(index));
        return value;
      },
      [&](const Let& e) {
        Values inner = values;
        inner[e.var.get()] = of(e.value);
        return Evaluate(e.body, inner);
      },
      [](const Expr&) -> std::uint64_t { throw ValueError("it has no value"); });
}

std::vector<ObjectRef> OperandsOf(const ObjectRef& node) {
  std::vector<ObjectRef> operands;
  ForEachChild(node, [&](const ObjectRef& child) {
    if (!child->IsInstance<SpanNode>()) operands.push_back(child);
  });
  if (node->IsInstance<Let>()) operands.erase(operands.begin());
  return operands;
}

/// A shared node counts once.
template <class Own>
double CostOf(const ObjectRef& term, const Own& own) {
  double cost = 0;
  std::set<const Object*> seen;
  for (std::vector pending{term}; !pending.empty();) {
    const ObjectRef node = pending.back();
    pending.pop_back();
    if (!seen.insert(node.get()).second) continue;
    cost += static_cast<double>(own(node));
    for (const ObjectRef& operand : OperandsOf(node)) pending.push_back(operand);
  }
  return cost;
}

std::vector<Rule> Ring() {
  std::vector<Rule> rules = ParseRules<Expr>(R"(
    ?x + ?y => ?y + ?x
    ?x * ?y => ?y * ?x
    min(?x, ?y) => min(?y, ?x)
    (?x + ?y) + ?z <=> ?x + (?y + ?z)
    (?x * ?y) * ?z <=> ?x * (?y * ?z)
    ?x * (?y + ?z) <=> ?x * ?y + ?x * ?z
    ?x - ?y <=> ?x + -1 * ?y
    ?x + 0 => ?x
    ?x * 1 => ?x
    ?x * 0 => 0
    ?x - ?x => 0
    ?x < ?x => 0
    min(?x, ?x) => ?x
    let v = ?e in v => ?e
  )");
  const Capture<Int> i, j;
  const auto number = [](const Ref<Int>& e) { return static_cast<std::uint64_t>(e->value); };
  const auto make = [](std::uint64_t value) { return Make<Int>(static_cast<std::int64_t>(value)); };
  rules.push_back({"add", Of<Add>(i, j), [=](const Matched& m) { return make(number(m[i]) + number(m[j])); }});
  rules.push_back({"times", Of<Mul>(i, j), [=](const Matched& m) { return make(number(m[i]) * number(m[j])); }});
  return rules;
}

const GenerateOptions& Options() {
  static const GenerateOptions options{.size = 16, .variables = {Make<Var>("a"), Make<Var>("b")}};
  return options;
}

TEST_CASE("an extracted term has the value of the original, and costs no more") {
  const std::vector<Rule> rules = Ring();
  std::size_t improved = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    const E term = Generate<Expr>(seed, Options());
    INFO(seed, ": ", ToText(term));
    const auto weight = [&](const ObjectRef& node) { return detail::HashMix(seed, node->GetTypeInfo().hash()) % 9; };
    const auto one = [](const ObjectRef& /*node*/) { return 1; };
    const auto run = [&] {
      EGraph graph({.explain = seed % 5 == 0});
      const EGraph::Id id = graph.Add(term);
      const auto turn = static_cast<std::size_t>(seed);
      graph.Saturate(rules, {.max_iterations = 1 + turn % 6, .max_nodes = 40 + 3 * turn, .backoff = turn % 3 * 20});
      return std::pair(graph.Extract<Expr>(id), graph.Extract<Expr>(id, weight));
    };
    const auto [smallest, cheapest] = run();
    CHECK(StructuralEqual(run().second, cheapest));
    CHECK_LE(CostOf(smallest, one), CostOf(term, one));
    CHECK_LE(CostOf(cheapest, weight), CostOf(term, weight));
    improved += CostOf(smallest, one) < CostOf(term, one) ? 1 : 0;
    for (std::uint64_t trial = 0; trial < 3; ++trial) {
      const Values values{{Options().variables[0].get(), seed * trial}, {Options().variables[1].get(), trial - 1}};
      CHECK_EQ(Evaluate(smallest, values), Evaluate(term, values));
      CHECK_EQ(Evaluate(cheapest, values), Evaluate(term, values));
    }
  }
  CHECK_GT(improved, 30);
}

TEST_CASE("under binders a result is equal to its term, and no worse than the rewriter's") {
  const std::vector<Rule> rules = ParseRules<Expr>(R"(
    ?x + 0 => ?x
    ?x * 1 => ?x
    ?x * 0 => 0
    ?x - ?x => 0
    min(?x, ?x) => ?x
    let v = ?e in v => ?e
    let v = ?e in ?b => ?b
    (let v = ?e in ?b) * ?c => let v = ?e in ?b * ?c
  )");
  const auto one = [](const ObjectRef& /*node*/) { return 1; };
  const ParseOptions names{.variables = {{"a", Options().variables[0]}, {"b", Options().variables[1]}}};
  std::size_t improved = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const E term = Generate<Expr>(seed, {30, Options().variables, {"loops.Load", "loops.Less"}, true});
    INFO(seed, ": ", ToText(term));
    EGraph graph({.explain = seed % 4 == 0});
    const EGraph::Id id = graph.Add(term);
    REQUIRE(graph.Saturate(rules).converged);
    const E best = graph.Extract<Expr>(id);
    const Values values{{Options().variables[0].get(), seed}, {Options().variables[1].get(), 3}};
    CHECK_EQ(Evaluate(best, values), Evaluate(term, values));
    CHECK(Diagnose(best, {.allow_free_variables = true, .only_scopes = true}).empty());
    CHECK_LE(CostOf(best, one), CostOf(Rewriter(rules)(term).root, one));
    CHECK(graph.Equal(id, graph.Add(best)));
    const EGraph::Id renamed = graph.Add(ParseText<Expr>(ToText(best), names));
    CHECK(graph.Equal(id, renamed));
    if (seed % 4 == 0) CHECK_FALSE(graph.Explain(id, renamed).ends_with("...\n"));
    improved += CostOf(best, one) < CostOf(term, one) ? 1 : 0;
  }
  CHECK_GT(improved, 100);
}

/// Tries every choice of nodes for the pending classes.
double Optimum(const std::map<std::size_t, EGraph::Class>& classes,
               std::map<std::size_t, const EGraph::Member*>& chosen, std::vector<std::size_t> pending, double cost,
               double best, const Cost& own) {
  while (!pending.empty() && chosen.contains(pending.back())) pending.pop_back();
  if (cost >= best || pending.empty()) return std::min(cost, best);
  const std::size_t next = pending.back();
  const std::function<bool(EGraph::Id)> leads_back = [&](EGraph::Id id) {
    return id.index() == next ||
           (chosen.contains(id.index()) && std::ranges::any_of(chosen[id.index()]->operands, leads_back));
  };
  for (const EGraph::Member& node : classes.at(next).nodes) {
    if (std::ranges::any_of(node.operands, leads_back)) continue;
    std::vector<std::size_t> more = pending;
    for (const EGraph::Id operand : node.operands) more.push_back(operand.index());
    chosen[next] = &node;
    best = Optimum(classes, chosen, more, cost + own.function()(node.term, {}), best, own);
    chosen.erase(next);
  }
  return best;
}

TEST_CASE("on random graphs the extracted cost is near the optimum, and never above the input's") {
  constexpr int kTrials = 200;
  double ratios = 0;
  double inputs = 0;
  for (std::uint64_t seed = 0; seed < kTrials; ++seed) {
    std::mt19937 random(seed);
    std::vector<E> terms{Make<Int>(0), Make<Int>(1), Make<Int>(2), Make<Int>(3)};
    const auto recent = [&] { return terms[terms.size() - 1 - random() % std::min<std::size_t>(terms.size(), 9)]; };
    EGraph graph;
    while (terms.size() < 40) {
      const E a = recent(), b = recent();
      const std::array<E, 4> forms{Make<Add>(a, b), Make<Sub>(a, b), Make<Mul>(a, b), Make<Min>(a, b)};
      const E& next = forms[random() % 4];
      if (random() % 3 == 0) graph.Merge(graph.Add(recent()), graph.Add(next));
      terms.push_back(next);
    }
    const E input = Make<Less>(terms.back(), recent());
    const auto weight = [&](const ObjectRef& node) {
      return 1 + detail::HashMix(seed, node->GetTypeInfo().hash()) % 9;
    };
    const EGraph::Id id = graph.Add(input);
    std::map<std::size_t, EGraph::Class> classes;
    for (const EGraph::Class& one : graph.Classes()) classes[one.id.index()] = one;
    std::map<std::size_t, const EGraph::Member*> chosen;
    const double optimum = Optimum(classes, chosen, {graph.Find(id).index()}, 0, HUGE_VAL, weight);
    const ObjectRef best = graph.Extract(id, weight);
    CHECK(graph.Equal(id, graph.Add(best)));
    CHECK((optimum <= CostOf(best, weight) && CostOf(best, weight) <= CostOf(input, weight)));
    ratios += CostOf(best, weight) / optimum;
    inputs += CostOf(input, weight) / optimum;
  }
  CHECK_LT(ratios / kTrials, 1.05);
  CHECK_GT(inputs / kTrials, 1.5);
}

/// Each iteration of a new call searches the whole graph.
TEST_CASE("searching what has changed finds what searching all does") {
  std::vector<Rule> rules = ParseRules<Expr>(R"(
    ?x + ?y => ?y + ?x
    (?x + ?y) + ?z => ?x + (?y + ?z)
    ?x * ?y + ?x * ?z => ?x * (?y + ?z)
    (?x - ?y) + ?y => ?x
    ?x * 1 => ?x
    min(?x, min(?y, ?x)) => min(?y, ?x)
    ?x - ?x => 0
  )");
  const Capture<E> x, y, z;
  rules.push_back(MakeRule("beside", Of<Mul>(x, y) & Elsewhere(Of<Min>(x, z)), Of<Min>(y, z)));
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const E term = Generate<Expr>(seed, {14, Options().variables, {"loops.Let", "loops.Load", "loops.Less"}, true});
    EGraph changes, all;
    for (EGraph* graph : {&changes, &all}) {
      graph->Add(term);
      for (int i = 0; i < 150; ++i) graph->Add(Make<Less>(Make<Int>(100), Make<Int>(100 + i)));
    }
    if (!changes.Saturate(rules, {.max_nodes = 2000, .backoff = static_cast<std::size_t>(seed % 3 * 2)}).converged)
      continue;
    while (!all.Saturate(rules, {.max_iterations = 1, .backoff = 0}).converged) {
    }
    CHECK_MESSAGE((changes.node_count() == all.node_count() && changes.class_count() == all.class_count()), seed);
  }
}

/// Compares every pair of nodes until nothing changes.
struct Closure {
  std::vector<ObjectRef> nodes;
  std::map<const Object*, std::size_t> classes;

  void Add(const ObjectRef& root) {
    PostOrderVisit(root, [&](const ObjectRef& node) {
      if (node->IsInstance<Expr>() && classes.try_emplace(node.get(), nodes.size()).second) nodes.push_back(node);
    });
  }
  bool Equal(const ObjectRef& a, const ObjectRef& b) const { return classes.at(a.get()) == classes.at(b.get()); }
  void Merge(const ObjectRef& a, const ObjectRef& b) {
    const std::size_t from = classes[a.get()], to = classes[b.get()];
    for (auto& [node, number] : classes) number = number == from ? to : number;
  }
  bool AreCongruent(const ObjectRef& a, const ObjectRef& b) const {
    if (a->GetTypeKey() != b->GetTypeKey()) return false;
    if (OperandsOf(a).empty()) return StructuralEqual(a, b);
    return std::ranges::equal(OperandsOf(a), OperandsOf(b), [&](const auto& x, const auto& y) { return Equal(x, y); });
  }
  void Close() {
    for (bool changed = true; std::exchange(changed, false);) {
      for (const ObjectRef& a : nodes) {
        for (const ObjectRef& b : nodes) {
          if (!Equal(a, b) && AreCongruent(a, b)) {
            Merge(a, b);
            changed = true;
          }
        }
      }
    }
  }
};

TEST_CASE("the classes are those of a naive congruence closure") {
  GenerateOptions options = Options();
  options.size = 7;
  options.exclude = {"loops.Let", "loops.Load", "loops.Less", "loops.Min"};
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    EGraph graph({.explain = seed % 2 == 0});
    Closure naive;
    std::vector<EGraph::Id> ids;
    for (std::uint64_t round = 0; round < 4; ++round) {
      for (std::uint64_t i = 0; i < 2; ++i) naive.Add(Generate<Expr>(100 * seed + 10 * round + i, options));
      while (ids.size() < naive.nodes.size()) ids.push_back(graph.Add(naive.nodes[ids.size()]));
      for (int i = 0; i < 2; ++i) {
        const std::size_t a = random() % ids.size(), b = random() % ids.size();
        graph.Merge(ids[a], ids[b]);
        naive.Merge(naive.nodes[a], naive.nodes[b]);
      }
      naive.Close();
      std::size_t wrong = 0;
      for (std::size_t a = 0; a < ids.size(); ++a) {
        for (std::size_t b = 0; b < a; ++b) {
          wrong += graph.Equal(ids[a], ids[b]) != naive.Equal(naive.nodes[a], naive.nodes[b]) ? 1 : 0;
        }
      }
      CHECK_MESSAGE(wrong == 0, "seed ", seed);
    }
  }
}

/// Whether one firing somewhere in `before` can give `after`.
bool IsStep(const Rule& rule, const ObjectRef& before, const ObjectRef& after) {
  const std::optional<Matched> match = rule.pattern.Match(before);
  if (match && StructuralEqual(rule.replace(*match), after)) return true;
  const std::vector<ObjectRef> old = OperandsOf(before), now = OperandsOf(after);
  const auto [a, b] = std::ranges::mismatch(old, now, StructuralEqualTo{});
  if (before->GetTypeKey() != after->GetTypeKey() || old.size() != now.size()) return false;
  if (a == old.end()) return StructuralEqual(before, after);
  return std::equal(a + 1, old.end(), b + 1, StructuralEqualTo{}) && IsStep(rule, *a, *b);
}

TEST_CASE("each line of an explanation follows from the last by its rule") {
  const std::vector<Rule> rules = Ring();
  GenerateOptions options = Options();
  options.exclude = {"loops.Let", "loops.Load"};
  const ParseOptions names{.variables = {{"a", options.variables[0]}, {"b", options.variables[1]}}};
  std::size_t steps = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    E last = Generate<Expr>(seed, options);
    EGraph graph({.explain = true});
    const EGraph::Id id = graph.Add(last);
    graph.Saturate(rules, {.max_iterations = 4, .max_nodes = 300});
    const E goal = Downcast<Expr>(seed % 2 == 0 ? graph.Extract(id) : graph.Members(id).back());
    std::istringstream lines(graph.Explain(id, graph.Add(goal)));
    std::string line;
    for (std::getline(lines, line); std::getline(lines, line); ++steps) {
      const E next = ParseText<Expr>(line.substr(2), names);
      const bool is_backwards = line.ends_with(", backwards");
      const std::string name = line.substr(0, line.rfind(", backwards")).substr(line.find("// ") + 3);
      const auto rule = std::ranges::find(rules, name, &Rule::name);
      REQUIRE((rule != rules.end() || name == "as above"));
      const Values values{{options.variables[0].get(), seed}, {options.variables[1].get(), 77}};
      CHECK_MESSAGE((rule != rules.end() ? IsStep(*rule, is_backwards ? next : last, is_backwards ? last : next)
                                         : Evaluate(last, values) == Evaluate(next, values)),
                    ToText(last), '\n', line);
      last = next;
    }
    CHECK(StructuralEqual(last, goal));
  }
  CHECK_GT(steps, 100);
}

}  // namespace loops::egraph_property_test
