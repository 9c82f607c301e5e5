// Defines what <reflir/core/text.hpp> declares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <reflir/core/enum.hpp>
#include <reflir/core/text.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/utf8.hpp>
#include <string>
#include <string_view>

namespace reflir {
namespace detail {

REFLIR_ENGINE void TextPiece::AppendTo(std::string& out) const {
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

REFLIR_ENGINE void AppendPieces(std::string& out, std::initializer_list<TextPiece> pieces) {
  for (const TextPiece& piece : pieces) piece.AppendTo(out);
}

REFLIR_ENGINE std::string JoinPieces(std::initializer_list<TextPiece> pieces) {
  std::string text;
  AppendPieces(text, pieces);
  return text;
}

REFLIR_ENGINE void AppendHex(std::string& out, std::uint64_t value, int digits) {
  while (digits-- > 0) AppendPieces(out, {"0123456789abcdef"[(value >> (4 * digits)) & 15]});
}

REFLIR_ENGINE std::size_t EditDistance(std::string_view a, std::string_view b) {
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

REFLIR_ENGINE std::string Printable(std::string_view text, std::string_view kept) {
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

REFLIR_ENGINE std::string Enquoted(std::string_view text, char quote) {
  std::string escaped;
  for (const char c : text) {
    const std::size_t control = std::string_view("\n\r\t").find(c);
    const bool is_escaped = c == quote || c == '\\' || control != std::string_view::npos;
    AppendPieces(escaped, {is_escaped ? "\\" : "", control != std::string_view::npos ? "nrt"[control] : c});
  }
  return StrCat(quote, Printable(escaped), quote);
}

REFLIR_ENGINE std::string Quoted(std::string_view name) {
  constexpr std::size_t kLongest = 200;
  return Enquoted(StrCat(name.substr(0, kLongest), name.size() > kLongest ? "..." : ""), '\'');
}

}  // namespace detail
}  // namespace reflir
