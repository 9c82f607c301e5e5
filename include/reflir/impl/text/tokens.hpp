// The tokens of the text, and how names and strings are spelt.
#pragma once

#include <algorithm>
#include <array>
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

inline constexpr int kVersion = 2;

/// The literals of formats are numbered on from these.
enum TokenId : std::uint32_t {
  kEnd,
  kOther,
  kName,  ///< A word that is no keyword, or anything in backquotes.
  kInteger,
  kNegativeInteger,
  kFloat,
  kNegativeFloat,
  kString,
  kLabel,    ///< $name
  kGeneric,  ///< #key
  kGroup,    ///< #(
  kRest,     ///< #{
  kHole,     ///< ?name, only in a rule
  kCharacter,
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

inline constexpr std::array<std::string_view, kFirstOwnLiteral - kOpenParen> kCommonLiterals{
    "(", ")", "[", "]", "{", "}", ",", ";", "-", "true", "false", "null", "inf", "nan"};

/// After `#`, these mean something else than a type of that key.
inline constexpr std::array<std::string_view, 7> kDirectives{"as",     "case",     "some",   "null",
                                                             "reflir", "DataType", "NDArray"};

struct Literal {
  std::string_view text;
  TokenId id;
};

template <std::size_t kPart>
REFLIR_INLINE inline void CopyEnds(char* to, std::string_view text) {
  std::memcpy(to, text.data(), kPart);
  std::memcpy(to + text.size() - kPart, text.data() + text.size() - kPart, kPart);
}

/// Most tokens are too short for a call of memcpy to pay. Returns the end of the copy.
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

/// The length of the word at the start of `text`. Beyond ASCII, any character that shows counts as a letter.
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

/// The length of the type key, which is words and dots, at the start of `text`.
inline std::size_t KeyLength(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size() && (IsAsciiWordChar(text[length]) || text[length] == '.')) ++length;
  return length != 0 && (IsDigit(text[0]) || text[0] == '.') ? 0 : length;
}

}  // namespace reflir::detail::text
