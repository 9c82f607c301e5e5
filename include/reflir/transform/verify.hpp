// Checking that a module is well formed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/transform/detail/upkeep.hpp>
#include <reflir/transform/expr_rewriter.hpp>
#include <set>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

/// A shared expression is entered once. It remembers the innermost binder that it needs, and that one must be open
/// wherever it is met again.
class VariableChecker {
 public:
  void Run(const Function& function) {
    binders_.push_back({nullptr, true});
    open_.emplace_back();
    for (stack_.emplace_back(&*function, Step::kEnter); !stack_.empty();) {
      const auto [expr, step] = stack_.back();
      stack_.pop_back();
      if (step == Step::kEnter) Enter(expr);
      if (step == Step::kBind) Bind({static_cast<const LetNode*>(expr)->var});
      if (step == Step::kLeave) Leave(expr);
    }
  }

 private:
  enum class Step : std::uint8_t { kEnter, kBind, kLeave };
  /// They are numbered as they open, so among open ones the greatest is the innermost. 0 is the top level.
  struct Binder {
    const VarNode* example;
    bool open;
  };
  struct OpenBinder {
    std::size_t number = 0;
    std::set<std::size_t> needs;
  };

  [[noreturn]] static void ThrowUnbound(const VarNode* var) {
    throw ValueError("the variable ", Quoted(var->name), " is used outside any function or let that binds it");
  }

  void Bind(const Array<Var>& vars) {
    for (const Var& var : vars) {
      if (needs_.Find(var.get()) != nullptr) throw ValueError("the variable ", Quoted(var->name), " is bound twice");
      needs_[var.get()] = binders_.size();
    }
    open_.push_back({binders_.size(), {}});
    binders_.push_back({nullptr, true});
  }

  void Enter(const ExprNode* expr) {
    const auto* var = expr->IsInstance<VarNode>() ? static_cast<const VarNode*>(expr) : nullptr;
    if (const std::size_t* need = needs_.Find(expr)) {
      if (var != nullptr) binders_[*need].example = var;
      if (!binders_[*need].open) ThrowUnbound(binders_[*need].example);
      open_.back().needs.insert(*need);
      return;
    }
    if (var != nullptr) ThrowUnbound(var);
    stack_.emplace_back(expr, Step::kLeave);
    if (expr->IsInstance<LetNode>()) {
      const auto* let = static_cast<const LetNode*>(expr);
      stack_.insert(stack_.end(), {{&*let->body, Step::kEnter}, {let, Step::kBind}, {&*let->value, Step::kEnter}});
      return;
    }
    if (expr->IsInstance<FunctionNode>()) Bind(static_cast<const FunctionNode*>(expr)->params);
    ForEachOperand(*expr, [&](const ExprNode* operand) { stack_.emplace_back(operand, Step::kEnter); });
  }

  void Leave(const ExprNode* expr) {
    std::size_t need = 0;
    if (expr->IsInstance<LetNode>() || expr->IsInstance<FunctionNode>()) {
      OpenBinder closed = std::move(open_.back());
      open_.pop_back();
      binders_[closed.number].open = false;
      closed.needs.erase(closed.number);
      if (!closed.needs.empty()) need = *closed.needs.rbegin();
      if (closed.needs.size() > open_.back().needs.size()) std::swap(closed.needs, open_.back().needs);
      open_.back().needs.merge(closed.needs);
      if (expr->IsInstance<LetNode>()) need = std::max(need, needs_[static_cast<const LetNode*>(expr)->value.get()]);
    } else {
      ForEachOperand(*expr, [&](const ExprNode* operand) { need = std::max(need, needs_[operand]); });
    }
    needs_[expr] = need;
  }

  std::vector<std::pair<const ExprNode*, Step>> stack_;
  std::vector<Binder> binders_;
  std::vector<OpenBinder> open_;
  PointerMap<std::size_t> needs_;
};

/// Inference trusts a type that is already there, which someone may have assigned.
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

/// Throws an Error that names the first fault: a variable that is used outside its scope or bound twice, a call that
/// its operator refuses, a type that is not the inferred one, or two values of a function with one name.
inline void Verify(const Module& module) {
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
  each(module, [](const Function& function) { detail::VariableChecker().Run(function); });
  each(InferType(module), &detail::CheckValues);
}

}  // namespace reflir
