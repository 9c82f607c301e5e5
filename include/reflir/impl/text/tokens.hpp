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
#include <reflir/impl/node/lean_map.hpp>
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

/// Gives each distinct literal its number.
class Literals {
 public:
  Literals() {
    for (const std::string_view text : kCommonLiterals) Intern(text);
  }

  Literal Intern(std::string_view text) {
    auto& entry = ids_.EntryOf(std::string(text));
    if (entry.value == kEnd) entry.value = static_cast<TokenId>(kOpenParen + ids_.size() - 1);
    return {entry.key, entry.value};
  }

 private:
  LeanMap<std::string, TokenId> ids_;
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

/// The keywords and punctuation of one language.
class Lexicon {
 public:
  Lexicon() {
    std::uint32_t id = kOpenParen;
    for (const std::string_view text : kCommonLiterals) Add({text, static_cast<TokenId>(id++)});
  }

  void Add(Literal literal) {
    if (Find(literal.text) != kName) return;
    LeanVector<Literal>& bucket = buckets_[static_cast<unsigned char>(literal.text[0])];
    const auto is_no_shorter = [&](const Literal& other) { return other.text.size() >= literal.text.size(); };
    bucket.insert(bucket.begin() + CountBefore(bucket, is_no_shorter), literal);
    const bool starts_others = IsWordChar(literal.text[0]) || std::string_view("-#?").find(literal.text[0]) < 3;
    singles_[static_cast<unsigned char>(literal.text[0])] =
        bucket[0].text.size() == 1 && !starts_others ? literal.id : kEnd;
    for (std::size_t i = 1; i < literal.text.size() && IsOperatorChar(literal.text[0]); ++i) {
      pairs_.push_back({literal.text[i - 1], literal.text[i]});
    }
  }

  /// The token that this character is, whatever follows it; or else kEnd.
  [[nodiscard]] REFLIR_INLINE TokenId Single(char c) const { return singles_[static_cast<unsigned char>(c)]; }

  /// kName if it is no literal.
  [[nodiscard]] REFLIR_INLINE TokenId Find(std::string_view word) const {
    for (const Literal& literal : buckets_[static_cast<unsigned char>(word[0])]) {
      if (literal.text.size() == word.size() && SameText(literal.text, word)) return literal.id;
    }
    return kName;
  }

  /// The longest punctuation that `text` starts with, or else its first character as kOther.
  [[nodiscard]] REFLIR_INLINE Literal Punctuation(std::string_view text) const {
    for (const Literal& literal : buckets_[static_cast<unsigned char>(text[0])]) {
      if (literal.text.size() == 1 || (text[0] != '#' && text.starts_with(literal.text))) return literal;
    }
    return {text.substr(0, std::max<std::size_t>(Utf8Length(text), 1)), kOther};
  }

  /// Whether punctuation that ends in `left` could run into some that begins with `right`.
  [[nodiscard]] bool Joins(char left, char right) const { return Contains(pairs_, std::array{left, right}); }

 private:
  std::array<LeanVector<Literal>, 256> buckets_;  ///< By first character, the longest first.
  std::array<TokenId, 256> singles_{};
  LeanVector<std::array<char, 2>> pairs_{{'/', '/'}};
};

}  // namespace reflir::detail::text
