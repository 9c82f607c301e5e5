// Diagnostics as text, in the form that compilers and editors share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iosfwd>
#include <reflir/source/diagnostics.hpp>
#include <string>
#include <string_view>

namespace reflir {
namespace detail {

/// Without its line ending. Lines count from 1, and one that is not there has a null `data()`.
inline std::string_view LineOf(std::string_view text, std::int32_t line) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  for (; line > 1; --line) {
    const std::size_t end = text.find_first_of("\r\n");
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + (text.substr(end, 2) == "\r\n" ? 2 : 1));
  }
  return text.substr(0, text.find_first_of("\r\n"));
}

/// The line, cut down to the column's neighbourhood if it is long, and a caret below. Columns count characters.
inline std::string Excerpt(std::string_view line, std::int64_t column) {
  constexpr std::int64_t kReach = 100;
  std::string shown = column > kReach + 1 ? "..." : "";
  std::string indent(shown.size(), ' ');
  for (std::int64_t at = 1; !line.empty() && at <= std::max<std::int64_t>(column, 0) + kReach; ++at) {
    const std::string_view character = line.substr(0, std::max<std::size_t>(Utf8Length(line), 1));
    line.remove_prefix(character.size());
    if (at < column - kReach) continue;
    const std::string printable = Printable(character, "\t");
    shown += printable;
    if (at < column) indent.append(printable == character ? 1 : printable.size(), character == "\t" ? '\t' : ' ');
  }
  return StrCat('\n', shown, line.empty() ? "" : "...", column > 0 ? StrCat('\n', indent, '^') : "");
}

inline std::string Located(const Span& span, std::string_view label, std::string_view message,
                           const Map<String, String>& sources) {
  std::string text = StrCat(label, ": ", Printable(message));
  if (!span.defined() || (span->source.empty() && span->line <= 0)) return text;
  std::string place = span->source.empty() ? "<unknown>" : Printable(span->source);
  if (span->line > 0) {
    place += StrCat(':', span->line, span->column > 0 ? StrCat(':', span->column) : "");
    const std::optional<String> source = sources.Get(span->source);
    const std::string_view line = source ? LineOf(*source, span->line) : std::string_view();
    if (line.data() != nullptr) text += Excerpt(line, span->column);
  }
  return StrCat(place, ": ", text);
}

}  // namespace detail

/// `file:line:column: error: message`, and then each note in the same way, with no final newline. `sources` has the
/// text of files by their names in spans, and a place in one of those is shown with its line and a caret. No file is
/// opened, since a span may come from anywhere.
[[nodiscard]] inline std::string FormatDiagnostic(const Diagnostic& diagnostic,
                                                  const Map<String, String>& sources = {}) {
  const Severity severity = diagnostic.severity;
  const char* label = severity == Severity::kError ? "error" : (severity == Severity::kWarning ? "warning" : "note");
  std::string text = detail::Located(diagnostic.span, label, diagnostic.message, sources);
  for (const DiagnosticNote& note : diagnostic.notes) {
    text += '\n' + detail::Located(note.span, "note", note.message, sources);
  }
  return text;
}

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const Diagnostic& diagnostic) {
  return out << FormatDiagnostic(diagnostic);
}

}  // namespace reflir
