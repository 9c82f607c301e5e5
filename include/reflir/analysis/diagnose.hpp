// Finding all that is wrong with a graph.
#pragma once

#include <reflir/source/diagnostics.hpp>
#include <vector>

namespace reflir {

/// Options for Diagnose, and for passes that verify.
struct DiagnoseOptions {
  /// Does not report unbound variables. Use it for a part of a program, whose free variables are bound elsewhere.
  bool allow_free_variables = false;
  /// Look only for variables that are unbound or bound twice.
  bool only_scopes = false;
};

/// Checks a graph, and returns all its problems, those of parents first.
///
///     for (const Diagnostic& problem : Diagnose(root)) std::cerr << problem.message << '\n';
///
/// It reports a variable that is unbound or bound twice, a null in a field that is not `optional`, and a number out of
/// bounds. It also reports whatever the `Verify` of a node's type or of an ancestor adds, or throws as an Error. Verify
/// is not called for a node with such a null. A node without a span is reported at the nearest span above it.
REFLIR_API [[nodiscard]] std::vector<Diagnostic> Diagnose(const ObjectRef& root, DiagnoseOptions options = {});

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/diagnose.ipp>
#endif
