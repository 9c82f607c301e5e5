// Finding a place in a text by its line and column, and showing it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <reflir/core/process_wide.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/utf8.hpp>
#include <reflir/source/span.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail {

/// How many characters an excerpt shows on each side of its column.
inline constexpr std::int64_t kExcerptReach = 100;

inline std::string_view WithoutByteOrderMark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

/// Returns one line of a text, without its line ending. Lines count from 1. If there is no such line, the result has a
/// null `data()`.
inline std::string_view LineOf(std::string_view text, std::int32_t line) {
  for (text = WithoutByteOrderMark(text); line > 1; --line) {
    const std::size_t end = text.find_first_of("\r\n");
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + (text.substr(end, 2) == "\r\n" ? 2 : 1));
  }
  return text.substr(0, text.find_first_of("\r\n"));
}

/// Returns a newline, the source line, and below it a caret at `column` that `~` continues up to the column `end`. A
/// long line is cut to kExcerptReach characters on each side of the caret. Columns count characters, from 1. `line` may
/// start in mid-line at the column `at`, which must not be after the first character to be shown.
inline std::string Excerpt(std::string_view line, std::int64_t column, std::int64_t end = 0, std::int64_t at = 1) {
  std::string shown = column > kExcerptReach + 1 ? "..." : "";
  std::string indent(shown.size(), ' ');
  std::string mark = "^";
  for (; !line.empty() && at <= Max<std::int64_t>(column, 0) + kExcerptReach; ++at) {
    const std::string_view character = line.substr(0, Max<std::size_t>(Utf8Length(line), 1));
    line.remove_prefix(character.size());
    if (at < column - kExcerptReach) continue;
    const std::string printable = Printable(character, "\t");
    shown += printable;
    if (at < column) indent.append(printable == character ? 1 : printable.size(), character == "\t" ? '\t' : ' ');
    if (at > column && at < end) mark.append(printable == character ? 1 : printable.size(), '~');
  }
  return StrCat('\n', shown, line.empty() ? "" : "...", column > 0 ? StrCat('\n', indent, mark) : "");
}

/// An index of a text's lines, with which an excerpt takes a binary search and no scan of the text.
REFLIR_LAZY
class LineIndex {
 public:
  explicit LineIndex(ObjectRef text) : text_(std::move(text)) {
    std::string_view rest = WithoutByteOrderMark(text_.as<StringNode>()->view());
    for (std::int64_t line = 1;; ++line) {
      std::string_view own = rest.substr(0, rest.find_first_of("\r\n"));
      rest.remove_prefix(own.size());
      marks_.push_back({line, 1, own});
      for (std::int64_t column = 1; own.size() > kStride;) {
        own.remove_prefix(Max<std::size_t>(Utf8Length(own), 1));
        if (++column % kStride == 0) marks_.push_back({line, column, own});
      }
      if (rest.empty()) break;
      rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
    }
  }

  [[nodiscard]] const ObjectRef& text() const { return text_; }

  /// Returns the Excerpt for a position, or "" if there is no such line.
  [[nodiscard]] std::string ExcerptAt(std::int64_t line, std::int64_t column, std::int64_t end) const {
    const std::int64_t first = Max<std::int64_t>(column - kExcerptReach, 1);
    const Mark* mark = std::partition_point(marks_.begin(), marks_.end(),
                                            [&](const Mark& one) {
                                              return one.line < line || (one.line == line && one.column <= first);
                                            }) -
                       1;
    return mark->line == line ? Excerpt(mark->rest, column, end, mark->column) : "";
  }

 private:
  static constexpr std::uint8_t kStride = 250;

  /// A position and the rest of its line. There is a mark at the start of each line, and one every kStride characters.
  struct Mark {
    std::int64_t line;
    std::int64_t column;
    std::string_view rest;
  };

  ObjectRef text_;
  LeanVector<Mark> marks_;
};

/// A process-wide cache of the LineIndex of each long text, since diagnostics are formatted one call at a time. A call
/// takes the whole list out with an atomic exchange while it works, so no lock is needed. As it searches, it drops the
/// indices of texts that nobody else holds any more.
REFLIR_LAZY
class LineIndices {
 public:
  static constexpr std::string_view kStateName = "reflir.line_indices";

  /// `line` counts from 1.
  static std::string ExcerptAt(const String& text, std::int32_t line, std::int32_t column, std::int32_t end) {
    constexpr std::size_t kShort = 2048;
    if (text.size() < kShort) {
      const std::string_view found = LineOf(text, line);
      return found.data() != nullptr ? Excerpt(found, column, end) : "";
    }
    std::atomic<List*>& shared = ProcessWide<LineIndices>().list_;
    List* taken = shared.exchange(nullptr);
    Owned list(taken != nullptr ? taken : new List());
    std::string excerpt = Find(*list.get<List>(), text).ExcerptAt(line, column, end);
    delete shared.exchange(static_cast<List*>(list.Release()));
    return excerpt;
  }

 private:
  using List = LeanVector<Owned>;

  static const LineIndex<Late>& Find(List& list, const ObjectRef& text) {
    for (std::size_t i = list.size(); i-- > 0;) {
      const auto& index = *list[i].get<LineIndex<Late>>();
      if (index.text().same_as(text)) return index;
      if (!index.text().unique()) continue;
      std::swap(list[i], list.back());
      list.Drop(1);
    }
    return *list.push_back(Owned(new LineIndex<Late>(text))).template get<LineIndex<Late>>();
  }

  std::atomic<List*> list_{nullptr};
};

}  // namespace reflir::detail
