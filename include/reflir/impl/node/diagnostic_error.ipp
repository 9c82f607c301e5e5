// Defines what <reflir/source/diagnostic_error.hpp> declares.
#pragma once

#include <memory>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/shared.hpp>
#include <reflir/source/diagnostic_error.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir {

REFLIR_ENGINE DiagnosticError::DiagnosticError(std::vector<Diagnostic> diagnostics)
    : ValueError(Lines(diagnostics)),
      diagnostics_(detail::Shared(new const std::vector<Diagnostic>(std::move(diagnostics)))) {}

REFLIR_ENGINE std::string DiagnosticError::Lines(const std::vector<Diagnostic>& diagnostics) {
  std::string text;
  for (const Diagnostic& one : diagnostics) text += (text.empty() ? "" : "\n") + FormatDiagnostic(one);
  return text;
}

namespace detail {

REFLIR_ENGINE bool HasError(const std::vector<Diagnostic>& diagnostics) {
  return AnyOf(diagnostics, [](const Diagnostic& one) { return one.severity == Severity::kError; });
}

}  // namespace detail
}  // namespace reflir
