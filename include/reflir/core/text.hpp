// Building messages: joining values, quoting untrusted names, suggesting the nearest name.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <reflir/core/enum.hpp>
#include <reflir/impl/node/config.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir {
namespace detail {

/// One argument of StrCat, with its type erased. This keeps the formatting code out of every call site.
class TextPiece {
 public:
  template <class T>
    requires(!std::is_array_v<T> && std::is_convertible_v<const T&, std::string_view>)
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

  REFLIR_API void AppendTo(std::string& out) const;

 private:
  enum Kind : std::uint8_t { kText, kUpToNul, kCharacter, kSigned, kUnsigned };

  const char* text_ = nullptr;
  std::uint64_t number_ = 0;  ///< The number or character. For kText, the length of the text.
  Kind kind_ = kText;
};

/// Not std::convertible_to, which instantiates a class for each length of string literal.
template <class T>
concept IsTextPiece = requires(const T& piece, void (*take)(TextPiece)) { take(piece); };

REFLIR_API REFLIR_NOINLINE void AppendPieces(std::string& out, std::initializer_list<TextPiece> pieces);

REFLIR_API REFLIR_NOINLINE std::string JoinPieces(std::initializer_list<TextPiece> pieces);

/// Appends the lowest `digits` hexadecimal digits of `value`, in lower case.
REFLIR_API void AppendHex(std::string& out, std::uint64_t value, int digits);

/// The Levenshtein distance, ignoring the case of ASCII letters.
REFLIR_API std::size_t EditDistance(std::string_view a, std::string_view b);

}  // namespace detail

/// Concatenates strings, characters, integers and the names of enumerators.
///
///     StrCat("axis ", 2, '/', 4);  // "axis 2/4"
template <class... Pieces>
[[nodiscard]] REFLIR_THIN inline std::string StrCat(const Pieces&... pieces) {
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

/// Escapes text so that it is safe to show on a terminal or in a drawing. ASCII control characters and bytes that are
/// not UTF-8 become `\xNN`, and a character that is invisible or reorders text becomes `\uNNNN`. The control characters
/// in `kept` stay as they are.
REFLIR_API [[nodiscard]] REFLIR_COLD std::string Printable(std::string_view text, std::string_view kept = {});

namespace detail {

/// Returns the Printable form of `text` between two `quote` characters. A backslash is put before each `quote` and each
/// backslash inside.
REFLIR_API [[nodiscard]] REFLIR_COLD std::string Enquoted(std::string_view text, char quote);

/// A name in single quotes for a message: printable, and cut when it is very long.
REFLIR_API [[nodiscard]] REFLIR_COLD std::string Quoted(std::string_view name);

/// Returns " (did you mean 'x'?)" for the candidate nearest to `name`, or "" if none is near. A name that only lacks
/// its prefix, as "Add" does for "calc.Add", counts as one edit away.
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

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/text.ipp>
#endif
