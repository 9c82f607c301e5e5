// A rule matches and builds exactly what it says.
#include <optional>
#include <reflir/algo/interner.hpp>
#include <reflir/rewrite.hpp>
#include <variant>

#include "support/check.hpp"
#include "support/scoped.hpp"

namespace exactness_test {

using namespace reflir;
using namespace reflir::pattern;

using Number = std::variant<std::int32_t, std::int64_t, float, double>;

struct TermNode {
  std::string dtype = "int32";
  static constexpr FieldNote kFieldNotes[] = {{"dtype", {.carry_over = true}}};
  REFLIR_DECLARE_NODE(TermNode, "exactness.Term", Object);
};
using Term = Ref<TermNode>;
struct Values {
  double wide = 0;
  float narrow = 0;
  bool flag = false;
  Any any{};
  std::vector<float> floats{};
  REFLIR_DECLARE_NODE(Values, "exactness.Values", TermNode);
};
struct Const {
  Number value;
  REFLIR_DECLARE_NODE(Const, "exactness.Const", TermNode);
};
struct Fill {
  std::optional<std::variant<double, float, std::int64_t, std::int32_t>> value;
  REFLIR_DECLARE_NODE(Fill, "exactness.Fill", TermNode);
};
struct Row {
  std::vector<Number> values;
  REFLIR_DECLARE_NODE(Row, "exactness.Row", TermNode);
};
struct Cast {
  Term a;
  REFLIR_DECLARE_NODE(Cast, "exactness.Cast", TermNode);
};
struct Trunc {
  Term a;
  REFLIR_DECLARE_NODE(Trunc, "exactness.Trunc", TermNode);
};
REFLIR_REGISTER_NODES(Cast);

TEST_CASE("a number matches only that number in the field's own type") {
  const Term node = Make(Values{16777216.0, 16777216.0F, true, true, {0.1F, 1.0F}});
  const auto matches = [&](const char* name, const auto& value) {
    return Field("exactness.Values", name, value).Match(node).has_value();
  };
  static_cast<void>(node->type_index());
  CHECK((matches("wide", 16777216) && matches("narrow", 16777216) && matches("narrow", 16777216.5)));
  CHECK_FALSE((matches("wide", 16777217) || matches("wide", 16777216.5) || matches("narrow", 16777217)));
  CHECK((matches("floats", Items(0.1, 1)) && matches("floats", Array<Any>{0.1, 1})));
  CHECK((matches("any", true) && !matches("any", 1)));
  CHECK_ERROR(TypeError, matches("flag", 1), "flag", "can never match 1");
  CHECK_FALSE(Field(&Values::narrow, 1e-60).Match(Make<Values>()));
  CHECK_FALSE(Field(&Values::wide, 0).Match(Make<Values>(-0.0)));
  CHECK_FALSE(Field(&Values::any, 1).Match(Make(Values{.any = 1.0})));

  const Rewriter rewriter(
      {MakeRule("a", Of<Values>(1.00000001), Of<Const>(1)), MakeRule("b", Of<Values>(1), Of<Row>())});
  CHECK(rewriter(Term(Make<Values>(1.0))).root->IsInstance<Row>());
}

TEST_CASE("a capture keeps its variant's alternative") {
  const Capture<Any> value;
  const Capture<Number> typed;
  const std::vector<Number> numbers{std::int32_t{5}, std::int64_t{5}, 1.5F, 1.5};
  const auto after = [](const Rule& rule, const Term& term) { return Rewriter({rule})(term).root; };
  for (const Number& number : numbers) {
    const Term constant = Make<Const>(number), row = Make(Row{{number}});
    CHECK(after(MakeRule("r", Of<Const>(value), Of<Fill>(value)), constant).as<Fill>()->value->index() ==
          3 - number.index());
    CHECK(StructuralEqual(after(MakeRule("r", Of<Const>(value), Of<Row>(Items(value))), constant), row));
    CHECK(StructuralEqual(after(MakeRule("r", Of<Row>(Items(value)), Of<Const>(value)), row), constant));
    CHECK(Of<Const>(typed).Match(constant).value()[typed] == number);
  }
  CHECK(after(MakeRule("r", Of<Cast>(Of<Row>(value)), Of<Row>(value)), Make<Cast>(Make<Row>(numbers)))
            .as<Row>()
            ->values == numbers);
  CHECK_FALSE(Of<Row>(Items(value, value)).Match(Make(Row{{numbers[0], numbers[1]}})));
  CHECK(Of<Row>(Items(value, value)).Match(Make(Row{{numbers[1], numbers[1]}})));
}

TEST_CASE("a field that a rule states is not overwritten by what carries over, though it has its default") {
  const Capture<Term> x;
  const Term leaf = Make<Values>();
  const Term input = Make<Trunc>(TermNode{"float32"}, leaf);
  const auto as_int = [](const auto& operand) { return Of<Cast>(operand) & Field(&TermNode::dtype, "int32"); };
  const auto named = [](const Term& a) {
    return Downcast<Term>(MakeNode("exactness.Cast", {{"a", a}, {"dtype", "int32"}}));
  };
  const std::vector<Rule> stating{
      MakeRule("r", Of<Trunc>(x), as_int(Of<Cast>(as_int(x)))),
      {"r", Of<Trunc>(x), [&](const Matched& m) { return named(Make<Cast>(named(m[x]))); }}};
  for (const Rule& rule : stating) {
    const Term result = Rewriter({rule})(input).root;
    const Term middle = result.as<Cast>()->a;
    CHECK((result->dtype == "int32" && middle->dtype == "float32" && middle.as<Cast>()->a->dtype == "int32"));
  }
  // A copy of an old node keeps what that had.
  const Rule copying{"r", Of<Trunc>(x), [&](const Matched& m) { return Substitute(m[x], {{leaf, Make<Row>()}}); }};
  CHECK(Rewriter({copying})(Term(Make<Trunc>(TermNode{"float32"}, Make<Cast>(leaf)))).root->dtype == "int32");
}

struct Scaled {
  Term a;
  bool wraps = false;
  std::int64_t lanes = 1;
  static constexpr FieldNote kFieldNotes[] = {{"wraps", {.carry_over = true}}, {"lanes", {.carry_over = true}}};
  REFLIR_DECLARE_NODE(Scaled, "exactness.Scaled", TermNode);
};
REFLIR_REGISTER_NODE(Scaled).set_creator([](const Ref<Scaled>& s) {
  return Make<Scaled>(TermNode{s->dtype}, s->a, s->wraps, s->lanes);
});

TEST_CASE("Make states the members that it is given, and CopyOnWrite all of them") {
  const Capture<Term> x;
  const Term leaf = Make<Values>();
  const Term input = Make<Scaled>(TermNode{"float32"}, Make<Trunc>(leaf), true, 4);
  const auto after = [&](const std::function<ObjectRef(const Matched&)>& replace) {
    const Term result = Rewriter({Rule{"r", Of<Scaled>(Of<Trunc>(x)), replace}})(input).root;
    const auto* scaled = result.as<Scaled>();
    return StrCat(scaled->dtype, scaled->wraps ? " wraps " : " ", scaled->lanes);
  };
  CHECK(after([&](const Matched& m) { return Make<Scaled>(m[x]); }) == "float32 wraps 4");
  CHECK(after([&](const Matched& m) { return Make(Scaled{.a = m[x]}); }) == "float32 wraps 4");
  CHECK(after([&](const Matched& m) { return Make<Scaled>(m[x], false); }) == "float32 4");
  CHECK(after([&](const Matched& m) { return Make<Scaled>(m[x], false, 1); }) == "float32 1");
  CHECK(after([&](const Matched& m) { return Make<Scaled>(TermNode{"int32"}, m[x]); }) == "int32 wraps 4");
  // The creator's own Make states nothing.
  CHECK(after([&](const Matched& m) {
          return MakeNode("exactness.Scaled", {{"a", m[x]}, {"lanes", 1}});
        }) == "float32 wraps 1");
  CHECK(after([&](const Matched& m) {
          Ref<Scaled> copy = Downcast<Scaled>(m.root());
          copy.CopyOnWrite()->a = m[x];
          copy.CopyOnWrite()->wraps = false;
          return copy;
        }) == "float32 4");
}

struct Flags : Object {
  std::array<bool, 9> flags{};
  void VisitAttrs(AttrVisitor* v) {
    for (std::size_t i = 0; i < flags.size(); ++i) v->Visit(StrCat('f', i).c_str(), &flags[i], {.carry_over = true});
  }
  REFLIR_DECLARE_NODE(Flags, "exactness.Flags", Object);
};

TEST_CASE("a ninth field that carries over is refused") {
  CHECK_ERROR(TypeError, FieldsOf(TypeInfoOf<Flags>()), "f8", "limit of 8");
}

struct Binary : Object {
  ObjectRef a{}, b{};
  void VisitAttrs(AttrVisitor* v) {
    v->Visit("a", &a, {.optional = true});
    v->Visit("b", &b, {.optional = true});
  }
  REFLIR_DECLARE_NODE(Binary, "exactness.Binary", Object);
};
struct Add : Binary {
  void VisitAttrs(AttrVisitor* /*v*/) {}
  REFLIR_DECLARE_NODE(Add, "exactness.Add", Binary);
};
struct Mul : Binary {
  void VisitAttrs(AttrVisitor* /*v*/) {}
  REFLIR_DECLARE_NODE(Mul, "exactness.Mul", Binary);
};

TEST_CASE("a pattern of inherited members is refused unless it names its type") {
  const auto members = [] { return Commutative(&Add::a, &Add::b, Anything(), Anything()); };
  CHECK_ERROR(TypeError, members().Match(Make<Mul>()), "exactness.Binary", "Is<T>");
  CHECK((Is<Add>(members()).Match(Make<Add>()) && !Is<Add>(members()).Match(Make<Mul>())));
  CHECK(Is<Binary>(members()).Match(Make<Mul>()));
  // Once the subtypes are known, it is refused before it meets one.
  CHECK(Make<Add>()->type_index() != Make<Mul>()->type_index());
  CHECK_ERROR(TypeError, Rewriter({{"r", members(), [](const Matched&) { return nullptr; }}}), "the rule 'r'", "Is<T>");
}

TEST_CASE("a pattern that is too deep, or too large as a tree, is refused as it is made") {
  const auto grow = [](const auto& step) {
    Pattern<Term> pattern = Is<Term>();
    for (int i = 0; i < 100'000; ++i) pattern = Pattern<Term>(step(pattern));
  };
  CHECK_ERROR(ValueError, grow([](const Pattern<Term>& p) { return Of<Cast>(p); }), "nests too deeply");
  CHECK_ERROR(ValueError, grow([](const Pattern<Term>& p) { return Pattern<Term>(Of<Cast>(p)) | Of<Trunc>(p); }),
              "at most");
}

// Each of these would take minutes if it were quadratic.
TEST_CASE("the first run of many rules takes linear time") {
  constexpr int kCount = 10'000;
  std::vector<Rule> rules;
  scoped::Terms numbers;
  for (int i = 1; i <= kCount; ++i) {
    rules.push_back({"negate", Of<scoped::Int>(i), [i](const Matched&) { return scoped::Num(-i); }});
    numbers.push_back(scoped::Num(i));
  }
  CHECK(Rewriter(rules)(scoped::BlockOf(numbers)).fired.at("negate") == kCount);
}

TEST_CASE("so does interning functions that differ only in which variable stands where") {
  constexpr int kBits = 12;
  scoped::Terms functions;
  for (int i = 0; i < 2 << kBits; ++i) {
    const std::vector<scoped::V> params{Make<scoped::Var>("a"), Make<scoped::Var>("b")};
    scoped::Terms body;
    for (int bit = 0; bit < kBits; ++bit) body.emplace_back(params[i >> bit & 1]);
    functions.push_back(scoped::Fn(params, scoped::BlockOf(body)));
  }
  const scoped::Terms merged = Interner()(scoped::BlockOf(functions)).as<scoped::Block>()->body;
  CHECK(std::equal(merged.begin(), merged.begin() + (1 << kBits), merged.begin() + (1 << kBits)));
  CHECK_FALSE(merged[0].same_as(merged[1]));
}

}  // namespace exactness_test
