// Converting between pointers into a text, the parser's lines and columns, and an editor's lines and columns.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/lines.hpp>
#include <reflir/text/places.hpp>
#include <string_view>

namespace reflir::detail::text {

/// The last result in each direction is kept, and the next conversion in that line starts from it. So positions that
/// are converted in order take amortised constant time, however long their line is.
class Positions {
 public:
  Positions(std::string_view text, Columns columns) : text_(text), columns_(columns) {}

  /// Returns the byte at an editor's position.
  const char* At(TextPosition place) { return Walk(place.line, place.column, columns_); }
  /// Returns the byte at a parser's position. There both numbers count from 1, and the column counts characters after
  /// any byte-order mark.
  const char* At(std::int64_t line, std::int64_t column) {
    const bool has_mark = line <= 1 && WithoutByteOrderMark(text_).size() != text_.size();
    return Walk(std::max<std::int64_t>(line - 1, 0), std::max<std::int64_t>(column - 1, 0) + (has_mark ? 1 : 0),
                Columns::kCharacters);
  }

  /// Returns the editor's position of a byte.
  TextPosition Of(const char* place) {
    const std::size_t line = CountBefore(Lines(), [&](const char* start) { return start <= place; }) - 1;
    if (last_.line != line || last_.columns != columns_ || last_.place > place || last_.place == nullptr)
      last_ = {line, 0, lines_[line], columns_};
    for (; last_.place != place; ++last_.place) last_.column += WidthOf(*last_.place, columns_);
    return {static_cast<std::uint32_t>(line), static_cast<std::uint32_t>(last_.column)};
  }
  TextRange Of(std::string_view part) { return {Of(part.data()), Of(part.data() + part.size())}; }

  /// Returns the line that contains `place`, without its line ending.
  std::string_view LineAt(const char* place) { return Line(Of(place).line); }

 private:
  /// A position that has been converted.
  struct Known {
    std::size_t line = 0;
    std::size_t column = 0;
    const char* place = nullptr;
    Columns columns{};
  };

  /// Returns the columns that one byte of UTF-8 adds. A character's first byte carries its whole width, except for
  /// kBytes.
  static std::size_t WidthOf(char byte, Columns columns) {
    if (columns == Columns::kBytes) return 1;
    return (byte & 0xC0) == 0x80 ? 0 : (columns == Columns::kUtf16 && (byte & 0xF8) == 0xF0 ? 2 : 1);
  }

  /// Returns the start of each line, which is found on the first call.
  const LeanVector<const char*>& Lines() {
    if (!lines_.empty()) return lines_;
    lines_.push_back(text_.data());
    for (std::size_t i = 0; i < text_.size(); ++i) {
      if (text_[i] == '\n' || (text_[i] == '\r' && text_.substr(i + 1, 1) != "\n")) lines_.push_back(&text_[i] + 1);
    }
    return lines_;
  }

  std::string_view Line(std::size_t line) {
    std::string_view whole(lines_[line], line + 1 < lines_.size() ? lines_[line + 1] : text_.data() + text_.size());
    while (whole.ends_with('\n') || whole.ends_with('\r')) whole.remove_suffix(1);
    return whole;
  }

  /// Returns the byte at a line and a column that count from 0, or the end of the line or the text if they lie beyond
  /// it.
  const char* Walk(std::size_t line, std::size_t column, Columns columns) {
    if (line >= Lines().size()) return text_.data() + text_.size();
    const std::string_view own = Line(line);
    if (sought_.line != line || sought_.columns != columns || sought_.column > column || sought_.place == nullptr)
      sought_ = {line, 0, own.data(), columns};
    const char* const end = own.data() + own.size();
    for (; sought_.place != end && (sought_.column < column || (*sought_.place & 0xC0) == 0x80); ++sought_.place)
      sought_.column += WidthOf(*sought_.place, columns);
    return sought_.place;
  }

  std::string_view text_;
  Columns columns_;
  LeanVector<const char*> lines_;
  Known last_;    ///< The last result of Of.
  Known sought_;  ///< The last result of Walk.
};

}  // namespace reflir::detail::text
