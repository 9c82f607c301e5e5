// What the text looks like.
#include <reflir/algo/walk.hpp>
#include <thread>

#include "../examples/loops.hpp"
#include "support/check.hpp"
#include "support/everything.hpp"
#include "support/text_law.hpp"
#include "support/tricky.hpp"

namespace loops::print_test {

using namespace reflir;
using test::BreachOfLaw;

Ref<Expr> Num(std::int64_t value) { return Make<Int>(value); }
Ref<Expr> operator+(const Ref<Expr>& a, const Ref<Expr>& b) { return Make<Add>(a, b); }

/// The text, after a check of the law.
template <class T>
std::string Lawful(const Ref<T>& root, const TextOptions& options = {}) {
  CHECK(BreachOfLaw(root, options) == "");
  return ToText(root, options);
}

template <class T>
std::string Again(std::string_view text) {
  return Lawful(ParseText<T>(text));
}

TEST_CASE("parentheses stand just where precedence and associativity need them") {
  CHECK(Again<Expr>("((a - b) - (c - d)) * (min((e), f + g) * h[(0)])") ==
        "(a - b - (c - d)) * (min(e, f + g) * h[0])");
  CHECK(Again<Expr>("(a < b) < (c < -1)") == "(a < b) < (c < -1)");
  CHECK(Again<Expr>("1 + let x = let y = 2 in y in let z = x in z") ==
        "1 + (let x = let y = 2 in y in let z = x in z)");
  CHECK(Again<tricky::Expr>("(a ^ b) ^ (c ^ d)") == "(a^b)^c^d");
  CHECK(Again<tricky::Expr>("a * (b / c) / d") == "a*(b/c)/d");
}

TEST_CASE("lists in braces have lines, and an optional group shows only with content") {
  constexpr std::string_view kText =
      "func f() {\n  if a {}\n  if b {} else {\n    {\n      c[] = d[1, 2];\n    }\n  }\n}";
  CHECK(Again<Func>("func f(){if a{}else{}if b{}else{{c[]=d[1,2,];}}}") == kText);
}

TEST_CASE("a node is in the generic form where its own would lose something, and its children are not") {
  const Ref<For> loop = ParseText<For>("for i in 0..n + 1 {}");
  CHECK(Lawful(WithAttrs(loop, {{"parallel", true}})) ==
        "#loops.For(\n  var=i,\n  begin=0,\n  end=n + 1,\n  parallel=true\n)");
  CHECK(Lawful(Make<Add>(nullptr, Num(1))) == "#loops.Add(a=null, b=1)");
  CHECK(Lawful(WithAttrs(Num(1), {{"span", MakeSpan("a name", 0)}})) == R"(#loops.Int(value=1, span="a name"))");
  CHECK(ToText(ParseText<Expr>("\n 1", {.source = "f"}), {.spans = WrittenSpans::kAll}) ==
        R"(#loops.Int(value=1, span="f":2:2 #{end_line=2, end_column=3}))");
}

TEST_CASE("the generic form is indented when it is long, and leaves out defaults") {
  using test::N;
  CHECK(Lawful(test::Plus(N(0), N(-2))) == "#test.Add(lhs=#test.Num(), rhs=#test.Num(value=-2))");
  CHECK(Lawful(test::Plus(test::Plus(N(1), N(2)), test::Boxed(Array<Any>{1, 0.5, "a", DataType::Bool(), nullptr}))) ==
        R"(#test.Add(
  lhs=#test.Add(lhs=#test.Num(value=1), rhs=#test.Num(value=2)),
  rhs=#test.Box(value=[1, 0.5, "a", #DataType(bool), null])
))");
  CHECK(Lawful(Make(test::Everything{.f32 = 0.1F, .colour = test::Colour::kBlue, .choice = std::int64_t{1}})) ==
        "#test.Everything(f32=0.1, colour=kBlue, term=null, tensor=null, choice=#case(2, 1))");
}

TEST_CASE("a handle of any type gives the same text, but an ObjectRef names its language") {
  const Ref<Expr> sum = Num(1) + Num(2);
  CHECK(Lawful(Downcast<Add>(sum)) == "1 + 2");
  CHECK(Lawful(ObjectRef(sum)) == R"(#as("loops.Located", 1 + 2))");
  CHECK(Lawful(ObjectRef(sum), {.header = true}) == "#reflir(2, \"loops.Located\")\n1 + 2\n");
  CHECK(Lawful(ObjectRef(Array<Any>{sum, 3})) == R"([#as("loops.Located", 1 + 2), 3])");
  CHECK(Lawful(Ref<Expr>()) == "null");
}

TEST_CASE("names stay unless they would mean another variable") {
  for (const char* text :
       {"let x = x + 1 in x", "(let x = 1 in x) + (let x = 2 in let x = x in x)", "`let` + `a b` + é"}) {
    CHECK(Again<Expr>(text) == text);
  }
  const Ref<Var> x = Make<Var>("x");
  const Ref<Var> other = Make<Var>("x");
  CHECK(Lawful(x + other + Make<Var>("x_1")) == "x + x_2 + x_1");
  CHECK(Lawful(Make<Let>(other, Num(1), other + x)) == "let x_1 = 1 in x_1 + x");
  CHECK(Lawful(Make<Func>("f", std::vector{x, other})) == "func f(x, x_1) {}");
  CHECK(Lawful(x + other, {.keep_names = true}) == "$x = x;\nx + $x");
}

TEST_CASE("a variable has its own fields where it is defined, or first free") {
  CHECK(Again<tricky::Expr>("(x - y - y: real) where x: list<int>") == "x-y: real-y where x: list<int>");
  CHECK(Again<tricky::Expr>("%0'8 - %0'8") == "%0'8-%0'8");
}

