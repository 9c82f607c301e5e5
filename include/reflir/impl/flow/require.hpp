// Runs checks from checks.hpp, and throws their errors as an exception.
#pragma once

#include <reflir/impl/flow/checks.hpp>
#include <reflir/pass/any_pass.hpp>

namespace reflir::detail::flow {

/// Calls `check(checks)`, and throws a DiagnosticError if that reports any error.
template <class Check>
void Require(const Body& body, Check check) {
  Diagnostics diagnostics;
  Checks checks(body, diagnostics);
  check(checks);
  if (std::vector<Diagnostic> found = diagnostics.Take(); !found.empty()) throw DiagnosticError(std::move(found));
}

inline void RequireJumps(const Body& body) {
  Require(body, [](Checks& checks) { checks.Jumps(true); });
}

}  // namespace reflir::detail::flow
