// Defines what <reflir/rewrite/substitute.hpp> declares.
#pragma once

#include <reflir/analysis/free_variables.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/structure/renamer.hpp>
#include <reflir/rewrite/substitute.hpp>
#include <utility>

namespace reflir::detail {

REFLIR_ENGINE ObjectRef WithFreeReplaced(const ObjectRef& root, const Map<ObjectRef, ObjectRef>& replacements) {
  // A binder can capture only a variable that is free in some replacement. See renamer.hpp.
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

REFLIR_ENGINE ObjectRef WithNewBinders(const ObjectRef& root) {
  Renamer<Late> renamer;
  renamer.renews_every_binder = true;
  return renamer.Run(root);
}

}  // namespace reflir::detail
