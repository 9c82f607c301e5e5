#include <random>
#include <reflir/text/document.hpp>
#include <string>

#include "programs.hpp"
#include "support/check.hpp"

namespace reflir::recovery_test {

/// The line of each error, and then what could be read, on one line.
template <class T>
std::string Read(std::string_view text) {
  const auto [root, errors] = ParseWithRecovery<T>(text);
  std::string shown;
  for (const Diagnostic& error : errors) shown += std::to_string(error.span->line) + ' ';
  shown += '|';
  std::istringstream words(root.defined() ? ToText(root) : "nothing");
  for (std::string word; words >> word;) shown += ' ' + word;
  return shown;
}

TEST_CASE("each mistake gives one error, and the other statements are read") {
  CHECK(Read<lox::Program>("print a;") == "| print a;");
  CHECK(Read<lox::Program>("var = 1;\nprint b;\nprint +;\nprint d;") == "1 3 | print b; print d;");
  CHECK(Read<lox::Program>("var = 1; print b; print +; print d;") == "1 1 | print b; print d;");
  CHECK(Read<lox::Program>("fun f() {\n  print (;\n  print b;\n}\nprint c;") == "2 | fun f() { print b; } print c;");
  CHECK(Read<lox::Program>("fun f( {\n  print a;\n  print b;\n}\nprint c;") == "1 | print c;");
  CHECK(Read<lox::Program>("{\n  var;\n  print b;\n}\nvar;\nprint c;") == "2 5 | { print b; } print c;");
  CHECK(Read<lox::Program>("print a\nprint b;\nprint c;") == "2 | print b; print c;");
  CHECK(Read<lox::Program>("print a;\n}\nprint c;") == "2 | print a; print c;");
  CHECK(Read<lox::Program>("print a;\nprint \"open;\nprint c;") == "2 | print a;");
  CHECK(Read<lox::Program>("print a;\nprint @;\nprint c;") == "2 | print a; print c;");
  CHECK(Read<lox::Program>("{\n  print a;\n") == "3 | { print a; }");
  CHECK(Read<loops::Func>("func f(a) {\n  a[0] = ;\n  a[1] = 1;\n  for i 0..1 {}\n}") ==
        "2 4 | func f(a) { a[1] = 1; }");
  CHECK(Read<loops::Func>("func (a) {}") == "1 | nothing");
  CHECK(Read<test::pascal::Stmt>("begin\n  a := ;\n  b := c;\n  c d;\n  d := e\nend") ==
        "2 4 | begin b := c; d := e end");
}

TEST_CASE("a node that cannot be made leaves nothing behind for the next") {
  CHECK(Read<loops::Func>("func f(a) {\n  { #loops.For(parallel=true) }\n  a[1] = #loops.Int(value=2);\n}") ==
        "2 | func f(a) { a[1] = 2; }");
}

TEST_CASE("the definitions of labels are a list of statements") {
  const std::string text =
      "fn(%x) {\n  $a = Relu(,) #{storage=\"a\"};\n  $b Relu($a);\n  = Relu($b);\n  $d = Relu($c);\n  return +\n}";
  CHECK(Read<ExprNode>(text) == "2 3 4 6 | nothing");
}

TEST_CASE("the first error is the one that a plain parse throws") {
  const std::string text = "print 1;\nprint (2;\nvar;";
  const auto errors = ParseWithRecovery<lox::Program>(text, {.source = "a.lox"}).errors;
  REQUIRE(errors.size() == 2);
  CHECK_ERROR(ParseError, ParseText<lox::Program>(text, {.source = "a.lox"}), FormatDiagnostic(errors[0]));
}

TEST_CASE("recovery takes linear time and no stack") {
  constexpr std::size_t kCount = 20'000;
  std::string lines;
  std::string nested;
  for (std::size_t i = 0; i < kCount; ++i) {
    lines += "print +;\n";
    nested += "{ print +;\n";
  }
  test::OnSmallStack([&] {
    CHECK(ParseWithRecovery<lox::Program>(lines).errors.size() == kCount);
    CHECK(ParseWithRecovery<lox::Program>(nested + std::string(kCount, '}')).errors.size() == kCount);
    CHECK(ParseWithRecovery<lox::Program>(std::string(kCount, '{')).errors.size() == 1);
    CHECK(ParseWithRecovery<lox::Program>(std::string(kCount, '(')).errors.size() == 1);
  });
}

/// Deletes a token, or inserts a copy of one anywhere. An editor's questions must not throw either.
void CheckSlips(const test::Programs& programs, int count) {
  std::mt19937 random(1);
  int broken = 0;
  int single = 0;
  for (int i = 0; i < count; ++i) {
    const std::string& good = programs.texts[random() % programs.texts.size()];
    const auto tokens = test::TokensOf(good, programs.language);
    if (tokens.empty()) continue;
    const std::string_view token = tokens[random() % tokens.size()];
    const std::string other = i % 2 == 0 ? "" : std::string(tokens[random() % tokens.size()]) + ' ';
    const std::string text =
        std::string(good).replace(token.data() - good.data(), i % 2 == 0 ? token.size() : 0, other);
    const auto errors = ParseWithRecovery(text, *programs.type).errors;
    REQUIRE_MESSAGE(errors.empty() == test::IsValid(text, *programs.type), text);
    if (errors.empty()) continue;
    ++broken;
    single += errors.size() == 1 ? 1 : 0;
    if (i % 5 != 0) continue;
    Document document(text, *programs.type);
    const TextPosition place = document.Problems().at(0).range.start;
    CHECK_NOTHROW(std::make_tuple(document.Complete(place), document.HoverAt(place), document.Outline(),
                                  document.Tokens(), document.ReferencesAt(place)));
  }
  CHECK(broken > count / 2);
  CHECK_MESSAGE(10 * single >= 9 * broken, programs.language, ": ", single, " of ", broken);
}

/// Skipping the rest of a file would also give one error.
void CheckLaterMistakeIsFound(const test::Programs& programs, int count) {
  std::mt19937 random(2);
  int tried = 0;
  int found = 0;
  for (int i = 0; i < count; ++i) {
    std::string text = programs.texts[random() % programs.texts.size()];
    const auto tokens = test::TokensOf(text, programs.language);
    if (tokens.empty()) continue;
    const std::string_view token = tokens[random() % tokens.size()];
    text.erase(token.data() - text.data(), token.size());
    if (test::IsValid(text, *programs.type)) continue;
    text += programs.language == "lox" ? "\nprint 1;\nprint +;" : "\n@a {\n}\n@b(,) {\n}";
    const auto last_line = std::count(text.begin(), text.end(), '\n') + (programs.language == "lox" ? 1 : 0);
    const auto errors = ParseWithRecovery(text, *programs.type).errors;
    ++tried;
    found += errors.size() == 2 && errors[1].span->line == last_line ? 1 : 0;
  }
  CHECK_MESSAGE(10 * found >= 9 * tried, programs.language, ": ", found, " of ", tried);
}

TEST_CASE("one token too many or too few gives one error in nine cases of ten") {
  for (const test::Programs& programs : test::OwnPrograms()) CheckSlips(programs, 300);
}

SHARED_TEST_CASE("so it does in real programs") {
  for (const test::Programs& programs : test::SharedPrograms()) {
    CheckSlips(programs, 600);
    CheckLaterMistakeIsFound(programs, 300);
  }
}

}  // namespace reflir::recovery_test
