// Replacing variables, with their scopes in mind.
#pragma once

#include <reflir/analysis/free_variables.hpp>
#include <reflir/reflect/register.hpp>

namespace reflir {
namespace detail {

REFLIR_API ObjectRef WithFreeReplaced(const ObjectRef& root, const Map<ObjectRef, ObjectRef>& replacements);
REFLIR_API ObjectRef WithNewBinders(const ObjectRef& root);

}  // namespace detail

/// Replaces the free occurrences of each key by its value, all at once and without capture.
///
///     SubstituteFree(term, {{x, y}});  // `let y = 1 in x + y` becomes `let y1 = 1 in y + y1`.
///
/// A binder gets a fresh variable if it would capture a variable of a replacement, or if its variable's own fields
/// change. Untouched nodes are reused. Throws a TypeError if a key is not a variable, or if a replacement does not fit
/// its field.
template <class T>
[[nodiscard]] Ref<T> SubstituteFree(const Ref<T>& root, const Map<ObjectRef, ObjectRef>& replacements) {
  return Downcast<T>(detail::WithFreeReplaced(root, replacements));
}

/// Returns an equal graph in which each binder has a fresh variable, so that the copy can be used beside the original.
/// A shared binder stays shared. If the root is a single statement, the variables that it declares for the list around
/// it are not renamed.
template <class T>
[[nodiscard]] Ref<T> RenewBinders(const Ref<T>& root) {
  return Downcast<T>(detail::WithNewBinders(root));
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/rules/substitute.ipp>
#endif
