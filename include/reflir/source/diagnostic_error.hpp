// The exception that carries diagnostics.
#pragma once

#include <memory>
#include <reflir/source/format.hpp>
#include <string>
#include <vector>

namespace reflir {

/// Thrown when a pass, a lowering or a check has found errors. Its message contains all of them.
class REFLIR_SHARED_TYPE DiagnosticError : public ValueError {
 public:
  REFLIR_API explicit DiagnosticError(std::vector<Diagnostic> diagnostics);

  /// Returns the errors, and the warnings that came with them.
  [[nodiscard]] const std::vector<Diagnostic>& diagnostics() const { return *diagnostics_; }

 private:
  REFLIR_API static std::string Lines(const std::vector<Diagnostic>& diagnostics);

  std::shared_ptr<const std::vector<Diagnostic>> diagnostics_;
};

namespace detail {

REFLIR_API bool HasError(const std::vector<Diagnostic>& diagnostics);

}  // namespace detail
}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/diagnostic_error.ipp>
#endif
