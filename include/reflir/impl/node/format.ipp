// Defines what <reflir/source/format.hpp> declares.
#pragma once

#include <iosfwd>
#include <optional>
#include <reflir/impl/node/lines.hpp>
#include <reflir/source/diagnostics.hpp>
#include <reflir/source/format.hpp>
#include <string>
#include <string_view>

namespace reflir {
namespace detail {

REFLIR_LAZY std::string Located(const Span& span, std::string_view label, std::string_view message,
                                const Map<String, String>& sources) {
  std::string text = StrCat(label, ": ", Printable(message));
  if (!span.defined() || (span->source.empty() && span->line <= 0)) return text;
  std::string place = span->source.empty() ? "<unknown>" : Printable(span->source);
  if (span->line > 0) {
    place += StrCat(':', span->line, span->column > 0 ? StrCat(':', span->column) : "");
    const std::optional<String> source = sources.Get(span->source);
    const std::int32_t end = span->end_line > span->line ? INT32_MAX : span->end_column;
    if (source) text += LineIndices<>::ExcerptAt(*source, span->line, span->column, end);
  }
  return StrCat(place, ": ", text);
}

}  // namespace detail

REFLIR_ENGINE std::string FormatDiagnostic(const Diagnostic& diagnostic, const Map<String, String>& sources) {
  const Severity severity = diagnostic.severity;
  const char* label = severity == Severity::kError ? "error" : (severity == Severity::kWarning ? "warning" : "note");
  std::string text = detail::Located(diagnostic.span, label, diagnostic.message, sources);
  for (const DiagnosticNote& note : diagnostic.notes) {
    text += '\n' + detail::Located(note.span, "note", note.message, sources);
  }
  return text;
}

}  // namespace reflir
