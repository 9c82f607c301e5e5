// Building messages: joining values, quoting untrusted names, suggesting the nearest name.
#pragma once

#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <reflir/core/enum.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace reflir {
namespace detail {

/// One argument of StrCat. It keeps the formatting code out of every call site.
class TextPiece {
 public:
  template <std::convertible_to<std::string_view> T>
  TextPiece(const T& text) : TextPiece(std::string_view(text)) {}
  TextPiece(std::string_view text) : text_(text.data()), number_(text.size()) {}
  TextPiece(const char* text) : text_(text), kind_(kUpToNul) {}
  template <std::integral T>
  TextPiece(T number)
      : number_(static_cast<std::uint64_t>(number)),  // NOLINT(bugprone-signed-char-misuse)
        kind_(std::same_as<T, char> ? kCharacter : (std::is_signed_v<T> ? kSigned : kUnsigned)) {}
  template <class T>
    requires std::is_enum_v<T>
  TextPiece(T value) : TextPiece(EnumName(value)) {
    if (number_ == 0) *this = TextPiece(+static_cast<std::underlying_type_t<T>>(value));
  }

  void AppendTo(std::string& out) const {
    char digits[21];
    char* const end = digits + sizeof digits;
    char* first = end;
    if (kind_ == kCharacter) {
      *--first = static_cast<char>(number_);
    } else if (kind_ >= kSigned) {
      const bool negative = kind_ == kSigned && static_cast<std::int64_t>(number_) < 0;
      for (std::uint64_t rest = negative ? 0 - number_ : number_; rest != 0 || first == end; rest /= 10) {
        *--first = static_cast<char>('0' + rest % 10);
      }
      if (negative) *--first = '-';
    }
    const std::size_t size = kind_ == kUpToNul ? std::char_traits<char>::length(text_) : number_;
    out.append(first != end ? first : text_, first != end ? end - first : size);
  }

 private:
  enum Kind : std::uint8_t { kText, kUpToNul, kCharacter, kSigned, kUnsigned };

  const char* text_ = nullptr;
  std::uint64_t number_ = 0;  ///< Or the size of the text.
  Kind kind_ = kText;
};

REFLIR_NOINLINE inline void AppendPieces(std::string& out, std::initializer_list<TextPiece> pieces) {
  for (const TextPiece& piece : pieces) piece.AppendTo(out);
}

REFLIR_NOINLINE inline std::string JoinPieces(std::initializer_list<TextPiece> pieces) {
  std::string text;
  AppendPieces(text, pieces);
  return text;
}

/// The length of the well-formed UTF-8 character that starts `text`, or 0.
inline std::size_t Utf8Length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  const std::size_t length = lead >= 0xF0 ? 4 : (lead >= 0xE0 ? 3 : 2);
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  const bool overlong = (lead == 0xE0 && byte(1) < 0xA0) || (lead == 0xF0 && byte(1) < 0x90);
  const bool no_character = (lead == 0xED && byte(1) > 0x9F) || (lead == 0xF4 && byte(1) > 0x8F);
  return overlong || no_character ? 0 : length;
}

inline void AppendHex(std::string& out, std::uint64_t value, int digits) {
  while (digits-- > 0) AppendPieces(out, {"0123456789abcdef"[(value >> (4 * digits)) & 15]});
}

inline std::size_t EditDistance(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  const LeanVector<std::size_t> row(b.size() + 1);
  for (std::size_t j = 0; j < row.size(); ++j) row[j] = j;
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replace = diagonal + (lower(letter) == lower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      const std::size_t insert = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
      row[j] = replace < insert ? replace : insert;
    }
  }
  return row.back();
}

}  // namespace detail

/// Joins strings, characters, integers and the names of enumerators.
template <class... Pieces>
[[nodiscard]] std::string StrCat(const Pieces&... pieces) {
  return detail::JoinPieces({detail::TextPiece(pieces)...});
}

/// Joins `format(item)` for each item, with ", " between them.
template <class Range, class Format>
[[nodiscard]] std::string StrJoin(const Range& items, Format format) {
  std::string text;
  const char* separator = "";
  for (const auto& item : items) {
    detail::AppendPieces(text, {separator, detail::TextPiece(format(item))});
    separator = ", ";
  }
  return text;
}

template <class Range>
[[nodiscard]] std::string StrJoin(const Range& items) {
  return StrJoin(items, [](const auto& item) -> const auto& { return item; });
}

namespace detail {

/// The code of a well-formed character that would not show as text, or else 0: a control beyond ASCII, or one that
/// is invisible, breaks the line, reorders what follows, or cannot stand in XML. All of them fit in 16 bits.
inline std::uint32_t HiddenCode(std::string_view character) {
  if (character.size() != 2 && character.size() != 3) return 0;
  std::uint32_t code = character[0] & (character.size() == 2 ? 0x1F : 0x0F);
  for (std::size_t i = 1; i < character.size(); ++i) code = code << 6 | (character[i] & 0x3F);
  const bool hidden = code < 0xA0 || code == 0x61C || (code >= 0x200B && code <= 0x200F) ||
                      (code >= 0x2028 && code <= 0x202E) || (code >= 0x2060 && code <= 0x206F) || code == 0xFEFF ||
                      (code >= 0xFFF9 && code != 0xFFFC && code != 0xFFFD);
  return hidden ? code : 0;
}

}  // namespace detail

/// Text that is safe on a terminal and in a drawing. ASCII's controls and bytes that are not UTF-8 become `\xNN`,
/// and a character that is invisible or reorders text becomes `\uNNNN`. The controls in `kept` stay as they are.
[[nodiscard]] REFLIR_COLD inline std::string Printable(std::string_view text, std::string_view kept = {}) {
  std::string out;
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text[0]);
    const std::size_t length = detail::Utf8Length(text);
    if (length == 0 || ((byte < 0x20 || byte == 0x7F) && kept.find(text[0]) == std::string_view::npos)) {
      detail::AppendPieces(out, {"\\x"});
      detail::AppendHex(out, byte, 2);
    } else if (const std::uint32_t code = detail::HiddenCode({text.data(), length})) {
      detail::AppendPieces(out, {"\\u"});
      detail::AppendHex(out, code, 4);
    } else {
      detail::AppendPieces(out, {std::string_view(text.data(), length)});
    }
    text.remove_prefix(length != 0 ? length : 1);
  }
  return out;
}

namespace detail {

/// A name in single quotes for a message: printable, and cut when it is very long.
[[nodiscard]] REFLIR_COLD inline std::string Quoted(std::string_view name) {
  constexpr std::size_t kLongest = 200;
  return StrCat('\'', Printable(name.substr(0, kLongest)), name.size() > kLongest ? "...'" : "'");
}

/// " (did you mean 'x'?)" for the candidate nearest to `name`, or "" when none is near.
template <class Names = std::vector<std::string_view>>
[[nodiscard]] REFLIR_COLD std::string Suggestion(std::string_view name, const Names& candidates) {
  if (name.size() > 200) return {};
  std::size_t best = (name.size() > 4 ? name.size() / 2 : 2) + 1;
  std::string_view nearest;
  for (const std::string_view candidate : candidates) {
    const bool lacks_prefix = candidate.ends_with(StrCat('.', name));
    const std::size_t distance = lacks_prefix ? 1 : EditDistance(name, candidate);
    if (distance < best || (distance == best && candidate < nearest)) {
      best = distance;
      nearest = candidate;
    }
  }
  return nearest.empty() ? StrCat() : StrCat(" (did you mean ", Quoted(nearest), "?)");
}

}  // namespace detail

}  // namespace reflir
