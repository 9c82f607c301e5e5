// Finding the calls that do more than give their results, which the standard passes keep.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <reflir/impl/tensor/ir/op_kinds.hpp>
#include <reflir/impl/tensor/passes/normalise.hpp>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir::detail {

/// Whether the call has an effect, not counting the effects inside its branches or its body.
inline bool HasOwnEffect(const CallNode& call) {
  const OpNode* op = call.op.as<OpNode>();
  if (op == nullptr) return !call.op->IsInstance<FunctionNode>();
  return !call.IsPure() && !IsAmong(op->name, kRandom) && !IsAmong(op->name, "If Loop Scan");
}

/// The calls under a function that have an effect, or run a subgraph with one.
class CallsWithEffects {
 public:
  explicit CallsWithEffects(const FunctionScopes& scopes) {
    std::unordered_set<const ExprNode*> functions;
    for (auto scope = scopes.all().rbegin(); scope != scopes.all().rend(); ++scope) {
      for (const ExprNode* value : scope->values) {
        if (!value->IsInstance<CallNode>()) continue;
        bool has_one = HasOwnEffect(*static_cast<const CallNode*>(value));
        ForEachOperand(*value, [&](const ExprNode* operand) { has_one = has_one || functions.contains(operand); });
        if (!has_one) continue;
        calls_.insert(value);
        functions.insert(scope->function);
      }
    }
  }

  [[nodiscard]] bool Contains(const ExprNode* value) const { return calls_.contains(value); }
  [[nodiscard]] std::size_t count() const { return calls_.size(); }

 private:
  std::unordered_set<const ExprNode*> calls_;
};

/// Whether the expression, or one under it, is a call with an effect.
inline bool HasEffects(const ExprNode& root) {
  return HasOperand(root, [](const ExprNode* expr) {
    return expr->IsInstance<CallNode>() && HasOwnEffect(*static_cast<const CallNode*>(expr));
  });
}

/// Lists each call with an effect in `unused`, so that it survives when a rule removes its last reader. In a function
/// with a let, the call may depend on the variable, so nothing is listed.
inline Function WithEffectsListed(const Function& function) {
  if (!HasEffects(*function)) return function;
  const FunctionScopes scopes(function);
  const CallsWithEffects effects(scopes);
  FieldEdits edits;
  for (const FunctionScopes::Scope& scope : scopes.all()) {
    if (scope.has_let) continue;
    std::vector<const ExprNode*> roots = UnusedOf(scope.function);
    std::ranges::copy_if(scope.values, std::back_inserter(roots),
                         [&](const ExprNode* value) { return effects.Contains(value); });
    const Array<Expr> unused = OwnValues(std::move(roots), scope.function, scopes);
    if (unused != scope.function->unused) edits[scope.function] = {{"unused", unused}};
  }
  return WithEdits(function, edits);
}

/// Whether a pass that turned `before` into `after` dropped a call with an effect that could not be listed.
inline bool LosesUnlistedEffect(const Module& before, const Module& after) {
  const auto count = [](const Function& function) { return CallsWithEffects(FunctionScopes(function)).count(); };
  return std::ranges::any_of(before->functions, [&](const auto& entry) {
    return HasOperand(*entry.second, [](const ExprNode* expr) { return expr->IsInstance<LetNode>(); }) &&
           count(after->Lookup(entry.first)) < count(entry.second);
  });
}

}  // namespace reflir::detail
