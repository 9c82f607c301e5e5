// Names, spans, files of other versions, and what is wrong with a text or a grammar.
#include <reflir/analysis/diagnose.hpp>
#include <reflir/analysis/free_variables.hpp>

#include "../examples/loops.hpp"
#include "support/check.hpp"
#include "support/everything.hpp"
#include "support/paths.hpp"
#include "support/scoped.hpp"
#include "support/text_law.hpp"
#include "support/tricky.hpp"

namespace loops::parse_test {

using namespace reflir;

TEST_CASE("names resolve by the declared scopes") {
  const Ref<Func> func = ParseText<Func>("func f(a, n) { for n in 0..n { a[n] = m; } a[n] = m; }");
  const For* loop = func->body[0].as<For>();
  CHECK(loop->end.same_as(func->params[1]));
  CHECK(loop->body[0].as<Store>()->index[0].same_as(loop->var));
  CHECK(func->body[1].as<Store>()->index[0].same_as(func->params[1]));
  CHECK(FreeVariables(func).size() == 1);

  // A use may come before its definition, and a statement's definition covers only the later ones.
  CHECK(FreeVariables(ParseText<tricky::Expr>("x - y where x, y")).empty());
  const auto block = ParseText<tricky::Block>("{ x = x; x = x; return x }");
  const auto declared = [&](std::size_t i) { return block->body[i].as<tricky::Declare>(); };
  CHECK(FreeVariables(block) == std::vector<ObjectRef>{declared(0)->value});
  CHECK(declared(2)->value.same_as(declared(0)->var));
  CHECK(block->body[4].as<tricky::Return>()->values[0].same_as(declared(2)->var));

  const std::vector<Diagnostic> twice = Diagnose(ParseText<Func>("func f(a, a) {}"));
  REQUIRE(twice.size() == 1);
  CHECK(twice[0].message.ends_with("twice"));
}

TEST_CASE("a caller gives variables for free names, which bound ones do not take") {
  const Ref<Var> x = Make<Var>("anything");
  const auto let = ParseText<Let>("let x = x in x", {.variables = {{"x", x}}});
  CHECK(let->value.same_as(x));
  CHECK_FALSE(let->body.same_as(x));
  CHECK_ERROR(ParseError, ParseText<Expr>("x[0]", {.variables = {{"x", Make<Int>()}}}), "1:1", "loops.Var",
              "loops.Int");
}

TEST_CASE("spans count lines and characters, however the file was saved") {
  const auto place = [](const std::string& text) {
    const Span span = ParseText<Add>(text, {.source = "f"})->b->span;
    return StrCat(span->source, ':', span->line, ':', span->column);
  };
  for (const char* end : {"\n", "\r\n", "\r"}) {
    CHECK(place(StrCat("// é", end, end, "\té中 + b * 2 // no end of line")) == "f:3:7");
  }
  CHECK(place("\xEF\xBB\xBF`é`+\xC2\xA0z") == "f:1:6");
  CHECK(place(std::string("\xFF\xFE"
                          "a\0+\0\n\0b\0",
                          10)) == "f:2:1");
}

TEST_CASE("an error has the place, what was expected and found, the line and a caret") {
  const auto message = [](std::string_view text) -> std::string {
    try {
      return ToText(ParseText<Stmt>(text, {.source = "a.loops"}));
    } catch (const ParseError& error) {
      CHECK(std::string_view(error.what())
                .starts_with(StrCat("a.loops:", error.span()->line, ':', error.span()->column)));
      return error.what();
    }
  };
  CHECK(message("{\n  a[0] = 1 + ;\n}") ==
        "a.loops:2:14: error: expected a loops.Expr but found ';'\n  a[0] = 1 + ;\n             ^");
  CHECK(message("a[0 1] = 2;") == "a.loops:1:5: error: expected ',' or ']' but found '1'\na[0 1] = 2;\n    ^");
  CHECK(
      message("if a {").starts_with("a.loops:1:7: error: expected '}' or a loops.Stmt but found the end of the text"));
  CHECK(message("1 + 2").starts_with("a.loops:1:1: error: expected a loops.Stmt but found a loops.Add"));
  CHECK(message("a[\x1B] = 1;").find('\x1B') == std::string::npos);
}

TEST_CASE("each kind of mistake is named") {
  const auto stmt = [](std::string_view text) { return ParseText<Stmt>(text); };
  CHECK_ERROR(ParseError, stmt(""), "<text>:1:1", "the end of the text");
  CHECK_ERROR(ParseError, stmt("{ fro i in 0..1 {} }"), "1:7", "after 'fro' (did you mean 'for'?)");
  CHECK_ERROR(ParseError, stmt("for i im 0..1 {}"), "1:7", "did you mean 'in'");
  CHECK_ERROR(ParseError, stmt("a[0] = most(1, 2);"), "1:12", "'most'", "its type is registered");
  CHECK_ERROR(ParseError, stmt("for 1 in 0..1 {}"), "1:5", "a loops.Var");
  CHECK_ERROR(ParseError, stmt("{} {}"), "1:4", "the end of the text");
  CHECK_ERROR(ParseError, stmt("if a < b < c {}"), "1:10", "does not associate");
  CHECK_ERROR(ParseError, stmt("a[9223372036854775808] = 0;"), "1:3", "does not fit in int64");
  CHECK_ERROR(ParseError, stmt("a[99999999999999999999] = 0;"), "1:3", "does not fit in 64 bits");
  CHECK_ERROR(ParseError, stmt("`a[0] = 0;\n`"), "1:1", "closing `");
  CHECK_ERROR(ParseError, stmt("`\\q`[0] = 0;"), "1:1", "escape");
  CHECK_ERROR(ParseError, stmt("#loops.Blok()"), "1:1", "did you mean 'loops.Block'");
  CHECK_ERROR(ParseError, stmt("#loops.Block(bdy=[])"), "1:14", "did you mean 'body'");
  CHECK_ERROR(ParseError, stmt("#loops.Block(body=[], body=[])"), "1:28", "twice");
  CHECK_ERROR(ParseError, stmt("#loops.Block(body=3)"), "1:19", "loops.Block.body", "expected Array");
  CHECK_ERROR(ParseError, stmt("#loops.If()"), "1:1", "missing the field 'test'");
  CHECK_ERROR(ParseError, stmt("$sum = 1; a[$sun] = 0;"), "1:13", "did you mean 'sum'");
  CHECK_ERROR(ParseError, stmt("$a = $a; a[$a] = 0;"), "1:6", "not defined before");
  CHECK_ERROR(ParseError, stmt("$a = 1;\n$a = 2; a[$a] = 0;"), "2:1", "twice, first in line 1");
  CHECK_ERROR(ParseError, stmt("$a = 1; {}"), "1:1", "never used");
  CHECK_ERROR(ParseError, ParseText("a + b"), "1:1", "expected a value");
  CHECK_ERROR(ParseError, ParseText("#test.Everything(colour=kGren)"), "1:25", "did you mean 'kGreen'");
  CHECK_ERROR(ParseError, ParseText("#test.Everything(choice=#case(6, 1))"), "1:31", "below 6");
  CHECK_ERROR(ParseError, ParseText("#test.Box(value=#some(1))"), "1:17");
  CHECK_ERROR(ParseError, ParseText("#test.Box(value={1: 2, 1: 3})"), "1:24", "twice");
  CHECK_ERROR(ParseError, ParseText("#NDArray(flaot32[] [1])"), "1:10", "did you mean 'float32'");
  CHECK_ERROR(ParseError, ParseText("#NDArray(int8[2] [1, 200])"), "1:22", "does not fit in int8");
  CHECK_ERROR(ParseError, ParseText("#NDArray(int8[4000000000000] [1])"),
              sizeof(void*) == 8 ? "needs 4000000000000 elements" : "too large");
  CHECK_ERROR(ParseError, ParseText<tricky::Expr>("#tricky kGren"), "1:9", "did you mean 'kGreen'");
  CHECK_ERROR(ParseError, ParseText<tricky::Expr>("%r'8 - %r'16"), "1:8", "another width");
  CHECK_ERROR(ParseError, ParseText<tricky::Expr>("x: int[x]"), "in terms of itself");
}

TEST_CASE("the loaders' limits and options apply") {
  CHECK_ERROR(LimitError, ParseText<Expr>("1 + 2 + 3", {.load = {.max_nodes = 4}}), "<text>:1:1", "max_nodes is 4");
  CHECK_ERROR(LimitError, ParseText<Expr>("a + b", {.load = {.max_nodes = 2}}), "max_nodes is 2");
  CHECK_ERROR(LimitError, ParseText(std::string(100'000, '[')), "<text>:1:129", "max_nesting");
  std::string bomb = "$0 = {\"number\": 1};";
  for (int i = 1; i < 40; ++i) bomb += StrCat('$', i, " = {\"children\": [$", i - 1, ", $", i - 1, "]};");
  CHECK_ERROR(LimitError, ParseText(bomb + "#test.Everything(term=null, tensor=null, nested=$39)"),
              "max_expanded_values");
  const ObjectRef number = ParseText("#test.Num(gone=[#test.Num()], value=2)", {.load = {.skip_unknown_fields = true}});
  CHECK(StructuralEqual(number, test::N(2)));
}

TEST_CASE("text that fails deep down needs no stack either") {
  test::OnSmallStack([] {
    for (const std::string_view opening : {"(", "1 - (", "try ", "{", "#(", "#\"tricky.Size\"(a=", "g(", "- "}) {
      std::string text;
      for (int i = 0; i < 20'000; ++i) text += opening;
#ifdef __wasm__
      if (opening == "try ") {  // Its parse function recurses.
        CHECK_ERROR(LimitError, ParseText<tricky::Expr>(text), "too deep");
        CHECK(!test::ErrorProblem<LimitError>([&] { static_cast<void>(ParseText<tricky::Expr>(text)); },
                                              {"error: <text>"})
                   .empty());
        continue;
      }
#endif
      CHECK_ERROR(ParseError, ParseText<tricky::Expr>(text), "the end of the text");
    }
  });
}

struct Shape {
  REFLIR_DECLARE_NODE(Shape, "clash.Shape", Object);
};
struct Circle {
  Ref<Shape> inner;
  static constexpr Syntax kSyntax{"shape($inner)"};
  REFLIR_DECLARE_NODE(Circle, "clash.Circle", Shape);
};
struct Square {
  Ref<Circle> other;
  static constexpr Syntax kSyntax{"shape ( $other )"};
  REFLIR_DECLARE_NODE(Square, "clash.Square", Shape);
};
REFLIR_REGISTER_NODES(Circle, Square);

class Faulty : public Object {
 public:
  std::int64_t value = 0;
  void VisitAttrs(AttrVisitor* v) { v->Visit("value", &value); }
  static constexpr Syntax kSyntax{"$valeu"};
  REFLIR_DECLARE_NODE(Faulty, "faulty.Faulty", Object);
};

TEST_CASE("a faulty grammar is reported by name when it is first used, and others go on working") {
  CHECK_ERROR(TypeError, ParseText<Shape>("null"), "clash.Circle", "clash.Square", "cannot be told apart");
  CHECK_ERROR(TypeError, ToText(Make<Circle>()), "clash.Circle", "clash.Square");
  CHECK_ERROR(TypeError, ToText(Make<Faulty>()), "faulty.Faulty", "not a field: 'valeu'");
  CHECK(ToText(Make<Int>(1)) == "1");
}

/// None of these is registered.
class Base : public Object {
 public:
  std::int64_t value = 0;
  Ref<Int> usual = Make<Int>(7);
  void VisitAttrs(AttrVisitor* v) {
    v->Visit("value", &value);
    v->Visit("usual", &usual);
  }
  static constexpr Syntax kSyntax{"<$value>"};
  REFLIR_DECLARE_NODE(Base, "late.Base", Object);
};
class Heir : public Base {
 public:
  void VisitAttrs(AttrVisitor* v) { Base::VisitAttrs(v); }
  REFLIR_DECLARE_NODE(Heir, "late.Heir", Base);
};

TEST_CASE("a class has a syntax too, which its subclasses do not inherit") {
  CHECK(ToText(Make<Base>()) == "<0>");
  CHECK(ToText(Make<Heir>()) == "#late.Heir()");
  CHECK(ToText(WithAttrs(Make<Base>(), {{"usual", Make<Int>(8)}})) == "#late.Base(usual=8)");
}

struct Step {
  std::int64_t millimetres = 0;
  static constexpr Syntax kSyntax{"step $millimetres"};
  REFLIR_DECLARE_NODE(Step, "versions.Step", Object);
};
REFLIR_REGISTER_NODE(Step)
    .add_alias("versions.Pace")
    .set_version(2, [](Map<String, Any>& fields, std::uint32_t /*old*/) {
      if (fields.contains("metres")) fields.Set("millimetres", 1000 * fields["metres"].cast<std::int64_t>());
      fields.erase("metres");
    });

TEST_CASE("a header has the versions of the format and of the types") {
  CHECK(ToText(Make<Step>(5), {.header = true}) == "#reflir(2, \"versions.Step\", \"versions.Step\" = 2)\nstep 5\n");
  CHECK(ToText(ParseText<Step>("#reflir(1, \"versions.Pace\") #versions.Pace(metres=2)")) == "step 2000");
  CHECK_ERROR(ParseError, ParseText(R"(#reflir(1, "versions.Step", "versions.Step" = 3) step 1)"), "at version 3");
  CHECK_ERROR(ParseError, ParseText(R"(#reflir(3, "versions.Step") step 1)"), "format version 3");
}

struct Assign {
  Ref<Var> result;
  Ref<Expr> value;
  static constexpr FieldNote kFieldNotes[] = {{"result", {.definition = true, .reach = Reach::kOnwards}}};
  REFLIR_DECLARE_NODE(Assign, "versions.Assign", Object);
};
REFLIR_REGISTER_NODE(Assign).set_version(1, [](Map<String, Any>& fields, std::uint32_t /*old*/) {
  fields.Set("value", fields["from"]);
  fields.erase("from");
});

TEST_CASE("a name in a field that a type no longer has means what it meant before the node") {
  const std::string_view assign = R"(#versions.Assign(result=x, from=#as("loops.Expr", x)))";
  const auto list =
      Downcast<Array<Ref<Assign>>>(ParseText(StrCat("#reflir(1, \"Object\") [", assign, ',', assign, ']')));
  CHECK(list[1]->value == list[0]->result);
  CHECK(FreeVariables(list) == std::vector<ObjectRef>{list[0]->value});
}

TEST_CASE("a file of each version reads, and is written as the newest") {
  const auto path = test::SourcePath("tests/text/files/version2.rir");
  const ObjectRef graph = LoadTextFile(test::SourcePath("tests/text/files/version1.rir"));
  CHECK(StructuralEqual(LoadTextFile(path), graph, {.map_free_vars = true}));
  const test::Scratch scratch;
  SaveTextFile(graph, scratch.path() / "copy.rir");
  CHECK(ReadFile(scratch.path() / "copy.rir").bytes == ReadFile(path).bytes);
  const auto* all = graph.as<test::Everything>();
  CHECK(all->text == "é\"\\\n\xFF\xE2\x80\xAE");
  CHECK(all->u64 == UINT64_MAX);
  CHECK(all->tensor->values<float>()[1] == 0.1F);
  CHECK(all->maybe_twice == std::optional(std::optional(Ref<test::Term>())));
  CHECK(all->array[0].same_as(all->array[1]));
}

}  // namespace loops::parse_test
