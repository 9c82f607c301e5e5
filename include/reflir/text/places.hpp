// Places in a text and kinds of token, as an editor has them.
#pragma once

#include <compare>
#include <cstdint>

namespace reflir {

/// A place between two characters. Both count from 0, as in the Language Server Protocol.
struct TextPosition {
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  friend auto operator<=>(const TextPosition&, const TextPosition&) = default;
};

/// From `start` up to `end`.
struct TextRange {
  TextPosition start;
  TextPosition end;
  friend bool operator==(const TextRange&, const TextRange&) = default;
};

/// What a column counts.
enum class Columns : std::uint8_t { kCharacters, kUtf16, kBytes };

/// What a token is, for its colour. `kName` is a name that is no variable.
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
