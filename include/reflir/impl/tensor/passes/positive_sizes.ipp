// Defines what <reflir/transform/positive_sizes.hpp> declares.
#pragma once

#include <reflir/transform/positive_sizes.hpp>
#include <unordered_set>

namespace reflir {
namespace detail {

/// Rewrites each node of "main" with `change(node, is_named)`. `is_named` tests for a named dimension of an input.
template <class Change>
Module RewriteInputSizes(const Module& module, Change change) {
  if (!module->functions.contains("main")) return module;
  const Function main = module->Lookup("main");
  std::unordered_set<String> names;
  Walk(main->params, [&](const ObjectRef& node) {
    if (const DimVarNode* var = node.as<DimVarNode>()) names.insert(var->name);
  });
  if (names.empty()) return module;
  const auto is_named = [&](const ObjectRef& node) {
    return node.as<DimVarNode>() != nullptr && names.contains(node.as<DimVarNode>()->name);
  };
  const ObjectRef changed = Rewrite(main, [&](const ObjectRef& node) { return change(node, is_named); });
  return InferType(WithFunction(module, "main", Downcast<Function>(changed)));
}

}  // namespace detail

REFLIR_TENSOR_API Module WithPositiveSizes(const Module& module) {
  return detail::RewriteInputSizes(module, [](const ObjectRef& node, const auto& is_named) -> ObjectRef {
    return is_named(node) ? Maximum(Downcast<Dim>(node), 1) : node;
  });
}

REFLIR_TENSOR_API Module WithPlainSizes(const Module& module) {
  return detail::RewriteInputSizes(module, [](const ObjectRef& node, const auto& is_named) -> ObjectRef {
    const DimExprNode* expr = node.as<DimExprNode>();
    const bool is_ours =
        expr != nullptr && expr->op == DimOp::kMax && is_named(expr->lhs) && ProvablyEqual(expr->rhs, 1);
    return is_ours ? expr->lhs : node;
  });
}

}  // namespace reflir
