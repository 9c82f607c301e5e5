// Decoding a text file as editors save it, and describing positions in it for messages.
#pragma once

#include <cerrno>
#include <charconv>
#include <clocale>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <reflir/core/error.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/floats.hpp>
#include <reflir/impl/node/utf8.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

inline void AppendUtf8(std::string& out, std::uint32_t code) {
  const int extra = code < 0x80 ? 0 : (code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3));
  constexpr LeanArray<std::uint32_t, 4> kLead{0, 0xC0, 0xE0, 0xF0};
  out += static_cast<char>(kLead[extra] | code >> (6 * extra));
  for (int i = extra; i-- > 0;) out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

inline bool IsSurrogate(std::uint32_t unit) { return unit >= 0xD800 && unit < 0xE000; }

/// The character that two UTF-16 surrogates make, or 0 if they are no pair.
inline std::uint32_t JoinSurrogates(std::uint32_t high, std::uint32_t low) {
  const bool pair = high >> 10 == 0xD800 >> 10 && low >> 10 == 0xDC00 >> 10;
  return pair ? 0x10000 + ((high & 0x3FF) << 10) + (low & 0x3FF) : 0;
}

/// Parses all of `text` as a decimal number, whatever the locale. Returns std::nullopt if it is malformed or too large.
inline std::optional<double> ParseDouble(std::string_view text) {
  double value = 0;
#ifdef __cpp_lib_to_chars
  const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure == std::errc{} && stop == text.data() + text.size()) return value;
#endif
  // The fallback for a library without std::from_chars for doubles, and for numbers so small that from_chars calls them
  // out of range.
  std::string copy(text);
  if (const std::size_t point = copy.find('.'); point != std::string::npos)
    copy[point] = *std::localeconv()->decimal_point;
  char* end = nullptr;
  value = std::strtod(copy.c_str(), &end);
  if (copy.empty() || end != copy.c_str() + copy.size() || !IsFinite(value)) return std::nullopt;
  return value;
}

/// FormatFloat for a reader that parses a double and then narrows it. For a few floats, that double rounding of the
/// shortest text gives the wrong float, and those are written with a double's digits.
inline std::string SpellFloat(double value, bool single) {
  std::string text = FormatFloat(value, single);
  const bool is_wrong =
      single && IsFinite(value) && BitsOf(Widen(Narrow(ParseDouble(text).value_or(0)))) != BitsOf(value);
  return is_wrong ? FormatFloat(value) : text;
}

/// The text of a file in UTF-8, without a byte-order mark. UTF-16 with a byte-order mark, as Windows tools write it, is
/// converted.
class TextSource {
 public:
  static constexpr const char* kEncodings = "text must be UTF-8, or UTF-16 with a byte-order mark";

  /// `bytes` must outlive this. Throws a ValueError for a Git LFS pointer, and for UTF-16 that is broken or unmarked.
  explicit TextSource(std::string_view bytes) : text_(bytes) {
    if (bytes.starts_with("\xFF\xFE")) FromUtf16(0);
    if (bytes.starts_with("\xFE\xFF")) FromUtf16(1);
    if (text_.substr(0, 2).find('\0') != std::string_view::npos) {
      throw ValueError("the text starts with ", Quoted(text_.substr(0, 4)), "; ", kEncodings);
    }
    while (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
    RefuseLfsPointer(text_);
  }
  TextSource(const TextSource&) = delete;
  TextSource& operator=(const TextSource&) = delete;
  ~TextSource() = default;

  static void RefuseLfsPointer(std::string_view bytes) {
    if (bytes.starts_with("version https://git-lfs")) {
      throw ValueError("this is a Git LFS pointer, not the file itself; fetch it with 'git lfs pull'");
    }
  }

  [[nodiscard]] std::string_view text() const { return text_; }

  /// Whether a line ends at `offset`, with LF, the end of CRLF, or a lone CR.
  [[nodiscard]] bool EndsLine(std::size_t offset) const {
    return text_[offset] == '\n' || (text_[offset] == '\r' && text_.substr(offset + 1, 1) != "\n");
  }

  /// "line 3, column 14", counted from 1.
  [[nodiscard]] std::string LineAndColumn(std::size_t offset) const {
    std::size_t line = 1;
    std::size_t column = 1;
    for (std::size_t i = 0; i < Min(offset, text_.size()); ++i) {
      if (EndsLine(i)) {
        ++line;
        column = 1;
      } else if ((text_[i] & 0xC0) != 0x80) {
        ++column;
      }
    }
    return StrCat("line ", line, ", column ", column);
  }

  /// The character at `offset`, for a message.
  [[nodiscard]] std::string Found(std::size_t offset) const {
    if (offset >= text_.size()) return "the end of the file";
    return Quoted(text_.substr(offset, Max<std::size_t>(1, Utf8Length(text_.substr(offset)))));
  }

 private:
  /// `low` is the position of the low byte in each pair.
  void FromUtf16(std::size_t low) {
    const auto unit = [&](std::size_t i) -> std::uint32_t {
      if (i + 1 >= text_.size()) throw ValueError("the UTF-16 text ends in the middle of a character");
      return static_cast<unsigned char>(text_[i + low]) | static_cast<unsigned char>(text_[i + 1 - low]) << 8;
    };
    for (std::size_t i = 0; i < text_.size(); i += 2) {
      std::uint32_t code = unit(i);
      if (IsSurrogate(code)) {
        code = JoinSurrogates(code, unit(i += 2));
        if (code == 0) throw ValueError("the UTF-16 text has half a character at byte ", i - 2);
      }
      AppendUtf8(converted_, code);
    }
    text_ = converted_;
  }

  std::string converted_;
  std::string_view text_;
};

}  // namespace reflir::detail
