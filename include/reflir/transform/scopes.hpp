// Which function each value belongs to, when subgraphs read the values around them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/ir/module.hpp>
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

  REFLIR_TENSOR_API explicit FunctionScopes(const Function& function);

  /// Each before those inside it.
  [[nodiscard]] const std::vector<Scope>& all() const { return scopes_; }

  /// Null for what is not a value inside the function.
  [[nodiscard]] REFLIR_TENSOR_API const FunctionNode* OwnerOf(const Object* value) const;

 private:
  REFLIR_TENSOR_API void Fill(const FunctionNode* function);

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

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/scopes.ipp>
#endif
