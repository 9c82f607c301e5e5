// Which function each value belongs to, when subgraphs read the values around them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/ir/module.hpp>
#include <vector>

namespace reflir {

/// Finds the function that owns each value. That is the outermost function that reaches the value, through its body or
/// its `unused`, without entering another function. In `If(c, fn() { Neg(a) }, ...) + a`, the outer function owns `a`,
/// and the branch owns the Neg and *captures* `a`. The function must outlive this object.
class FunctionScopes {
 public:
  /// One function, and the values that belong to it.
  struct Scope {
    const FunctionNode* function;
    /// The function's parameters, and then its other expressions, each after one of its users. Operators are left out.
    std::vector<const ExprNode*> values{};
    /// The values that nested functions read. A value may be listed more than once.
    std::vector<const ExprNode*> captured{};
    bool has_let = false;
  };

  REFLIR_TENSOR_API explicit FunctionScopes(const Function& function);

  /// The scope of each function. An outer function comes before those inside it.
  [[nodiscard]] const std::vector<Scope>& all() const { return scopes_; }

  /// Returns the function that owns the value, or null if it is not a value inside the analysed function.
  [[nodiscard]] REFLIR_TENSOR_API const FunctionNode* OwnerOf(const Object* value) const;

 private:
  REFLIR_TENSOR_API void Fill(const FunctionNode* function);

  std::vector<Scope> scopes_;
  mutable detail::AddressSet<> outermost_;
  mutable detail::PointerMap<std::uint32_t> owners_;  ///< For the others: positions in scopes_, plus one.
  /// During construction: the scopes around the one being filled, and for each scope whether it is one of them.
  std::vector<std::size_t> path_;
  std::vector<bool> open_;
};

/// Like Rewrite, but visits only the expressions under `function`. `after(original, rebuilt)` gets each expression
/// twice: as it was, for looking it up in an analysis of the input, and with its operands rewritten.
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
