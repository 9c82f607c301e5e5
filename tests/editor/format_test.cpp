#include <random>
#include <reflir/algo/equal.hpp>
#include <string>

#include "programs.hpp"
#include "support/check.hpp"

namespace reflir::format_test {

std::string Lox(std::string_view text, std::size_t width = 100) {
  return FormatText<lox::Program>(text, {.width = width});
}

TEST_CASE("the formatter lays text out, and keeps each spelling, comment and parenthesis") {
  CHECK(Lox("").empty());
  CHECK(Lox("print((1.50+02));") == "print ((1.50 + 02));\n");
  CHECK(Lox("fun f(a,b){\n\n\nprint a;\n\n\n\nprint b;\n\n}{\n}") ==
        "fun f(a, b) {\n  print a;\n\n  print b;\n}\n{}\n");
  CHECK(Lox("// a\n\n\n{ // b\nf(1, // c\n2);\n   // d\n}\n// e") ==
        "// a\n\n{  // b\n  f(1,  // c\n      2);\n  // d\n}\n// e\n");
  CHECK(Lox("{print \"a  \n b\";}") == "{\n  print \"a  \n b\";\n}\n");
  CHECK(FormatText<loops::Expr>("((a))*(b+010)") == "((a)) * (b + 010)\n");
  CHECK(FormatText<test::pascal::Stmt>("a:=- - b(* c *)-d") == "a := - -b (* c *) - d\n");
}

TEST_CASE("the formatter fills a width") {
  CHECK(Lox("f(aaaa,bbbb,\ncccc,dddd,eeee);", 20) == "f(aaaa, bbbb, cccc,\n    dddd, eeee);\n");
  CHECK(Lox("f(aaaa,bbbb,\ncccc,dddd,eeee);", 0) == "f(aaaa, bbbb, cccc, dddd, eeee);\n");
  CHECK(Lox("f(\"éééé\", \"éééé\");", 18) == "f(\"éééé\", \"éééé\");\n");
}

TEST_CASE("the formatter keeps the kind of line ending, and a byte-order mark") {
  CHECK(Lox("{ // a\r\nprint 1;}") == "{  // a\r\n  print 1;\r\n}\r\n");
  CHECK(Lox("print \"\r\";\nprint 1;") == "print \"\r\";\nprint 1;\n");
  CHECK(Lox("\xEF\xBB\xBFprint  1;") == "\xEF\xBB\xBFprint 1;\n");
}

TEST_CASE("the formatter says where a syntax error is") {
  CHECK_ERROR(ParseError, FormatText<lox::Program>("print 1;\nprint +;", {.parse = {.source = "a.lox"}}), "a.lox:2:7");
}

TEST_CASE("the formatter takes any depth, in linear space") {
  constexpr std::size_t kDepth = 50'000;
  test::OnSmallStack([&] { CHECK(Lox(std::string(kDepth, '{') + std::string(kDepth, '}')).size() < 400 * kDepth); });
}

std::string WithoutSpace(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  return text;
}

/// Each program is also tried with comments and line breaks at random places.
void CheckLaws(const test::Programs& programs, int variants) {
  const std::string comment = programs.language == "bril" ? "# x" : (programs.language == "pascal" ? "-- x" : "// x");
  const std::vector<std::string> gaps{"\n",
                                      "\n\n\n",
                                      "\t ",
                                      " " + comment + "\n",
                                      "\n" + comment + "\n\n",
                                      programs.language == "pascal" ? " (* x\n *) " : "\n  "};
  std::mt19937 random(1);
  for (const std::string& good : programs.texts) {
    const ObjectRef root = ParseText(good, *programs.type);
    const auto tokens = test::TokensOf(good, programs.language);
    for (int variant = 0; variant < variants; ++variant) {
      std::string text = good;
      for (auto token = tokens.rbegin(); variant != 0 && token != tokens.rend(); ++token) {
        const std::size_t at = token->data() - good.data();
        if (at != 0 && good[at - 1] == ' ' && random() % 6 == 0) text.insert(at, gaps[random() % gaps.size()]);
      }
      if (variant != 0 && !test::IsValid(text, *programs.type)) continue;
      const FormatOptions options{.width = variant % 2 == 0 ? 100 : 10 + random() % 40};
      const std::string once = FormatText(text, *programs.type, options);
      INFO(once);
      REQUIRE(WithoutSpace(once) == WithoutSpace(text));
      REQUIRE(FormatText(once, *programs.type, options) == once);
      REQUIRE(StructuralEqual(ParseText(once, *programs.type), root, {.map_free_vars = true}));
    }
  }
}

TEST_CASE("the formatter changes only white space, and a second run nothing") {
  for (const test::Programs& programs : test::OwnPrograms()) CheckLaws(programs, 20);
}

SHARED_TEST_CASE("so it is with real programs") {
  for (const test::Programs& programs : test::SharedPrograms()) CheckLaws(programs, 2);
}

TEST_CASE("what the printer writes is formatted already") {
  const std::string saved = test::TextOf(test::SourcePath("tests/text/files/model2.rir"));
  CHECK(FormatText(saved, {.width = 0}) == saved);
  for (const test::Programs& programs : test::OwnPrograms()) {
    for (const std::string& text : programs.texts) {
      const std::string printed = ToText(ParseText(text, *programs.type), *programs.type) + '\n';
      CHECK(FormatText(printed, *programs.type, {.width = 0}) == printed);
    }
  }
}

}  // namespace reflir::format_test
