// Decoding a token: the contents of a quoted one, and the value of a number. The Lexer supplies the rules and the
// errors.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <reflir/impl/text/lexer.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::text {

/// Appends the character for the escape `xNN` or `uNNNN` to `out`. Returns the number of digits.
inline std::size_t Unescape(const Lexer& lexer, std::string_view escape, Position at, std::string& out) {
  const std::size_t digits = escape[0] == 'x' ? 2 : 4;
  std::uint32_t code = 0;
  const bool valid = (escape[0] == 'x' || escape[0] == 'u') && escape.size() > digits &&
                     std::from_chars(&escape[1], &escape[1] + digits, code, 16).ptr == &escape[1] + digits;
  if (!valid || IsSurrogate(code)) {
    lexer.Fail(at, R"(expected an escape such as \n, \x1b or \u202e but found )",
               Quoted(StrCat('\\', escape.substr(0, digits + 1))));
  }
  if (digits == 2) out += static_cast<char>(code);
  if (digits == 4) AppendUtf8(out, code);
  return digits;
}

/// Removes the quotes and decodes the escapes. The result points into `buffer` only if there is an escape.
inline std::string_view Unquoted(const Lexer& lexer, std::string_view spelt, Position at, std::string& buffer) {
  using namespace std::string_view_literals;
  const char quote = spelt[0];
  const Lexicon* const lexicon = lexer.vocabulary().lexicon();
  const Escapes escapes = lexicon != nullptr ? lexicon->escapes : Escapes::kBackslash;
  const std::string_view letters = lexicon != nullptr ? "\"`\\nrt'0abfv" : "\"`\\nrt";
  const char escape = escapes == Escapes::kBackslash || escapes == Escapes::kHex ? '\\' : quote;
  spelt = spelt.substr(1, spelt.size() - 2);
  if (spelt.find(escape) == std::string_view::npos) return spelt;
  buffer.clear();
  for (std::size_t i = 0; i < spelt.size(); ++i) {
    if (spelt[i] != escape || i + 1 == spelt.size() || spelt[++i] == quote) {
      buffer += spelt[i];
    } else if (escapes == Escapes::kHex && spelt[i] != '\\') {
      i += Unescape(lexer, StrCat('x', spelt.substr(i, 2)), at, buffer) - 1;
    } else if (const std::size_t simple = letters.find(spelt[i]); simple != std::string_view::npos) {
      buffer += "\"`\\\n\r\t'\0\a\b\f\v"sv[simple];
    } else {
      i += Unescape(lexer, spelt.substr(i), at, buffer);
    }
  }
  return buffer;
}

/// Returns the text of a word or a number, or the contents of a quoted token. The result may point into `buffer`.
REFLIR_INLINE inline std::string_view TokenText(const Lexer& lexer, std::string_view spelt, Position at,
                                                std::string& buffer) {
  const bool is_quoted = lexer.vocabulary().lexicon() != nullptr ? lexer.vocabulary().IsQuote(spelt[0])
                                                                 : spelt[0] == '"' || spelt[0] == '`';
  return is_quoted ? Unquoted(lexer, spelt, at, buffer) : spelt;
}

/// Does the work of NumberOf for a Lexicon, whose numbers may have `+`, `_` and the prefixes `0x`, `0o` and `0b`.
inline Any DeclaredNumber(const Lexer& lexer, const Token& token, bool as_float) {
  const bool is_negative = token.text[0] == '-';
  std::string digits;
  for (const char c : token.text.substr(is_negative || token.text[0] == '+' ? 1 : 0)) {
    if (c != '_') digits += c;
  }
  const int letter = digits.size() > 2 && digits[0] == '0' ? digits[1] | 0x20 : 0;
  const int base = letter == 'x' ? 16 : (letter == 'o' ? 8 : (letter == 'b' ? 2 : 10));
  const char* const end = digits.data() + digits.size();
  std::uint64_t whole = 0;
  const auto [stop, failure] = std::from_chars(digits.data() + (base != 10 ? 2 : 0), end, whole, base);
  const bool is_whole = stop == end && failure == std::errc{};
  if (as_float) {
    const std::optional<double> value = is_whole && base != 10 ? static_cast<double>(whole) : ParseDouble(digits);
    if (!value) lexer.Fail(token.at, Quoted(token.text), " is no number that fits in float64");
    return is_negative ? -*value : *value;
  }
  if (!is_whole || (is_negative && whole > kSignBit)) {
    lexer.Fail(token.at, Quoted(token.text), " is no integer that fits in 64 bits");
  }
  return is_negative ? Any(static_cast<std::int64_t>(0 - whole)) : Any(whole);
}

/// Returns the value of a number token. With `as_float`, an integer token gives a float too.
inline Any NumberOf(const Lexer& lexer, const Token& token, bool as_float) {
  as_float = as_float || token.id == kFloat || token.id == kNegativeFloat;
  if (lexer.vocabulary().lexicon() != nullptr) return DeclaredNumber(lexer, token, as_float);
  // `nan` and `inf`, with or without a sign, are the only numbers that end in a letter.
  if (token.text.ends_with('n')) return {Adopt{}, Any::Kind::kFloat, kNanBits | (token.id == kNan ? 0 : kSignBit)};
  if (token.text.ends_with('f')) return {Adopt{}, Any::Kind::kFloat, kInfinityBits | (token.id == kInf ? 0 : kSignBit)};
  if (as_float) {
    const std::optional<double> value = ParseDouble(token.text);
    if (!value) lexer.Fail(token.at, Quoted(token.text), " does not fit in float64");
    return *value;
  }
  const auto read = [&](auto value) -> Any {
    if (std::from_chars(token.text.data(), token.text.data() + token.text.size(), value).ec != std::errc{}) {
      lexer.Fail(token.at, Quoted(token.text), " does not fit in 64 bits");
    }
    return value;
  };
  return token.id != kNegativeInteger ? read(std::uint64_t{}) : read(std::int64_t{});
}

}  // namespace reflir::detail::text
