// Positions in a text and classes of token, as an editor has them.
#pragma once

#include <compare>
#include <cstdint>

namespace reflir {

/// A position between two characters. Lines and columns count from 0, as in the Language Server Protocol.
struct TextPosition {
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  friend auto operator<=>(const TextPosition&, const TextPosition&) = default;
};

/// The text from `start` up to, but not including, `end`.
struct TextRange {
  TextPosition start;
  TextPosition end;
  friend bool operator==(const TextRange&, const TextRange&) = default;
};

/// What a column counts: Unicode code points, UTF-16 code units, or bytes of UTF-8.
enum class Columns : std::uint8_t { kCharacters, kUtf16, kBytes };

/// The class of a token, for highlighting. `kName` is a name that is not a variable.
enum class TokenClass : std::uint8_t {
  kComment,
  kKeyword,
  kOperator,
  kNumber,
  kString,
  kType,
  kVariable,
  kName,
  kFunction
};

}  // namespace reflir
