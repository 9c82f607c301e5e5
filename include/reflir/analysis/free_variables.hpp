// The variables that a term uses and does not define.
#pragma once

#include <reflir/reflect/declare.hpp>
#include <vector>

namespace reflir {

/// Each variable that occurs outside the scopes of its definitions, once, in the order of its first such occurrence.
REFLIR_API [[nodiscard]] std::vector<ObjectRef> FreeVariables(const ObjectRef& root);

/// The free variables of every subterm of a graph, from one pass over it. Closure conversion asks at each function,
/// which would take quadratic time with FreeVariables. It keeps the graph alive, and serves one thread.
class FreeVariableSets {
 public:
  REFLIR_API explicit FreeVariableSets(const ObjectRef& root);

  /// Those that FreeVariables gives, in the order in which the whole graph first has them. It takes time for the
  /// result alone. A node from outside the graph is first analysed in the same way.
  REFLIR_API [[nodiscard]] std::vector<ObjectRef> Of(const ObjectRef& term) const;

 private:
  detail::Owned state_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/free_variables.ipp>
#endif
