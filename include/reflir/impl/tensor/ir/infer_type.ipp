// Defines what <reflir/ir/infer_type.hpp> declares.
#pragma once

#include <cstdint>
#include <map>
#include <reflir/impl/structure/stack.hpp>
#include <reflir/impl/tensor/ir/allowance.hpp>
#include <reflir/impl/tensor/ir/type_of.hpp>
#include <reflir/ir/infer_type.hpp>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

/// A copy of `expr` in which each let variable without an annotation is new, and so has no type yet.
inline Expr WithFreshLetVars(const Expr& expr) {
  Map<ObjectRef, ObjectRef> fresh;
  Walk(expr, [&](const ObjectRef& node) {
    const LetNode* let = node.as<LetNode>();
    if (let != nullptr && !let->var->type_annotation.defined()) fresh.Set(let->var, Make(*let->var));
  });
  return Downcast<Expr>(Substitute(expr, fresh));
}

/// False if the variable already has another type than its value, as happens when a rewrite has changed the value.
inline bool TypeVariableOf(const LetNode& let) {
  const Type type = let.value->checked_type();
  const Type& declared = let.var->type_annotation;
  if (!declared.defined()) return StructuralEqual(let.var->checked_type_.SetIfEmpty(type), type);
  CheckFits(type, let.var->checked_type_.SetIfEmpty(declared), "the variable");
  return true;
}

/// Fills the empty caches under `root`, which are also its memo. It stops and returns a let whose variable is stale.
inline const LetNode* FillTypes(const ExprNode* root) {
  const InferenceSteps steps;
  const ExprNode* current = root;
  const LetNode* stale = nullptr;
  std::vector<const ExprNode*> pending_lets;  // A let is met a second time, between its value and its body.
  const auto enter = [&](const ExprNode* expr, auto push) {
    if (stale != nullptr) return false;
    current = expr;
    const auto* let = expr->IsInstance<LetNode>() ? static_cast<const LetNode*>(expr) : nullptr;
    if (!pending_lets.empty() && pending_lets.back() == let) {
      pending_lets.pop_back();
      if (!TypeVariableOf(*let)) stale = let;
      return false;
    }
    if (expr->checked_type_.defined()) return false;
    if (let == nullptr) {
      ForEachOperand(*expr, push);
      return true;
    }
    for (const ExprNode* next : {&*let->value, pending_lets.emplace_back(let), &*let->body}) push(next);
    return true;
  };
  try {
    DepthFirst(root, enter, [&](const ExprNode* expr) {
      if (stale == nullptr && !expr->checked_type_.defined()) expr->checked_type_.SetIfEmpty(TypeOf(*(current = expr)));
    });
  } catch (Error& error) {
    error.AddContext(Describe(*current));
    throw;
  }
  return stale;
}

REFLIR_TENSOR_API Expr Typed(const Expr& expr) {
  if (expr->checked_type_.defined() || FillTypes(expr.get()) == nullptr) return expr;
  Expr fresh = WithFreshLetVars(expr);
  if (const LetNode* let = FillTypes(fresh.get())) {
    throw TypeError("the variable ", Quoted(let->var->name), " is used outside its let, or bound to two types");
  }
  return fresh;
}

inline bool HasGlobalOrLet(const ExprNode& root) {
  return HasOperand(
      root, [](const ExprNode* expr) { return expr->IsInstance<GlobalVarNode>() || expr->IsInstance<LetNode>(); });
}

class ModuleInference {
 public:
  explicit ModuleInference(const Module& module) : module_(module) {}

  Module Run() {
    const InferenceSteps steps;
    ModuleNode result = *module_;
    bool changed = false;
    for (const auto& [name, function] : module_->functions) {
      for (stack_.assign(1, name); !stack_.empty();) Advance();
      result.functions.Set(name, states_[name].typed);
      changed = changed || !states_[name].typed.same_as(function);
    }
    return changed ? Make(std::move(result)) : module_;
  }

