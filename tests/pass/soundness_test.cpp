// Under rules that are sound but for scopes and effects, each kind of rewrite keeps what a program does.
#include <random>
#include <reflir/egraph.hpp>
#include <reflir/pass.hpp>
#include <reflir/reflir.hpp>
#include <sstream>

#include "support/check.hpp"
#include "support/effects.hpp"

namespace effects::soundness_test {

using namespace reflir;
using namespace reflir::pattern;

const std::vector<Rule>& AllRules() {
  static const std::vector<Rule> kRules = [] {
    std::vector<Rule> rules = ParseRules<Expr>(R"(
      swap_add:   ?a + ?b => ?b + ?a
      swap_mul:   ?a * ?b => ?b * ?a
      times_one:  ?x * 1.0 => ?x
      times_two:  ?x * 2.0 => ?x + ?x
      square:     square(?x) <=> ?x * ?x
      name_it:    square(?x) => let t = ?x in t * t
      first:      first(?a, ?b) => ?a
      first_same: first(?a, ?a) => ?a
      sequence:   first(?a, ?b) => let t = ?a in block(?b, t)
      unused:     let v = ?e in ?b => ?b
      identity:   let v = ?e in v => ?e
      hoist_left: (let v = ?e in ?b) * ?c <=> let v = ?e in ?b * ?c
      hoist_add:  ?c + (let v = ?e in ?b) <=> let v = ?e in ?c + ?b
      hoist_both: (let v = ?e in ?a) * (let w = ?f in ?b) => let v = ?e in let w = ?f in ?a * ?b
      swap_lets:  let v = ?e in let w = ?f in ?b => let w = ?f in let v = ?e in ?b
      flatten:    let v = (let w = ?e in ?f) in ?b => let w = ?e in let v = ?f in ?b
      declare:    let v = ?e in ?b => block(var(v = ?e), ?b)
      undeclare:  var(v = ?e) => ?e
      only_item:  block(?a) => ?a
      last_item:  block(?a, ?b) => ?b
      swap_items: block(?a, ?b, ?c) => block(?b, ?a, ?c)
      late_print: first(?a, print(?b)) => block(print(?b), ?a)
    )");
    const Capture<Var> v;
    const Capture<Expr> e, a, b;
    rules.push_back(MakeRule("split", Of<Let>(v, e, Of<Add>(a, b)), Of<Add>(Of<Let>(v, e, a), Of<Let>(v, e, b))));
    rules.push_back({"inline", Of<Let>(), [](const Matched& m) {
                       const Let& let = *m.root().as<Let>();
                       return SubstituteFree(let.body, {{let.var, let.value}});
                     }});
    rules.push_back({"one_variable", Of<Add>(), [t = Make<Var>("t")](const Matched& m) {
                       const Add& add = *m.root().as<Add>();
                       return Make<Let>(t, add.a, Make<Add>(t, add.b));
                     }});
    rules.push_back({"dig", Of<Mul>(), [](const Matched& m) -> ObjectRef {
                       const Let* left = m.root().as<Mul>()->a.as<Let>();
                       const Let* right = m.root().as<Mul>()->b.as<Let>();
                       if (left == nullptr || right == nullptr) return nullptr;
                       const E inner = Make<Let>(right->var, right->value, Make<Mul>(left->body, right->body));
                       return Make<Let>(left->var, left->value, inner);
                     }});
    return rules;
  }();
  return kRules;
}

std::vector<Rule> SomeRules(std::mt19937& random) {
  std::vector<Rule> rules;
  rules.reserve(6);
  for (int i = 0; i < 6; ++i) rules.push_back(AllRules()[random() % AllRules().size()]);
  return rules;
}

/// Every other one has a pure term twice, and so shares its binders.
E Program(std::uint64_t seed) {
  E term = Generate<Expr>(seed, {.size = 6 + static_cast<std::size_t>(seed % 20)});
  if (seed % 2 == 0) return term;
  const E shared = Generate<Expr>(seed, {.size = 7, .exclude = {"effects.Read", "effects.Print"}});
  return Make<Add>(Make<Mul>(shared, shared), term);
}

void CheckSame(const E& before, const E& after) {
  const bool is_valid = Diagnose(after).empty();
  if (is_valid && detail::IsSameValue(Evaluator::Run(before), Evaluator::Run(after))) return;
  FAIL_CHECK(StrCat(ToText(before), is_valid ? "  became  " : "  became the invalid  ", ToText(after)));
}

TEST_CASE("the rewriter keeps the value, the order of effects and valid scopes") {
  std::map<std::string, std::size_t> fired, refused;
  for (std::uint32_t seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const E term = Program(seed);
    const Rewritten<E> result = Rewriter(SomeRules(random), {.max_rewrites = 1 + random() % 12})(term);
    CheckSame(term, result.root);
    for (const auto& [name, count] : result.fired) fired[name] += count;
    for (const auto& [name, count] : result.refused) refused[name] += count;
  }
  for (const char* name : {"swap_add", "square", "first", "unused", "undeclare", "inline", "last_item"}) {
    CAPTURE(name);
    CHECK((fired[name] > 0 && refused[name] > 0));
  }
}

TEST_CASE("so does an e-graph, whatever it extracts") {
  std::size_t changed = 0;
  for (std::uint32_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const E term = Program(seed);
    EGraph graph;
    const EGraph::Id id = graph.Add(term);
    graph.Saturate(SomeRules(random), {.max_iterations = 3, .max_nodes = 400});
    const E best = graph.Extract<Expr>(id, [&](const ObjectRef& /*node*/) { return random() % 4 == 0 ? 9.0 : 0.0; });
    CheckSame(term, best);
    changed += StructuralEqual(term, best) ? 0 : 1;
    for (const ObjectRef& member : graph.Members(id)) CheckSame(term, Downcast<Expr>(member));
  }
  CHECK(changed > 20);
}

TEST_CASE("so do interning, substitution, Mutate and text") {
  Interner interner;
  for (std::uint32_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const E term = Program(seed);
    CheckSame(term, interner(term));
    CheckSame(term, interner(Rewriter(SomeRules(random), {.max_rewrites = 3})(term).root));
    CheckSame(term, RenewBinders(term));
    CheckSame(term, ParseText<Expr>(ToText(term)));
    // The same number comes out in two ways, and so does a shared binder above it.
    CheckSame(term, Mutate(term, [&](const Ref<Real>& real, Mutator& /*mutate*/) -> E {
                return random() % 2 == 0 ? E(real) : E(Make<Mul>(real, Make<Real>(1.0)));
              }));
  }
}

TEST_CASE("a pipeline counts the rules that its passes declined, and the dump names them") {
  using Pass = BasicPass<Expr>;
  const Pass pass("p", ParseRules<Expr>("zero: ?x * 0.0 => 0.0"));
  std::ostringstream dump;
  const auto result = RunPasses(ParseText<Expr>("read() * 0.0"), {Pass::Pipeline("all", {pass})}, {.dump = &dump});
  CHECK(result.reports[0].refused.at("zero") == 1);
  CHECK(dump.str() == "// after p\n// declined for effects or scopes: zero (1)\nread() * 0.0\n");
}

TEST_CASE("CheckRules finds the rules that are wrong only for awkward numbers") {
  const std::vector<Rule> rules = ParseRules<Expr>(R"(
    regroup:    (?a + ?b) + ?c => ?a + (?b + ?c)
    distribute: (?a + 1.0) * ?b => ?a * ?b + ?b
    times_zero: ?a * 0.0 => 0.0
    plus_zero:  ?a + 0.0 => ?a
    right:      ?a + -0.0 => ?a
    also_right: ?a * ?b => ?b * ?a
  )");
  const RuleCheck check = CheckRules(rules, &Evaluator::Run, {.terms = {.size = 8, .exclude = {"effects.Block"}}});
  const auto name_of = [](const WrongRule& rule) { return rule.name; };
  CHECK(StrJoin(check.wrong, name_of) == "regroup, distribute, times_zero, plus_zero");
  CHECK(check.untested.empty());
}

}  // namespace effects::soundness_test
