// The variables that a term uses and does not define.
#pragma once

#include <reflir/reflect/declare.hpp>
#include <vector>

namespace reflir {

/// Each variable that occurs outside the scopes of its definitions, once, in the order of its first such occurrence.
REFLIR_API [[nodiscard]] std::vector<ObjectRef> FreeVariables(const ObjectRef& root);

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/free_variables.ipp>
#endif