 private:
  struct State {
    bool opened = false;
    bool simple = true;  ///< It has no GlobalVar and no Let, so its cached types cannot be stale.
    Function typed;
  };

  /// Callees come before their callers.
  void Advance() {
    const String name = stack_.back();
    State& state = states_[name];
    if (state.typed.defined()) return stack_.pop_back();
    try {
      const Function function = module_->Lookup(name);
      if (std::exchange(state.opened, true)) {
        state.typed = Downcast<Function>(Typed(state.simple ? Expr(function) : WithCurrentGlobals(function)));
        return;
      }
      state.simple = !HasGlobalOrLet(*function);
      if (state.simple) return;
      Walk(function, [&](const ObjectRef& node) {
        const GlobalVarNode* global = node.as<GlobalVarNode>();
        if (global != nullptr && module_->Lookup(global->name) && !states_[global->name].opened)
          stack_.push_back(global->name);
      });
    } catch (Error& error) {
      if (module_->functions.size() > 1) error.AddContext("in the function ", Quoted(name));
      throw;
    }
  }

  /// A GlobalVar may be shared with other modules, so one without the right type is replaced, not filled.
  Expr WithCurrentGlobals(const Function& function) {
    bool stale_let = false;
    auto result = Downcast<Expr>(Rewrite(function, [&](const ObjectRef& node) -> ObjectRef {
      if (const LetNode* let = node.as<LetNode>();
          let != nullptr && !let->var->type_annotation && let->var->checked_type_) {
        stale_let = stale_let || !StructuralEqual(let->var->checked_type_, let->value->checked_type_);
      }
      const GlobalVarNode* global = node.as<GlobalVarNode>();
      if (global == nullptr) return node;
      const Type type = TypeOfGlobal(global->name);
      if (StructuralEqual(global->checked_type_, type)) return node;
      GlobalVar fresh = Make(*global);
      fresh->checked_type_ = type;
      return fresh;
    }));
    return stale_let ? WithFreshLetVars(result) : result;
  }

  Type TypeOfGlobal(const String& name) {
    if (const Function& typed = states_[name].typed) return typed->checked_type();
    const Function function = module_->Lookup(name);
    if (!function->ret_annotation.defined())
      throw TypeError("the function ", Quoted(name), " is recursive, so it needs a ret_annotation");
    for (const Var& param : function->params) Typed(param);
    return MakeFuncType(TypesOf(function->params), function->ret_annotation);
  }

  Module module_;
  std::map<String, State> states_;
  std::vector<String> stack_;
};

}  // namespace detail

// The types in a let's body rest on that of its variable. So a let that is rebuilt around a value of another type gets
// a new variable, and with it a new body.
REFLIR_REGISTER_NODE(LetNode).set_creator([](const Let& let) -> Let {
  if (!let->var.defined() || !let->value.defined() || let->var->type_annotation || !let->var->checked_type_) return let;
  try {
    if (StructuralEqual(detail::Typed(let->value)->checked_type_, let->var->checked_type_)) return let;
  } catch (const LimitError&) {
    throw;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): inferring the let reports it.
  }
  return Downcast<Let>(detail::WithFreshLetVars(let));
});

REFLIR_TENSOR_API Type InferType(const Expr& expr) {
  return expr->checked_type_.SetIfEmpty(detail::Typed(expr)->checked_type());
}

REFLIR_TENSOR_API Module InferType(const Module& module) { return detail::ModuleInference(module).Run(); }

REFLIR_TENSOR_API std::vector<std::int64_t> GetShape(const Expr& expr) {
  InferType(expr);
  const TensorTypeNode* type = expr->type_as<TensorTypeNode>();
  if (!type->ranked) throw ValueError(detail::Describe(*expr), " has an unknown rank");
  return ConvertToConstants(type->shape);
}

REFLIR_TENSOR_API DataType GetDataType(const Expr& expr) {
  InferType(expr);
  return expr->type_as<TensorTypeNode>()->dtype;
}

}  // namespace reflir
