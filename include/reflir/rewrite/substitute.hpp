// Replacing variables, with their scopes in mind.
#pragma once

#include <reflir/analysis/free_variables.hpp>
#include <reflir/impl/structure/renamer.hpp>
#include <utility>

namespace reflir {
namespace detail {

template <class Late = void>
ObjectRef WithFreeReplaced(const ObjectRef& root, const Map<ObjectRef, ObjectRef>& replacements) {
  Renamer<Late> renamer;
  Array<ObjectRef> terms;
  for (const auto& [key, value] : replacements) {
    if (!key.defined() || !value.defined()) throw ValueError("SubstituteFree was given a null key or replacement");
    if (key->GetTypeInfo().kind != NodeKind::kVariable) {
      throw TypeError("SubstituteFree replaces variables, and a ", key->GetTypeKey(), " is none; use Substitute");
    }
    if (key.same_as(value)) continue;
    renamer.Replace(key.get(), value);
    terms.push_back(value);
  }
  if (terms.empty()) return root;
  VariableCensus<Late> census(ObjectRef(terms).get());
  for (const Object* variable : census.variables) {
    if (census.Of(variable).is_free) renamer.Renew(variable, Renamer<Late>::kIfItCaptures);
    if (census.Of(variable).is_bound) renamer.Expect(variable);
  }
  ObjectRef result = renamer.Run(root);
  if (result.same_as(root) || !renamer.may_bind_twice() || census.binds_one_twice) return result;
  return SeparateBinders<Late>(std::move(result), root.get());
}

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
  detail::Renamer<> renamer;
  renamer.renews_every_binder = true;
  return Downcast<T>(renamer.Run(root));
}

}  // namespace reflir
