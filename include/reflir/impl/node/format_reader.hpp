// Splitting the format of a Syntax into its parts, at compile time or at run time.
//
// FormatReader is a lexer for formats, whose notation docs/guides/text.md describes. It reads
// `$name($args*", ") $(: $type)?` as:
//
//     kField name, kLiteral (, kField args with the separator ", ", kLiteral ),
//     kOpenGroup, kLiteral :, kField type, kCloseGroup
//
// CheckFormat runs the same lexer to find the mistakes in a format.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <string_view>
#include <utility>

namespace reflir::detail {

/// For each byte: 1 for ASCII's letters, digits and underscore, 2 beyond ASCII, and 4 for an operator's characters.
inline constexpr std::array<std::uint8_t, 256> kCharClasses = [] {
  std::array<std::uint8_t, 256> classes{};
  std::uint8_t* const of = classes.data();
  for (int c = 0x80; c < 0x100; ++c) of[c] = 2;
  for (int i = 0; i < 26; ++i) of['a' + i] = of['A' + i] = of['0' + i % 10] = of[+'_'] = 1;
  for (const char* c = "!%&*+-./:<=>?@\\^|~"; *c != 0; ++c) of[+*c] = 4;
  return classes;
}();

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsAsciiWordChar(char c) { return kCharClasses[static_cast<unsigned char>(c)] == 1; }
constexpr bool IsWordChar(char c) { return (kCharClasses[static_cast<unsigned char>(c)] & 3) != 0; }
/// A run of these is one token. Any other punctuation is a token by itself.
constexpr bool IsOperatorChar(char c) { return kCharClasses[static_cast<unsigned char>(c)] == 4; }

enum class FormatProblem : std::uint8_t { kNone, kUnknownField, kRepeatedField, kEmpty, kBadGroup, kReserved };

struct FormatPart {
  /// kLine is a newline, kQuotedField is `"$name"`, and kRest is `$*`. kOpenGroup and kCloseGroup are `$(` and `)?`.
  /// kReserved is text that a format may not have outside backquotes.
  enum Kind : std::uint8_t { kEnd, kLiteral, kLine, kField, kQuotedField, kRest, kOpenGroup, kCloseGroup, kReserved };

  Kind kind = kEnd;
  /// A literal, or a field's name.
  std::string_view text{};
  bool space_before = false;
  /// For `$items*", "`, `$items+" "` and `$items*2", "`.
  bool has_separator = false;
  std::string_view separator{};
  std::uint32_t least = 0;  ///< The least number of items.

  [[nodiscard]] constexpr bool is_field() const { return kind == kField || kind == kQuotedField; }
};

class FormatReader {
 public:
  constexpr explicit FormatReader(std::string_view format) : text_(format.data()), size_(format.size()) {}

  constexpr FormatPart Next() {
    const std::size_t before = next_;
    while (At(0) == ' ' || At(0) == '\t') ++next_;
    const bool space = next_ != before;
    FormatPart part = Read();
    part.space_before = space;
    return part;
  }

 private:
  [[nodiscard]] constexpr char At(std::size_t ahead) const { return next_ + ahead < size_ ? text_[next_ + ahead] : 0; }

  constexpr FormatPart Take(FormatPart::Kind kind, std::size_t length) {
    next_ += length;
    return {kind, {text_ + next_ - length, length}};
  }

  constexpr std::size_t EndOfRun(std::size_t from, bool (*belongs)(char)) const {
    while (belongs(At(from))) ++from;
    return from;
  }

  /// The offset of the quote that closes the one at `first`, or 0 if there is none. Both count from the current
  /// position.
  [[nodiscard]] constexpr std::size_t EndOfQuote(std::size_t first) const {
    std::size_t end = first + 1;
    while (At(end) != 0 && At(end) != At(first)) ++end;
    return At(end) != 0 ? end : 0;
  }

