// Diagnostics as text, in the form that compilers and editors share.
#pragma once

#include <iosfwd>
#include <reflir/source/diagnostics.hpp>
#include <string>

namespace reflir {

/// Returns the diagnostic as `file:line:column: error: message`, followed by each note in the same way, with no final
/// newline.
///
///     std::cerr << FormatDiagnostic(diagnostic, {{"main.loops", text}}) << '\n';
///
/// `sources` maps the file names in spans to the files' text. A position in one of those files is shown with its line
/// and a caret. No file is opened, since a span may come from anywhere. A long text is indexed once, so many calls with
/// it take linear time.
REFLIR_API [[nodiscard]] std::string FormatDiagnostic(const Diagnostic& diagnostic,
                                                      const Map<String, String>& sources = {});

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const Diagnostic& diagnostic) {
  return out << FormatDiagnostic(diagnostic);
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/format.ipp>
#endif