TEST_CASE("a small shared term is repeated, and a large one is named in the block that has all its uses") {
  const Ref<Expr> small = Num(1) + Num(2);
  CHECK(Lawful(small + small) == "1 + 2 + (1 + 2)");
  CHECK(Lawful(small + small, {.keep_sharing = true}) == "$1 = 1 + 2;\n$1 + $1");
  constexpr std::string_view kText = R"(func f(a) {
  for i in 0..4 {
    $1 = a[i] + a[i + 1] + a[i + 2] + a[i + 3];
    a[0] = $1;
    if i {
      a[1] = $1;
    }
  }
})";
  CHECK(Again<Func>(kText) == kText);
}

TEST_CASE("a variable with two meanings under a label has a label too") {
  const Ref<Var> x = Make<Var>("x");
  Ref<Expr> large = x;
  for (int i = 1; i < 6; ++i) large = large + Num(i);
  CHECK(Lawful(large + Make<Let>(x, Num(0), large)) ==
        "$x = x;\n$1 = $x + 1 + 2 + 3 + 4 + 5;\n$1 + (let $x = 0 in $1)");
}

TEST_CASE("tokens and nodes that would run together are kept apart") {
  for (const char* text : {"- 1", "-1", "a- -1", "- -a", "a.0. 1", "g h (-1)", "|(a|b)|", "(a,)", "\"text\"", "# x",
                           "if a then #(if b then c) else d", "if a then if b then c else d", "x: a<b<c> >",
                           "{\n  a--\n  return\n}", "try a\n  catch b\n  catch c"}) {
    CHECK(StructuralEqual(ParseText<tricky::Expr>(Again<tricky::Expr>(text)), ParseText<tricky::Expr>(text),
                          {.map_free_vars = true}));
  }
  CHECK(Again<tricky::Expr>("if a then (if b then c) else d") == "if a then #(if b then c) else d");
  CHECK(Again<tricky::Expr>("-(1)") == "- 1");
  // The items have one shape, but only the second needs a space.
  CHECK(Again<tricky::Expr>("(a . 0, b1 . 0, c . 0)") == "(a.0, b1. 0, c.0)");
  CHECK(Again<tricky::Expr>("|(a | b)|") == "|(a|b)|");
  CHECK(Again<tricky::Type>(R"(#"tricky.Type"(name="a", arguments=[b<c>]))") == "a<b<c> >");
}

TEST_CASE("functions of a form's own indent, and fall back when they leave a field out") {
  const Ref<tricky::Expr> node = ParseText<tricky::Expr>("try (a - b) catch 3 catch 4");
  CHECK(Lawful(node) == "try (a-b)\n  catch 3\n  catch 4");
  CHECK(Lawful(WithAttrs(node, {{"lost", 1}})) == R"(#"tricky.Try"(body=a-b, handlers=[3, 4], lost=1))");
}

TEST_CASE("tensors are listed when that is exact and short, and can be left out") {
  const auto text = [](const NDArray& tensor) { return Lawful(ObjectRef(tensor)); };
  CHECK(text(NDArray::FromValues<float>({2, 1}, {0.1F, -0.0F})) == "#NDArray(float32[2, 1] [0.1, -0.0])");
  CHECK(text(NDArray::Scalar<String>("\n")) == R"(#NDArray(string[] ["\n"]))");
  CHECK(text(NDArray::FromBytes({}, DataType::Float(32), "\x01\x01\xC0\x7F")) == R"(#NDArray(float32[] "AQHAfw=="))");
  CHECK(text(NDArray::Zeros({1}, DataType::Float(16))) == R"(#NDArray(float16[1] "AAA="))");
  const std::string elided = ToText(ObjectRef(NDArray::Zeros({3}, DataType::Int(8))), {.max_elements = 2});
  CHECK(elided == "#NDArray(int8[3] ...)");
  CHECK_ERROR(ParseError, ParseText(elided), "1:18", "left out");
}

TEST_CASE("no depth overflows the stack, and the text stays linear") {
  test::OnSmallStack([] {
    constexpr int kDepth = 20'000;
    Ref<Stmt> nest = Make<Block>();
    Ref<Expr> lets = Num(0);
    Ref<Expr> left = Num(0);
    Ref<tricky::Expr> tries = Make<tricky::Int>();
    Any lists = 1;
    std::vector<Ref<Var>> variables;
    for (int i = 0; i < kDepth; ++i) {
      nest = Make<Block>(Body{nest});
      left = left + variables.emplace_back(Make<Var>("x"));
#ifndef __wasm__
      tries = Make<tricky::Try>(tries);
#endif
      lists = Array<Any>{lists};
    }
    lets = left;
    for (const Ref<Var>& variable : variables) lets = Make<Let>(variable, Num(1), lets);
    for (const ObjectRef& root : std::initializer_list<ObjectRef>{nest, left, lets, tries, test::Boxed(lists),
                                                                  test::Chain(kDepth, 5), test::Doubled(test::N(1))}) {
      CHECK(ToText(root).size() < 250 * kDepth);
      CHECK(BreachOfLaw(root).empty());
    }
  });
}

TEST_CASE("threads print and parse at once") {
  std::array<std::string, 4> texts;
  std::vector<std::thread> threads;
  threads.reserve(texts.size());
  for (std::string& text : texts) threads.emplace_back([&text] { text = ToText(ParseText<Stmt>("a[0]=1+2;")); });
  for (std::thread& thread : threads) thread.join();
  for (const std::string& text : texts) CHECK(text == "a[0] = 1 + 2;");
}

}  // namespace loops::print_test
