// Lower between two hierarchies, and Fold.
#include <memory>
#include <reflir/analysis.hpp>

#include "languages.hpp"
#include "support/check.hpp"

namespace test::poor::lower_test {

std::vector<std::string> Errors(const std::function<void()>& action) {
  std::vector<std::string> lines;
  try {
    action();
  } catch (const DiagnosticError& error) {
    for (const Diagnostic& one : error.diagnostics()) lines.push_back(FormatDiagnostic(one));
  }
  return lines;
}

TEST_CASE("a type without a case becomes its twin, by the names of fields and enumerators") {
  const Ref<rich::Expr> in = Parse("let x = 1 + neg(2) in\n[x - x, y]");
  const Ref<Expr> out = Lower<Expr>(in, kNegate);
  CHECK(ToText(out) == "let x = 1 + (0 - 2) in [x - x, y]");
  const auto* let = out.as<Let>();
  const auto* difference = let->body.as<Tuple>()->items[0].as<Binary>();
  CHECK((difference->a == let->var && difference->b == let->var && let->var->uses == 7));
  CHECK(Diagnose(out, {.allow_free_variables = true}).empty());
  CHECK((out->where == in->span && difference->where->line == 2));
  // What the case has built is at the place of the `neg`, and its operand keeps its own.
  const auto* made = let->value.as<Binary>()->b.as<Binary>();
  CHECK((made->where->column == 13 && made->a->where == made->where && made->b->where->column == 17));
  CHECK(!Lower<Expr>(Ref<rich::Expr>(), kNegate).defined());
}

TEST_CASE("every kind of field reaches the twin") {
  const Ref<rich::Expr> one = Parse("neg(1)");
  const Ref<rich::Bag> in = Make(rich::Bag{{{rich::Op::kAdd, one}},
                                           one,
                                           std::int64_t{3},
                                           {{"k", one}},
                                           {rich::Op::kSub, rich::Op::kAdd},
                                           {one},
                                           Array<Any>{one, 2}});
  const Ref<Bag> out = Lower<Bag>(in, kNegate);
  const Ref<Expr> made = out->arms.at(0).value;
  CHECK((ToText(made) == "0 - 1" && out->arms[0].op == Op::kAdd));
  CHECK((out->maybe == made && out->named["k"] == made && out->array == std::vector{made}));
  CHECK(out->any.cast<Array<Any>>()[0] == Any(made));
  CHECK((out->either.index() == 1 && out->ops == std::vector{Op::kSub, Op::kAdd} && out->unit == in->unit));
  const auto lower = [&](const rich::Bag& bag) { return Lower<Bag>(Make(bag), kNegate); };
  CHECK(std::get<2>(lower({.either = one})->either).as<Binary>() != nullptr);
  CHECK_ERROR(DiagnosticError, lower({.small = 300}), "poor.Bag.small", "300");
}

namespace odd {
struct Expr {
  REFLIR_DECLARE_NODE(Expr, "odd.Expr", Object);
};
struct Num {
  float value;
  REFLIR_DECLARE_NODE(Num, "odd.Num", Expr);
};
struct Var {
  std::string name;
  REFLIR_DECLARE_NODE(Var, "odd.Var", Expr);
};
struct Binary {
  enum class Op : std::uint8_t { kAdd };
  Op op;
  Ref<Expr> a, b;
  REFLIR_DECLARE_NODE(Binary, "odd.Binary", Expr);
};
struct Negate {
  Ref<Expr> a, sign;
  REFLIR_DECLARE_NODE(Negate, "odd.Negate", Expr);
};
struct Tuple {
  REFLIR_DECLARE_NODE(Tuple, "odd.Tuple", Expr);
};
REFLIR_REGISTER_NODES(Num, Var, Binary, Negate, Tuple);
}  // namespace odd

TEST_CASE("all types with neither a case nor a twin that fits are listed before anything runs") {
  bool has_run = false;
  const auto note = [&](const rich::Num& /*num*/, Lowerer& lower) {
    has_run = true;
    return lower.Twin();
  };
  CHECK_ERROR(TypeError, Lower<Expr>(Parse("1"), note), "from 'rich' to 'poor' needs a case for rich.Negate, since");
  CHECK(!has_run);
  CHECK_ERROR(TypeError, Lower<odd::Expr>(Parse("1")), "rich.Bag, since 'odd' has no type of that name",
              "rich.Binary, since in its field 'op', the twin's Op has no kSub", "rich.Let, since",
              "odd.Negate also needs the field 'sign'", "int64 does not convert to float32",
              "odd.Tuple has no field 'items'", "only one of it and odd.Var is a variable");
  CHECK_ERROR(TypeError, Lower<Expr>(Parse("1"), kNegate, kNegate), "two cases", "rich.Negate");
}

struct Extra {
  REFLIR_DECLARE_NODE(Extra, "plugin.of.rich.Extra", rich::Expr);
};

TEST_CASE("a type from outside the language is an error only where it occurs") {
  const Ref<rich::Expr> in = Make<rich::Negate>(Make(rich::Expr{MakeSpan("f", 3, 1)}, Extra{}));
  CHECK(Errors([&] { return Lower<Expr>(in, kNegate); }) ==
        std::vector<std::string>{"f:3:1: error: a plugin.of.rich.Extra has no case, and needs one since 'poor' has no "
                                 "type of that name"});
}

TEST_CASE("a case may change some fields of the twin, map a variable, and give several items or none") {
  const auto rename = [](const rich::Var& var, auto& lower) { return lower.Twin({{"name", var.name + "1"}}); };
  const Ref<Expr> renamed = Lower<Expr>(Parse("let x = 1 in x + x"), kNegate, rename);
  CHECK((ToText(renamed) == "let x1 = 1 in x1 + x1" && Diagnose(renamed).empty()));
  const auto inline_let = [](const Ref<rich::Let>& let, Lowerer& lower) {
    lower.Map(let->var, lower(let->value));
    return lower(let->body);
  };
  CHECK(ToText(Lower<Expr>(Parse("let x = neg(y) in x + x"), kNegate, inline_let)) == "0 - y + (0 - y)");
  const auto repeat = [](const rich::Negate& negate, Lowerer& lower) {
    return Splice(std::vector<ObjectRef>(negate.a.as<rich::Num>()->value, lower(negate.a)));
  };
  CHECK(ToText(Lower<Expr>(Parse("[neg(0), 5, neg(2)]"), repeat)) == "[5, 2, 2]");
  CHECK_ERROR(DiagnosticError, Lower<Expr>(Parse("1 + neg(2)"), repeat), "Splice", "item of a list");
  const auto misspell = [](const rich::Num& /*num*/, Lowerer& lower) { return lower.Twin({{"valeu", 1}}); };
  CHECK_ERROR(DiagnosticError, Lower<Expr>(Parse("1"), kNegate, misspell), "valeu", "value");
}

TEST_CASE("a shared term stays shared, and follows the mapping of its variables") {
  Ref<rich::Expr> dag = Parse("x");
  const Ref<rich::Expr> x = dag;
  for (int i = 0; i < 200; ++i) dag = Make<rich::Binary>(rich::Op::kAdd, dag, dag);
  const auto twice = [&](const rich::Negate& negate, Lowerer& lower) {
    Tuple both;
    for (const int value : {1, 2}) {
      lower.Map(x, Make<Num>(value));
      both.items.push_back(lower(negate.a));
    }
    return Make(both);
  };
  const Ref<Tuple> out = Lower<Tuple>(Make<rich::Negate>(dag), twice);
  for (const int value : {1, 2}) {
    Ref<Expr> part = out->items[value - 1];
    for (; part.as<Binary>() != nullptr; part = part.as<Binary>()->a)
      REQUIRE(part.as<Binary>()->a == part.as<Binary>()->b);
    CHECK(part.as<Num>()->value == value);
  }
  dag = Parse("neg(1)");
  for (int i = 0; i < 200; ++i) dag = Make<rich::Binary>(rich::Op::kAdd, dag, dag);
  CHECK(Lower<Binary>(dag, {.memo = true}, kNegate)->op == Op::kAdd);
}

TEST_CASE("each node that fails is reported once at its place, and nothing that follows from it") {
  const Ref<rich::Expr> in = Parse("[neg(13),\n 1 + neg(neg(13) + 13), neg(99), 2]");
  const std::string before = SaveJSON(in);
  const auto unlucky = [](const rich::Num& num, Lowerer& lower) -> Ref<Expr> {
    if (num.value == 99) throw KeyError("no such constant");
    if (num.value != 13) return lower.Twin();
    lower.Error("unlucky ", num.value);
    return nullptr;
  };
  const auto looks_inside = [](const rich::Negate& negate, Lowerer& lower) {
    const Ref<Expr> operand = lower(negate.a);
    return Make(Expr{operand->where}, Binary{operand, Make<Num>(0), Op::kSub});
  };
  CHECK(Errors([&] { return Lower<Expr>(in, unlucky, looks_inside); }) ==
        std::vector<std::string>{"in:1:6: error: unlucky 13", "in:2:14: error: unlucky 13",
                                 "in:2:20: error: unlucky 13", "in:2:29: error: no such constant"});
  CHECK(SaveJSON(in) == before);
  const auto forgets = [](const rich::Negate& /*negate*/, Lowerer& /*lower*/) {};
  CHECK_ERROR(DiagnosticError, Lower<Expr>(Parse("[1 + neg(1)]"), forgets), "in:1:2", "null for poor.Binary.b");
  CHECK_ERROR(DiagnosticError, Lower<Expr>(Parse("[neg(1)]"), forgets), "null for poor.Tuple.items");
  const auto keeps = [](const Ref<rich::Negate>& negate, Lowerer& /*lower*/) { return negate; };
  CHECK_ERROR(DiagnosticError, Lower<Expr>(Parse("1 + neg(1)"), keeps), "poor.Binary.b", "rich.Negate");
}

TEST_CASE("a fold returns any value") {
  const auto sum = [](const ObjectRef& root, VisitOptions options = {}) {
    return Fold<std::int64_t>(
        root, options, [](const rich::Num& num, auto& /*fold*/) { return num.value; },
        [](const Ref<rich::Binary>& both, auto& fold) { return fold(both->a) + fold(both->b); },
        [](const rich::Tuple& tuple, Folder<std::int64_t>& fold) { return fold(tuple.items).back(); });
  };
  CHECK(sum(Parse("1 + [2, 3 + 4]")) == 8);
  CHECK_ERROR(TypeError, sum(Parse("1 + neg(2)")), "Fold has no case for rich.Negate");
  CHECK_ERROR(TypeError, sum(Array<int>{1}), "Fold has no case for Array");
  CHECK_ERROR(ValueError, sum(nullptr), "null");
  Ref<rich::Expr> dag = Parse("1");
  for (int i = 0; i < 60; ++i) dag = Make<rich::Binary>(rich::Op::kAdd, dag, dag);
  CHECK(sum(dag, {.memo = true}) == std::int64_t{1} << 60);
  const auto key = [](const auto& node, auto& /*fold*/) { return std::make_unique<std::string>(node->GetTypeKey()); };
  CHECK(*Fold<std::unique_ptr<std::string>>(dag, key) == "rich.Binary");
}

}  // namespace test::poor::lower_test
