// A log of every token and comment that a Lexer has consumed. syntax_tree.hpp is the main file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/structure/stack.hpp>
#include <reflir/impl/text/lexer.hpp>
#include <string_view>

namespace reflir::detail::text {

/// Returns 1 if the token is one of `openers`, -1 if it is one of `closers`, and otherwise 0. `#(` and `#{` open too.
inline int BracketOf(std::string_view token, std::string_view openers, std::string_view closers) {
  if (token.size() != 1 && (token.size() != 2 || token[0] != '#')) return 0;
  return openers.find(token.back()) != std::string_view::npos
             ? 1
             : (closers.find(token[0]) != std::string_view::npos ? -1 : 0);
}
inline int BraceOf(std::string_view token) { return BracketOf(token, "{", "}"); }
inline int ParenOf(std::string_view token) { return BracketOf(token, "([", ")]"); }

struct LoggedToken : Token {
  std::uint32_t indent;  ///< The column of the first token in this token's line.
  bool starts_line;
};

/// Observes a Lexer. It also turns an unclosed string or comment into a kOther token, so that recovery can skip it.
REFLIR_LAZY
class TokenLog final : public Lexer::Observer {
 public:
  /// If the parser has consumed only a part of a token, such as the sign of `-1`, that part is logged as a token.
  Stack<LoggedToken> tokens;
  LeanVector<std::string_view> comments;
  /// For completion. The word at this position, or else the next token, gets the id kOther, so that the parser fails
  /// there.
  const char* cursor = nullptr;

  /// Returns the lexer's current token as it will be logged.
  [[nodiscard]] LoggedToken Next(const Lexer& lexer) const {
    const Token& token = lexer.token();
    const bool starts_line = tokens.empty() || token.at.line != lexer.last_end().line;
    return {token, starts_line ? token.at.column : tokens.back().indent, starts_line};
  }

  /// Whether the lexer's current token is the word at the cursor, or begins at or after the cursor.
  [[nodiscard]] bool IsAtCursor(const Lexer& lexer) const {
    const Token& token = lexer.token();
    if (cursor == nullptr || token.text.data() >= cursor) return cursor != nullptr;
    const bool is_word = IsWordChar(token.text.back()) || token.id == kName || token.text == "$";
    return is_word && token.text.data() + token.text.size() >= cursor;
  }

  /// Returns the lexer's error if its current token is a string or a comment that is not closed, and otherwise null.
  [[nodiscard]] const ParseError* Unclosed(const Lexer& lexer) const {
    return unclosed_ && unclosed_at_ == lexer.token().text.data() ? &*unclosed_ : nullptr;
  }

  /// Moves the lexer back to the logged token `index`, and removes that token and all later ones from the log.
  void Rewind(Lexer& lexer, std::size_t index) {
    const LoggedToken token = tokens[index];
    tokens.PopTo(index);
    while (!comments.empty() && comments.back().data() > token.text.data()) comments.pop_back();
    lexer.token_ = token;
    lexer.last_end_ = {token.at.line - (token.starts_line ? 1 : 0), 0};
    lexer.Skip(0);
  }

  void Advance(Lexer& lexer) override {
    const char* const start = lexer.token_.text.data();
    // A parse function takes a token by its text and would not notice kOther, so consuming the token at the cursor
    // fails too.
    if (cursor != nullptr && start != nullptr && start != lexer.next_ && IsAtCursor(lexer)) lexer.Expected("no more");
    if (start != nullptr && start != lexer.next_) tokens.push_back(Next(lexer)).text = {start, lexer.next_};
    try {
      lexer.ReadToken();
    } catch (const ParseError& error) {
      unclosed_ = error;
      unclosed_at_ = lexer.token_.text.data();
      lexer.token_ = {kOther, lexer.token_.at, {unclosed_at_, lexer.next_}};
    }
    if (cursor != nullptr && IsAtCursor(lexer)) lexer.token_.id = kOther;
  }

  void Comment(std::string_view text) override { comments.push_back(text); }

 private:
  Lazily<std::optional<ParseError>, Late> unclosed_;
  const char* unclosed_at_ = nullptr;
};

}  // namespace reflir::detail::text
