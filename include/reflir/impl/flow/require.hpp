// Throwing what the checks find.
#pragma once

#include <reflir/impl/flow/checks.hpp>
#include <reflir/pass/any_pass.hpp>

namespace reflir::detail::flow {

/// Throws a DiagnosticError if `check(checks)` finds any.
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
