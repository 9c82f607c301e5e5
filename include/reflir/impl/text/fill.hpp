// Breaking the long lines of a finished text, for TextOptions::width.
#pragma once

#include <cstddef>
#include <reflir/impl/text/lexer.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::text {

/// Fills lines greedily: each takes as many words as fit in `width`. A word is a run of tokens with no space between
/// them. Existing line breaks stay, and a continuation line is indented by four more columns.
inline std::string Filled(std::string_view text, const Vocabulary& vocabulary, std::size_t width) {
  std::string filled;
  std::size_t indent = 0;
  std::size_t column = 0;
  const char* done = text.data();
  for (Lexer lexer(text, {}, vocabulary); lexer.token().id != kEnd;) {
    const char* const start = lexer.token().text.data();
    const char* end = start;
    for (; lexer.token().id != kEnd && lexer.token().text.data() == end; lexer.Advance())
      end += lexer.token().text.size();
    const std::string_view gap(Exchange(done, end), start);
    const std::string_view word(start, end);
    const auto characters = [](std::string_view part) {
      std::size_t count = 0;
      for (const char c : part) count += (c & 0xC0) != 0x80 ? 1 : 0;
      return count;
    };
    if (const std::size_t line = gap.rfind('\n'); line != std::string_view::npos) {
      filled += gap;
      column = indent = gap.size() - line - 1;
    } else if (!gap.empty() && column > indent + 4 &&
               column + gap.size() + characters(word.substr(0, word.find('\n'))) > width) {
      filled.append(1, '\n').append(column = indent + 4, ' ');
    } else {
      filled += gap;
      column += gap.size();
    }
    filled += word;
    const std::size_t line = word.rfind('\n');
    column = line == std::string_view::npos ? column + characters(word) : characters(word.substr(line + 1));
  }
  return filled.append(done, text.data() + text.size());
}

}  // namespace reflir::detail::text
