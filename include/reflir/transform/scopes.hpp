// Which function each value belongs to, when subgraphs read the values around them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/ir/module.hpp>
#include <utility>
#include <vector>

namespace reflir {

/// A value belongs to the outermost function that reaches it, through its body or its `unused`, without entering
/// another function. The function must outlive this.
class FunctionScopes {
 public:
  /// One function, and the values that belong to it.
  struct Scope {
    const FunctionNode* function;
    /// Its parameters, and then its other expressions, each after one of its users. Operators are left out.
    std::vector<const ExprNode*> values{};
    /// Those of them that inner functions read. One may repeat.
    std::vector<const ExprNode*> captured{};
    bool has_let = false;
  };

  explicit FunctionScopes(const Function& function) {
    std::vector<std::pair<const FunctionNode*, std::size_t>> pending{{function.get(), 0}};
    while (!pending.empty()) {
      const auto [next, depth] = pending.back();
      pending.pop_back();
      for (; path_.size() > depth; path_.pop_back()) open_[path_.back()] = false;
      Fill(next);
      for (const ExprNode* value : scopes_.back().values) {
        if (value->IsInstance<FunctionNode>()) pending.emplace_back(static_cast<const FunctionNode*>(value), depth + 1);
      }
    }
  }

  /// Each before those inside it.
  [[nodiscard]] const std::vector<Scope>& all() const { return scopes_; }

  /// Null for what is not a value inside the function.
  [[nodiscard]] const FunctionNode* OwnerOf(const Object* value) const {
    if (outermost_.Contains(value)) return scopes_[0].function;
    const std::uint32_t* index = owners_.Find(value);
    return index != nullptr ? scopes_[*index - 1].function : nullptr;
  }

 private:
  void Fill(const FunctionNode* function) {
    path_.push_back(scopes_.size());
    open_.push_back(true);
    Scope& scope = scopes_.emplace_back(Scope{function});
    const auto add = [&](const ExprNode* value) {
      if (value->IsInstance<OpNode>()) return;
      if (scopes_.size() == 1) {
        if (outermost_.Add(value)) scope.values.push_back(value);
        return;
      }
      if (outermost_.Contains(value)) return scopes_[0].captured.push_back(value);
      std::uint32_t& owner = owners_[value];
      if (owner == 0) {
        owner = static_cast<std::uint32_t>(scopes_.size());
        scope.values.push_back(value);
      } else if (owner != scopes_.size() && open_[owner - 1]) {
        scopes_[owner - 1].captured.push_back(value);
      }
    };
    ForEachOperand(*function, add);
    for (std::size_t i = 0; i < scope.values.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      const ExprNode* value = scope.values[i];
      scope.has_let = scope.has_let || value->IsInstance<LetNode>();
      if (!value->IsInstance<FunctionNode>()) ForEachOperand(*value, add);
    }
  }

  std::vector<Scope> scopes_;
  mutable detail::AddressSet<> outermost_;
  mutable detail::PointerMap<std::uint32_t> owners_;  ///< For the others: positions in scopes_, plus one.
  std::vector<std::size_t> path_;
  std::vector<bool> open_;
};

/// Like Rewrite, for the expressions under `function` alone. `after(original, rebuilt)` gets each as it was, which is
/// how an analysis of the input knows it, and with its operands rewritten.
template <class After>
[[nodiscard]] Function RewriteExprs(const Function& function, After after) {
  std::vector<const Object*> originals;
  const auto enter = [&](const ObjectRef& node) -> ObjectRef {
    if (node->IsInstance<OpNode>() || node->IsInstance<TypeNode>() || node->IsInstance<SpanNode>()) return node;
    originals.push_back(node.get());
    return nullptr;
  };
  return Downcast<Function>(Rewrite(function, enter, [&](const ObjectRef& node) -> ObjectRef {
    const Object* original = originals.back();
    originals.pop_back();
    return node->IsInstance<ExprNode>() ? after(detail::Share<Expr>(original), Downcast<Expr>(node)) : node;
  }));
}

/// The module with `change(function)` in place of each function. It is the same node if none changed.
template <class Change>
[[nodiscard]] Module MapFunctions(const Module& module, Change change) {
  Map<String, Function> functions = module->functions;
  for (const auto& [name, function] : module->functions) {
    if (const Function changed = change(function); !changed.same_as(function)) functions.Set(name, changed);
  }
  return functions.same_as(module->functions) ? module : MakeModule(functions, module->attrs);
}

}  // namespace reflir
