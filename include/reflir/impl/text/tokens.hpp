// Tokens and their positions, and the spelling of words and type keys. lexer.hpp describes the lexer.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <reflir/core/error.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/bytes.hpp>
#include <reflir/impl/node/format_reader.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/utf8.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::text {

/// The version of the text format that the printer writes in a header. The parser also reads version 1.
inline constexpr int kVersion = 2;

/// The classes of token, followed by the literals that have fixed ids. `Literals` numbers the other literals of formats
/// from kFirstOwnLiteral. Code relies on this order, for instance that a negative number follows its positive kind.
enum TokenId : std::uint32_t {
  kEnd,    ///< The end of the text. Some tables also use it for "no token".
  kOther,  ///< Text that is no token of the language. No form accepts it.
  kName,   ///< A word that is no keyword, or anything in backquotes.
  kInteger,
  kNegativeInteger,
  kFloat,
  kNegativeFloat,
  kString,
  kLabel,      ///< $name
  kGeneric,    ///< #key, which begins a node in the generic form, or a directive
  kGroup,      ///< #(, the parenthesis that groups in any language
  kRest,       ///< #{, which begins the fields that `$*` stands for
  kHole,       ///< ?name, a pattern variable, which is a token only in a rule
  kCharacter,  ///< Text between the character quotes of a Lexicon.
  kOpenParen,
  kCloseParen,
  kOpenBracket,
  kCloseBracket,
  kOpenBrace,
  kCloseBrace,
  kComma,
  kSemicolon,
  kMinus,
  kTrue,
  kFalse,
  kNull,
  kInf,
  kNan,
  kFirstOwnLiteral,
};

/// The spellings of the tokens from kOpenParen to kNan.
inline constexpr LeanArray<std::string_view, kFirstOwnLiteral - kOpenParen> kCommonLiterals{
    "(", ")", "[", "]", "{", "}", ",", ";", "-", "true", "false", "null", "inf", "nan"};

/// After `#`, these words are directives. A type with such a key is written with the key in quotes.
inline constexpr LeanArray<std::string_view, 7> kDirectives{"as",     "case",     "some",   "null",
                                                            "reflir", "DataType", "NDArray"};

/// The spelling of one token, with its id.
struct Literal {
  std::string_view text;
  TokenId id;
};

/// Copies a text of kPart to 2 * kPart bytes as two blocks of fixed size, which may overlap.
template <std::size_t kPart>
REFLIR_INLINE inline void CopyEnds(char* to, std::string_view text) {
  std::memcpy(to, text.data(), kPart);
  std::memcpy(to + text.size() - kPart, text.data() + text.size() - kPart, kPart);
}

/// Copies `text` and returns the end of the copy. Most tokens are too short for a call of memcpy to pay.
REFLIR_INLINE inline char* CopyText(char* to, std::string_view text) {
  const std::size_t size = text.size();
  if (size < 4) {
    if (size >= 2) CopyEnds<2>(to, text);
    if (size == 1) *to = text[0];
  } else if (size <= 8) {
    CopyEnds<4>(to, text);
  } else if (size <= 16) {
    CopyEnds<8>(to, text);
  } else {
    std::memcpy(to, text.data(), size);
  }
  return to + size;
}

/// Returns the length in bytes of the word that starts `text`. Any visible non-ASCII character counts as a letter.
inline std::size_t WordLength(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size()) {
    if (IsAsciiWordChar(text[length])) {
      ++length;
      continue;
    }
    if (!IsWordChar(text[length])) break;
    const std::string_view character = text.substr(length, Utf8Length(text.substr(length)));
    if (character.empty() || character == "\xC2\xA0" || HiddenCode(character) != 0) break;
    length += character.size();
  }
  return length;
}

REFLIR_INLINE inline bool IsWord(std::string_view text) {
  return !text.empty() && !IsDigit(text[0]) && WordLength(text) == text.size();
}
inline bool IsNumeral(std::string_view text) {
  for (const char c : text) {
    if (!IsDigit(c)) return false;
  }
  return !text.empty();
}

/// A line and a column, both from 1. Columns count characters, not bytes.
struct Position {
  std::uint32_t line = 0;
  std::uint32_t column = 0;
};

/// Builds a Position as one 64-bit word. If it were stored as two halves, a later copy of the whole would stall on both
/// stores.
REFLIR_INLINE inline Position PositionOf(std::uint32_t line, std::ptrdiff_t column) {
  return std::bit_cast<Position>(line | static_cast<std::uint64_t>(column) << 32);
}

struct Token {
  TokenId id = kEnd;
  Position at;
  std::string_view text;

  [[nodiscard]] bool is_word() const { return id != kEnd && id != kOther && IsWordChar(text[0]) && !IsDigit(text[0]); }
  [[nodiscard]] bool is_number() const {
    return (id >= kInteger && id <= kNegativeFloat) || id == kInf || id == kNan || is_numeral();
  }
  /// Whether the token is an integer without a minus sign, even if a format has made those digits a literal.
  [[nodiscard]] bool is_numeral() const { return id == kInteger || (id >= kFirstOwnLiteral && IsNumeral(text)); }
};

/// Returns the length of the type key, such as `loops.Add`, that starts `text`, or 0. A key is ASCII words and dots.
inline std::size_t KeyLength(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size() && (IsAsciiWordChar(text[length]) || text[length] == '.')) ++length;
  return length != 0 && (IsDigit(text[0]) || text[0] == '.') ? 0 : length;
}

/// Returns `text`, with a space before it if a reader would mistake its first bytes: a zero byte in a string for
/// UTF-16, or a comment or a name for a header or a byte-order mark.
inline std::string WithSafeStart(std::string text, bool may_have_header) {
  const std::string_view start = text;
  if (start.substr(0, 2).find('\0') != std::string_view::npos || start.starts_with("\xEF\xBB\xBF") ||
      (!may_have_header && start.starts_with("#reflir(")))
    text.insert(0, 1, ' ');
  return text;
}

}  // namespace reflir::detail::text
