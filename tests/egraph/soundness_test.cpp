// Binders, effects, and every kind of field.
#include <reflir/analysis.hpp>
#include <reflir/egraph.hpp>
#include <reflir/reflir.hpp>

#include "support/check.hpp"
#include "support/scoped.hpp"

namespace scoped::egraph_soundness_test {

using namespace reflir;
using namespace reflir::pattern;

struct Sub {
  T a, b;
  REFLIR_DECLARE_NODE(Sub, "soundness.Sub", Term);
};
struct Invoke {
  std::string callee;
  T argument;
  [[nodiscard]] bool IsPure() const { return callee != "random"; }
  REFLIR_DECLARE_NODE(Invoke, "soundness.Invoke", Term);
};
struct Read {
  static bool IsPure() { return false; }
  REFLIR_DECLARE_NODE(Read, "soundness.Read", Term);
};
struct ReadLine {
  REFLIR_DECLARE_NODE(ReadLine, "soundness.ReadLine", Read);
};
struct Keyed {
  T inside;
  [[nodiscard]] Any StructuralKey() const { return inside; }
  REFLIR_DECLARE_NODE(Keyed, "soundness.Keyed", Term);
};
struct Typed {
  T inside;
  std::int64_t width = 0;
  std::string note{};
  static constexpr FieldNote kFieldNotes[] = {{"width", {.carry_over = true}}, {"note", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Typed, "soundness.Typed", Term);
};
struct Pair {
  T first;
  std::int32_t tag = 0;
};
struct Holder {
  std::optional<T> maybe{};
  std::variant<std::int32_t, std::int64_t, Ref<Add>, T> either{};
  std::vector<std::vector<T>> rows{};
  Array<T> items{};
  Map<String, T> named{};
  std::map<std::int64_t, Pair> pairs{};
  Any anything{};
  REFLIR_DECLARE_NODE(Holder, "soundness.Holder", Term);
};
REFLIR_REGISTER_NODES(Sub, Invoke, Read, ReadLine, Keyed, Typed, Holder);

T operator-(const T& a, const T& b) { return Make<Sub>(a, b); }

std::vector<Rule> Rules() {
  const Capture<T> x({.equal_terms = true});
  return {MakeRule("cancel", Of<Sub>(x, x), Of<Int>(0)), MakeRule("zero", Of<Add>(x, Of<Int>(0)), x)};
}

T Best(const T& term, const std::vector<Rule>& rules = Rules(), const Cost& cost = {}) {
  EGraph graph;
  const EGraph::Id id = graph.Add(term);
  CHECK(graph.Saturate(rules).converged);
  return graph.Extract<Term>(id, cost);
}

/// It would rather have a variable less itself than a number.
double DearNumbers(const ObjectRef& node) { return node->IsInstance<Int>() ? 100 : 1; }

TEST_CASE("no variable gets out of its scope") {
  const V u = Make<Var>("u"), v = Make<Var>("v");
  const std::vector<T> terms{LetIn(v, Num(0), v - v) + Num(1),
                             Fn({v}, v - v) - Num(0),
                             Make<Overlap>(u - u, Num(0), v - v, u, v) - Num(0),
                             Make<Switch>(std::vector<Arm>{{u, u - u}, {v, Num(0)}}),
                             BlockOf({Num(0), Declare(v, Num(0)), v - v}),
                             Make<Do>(Array<T>{Declare(v, Num(0))}, v - v) - Num(0)};
  for (const T& term : terms) {
    CHECK(Diagnose(Best(term, Rules(), &DearNumbers)).empty());
    const T smallest = Best(term);
    CHECK(Diagnose(smallest).empty());
    CHECK(Walk(smallest, [](const ObjectRef& node) {
      const Sub* sub = node.as<Sub>();
      return sub != nullptr && sub->a.same_as(sub->b) ? WalkAction::kStop : WalkAction::kContinue;
    }));
  }
}

TEST_CASE("binders are equal but for their names, and a free variable is not the one that a binder has") {
  const V u = Make<Var>("u"), v = Make<Var>("v"), free = Make<Var>("free");
  CHECK(StructuralEqual(Best(Fn({u}, u + free) - Fn({v}, v + free)), Num(0)));
  CHECK(Best(Fn({u}, u + free) - Fn({v}, free + v))->IsInstance<Sub>());
  EGraph graph;
  const auto id = graph.Add(Fn({v}, v + v));
  const auto one = graph.Add(Num(1)), two = graph.Add(Num(2));
  graph.Merge(one, graph.Add(v));
  CHECK(StructuralEqual(graph.Extract(id), Fn({v}, v + v)));
  CHECK(StructuralEqual(graph.Extract(graph.Add(v - free)), Num(1) - free));
  CHECK(StructuralEqual(graph.Extract(graph.Add(v + free), &DearNumbers), v + free));

  graph.Merge(two, graph.Add(u));
  const T later = Fn({u}, u - Num(2));
  CHECK(graph.Extract(graph.Add(later)).same_as(later));
}

TEST_CASE("binders are congruent") {
  const V u = Make<Var>("u"), v = Make<Var>("v"), w = Make<Var>("w"), free = Make<Var>("free");
  for (const bool explain : {false, true}) {
    EGraph graph({explain});
    const auto first = graph.Add(Fn({u}, (u + Num(0)) + free)), second = graph.Add(Fn({v}, v + (Num(1) - (v - v))));
    graph.Saturate(Rules());
    CHECK_FALSE(graph.Equal(first, second));
    graph.Merge(graph.Add(Num(1) - Num(0)), graph.Add(free), "given");
    CHECK(graph.Equal(first, second));
    CHECK(graph.Equal(first, graph.Add(Fn({w}, w + free))));
    if (!explain) continue;
    const std::string text = graph.Explain(first, second);
    for (const char* reason : {"// zero", "// given", "// renaming", "// cancel"})
      CHECK(text.find(reason) != text.npos);
  }
}

TEST_CASE("what two scopes share stays shared") {
  const V v = Make<Var>("v"), free = Make<Var>("free");
  const T shared = (free + Num(0)) - Num(5);
  const Ref<Let> best = Downcast<Let>(Best(LetIn(v, shared, v + shared)));
  CHECK(StructuralEqual(best->value, free - Num(5)));
  CHECK(best->value.same_as(best->body.as<Add>()->b));
}

TEST_CASE("a class with no term that can stand at all its uses leaves the term as it is") {
  const V u = Make<Var>("u"), v = Make<Var>("v");
  const Capture<T> x, y;
  const T term = Fn({u}, u - u) + Fn({v}, (v - v) + v);
  const auto other = [=](const Matched& m) { return m[y] - m[y]; };
  const std::vector<Rule> rules{{"any", Of<Sub>(x, x) & Elsewhere(Of<Sub>(y, y)), other}};
  CHECK(Best(term, rules).same_as(term));
}

TEST_CASE("a binder that stands in two scopes stays one node") {
  const V u = Make<Var>("u"), v = Make<Var>("v");
  const T shared = Fn({u}, u + Num(0));
  const T best = Best(LetIn(v, shared, v + shared));
  CHECK(StructuralEqual(best, LetIn(v, Fn({u}, u), v + Fn({u}, u))));
  CHECK(Diagnose(best).empty());
}

TEST_CASE("a rule sees the improved operands of a binder") {
  const Capture<Var> var;
  const Capture<T> value, body;
  std::vector<Rule> rules = Rules();
  rules.push_back({"inline", Of<Let>(var, value, body), [=](const Matched& m) {
                     return SubstituteFree(m[body], {{m[var], m[value]}});
                   }});
  const V u = Make<Var>("u"), v = Make<Var>("v"), free = Make<Var>("free");
  CHECK(StructuralEqual(Best(LetIn(u, free, LetIn(v, u, v - free)), rules), Num(0)));
  rules.back() = MakeRule("unlet", Of<Let>(var, value, var), value);
  CHECK(Best(LetIn(u, free, u + (u - u)), rules).same_as(free));
  rules.back() = MakeRule("unused", Of<Let>(var, value, body), body);
  CHECK(Best(LetIn(u, Num(3), free + (u - u)), rules).same_as(free));
  CHECK(Best(LetIn(u, Num(3), free + u), rules)->IsInstance<Let>());
}

TEST_CASE("what is impure is never merged, dropped or copied, but its pure operands are improved") {
  const auto random = [](const T& argument) -> T { return Make<Invoke>("random", argument); };
  const V v = Make<Var>("v");
  const T one = Num(1), once = random(one), line = Make<ReadLine>();
  const auto less_itself = [](const T& term) -> T { return Make<Sub>(term, term); };
  for (const T& term : {random(one) - random(one), less_itself(once), (once + one) - (once + one), less_itself(line),
                        Fn({v}, once) - Fn({v}, once), T(Make<Keyed>(once)) - Make<Keyed>(once)}) {
    CHECK(Best(term).same_as(term));
  }
  CHECK(StructuralEqual(Best(T(Make<Invoke>("abs", one)) - Make<Invoke>("abs", one)), Num(0)));

  const T shared = random(one + Num(0));
  const Ref<Sub> best = Downcast<Sub>(Best(shared - (shared + random(one + Num(0)))));
  CHECK(StructuralEqual(best, once - (once + once)));
  CHECK(best->a.same_as(best->b.as<Add>()->a));
  CHECK_FALSE(best->a.same_as(best->b.as<Add>()->b));
  const Ref<Add> twice = Downcast<Add>(Best(shared + Fn({v}, shared)));
  CHECK((StructuralEqual(twice->a, once) && twice->a.same_as(twice->b.as<Lambda>()->body)));
  // Seen from where nothing may change, it stays the one node that it was.
  const T keyed = shared + Make<Keyed>(shared);
  CHECK(Best(keyed).same_as(keyed));

  EGraph graph;
  CHECK(graph.Add(once) == graph.Add(once));
  CHECK_FALSE(graph.Equal(graph.Add(once), graph.Add(random(one))));
  CHECK_ERROR(ValueError, graph.Merge(graph.Add(one), graph.Add(once + one)), "scoped.Add", "impure");
  const Capture<T> x;
  const auto roll = MakeRule("roll", Of<Int>() & x, Of<Invoke>("random", x));
  CHECK_GT(graph.Saturate({roll}).refused.at("roll"), 0);
}

TEST_CASE("new nodes take what they would from the rewriter") {
  const Capture<T> x;
  const std::vector<Rule> rules{
      MakeRule("wrap", Of<Typed>(Of<Sub>(x, Of<Int>(0))), Of<Typed>(Of<Add>(Of<Typed>(x), Of<Int>(1))))};
  const auto dear_sub = [](const ObjectRef& node) { return node->IsInstance<Sub>() ? 100 : 1; };
  const auto typed = [](std::int64_t width) -> T {
    return Make<Typed>(T(Make<Typed>(Num(width))) - Num(0), width, "mine");
  };
  const T term = typed(8) + typed(16);
  CHECK_EQ(Repr(Best(term, rules, dear_sub)), Repr(Rewriter(rules)(term).root));
}

TEST_CASE("operands are found in every kind of field") {
  const auto holder = [](const T& x) -> T {
    return Make(Holder{x, x, {{}, {x, Num(2)}}, {x, nullptr}, {{"key", x}}, {{3, {x, 4}}}, Array<Any>{x, 5, "six"}});
  };
  const V v = Make<Var>("v");
  CHECK(StructuralEqual(Best(holder((v - v) - (v - v))), holder(Num(0))));
  EGraph graph;
  CHECK_FALSE(graph.Equal(graph.Add(Make(Holder{.either = std::int32_t{1}})),
                          graph.Add(Make(Holder{.either = std::int64_t{1}}))));
  CHECK_FALSE(graph.Equal(graph.Add(Make(Holder{.rows = {{v}, {}}})), graph.Add(Make(Holder{.rows = {{}, {v}}}))));
  const T wide = Make(Holder{.either = T((v + v) + Num(0))});
  CHECK_EQ(Best(wide).as<Holder>()->either.index(), 3);
  const T narrow = Make(Holder{.either = Make<Add>(v, Num(0))});
  CHECK(Best(narrow).same_as(narrow));
}

}  // namespace scoped::egraph_soundness_test
