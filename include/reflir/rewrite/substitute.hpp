// Replacing variables, with their scopes in mind.
#pragma once

#include <reflir/analysis/free_variables.hpp>
#include <reflir/reflect/register.hpp>

namespace reflir {
namespace detail {

REFLIR_API ObjectRef WithFreeReplaced(const ObjectRef& root, const Map<ObjectRef, ObjectRef>& replacements);
REFLIR_API ObjectRef WithNewBinders(const ObjectRef& root);

}  // namespace detail

/// Replaces the free occurrences of each key by its value, all at once. A binder that would capture a variable of a
/// replacement gets a new one, as does a binder whose variable's own fields change. Untouched nodes are reused. Throws
/// a TypeError if a key is no variable, or if a replacement does not fit its field.
template <class T>
[[nodiscard]] Ref<T> SubstituteFree(const Ref<T>& root, const Map<ObjectRef, ObjectRef>& replacements) {
  return Downcast<T>(detail::WithFreeReplaced(root, replacements));
}

/// An equal graph in which each binder has a new variable, so that it can stand beside the original. A binder that is
/// shared stays so. What the root hands up to an enclosing node keeps its variable.
template <class T>
[[nodiscard]] Ref<T> RenewBinders(const Ref<T>& root) {
  return Downcast<T>(detail::WithNewBinders(root));
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/rules/substitute.ipp>
#endif
