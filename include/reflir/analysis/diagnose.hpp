// Finding all that is wrong with a graph.
#pragma once

#include <reflir/source/diagnostics.hpp>
#include <vector>

namespace reflir {

/// For Diagnose, and for passes that verify.
struct DiagnoseOptions {
  /// For a part of a program, whose free variables are bound elsewhere.
  bool allow_free_variables = false;
  /// Look only for variables that are unbound or bound twice.
  bool only_scopes = false;
};

/// Reports, parents first: a variable that is unbound or bound twice, a null in a field that is not `optional`, a
/// number out of bounds, and whatever the `Verify` of a node's type or of an ancestor adds or throws as an Error. A
/// node that holds such a null is not given to Verify. A node without a span gets that of the nearest one above it.
REFLIR_API [[nodiscard]] std::vector<Diagnostic> Diagnose(const ObjectRef& root, DiagnoseOptions options = {});

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/diagnose.ipp>
#endif
