// Defines what <reflir/transform/passes/dead_code.hpp> declares.
//
// This is mark and sweep. An expression that nothing points to is already gone, so dead code can only be in a
// function's `unused` or in a let. The roots are the results and the calls with effects.
#pragma once

#include <algorithm>
#include <cstddef>
#include <reflir/impl/tensor/passes/effects.hpp>
#include <reflir/impl/tensor/passes/module_runner.hpp>
#include <reflir/transform/passes/dead_code.hpp>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace reflir {
namespace detail::passes {

/// Returns everything that the `pending` roots need. A let's value is live only if its variable is.
inline std::unordered_set<const ExprNode*> LiveValues(std::vector<const ExprNode*> pending,
                                                      const FunctionScopes& scopes) {
  std::unordered_map<const ExprNode*, const ExprNode*> bound;
  for (const FunctionScopes::Scope& scope : scopes.all()) {
    for (const ExprNode* value : scope.values) {
      if (const LetNode* let = GetRef(value).as<LetNode>()) bound[let->var.get()] = let->value.get();
    }
  }
  std::unordered_set<const ExprNode*> live;
  while (!pending.empty()) {
    const Expr value = GetRef(pending.back());
    pending.pop_back();
    if (!live.insert(value.get()).second) continue;
    if (const FunctionNode* function = value.as<FunctionNode>()) {
      pending.push_back(function->body.get());
    } else if (const LetNode* let = value.as<LetNode>()) {
      pending.push_back(let->body.get());
    } else if (const auto entry = bound.find(value.get()); entry != bound.end()) {
      pending.push_back(entry->second);
    } else {
      ForEachOperand(*value, [&](const ExprNode* operand) { pending.push_back(operand); });
    }
  }
  return live;
}

inline Function WithoutDeadCode(const Function& function, const std::unordered_set<String>& harmless) {
  const FunctionScopes scopes(function);
  const auto may_have_some = [](const auto& scope) { return scope.has_let || !scope.function->unused.empty(); };
  if (std::ranges::none_of(scopes.all(), may_have_some)) return function;

  std::vector<const ExprNode*> roots{function.get()};
  const CallsWithEffects effects(scopes, harmless);
  const auto has_effect = [&](const ExprNode* value) { return effects.Contains(value); };
  for (const FunctionScopes::Scope& scope : scopes.all()) {
    if (std::ranges::none_of(scope.values, has_effect)) continue;
    for (const ExprNode* value : scope.values) {
      if (has_effect(value)) roots.push_back(value);
      // A let may be all that holds such a call.
      if (const LetNode* let = GetRef(value).as<LetNode>()) roots.insert(roots.end(), {let, let->var.get()});
    }
  }
  const std::unordered_set<const ExprNode*> live = LiveValues(roots, scopes);

  // Replace each dead entry of `unused` by the live values under it, since nothing else may hold those in this scope.
  FieldEdits edits;
  for (const FunctionScopes::Scope& scope : scopes.all()) {
    std::vector<const ExprNode*> entries = UnusedOf(scope.function);
    std::unordered_set<const ExprNode*> met(entries.begin(), entries.end());
    Array<Expr> kept;
    for (std::size_t i = 0; i < entries.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      if (live.contains(entries[i])) {
        kept.push_back(GetRef(entries[i]));
      } else if (!entries[i]->IsInstance<FunctionNode>() && !entries[i]->IsInstance<LetNode>()) {
        ForEachOperand(*entries[i], [&](const ExprNode* operand) {
          if (scopes.OwnerOf(operand) == scope.function && met.insert(operand).second) entries.push_back(operand);
        });
      }
    }
    if (kept != scope.function->unused) edits[scope.function] = {{"unused", kept}};
  }
  return RewriteExprs(WithEdits(function, edits), [&](const Expr& /*original*/, const Expr& expr) {
    const LetNode* let = expr.as<LetNode>();
    return let != nullptr && !live.contains(let->var.get()) ? let->body : expr;
  });
}

inline Module WithoutDeadCode(const Module& module) {
  const std::unordered_set<String> harmless = FunctionsWithoutEffects(module);
  return MapFunctions(module, [&](const Function& function) { return WithoutDeadCode(function, harmless); });
}

}  // namespace detail::passes

REFLIR_TENSOR_API Pass RemoveDeadCode() {
  const auto step = [](const ObjectRef& root, Diagnostics& /*diagnostics*/) -> Rewritten<ObjectRef> {
    const FunctionNode* flat = root.as<FunctionNode>();
    if (flat == nullptr) return {{}, detail::passes::WithoutDeadCode(Downcast<Module>(root))};
    // The runner passes a function alone only if it has no let, inner function or effect. Then `unused` is all dead.
    return {{}, flat->unused.empty() ? root : WithAttrs(root, {{"unused", Array<Expr>()}})};
  };
  return BasicPass<ModuleNode>(AnyPass("remove_dead_code", step).Promising(detail::kStandardPass));
}

REFLIR_REGISTER_PASS("remove_dead_code", &RemoveDeadCode);

}  // namespace reflir
