// Finding the calls that do more than give their results, which the standard passes keep.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <reflir/impl/tensor/ir/op_kinds.hpp>
#include <reflir/impl/tensor/passes/normalise.hpp>
#include <unordered_map>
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

/// The names of the functions in which nothing has an effect, nor in any function that they name. One that calls itself
/// may never end, and is left out.
inline std::unordered_set<String> FunctionsWithoutEffects(const Module& module) {
  std::unordered_map<String, std::vector<String>> callers;
  std::unordered_map<String, std::size_t> waiting;  // How many of each function's callees are not in the result yet.
  std::vector<String> ready;
  for (const auto& entry : module->functions) {
    std::size_t& count = waiting[entry.first];
    const bool has_effect = HasOperand(*entry.second, [&](const ExprNode* expr) {
      if (const GlobalVarNode* callee = GetRef(expr).as<GlobalVarNode>()) {
        callers[callee->name].push_back(entry.first);
        ++count;
      }
      const CallNode* call = GetRef(expr).as<CallNode>();
      return call != nullptr && !call->op->IsInstance<GlobalVarNode>() && HasOwnEffect(*call);
    });
    if (has_effect) ++count;
    if (count == 0) ready.push_back(entry.first);
  }
  for (std::size_t i = 0; i < ready.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
    for (const String& caller : callers[ready[i]]) {
      if (--waiting[caller] == 0) ready.push_back(caller);
    }
  }
  return {ready.begin(), ready.end()};
}

/// The calls under a function that have an effect, or run a subgraph with one.
class CallsWithEffects {
 public:
  /// A call of one of the module's functions counts, unless that is among `harmless`.
  explicit CallsWithEffects(const FunctionScopes& scopes, const std::unordered_set<String>& harmless = {}) {
    std::unordered_set<const ExprNode*> functions;
    for (auto scope = scopes.all().rbegin(); scope != scopes.all().rend(); ++scope) {
      for (const ExprNode* value : scope->values) {
        if (!value->IsInstance<CallNode>()) continue;
        const auto& call = *static_cast<const CallNode*>(value);
        const GlobalVarNode* callee = call.op.as<GlobalVarNode>();
        bool has_one = callee != nullptr ? !harmless.contains(callee->name) : HasOwnEffect(call);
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