  constexpr FormatPart Read() {
    const char c = At(0);
    if (next_ >= size_) return {};
    if (c == '$') return AfterDollar();
    if (c == '"' && At(1) == '$' && IsAsciiWordChar(At(2)) && At(EndOfRun(2, &IsAsciiWordChar)) == '"') {
      next_ += 2;
      const FormatPart field = Take(FormatPart::kQuotedField, EndOfRun(0, &IsAsciiWordChar));
      ++next_;
      return field;
    }
    if (c == '\n') return Take(FormatPart::kLine, 1);
    if (c == ')' && At(1) == '?' && Exchange(in_group_, false)) return Take(FormatPart::kCloseGroup, 2);
    if (IsDigit(c)) return Take(FormatPart::kLiteral, EndOfRun(1, &IsDigit));
    if (const std::size_t end = c == '`' ? EndOfQuote(0) : 0; end > 1) {
      const FormatPart quoted = Take(FormatPart::kLiteral, end + 1);
      return {FormatPart::kLiteral, {quoted.text.data() + 1, end - 1}};
    }
    if (c == '"' || c == '`' || (!IsWordChar(c) && c < ' ')) return Take(FormatPart::kReserved, 1);
    if (IsWordChar(c) || (c == '#' && IsAsciiWordChar(At(1)) && !IsDigit(At(1)))) {
      return Take(FormatPart::kLiteral, EndOfRun(1, &IsWordChar));
    }
    const std::size_t length = IsOperatorChar(c) ? EndOfRun(1, &IsOperatorChar) : 1;
    for (std::size_t i = 1; i < length; ++i) {
      if (At(i - 1) == '/' && At(i) == '/') return Take(FormatPart::kReserved, length);
    }
    return Take(FormatPart::kLiteral, length);
  }

  constexpr FormatPart AfterDollar() {
    if (At(1) == '*') return Take(FormatPart::kRest, 2);
    if (At(1) == '(') {
      in_group_ = true;
      return Take(FormatPart::kOpenGroup, 2);
    }
    if (!IsAsciiWordChar(At(1))) return Take(FormatPart::kReserved, 1);
    ++next_;
    FormatPart field = Take(FormatPart::kField, EndOfRun(0, &IsAsciiWordChar));
    const std::size_t quote = At(0) == '*' ? EndOfRun(1, &IsDigit) : 1;
    if ((At(0) != '*' && At(0) != '+') || At(quote) != '"' || At(quote + 1) == '$' || quote > 9) return field;
    const std::size_t end = EndOfQuote(quote);
    if (end == 0) return field;
    field.has_separator = true;
    field.separator = {text_ + next_ + quote + 1, end - quote - 1};
    field.least = At(0) == '+' ? 1 : 0;
    for (std::size_t i = 1; i < quote; ++i) field.least = 10 * field.least + static_cast<std::uint32_t>(At(i) - '0');
    next_ += end + 1;
    return field;
  }

  const char* text_;
  std::size_t size_;
  std::size_t next_ = 0;
  bool in_group_ = false;
};

struct FormatVerdict {
  FormatProblem problem = FormatProblem::kNone;
  std::string_view culprit{};
};

/// Returns the first problem in a format, if there is one. `has_field(name)` says whether the type has such a field.
template <class HasField>
constexpr FormatVerdict CheckFormat(std::string_view format, std::string_view label, HasField has_field) {
  using enum FormatProblem;
  bool in_group = false;
  bool group_has_field = false;
  bool is_empty = true;
  FormatReader reader(format);
  for (FormatPart part = reader.Next(); part.kind != FormatPart::kEnd; part = reader.Next()) {
    if (part.kind == FormatPart::kReserved) return {kReserved, part.text};
    if (part.kind == FormatPart::kOpenGroup || part.kind == FormatPart::kCloseGroup) {
      if (part.kind == FormatPart::kOpenGroup ? in_group : !group_has_field) return {kBadGroup, part.text};
      in_group = !in_group;
      group_has_field = false;
    }
    is_empty = is_empty && part.kind != FormatPart::kLiteral && !part.is_field();
    if (!part.is_field() && part.kind != FormatPart::kRest) continue;
    if (part.is_field() && !has_field(part.text)) return {kUnknownField, part.text};
    group_has_field = true;
    FormatReader later = reader;
    for (FormatPart other = later.Next(); other.kind != FormatPart::kEnd; other = later.Next()) {
      if (other.kind != FormatPart::kLiteral && other.text == part.text) return {kRepeatedField, part.text};
    }
  }
  if (in_group) return {kBadGroup, "$("};
  if (!label.empty() && !has_field(label)) return {kUnknownField, label};
  return {is_empty ? kEmpty : kNone};
}

}  // namespace reflir::detail
