// The tokens of reflir's own notation.
#include <random>
#include <reflir/impl/text/lexer.hpp>
#include <string>
#include <vector>

#include "support/check.hpp"

namespace test::lexer_test {
namespace {

using namespace reflir::detail::text;

/// Describes each token with its place, up to the end of the text or the first error.
std::string Tokens(const std::vector<char>& text, const Vocabulary& vocabulary, void (Lexer::*next)()) {
  std::string all;
  try {
    for (Lexer lexer({text.data(), text.size()}, {}, vocabulary); lexer.token().id != kEnd; (lexer.*next)()) {
      const Token& token = lexer.token();
      all += reflir::StrCat(token.text, " is ", static_cast<int>(token.id), " at ", token.at.line, ':', token.at.column,
                            " after ", lexer.last_end().line, ':', lexer.last_end().column, '\n');
    }
  } catch (const reflir::ParseError& error) {
    all += error.what();
  }
  return all;
}

TEST_CASE("the lexer's path for short tokens agrees with the general one") {
  const std::vector<std::string> pieces{" ", " ",  "\n", "\t", "a", "in", "e", "_", "0", "7", ".",        "..",
                                        "/", "//", "-",  "%",  "$", "#",  "(", "`", "=", "<", "\xC3\xA9", "\xC2\xA0"};
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp)
  for (const char* extra : {"<=", "0", "/"}) {
    Literals literals({});
    Vocabulary vocabulary({});
    for (const char* literal : {"in", "..", "%", "=", "<", extra}) vocabulary.Add(literals.Intern(literal));
    vocabulary.Finish(literals);
    for (int round = 0; round < 1000; ++round) {
      std::string text = "a";
      for (auto count = random() % 12; count != 0; --count) text += pieces[random() % pieces.size()];
      const std::vector<char> exact(text.begin(), text.end());  // So that a sanitizer sees a read past the end.
      REQUIRE(Tokens(exact, vocabulary, &Lexer::Advance) == Tokens(exact, vocabulary, &Lexer::ReadToken));
    }
  }
}

}  // namespace
}  // namespace test::lexer_test
