// Diagnostics as text, in the form that compilers and editors share.
#pragma once

#include <iosfwd>
#include <reflir/impl/node/lines.hpp>
#include <reflir/source/diagnostics.hpp>
#include <string>
#include <string_view>

namespace reflir {
namespace detail {

inline std::string Located(const Span& span, std::string_view label, std::string_view message,
                           const Map<String, String>& sources) {
  std::string text = StrCat(label, ": ", Printable(message));
  if (!span.defined() || (span->source.empty() && span->line <= 0)) return text;
  std::string place = span->source.empty() ? "<unknown>" : Printable(span->source);
  if (span->line > 0) {
    place += StrCat(':', span->line, span->column > 0 ? StrCat(':', span->column) : "");
    const std::optional<String> source = sources.Get(span->source);
    if (source) text += LineIndices<>::ExcerptAt(*source, span->line, span->column);
  }
  return StrCat(place, ": ", text);
}

}  // namespace detail

/// `file:line:column: error: message`, and then each note in the same way, with no final newline. `sources` has the
/// text of files by their names in spans, and a place in one of those is shown with its line and a caret. No file is
/// opened, since a span may come from anywhere. A long text is indexed once, so many calls with it take linear time.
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
