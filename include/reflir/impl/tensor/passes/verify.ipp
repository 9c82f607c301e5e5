// Defines what <reflir/transform/verify.hpp> declares.
#pragma once

#include <reflir/impl/tensor/passes/normalise.hpp>
#include <reflir/transform/verify.hpp>
#include <unordered_set>
#include <vector>

namespace reflir {
namespace detail {

inline void CheckVariables(const Function& function) {
  const std::vector<Diagnostic> faults = Diagnose(function, {.only_scopes = true});
  if (!faults.empty()) throw ValueError(faults[0].message);
}

/// Infers a value's type afresh and compares it with the cached one. Inference trusts a cached type, which user code
/// may have assigned.
inline void CheckCachedType(const ExprNode& value) {
  if (!value.IsInstance<CallNode>() && !value.IsInstance<ConstantNode>() && !value.IsInstance<TupleNode>() &&
      !value.IsInstance<TupleGetItemNode>()) {
    return;
  }
  try {
    const Type inferred = TypeOf(value);
    if (KeepsType(inferred, value.checked_type())) return;
    throw TypeError("it is marked as ", Repr(value.checked_type()), " but is ", Repr(inferred));
  } catch (Error& error) {
    error.AddContext(Describe(value));
    throw;
  }
}

inline void CheckValues(const Function& function) {
  const FunctionScopes scopes(function);
  for (const FunctionScopes::Scope& scope : scopes.all()) {
    std::unordered_set<String> names;
    for (const ExprNode* value : scope.values) {
      CheckCachedType(*value);
      for (const String& name : NamesOf(value)) {
        if (!name.empty() && !names.insert(name).second) throw ValueError("two values have the name ", Quoted(name));
      }
    }
  }
}

}  // namespace detail

REFLIR_TENSOR_API void Verify(const Module& module) {
  const auto each = [](const Module& checked, void (*check)(const Function&)) {
    for (const auto& [name, function] : checked->functions) {
      try {
        check(function);
      } catch (Error& error) {
        if (checked->functions.size() > 1) error.AddContext("in the function ", detail::Quoted(name));
        throw;
      }
    }
  };
  each(module, &detail::CheckVariables);
  each(InferType(module), &detail::CheckValues);
}

}  // namespace reflir
