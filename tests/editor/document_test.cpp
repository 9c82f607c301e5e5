#include <reflir/text/document.hpp>
#include <string>

#include "programs.hpp"
#include "support/check.hpp"

namespace reflir::document_test {

std::string Shown(const TextRange& range) {
  return StrCat(range.start.line, ':', range.start.column, '-', range.end.line, ':', range.end.column);
}
std::string Shown(const std::vector<TextRange>& ranges) {
  std::string shown;
  for (const TextRange& range : ranges) shown += (shown.empty() ? "" : " ") + Shown(range);
  return shown;
}

Document Loops(std::string text) { return {std::move(text), TypeInfoOf<loops::Func>()}; }

constexpr std::string_view kNested =
    "func f(out, n) {\n"
    "  for i in 0..n {\n"
    "    out[i] = let i = i + n in i * i;\n"
    "  }\n"
    "}\n";

TEST_CASE("a name leads to its own definition, and to its own uses") {
  Document document = Loops(std::string(kNested));
  CHECK(document.Problems().empty());
  CHECK(Shown(document.DefinitionAt({2, 21}).value()) == "1:6-1:7");
  CHECK(Shown(document.DefinitionAt({2, 31}).value()) == "2:17-2:18");
  CHECK(Shown(document.ReferencesAt({1, 6})) == "1:6-1:7 2:8-2:9 2:21-2:22");
  CHECK(!document.DefinitionAt({1, 3}));
  CHECK(document.ReferencesAt({99, 99}).empty());
}

TEST_CASE("names are found in a broken statement, and after it") {
  Document document = Loops("func f(out) {\n  for i in 0..1 {\n    out[i] = i + ;\n    out[i] = 1;\n  }\n}");
  CHECK(Shown(document.ReferencesAt({1, 6})) == "1:6-1:7 2:8-2:9 2:13-2:14 3:8-3:9");
}

TEST_CASE("a rename refuses to change what any name means") {
  Document document = Loops(std::string(kNested));
  CHECK(Shown(document.Rename({1, 6}, "row")) == "1:6-1:7 2:8-2:9 2:21-2:22");
  CHECK(document.Rename({2, 17}, "out").size() == 3);  // It hides a variable that is not used there.
  CHECK_ERROR(ValueError, document.Rename({1, 6}, "n"), "taken", "line 3");
  CHECK_ERROR(ValueError, document.Rename({0, 12}, "i"), "taken");
  CHECK_ERROR(ValueError, document.Rename({0, 12}, "out"), "taken");
  for (const char* name : {"", "for", "a b", "a+b", "1", "a//", "\"a"})
    CHECK_ERROR(ValueError, document.Rename({1, 6}, name), "cannot be a name");
  CHECK_ERROR(ValueError, document.Rename({1, 3}, "x"), "no variable");
  CHECK_ERROR(ValueError, Loops("func f(a) { a[0] = b; }").Rename({0, 7}, "b"), "taken");
  CHECK_ERROR(ValueError, Loops("func f(a) { a[0] = b; }").Rename({0, 19}, "c"), "not defined");
  CHECK_ERROR(ValueError, Loops("func f(a) { a[0] = ) a; }").Rename({0, 7}, "b"), "syntax error");
}

/// At the `|`, which is taken out.
template <class T>
std::string Completions(std::string text) {
  const std::size_t at = text.find('|');
  const auto line = static_cast<std::uint32_t>(std::count(text.data(), text.data() + at, '\n'));
  const auto column = static_cast<std::uint32_t>(at - (text.rfind('\n', at) + 1));
  std::string shown;
  for (const auto& one : Document(text.erase(at, 1), TypeInfoOf<T>()).Complete({line, column}))
    shown += (shown.empty() ? "" : " ") + one.label;
  return shown;
}

TEST_CASE("completion has the keywords that may come next and the names in scope") {
  CHECK(Completions<loops::Func>("|") == "func");
  CHECK(Completions<loops::Func>("func f(a) { | }") == "a for if");
  CHECK(Completions<loops::Func>("func f(a) { for i |") == "in");
  CHECK(Completions<loops::Func>("func f(a) { for i in 0..| { } }") == "a let min");
  CHECK(Completions<loops::Func>("func f(a) { for i in 0..1 { a[0] = let b = 1 in |") == "a b i let min");
  CHECK(Completions<loops::Func>("func f(a) { for i in 0..1 { } fo| }") == "a for if");
  CHECK(Completions<loops::Func>("func f(a) { if a { } | }") == "a else for if");
  CHECK(Completions<loops::Func>("func f(a) {\n  a[0] = ;\n  for i in 0..1 {\n    a[|\n  }\n}") == "a i let min");
  CHECK(Completions<loops::Func>("func f(a) { // |\n}").empty());
  CHECK(Completions<lox::Program>("var abc = 1;\nprint abc |") == "and or");
  CHECK(Completions<lox::Program>("var abc = 1;\nprint a|") == "abc false nil super this true");
  CHECK(Completions<lox::Program>("print \"a|\";").empty());
}

TEST_CASE("problems come from the parser, the scopes and Verify") {
  const auto places = [](std::string text) {
    std::vector<TextRange> ranges;
    for (const auto& problem : Loops(std::move(text)).Problems()) ranges.push_back(problem.range);
    return Shown(ranges);
  };
  CHECK(places("func f(a) {\n  a[0] = ;\n  a[1] 2;\n}") == "1:9-1:10 2:7-2:8");
  CHECK(places("func f(a) {\n  a[0] = bad + bad;\n}").starts_with("1:9-1:12"));
  CHECK(places("func f(a) {\n  for i in 2..1 {\n  }\n}") == "1:2-2:3");
  CHECK(places("") == "0:0-0:0");
  CHECK(places(std::string("\0\1\2", 3)).starts_with("0:0-"));
}

TEST_CASE("places are right with CRLF, tabs, a byte-order mark and characters of four bytes") {
  const auto place = [](std::string text, Columns columns) {
    return Shown(Document(std::move(text), TypeInfoOf<lox::Program>(), {columns}).Problems().at(0).range);
  };
  const std::string text = "print 1;\r\n\r\tprint \"é😀\" bad;";
  CHECK(place(text, Columns::kCharacters) == "2:12-2:15");
  CHECK(place(text, Columns::kUtf16) == "2:13-2:16");
  CHECK(place(text, Columns::kBytes) == "2:16-2:19");
  CHECK(place("\xEF\xBB\xBFprint 1 bad;", Columns::kUtf16) == "0:9-0:12");
  Document document("func f(`😀`, a) {\r\n\t`😀`[a] = 1; }", TypeInfoOf<loops::Func>(), {Columns::kUtf16});
  CHECK(Shown(document.ReferencesAt({1, 6})) == "0:13-0:14 1:6-1:7");
}

TEST_CASE("a hover names the type, and shows the definition") {
  Document document = Loops(std::string(kNested));
  const Document::Hover hover = document.HoverAt({2, 8}).value();
  CHECK(hover.code == "for i in 0..n {");
  CHECK(hover.text == "loops.Var, in loops.Store.index");
  CHECK(document.HoverAt({1, 3}).value().text == "loops.For");
  CHECK(!document.HoverAt({2, 1}));
}

TEST_CASE("the outline has the declarations, nested") {
  Document document("class A {\n  m() { var x = y; z; }\n}\nvar = ;\nfun f() {}", TypeInfoOf<lox::Program>());
  std::string shown;
  for (const auto& one : document.Outline()) shown += StrCat(one.depth, one.name, one.has_body ? "{} " : " ");
  CHECK(shown == "0A{} 1m{} 2x 0f{} ");
  CHECK(Shown(document.Outline()[0].range) == "0:0-2:1");
}

TEST_CASE("each token has its class, and none spans lines") {
  Document document("fun f(a) { // c\r\nprint \"x\r\ny\" + 1; }", TypeInfoOf<lox::Program>());
  std::vector<TokenClass> kinds;
  for (const auto& token : document.Tokens()) {
    kinds.push_back(token.kind);
    CHECK(token.range.start.line == token.range.end.line);
  }
  using enum TokenClass;
  CHECK(kinds == std::vector{kKeyword, kFunction, kName, kComment, kKeyword, kString, kString, kOperator, kNumber});
}

TEST_CASE("a module's parameters and labels are names too") {
  Document document("fn(%x: float32[2]) {\n  $a = Relu(%x);\n  return Add($a, $a)\n}", TypeInfoOf<ExprNode>());
  CHECK(document.Problems().empty());
  CHECK(Shown(document.ReferencesAt({1, 12})) == "0:4-0:5 1:13-1:14");
  CHECK(Shown(document.Rename({2, 14}, "b")) == "1:3-1:4 2:14-2:15 2:18-2:19");
  const auto after = [](const std::string& rest) {
    return Completions<ModuleNode>("module {\n  \"f\": fn(%x: float32[2]) {\n    $a = Relu(%x);\n    " + rest);
  };
  CHECK(after("return Add(|\n  }\n}").starts_with("$a %x Add Relu"));
  CHECK(after("$b = Add($a, |);\n    return $b\n  }\n}").starts_with("$a %x"));
  CHECK(after("$b = Add(%|);\n    return $b\n  }\n}") == "x");
  CHECK(after("$b = Add($|") == "$a");
  CHECK(after("|") == "return unused");
}

}  // namespace reflir::document_test
