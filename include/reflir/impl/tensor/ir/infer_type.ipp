// The traversals of type inference, over an expression and over a module. Defines <reflir/ir/infer_type.hpp>.
//
// Inference is one bottom-up pass, without unification: the type of an expression follows from the types of its
// operands, by TypeOf in type_of.hpp. The result is cached in the node's `checked_type_`. That cache is also the memo
// of the traversal, so a shared node is typed once, and a second inference visits only new nodes.
//
// A let variable without an annotation takes the type of its value, so FillTypes meets a let twice on the way down.
// With `x: float32[n]`, it types `let v = Relu(x) in Add(v, v)` like this:
//
//     Enter the let      Push the value, the let again, and the body.
//     Leave x            float32[n], from its annotation.
//     Leave Relu(x)      float32[n], from Relu's type rule.
//     Enter the let      The second time, `v` gets the type of the value.
//     Leave Add(v, v)    float32[n], from Add's type rule. `v` already has its type.
//     Leave the let      float32[n], the type of its body.
//
// Inference never overwrites a cached type, since other graphs may share the node. A rewrite makes new nodes, which
// have no type yet, so most cached types cannot go out of date. Two kinds can, because they do not follow from
// operands. Such a type is called stale, and inference replaces the node that holds it:
//
//   - A let variable is stale if the let's value now has another type. The function Typed then replaces every let
//   variable that
//     has no annotation, which rebuilds the nodes that use it, and infers again.
//   - A GlobalVar is stale if the module now has a function of another type under its name. ModuleInference then
//     replaces that GlobalVar.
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

/// Gives a let's variable its type, once the value has one. Returns false if the variable is stale: it already has a
/// type that differs from the value's, as happens when a rewrite has changed the value.
inline bool TypeVariableOf(const LetNode& let) {
  const Type type = let.value->checked_type();
  const Type& declared = let.var->type_annotation;
  if (!declared.defined()) return StructuralEqual(let.var->checked_type_.SetIfEmpty(type), type);
  CheckFits(type, let.var->checked_type_.SetIfEmpty(declared), "the variable");
  return true;
}

/// Types every expression under `root` that has no type yet. Returns null on success. If it meets a let whose variable
/// is stale, it stops and returns that let.
inline const LetNode* FillTypes(const ExprNode* root) {
  const InferenceSteps steps;
  const ExprNode* current = root;  // The expression that an error names.
  const LetNode* stale = nullptr;
  std::vector<const ExprNode*> pending_lets;  // The lets whose value is being typed. Each is met again before its body.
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

/// Whether `root` holds a kind of node whose cached type can be stale.
inline bool HasGlobalOrLet(const ExprNode& root) {
  return HasOperand(
      root, [](const ExprNode* expr) { return expr->IsInstance<GlobalVarNode>() || expr->IsInstance<LetNode>(); });
}

/// Types the functions of a module, callees before their callers, by a depth-first search of the call graph with an
/// explicit stack. A recursive call reaches a function that is opened but not yet typed, and takes its type from the
/// function's annotations.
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
    bool opened = false;  ///< The callees have been pushed on the stack.
    bool simple = true;   ///< The function has no GlobalVar and no Let, so its cached types cannot be stale.
    Function typed;       ///< The result, which is null until the function is done.
    Type signature;       ///< The type for the GlobalVars that name it.
  };

  /// Takes one step for the function on top of the stack. The first pushes its callees, the second types it, and the
  /// third pops it.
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

  /// `function` with the right type on each GlobalVar, and with new let variables if any was stale. A GlobalVar may be
  /// shared with other modules, so one without the right type is replaced by a copy, and never filled in.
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

  /// The type of the module's function `name`. A callee that is not typed yet is part of a cycle of calls.
  Type TypeOfGlobal(const String& name) {
    if (State& state = states_[name]; state.typed.defined()) {
      if (!state.signature.defined()) state.signature = TypeOfReference(state.typed);
      return state.signature;
    }
    const Function function = module_->Lookup(name);
    if (!function->ret_annotation.defined())
      throw TypeError("the function ", Quoted(name), " is recursive, so it needs a ret_annotation");
    for (const Var& param : function->params) Typed(param);
    const auto no_elements = [](std::size_t /*result*/) { return Elements(); };
    return MakeFuncType(TypesOf(function->params), WithResultElements(function->ret_annotation, no_elements));
  }

  Module module_;
  std::map<String, State> states_;
  std::vector<String> stack_;
};

}  // namespace detail

// The types in a let's body depend on the type of its variable. So a let that is rebuilt around a value of another type
// gets a new variable, and with it a new body.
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
