// The variables that a term uses and does not define.
#pragma once

#include <reflir/reflect/declare.hpp>
#include <vector>

namespace reflir {

/// Returns the variables that occur outside the scopes of their definitions. Each is listed once, in the order of its
/// first such occurrence.
///
///     FreeVariables(Make<Let>(y, x, Make<Add>(y, z)));  // {x, z}, for `let y = x in y + z`.
///
/// If the root is a single statement, the variables that it declares for later statements are not reported as free.
REFLIR_API [[nodiscard]] std::vector<ObjectRef> FreeVariables(const ObjectRef& root);

/// The free variables of every subterm of a graph, from one pass over it. Use it to ask about many nested terms, as
/// closure conversion does, which would take quadratic time with FreeVariables. It keeps the graph alive, and only one
/// thread may use it.
class FreeVariableSets {
 public:
  REFLIR_API explicit FreeVariableSets(const ObjectRef& root);

  /// Returns the same variables as `FreeVariables(term)`, but in the order in which they first appear in the whole
  /// graph. The time depends only on the size of the result. A term from outside the graph is analysed first.
  REFLIR_API [[nodiscard]] std::vector<ObjectRef> Of(const ObjectRef& term) const;

 private:
  detail::Owned state_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/free_variables.ipp>
#endif
