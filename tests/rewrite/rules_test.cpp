#include <reflir/algo/walk.hpp>
#include <reflir/rewrite.hpp>

#include "support/check.hpp"

namespace rules_test {

using namespace reflir;
using namespace reflir::pattern;

struct TermNode {
  Span span{};
  DataType dtype{};
  std::string note{};
  static constexpr FieldNote kFieldNotes[] = {
      {"span", {.ignored = true}}, {"dtype", {.carry_over = true}}, {"note", {.ignored = true}}};
  REFLIR_DECLARE_NODE(TermNode, "rules_test.Term", Object);
};
using Term = Ref<TermNode>;

struct Num {
  std::int64_t value = 0;
  REFLIR_DECLARE_NODE(Num, "rules_test.Num", TermNode);
};
struct Binary {
  Term a, b;
  REFLIR_DECLARE_NODE(Binary, "rules_test.Binary", TermNode);
};
struct Add {
  REFLIR_DECLARE_NODE(Add, "rules_test.Add", Binary);
};
struct Mul {
  REFLIR_DECLARE_NODE(Mul, "rules_test.Mul", Binary);
};
struct Less {
  REFLIR_DECLARE_NODE(Less, "rules_test.Less", Binary);
};
struct Apply {
  Span place{};
  std::string callee{};
  std::vector<Term> args{};
  float weight = 0;
  static constexpr FieldNote kFieldNotes[] = {{"place", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Apply, "rules_test.Apply", TermNode);
};
struct Shift {
  Term value;
  Ref<Num> bits;
  REFLIR_DECLARE_NODE(Shift, "rules_test.Shift", TermNode);
};
struct Print {
  Term value;
  REFLIR_DECLARE_NODE(Print, "rules_test.Print", Object);
};

Term N(std::int64_t value) { return Make<Num>(value); }
template <class T>
Term Op(const Term& a, const Term& b) {
  return Make<T>(Binary{a, b});
}
Term Typed(const Term& term, DataType dtype, int line = 0) {
  return WithAttrs(term, {{"dtype", dtype}, {"span", line != 0 ? MakeSpan("f", line) : nullptr}});
}

TEST_CASE("typed forms tell apart the types that share their operands through a base") {
  const Capture<Term> x;
  const Rewriter rewriter({MakeRule("plus_zero", Commutative<Add>(x, Of<Num>(0)), x)});
  const Term seven = N(7), product = Op<Mul>(seven, N(0));
  CHECK(rewriter(product).root.same_as(product));
  CHECK(rewriter(Op<Add>(seven, N(0))).root.same_as(seven));
  CHECK(rewriter(Op<Add>(N(0), seven)).root.same_as(seven));
  CHECK(Of<Binary>(x, N(0)).Match(product));
  CHECK_FALSE(Of<Add>().Match(product));
}

TEST_CASE("positions pass over spans, may stop early, and are checked when the pattern is made") {
  const Term call = Make(Apply{.callee = "f", .args = {N(1)}, .weight = 0.1F});
  CHECK(Of<Apply>("f").Match(call));
  CHECK(Of<Apply>("f", Items(Of<Num>(1)), 0.1).Match(call));
  CHECK_FALSE(Of<Apply>("g").Match(call));
  CHECK_ERROR(TypeError, Of<Add>(Anything(), Anything(), Anything()), "has 2 fields", "3 patterns");
  CHECK_ERROR(TypeError, Of<Add>(Anything(), 0), "rules_test.Add.b", "can never match 0");
  CHECK_ERROR(TypeError, Of<Add>(Of<Print>(), Anything()), "can never match a rules_test.Print");
  CHECK_ERROR(TypeError, Of<Apply>(Of<Num>()), "callee");
}

TEST_CASE("a guard sees all captures wherever it stands, and its refusal tries the next way") {
  const Capture<std::int64_t> i({.name = "i"}), j;
  const auto ascending = [=](const Matched& m) { return m[i] < m[j]; };
  const auto sorted = Commutative<Add>(Of<Num>(i).When(ascending), Of<Num>(j));
  CHECK(sorted.Match(Op<Add>(N(5), N(2))).value()[i] == 2);
  CHECK(sorted.Match(Op<Add>(N(5), N(2)))->Get("i") == Any(2));
  CHECK_FALSE(sorted.Match(Op<Add>(N(2), N(2))));
  CHECK_ERROR(KeyError, sorted.Match(Op<Add>(N(5), N(2)))->Get("j"), "'j'");
  const auto never = [](const Matched&) { return false; };
  CHECK((Of<Add>(Of<Num>(1).When(never), Of<Num>(9)) | Of<Add>()).Match(Op<Add>(N(1), N(2))));
}

TEST_CASE("a repeated capture takes equal terms only if it asks to") {
  const Capture<Term> same, equal({.equal_terms = true});
  const Term twins = Op<Add>(Op<Mul>(N(1), N(2)), Op<Mul>(N(1), N(2)));
  CHECK_FALSE(Of<Add>(same, same).Match(twins));
  CHECK(Of<Add>(equal, equal).Match(twins));
  CHECK_FALSE(Of<Add>(equal, equal).Match(Op<Add>(Op<Mul>(N(1), N(2)), Op<Mul>(N(1), N(3)))));
  CHECK_FALSE(Of<Add>(equal, equal).Match(Op<Add>(N(1), Typed(N(1), DataType::Int(8)))));
}

TEST_CASE("a right side that cannot work is refused when the rule is made") {
  const Capture<Term> x, y({.name = "y"});
  const Capture<std::int64_t> i;
  const Capture<Any> any;
  CHECK_ERROR(ValueError, MakeRule("r", Of<Add>(x), Of<Mul>(x, y)), "the rule 'r'", "?y", "does not bind");
  CHECK_ERROR(ValueError, MakeRule("r", Of<Add>(y) | Of<Mul>(x), y), "does not always bind");
  CHECK_ERROR(ValueError, MakeRule("r", Of<Add>(x), Of<Mul>(x)), "without its field 'b'");
  CHECK_ERROR(ValueError, MakeRule("r", Of<Add>(x), Of<Num>(1) | Of<Num>(2)), "may hold only");
  CHECK_ERROR(ValueError, MakeRule("r", Of<Add>(x), Of<Mul>(x, Anything())), "may hold only");
  CHECK_ERROR(TypeError, MakeRule("r", Of<Num>(i), i), "is no node");
  CHECK_ERROR(TypeError, MakeRule("r", Of<Num>(any), Of<Add>(any, any)), "no node", "rules_test.Add.a");
  CHECK_ERROR(TypeError, MakeRule("r", Of<Add>(any), Of<Num>(any)), "rules_test.Num.value");
  CHECK_ERROR(TypeError, MakeRule("r", Of<Add>(x), Of<Print>(x)), "fits no field that holds a rules_test.Add");
  CHECK_ERROR(TypeError, MakeRule("r", Of<Add>(x), Of<Shift>(x, Of<TermNode>())), "rules_test.Shift.bits");
  CHECK(MakeRule("r", Of<Add>(y) | Of<Mul>(y), y).replace);
}

TEST_CASE("a rule declines where its capture does not fit its new field") {
  const Capture<Term> x, y;
  const Rewriter rewriter({MakeRule("shift", Of<Mul>(x, y), Of<Shift>(x, y))});
  CHECK(rewriter(Op<Mul>(N(1), N(2))).root->IsInstance<Shift>());
  CHECK(rewriter(Op<Mul>(N(1), Op<Add>(N(2), N(3)))).fired.empty());
}

TEST_CASE("WhyNot names the first part that fails, in the alternative that came furthest") {
  const Capture<Term> x({.name = "x"});
  const auto why = [](const auto& pattern, const Term& term) { return pattern.WhyNot(term).value().message; };
  const auto plus_zero = Commutative<Add>(x, Of<Num>(0));
  CHECK(why(plus_zero, N(1)) == "expected a rules_test.Add but found a rules_test.Num");
  CHECK(why(plus_zero, Op<Add>(N(4), Op<Mul>(N(1), N(1)))) == "at a.value: expected 0 but found 4");
  CHECK(why(Of<Add>(x, x), Op<Add>(N(1), N(1))).starts_with("at b: expected the very same node as what ?x holds"));
  CHECK(why(x.When([](const Matched&) { return false; }), N(1)).starts_with("expected what passes the guard"));
  CHECK_FALSE(plus_zero.WhyNot(Op<Add>(N(4), N(0))));

  const Term sum = Op<Add>(N(1), N(2)), call = Make(Apply{.args = {N(1), sum}});
  const Mismatch mismatch = Of<Apply>("", Items(x, Of<Num>())).WhyNot(call).value();
  CHECK(mismatch.path == "args[1]");
  CHECK(mismatch.expected == "a rules_test.Num");
  CHECK(mismatch.found.object() == sum.get());
  CHECK(why(Of<Apply>("", Items(x)), call) == "at args: expected a list of at most 1 but found a list of 2");
}

TEST_CASE("each node that a rule builds gets the span and what carries over, and no old node changes") {
  const DataType half = DataType::Float(16);
  const Capture<Term> x, y;
  const Term held = Op<Less>(N(8), N(9));
  const auto by_function = [=](const Matched& m) {
    const Term shared = Op<Add>(m[x], N(1));
    return Op<Add>(Op<Add>(shared, shared), Op<Add>(m[y].as<Binary>()->a, held));
  };
  const auto deep = Of<Add>(Of<Add>(x, Of<Num>(1)), Of<Add>(Of<Num>(2), y));
  for (const Rule& rule : {Rule{"r", Of<Mul>(x, y), by_function}, MakeRule("r", Of<Mul>(x, y), deep)}) {
    const Term left = N(5), grandchild = N(6), right = Op<Add>(grandchild, N(7));
    const Term product = WithAttrs(Typed(Op<Mul>(left, right), half, 3), {{"note", "root"}});
    const Term result = Rewriter({rule})(product).root;
    std::size_t built = 0, old = 0;
    Walk(result, [&](const ObjectRef& node) {
      if (node == left || node == right || node == grandchild) {
        ++old;
        return WalkAction::kSkip;
      }
      if (const TermNode* term = node.as<TermNode>()) {
        ++built;
        CHECK(term->span.same_as(product->span));
        CHECK(term->dtype == half);
        CHECK(term->note == (node == result ? "root" : ""));
      }
      return WalkAction::kContinue;
    });
    CHECK(old == 2);
    CHECK((built == 5 || built == 8));
    CHECK_FALSE((left->span || grandchild->span || held->span || held.as<Binary>()->a->span));
  }
}

TEST_CASE("an operand of a node that keeps its type takes what carries over from the operand that it replaces") {
  const Capture<Term> x, y;
  const DataType wide = DataType::Int(64);
  const Rule rule = MakeRule("r", Of<Less>(Of<Mul>(x, Of<Num>(2)), y), Of<Less>(Of<Add>(x, x), y));
  const Term less = Typed(Op<Less>(Typed(Op<Mul>(N(3), N(2)), wide), N(4)), DataType::Bool(), 1);
  const Term result = Rewriter({rule})(less).root;
  CHECK(result->dtype == DataType::Bool());
  CHECK(result.as<Binary>()->a->dtype == wide);

  const Rule own{"r", Of<Mul>(), [=](const Matched&) { return Typed(N(0), DataType::Int(8), 9); }};
  const Term kept = Rewriter({own})(Typed(Op<Mul>(N(1), N(0)), wide, 1)).root;
  CHECK((kept->dtype == DataType::Int(8) && kept->span->line == 9));
}

TEST_CASE("a node from elsewhere in the graph stays itself, and is rewritten once") {
  std::vector<Term> seen;
  const Rule merge{"merge", Of<Add>(), [&](const Matched& m) {
                     seen.push_back(Downcast<Term>(m.root()));
                     return seen[0];
                   }};
  const Term twice = Op<Mul>(Op<Add>(N(1), N(2)), Typed(Op<Add>(N(1), N(2)), DataType::Int(8), 4));
  const Rewritten<Term> merged = Rewriter({merge})(twice);
  CHECK(merged.converged);
  CHECK(merged.root.as<Binary>()->b.same_as(twice.as<Binary>()->a));
  CHECK(seen.size() == 2);

  const Term definition = Op<Add>(N(3), N(3));
  const Rewriter inliner({{"inline", Of<Num>(0), [&](const Matched&) { return ObjectRef(definition); }},
                          MakeRule("four", Of<Num>(3), Of<Num>(4))});
  for (const Term& root : {Op<Mul>(N(0), definition), Op<Mul>(definition, N(0))}) {
    const Rewritten<Term> result = inliner(root);
    CHECK(result.root.as<Binary>()->a.same_as(result.root.as<Binary>()->b));
    CHECK(result.fired.at("four") == 2);
  }
}

TEST_CASE("neither a deep input nor a deep replacement nor a long chain of alternatives needs stack") {
  test::OnSmallStack([] {
    const auto chain = [](Term term, std::int64_t value) {
      for (int i = 0; i < 50'000; ++i) term = Op<Add>(term, N(value));
      return term;
    };
    const Capture<Term> x;
    Pattern<Term> many = Of<Num>(1000);
    for (int i = 1001; i < 2000; ++i) many = many | Of<Num>(i);
    const Rewriter rewriter({{"grow", many, [&](const Matched&) { return chain(N(1), 0); }},
                             MakeRule("plus_zero", Of<Add>(x, Of<Num>(0)), x)});
    const Rewritten<Term> result = rewriter(chain(N(1999), 0));
    CHECK(StructuralEqual(result.root, N(1)));
    CHECK(result.fired.at("plus_zero") == 100'000);
  });
}

}  // namespace rules_test
