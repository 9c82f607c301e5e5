// Writing a weight once when several functions of a model hold it.
//
// An ONNX local function cannot read the graph's initializers, so each would store its own copy. Instead the weight
// becomes an initializer of the graph, and a further input of each function that needs it.
#pragma once

#include <cstddef>
#include <map>
#include <reflir/impl/tensor/ir/signature.hpp>
#include <reflir/impl/tensor/onnx/export/inlining.hpp>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::detail::onnx_export {

/// Maps each tensor that several functions hold to the first constant that holds it. Small tensors are left out,
/// because a runtime's shape inference needs to see their elements. So are the inputs with `defaults`.
inline std::unordered_map<const Object*, Constant> FindSharedWeights(const Inlined& model,
                                                                     const Map<String, Type>& defaults) {
  std::unordered_map<const Object*, std::pair<const FunctionNode*, Constant>> first;
  std::unordered_map<const Object*, Constant> shared;
  const auto add = [&](const Function& function) {
    Walk(function, [&](const ObjectRef& node) {
      const ConstantNode* constant = node.as<ConstantNode>();
      if (constant == nullptr || std::cmp_less_equal(constant->data->size(), kMaxElements) ||
          defaults.contains(constant->name))
        return;
      const auto& [holder, earlier] =
          first.try_emplace(constant->data.get(), function.get(), GetRef(constant)).first->second;
      if (holder != function.get()) shared.emplace(constant->data.get(), earlier);
    });
  };
  add(model.main);
  for (const auto& local : model.locals) add(local.second);
  return shared;
}

inline void PassSharedWeights(Inlined& model, const Map<String, Type>& defaults) {
  if (model.locals.empty()) return;
  const std::unordered_map<const Object*, Constant> shared = FindSharedWeights(model, defaults);
  if (shared.empty()) return;
  struct Changed {
    GlobalVar global;
    /// The weights that the function's new parameters take.
    std::vector<Constant> weights;
  };
  std::map<String, Changed> changed;
  // `pass(weight)` gives the expression for a shared weight in the function that is being rewritten.
  const auto with_arguments = [&](const ObjectRef& node, auto pass) -> ObjectRef {
    const CallNode* call = node.as<CallNode>();
    const GlobalVarNode* global = call != nullptr ? call->op.as<GlobalVarNode>() : nullptr;
    if (global == nullptr) return node;
    Array<Expr> args = call->args;
    for (const Constant& weight : changed[global->name].weights) args.push_back(pass(weight));
    return WithAttrs(node, {{"op", changed[global->name].global}, {"args", args}});
  };
  for (auto& [name, function] : model.locals) {
    Array<Var> params = function->params;
    std::vector<Constant> weights;
    std::unordered_map<const Object*, Var> param_of;
    const auto pass = [&](const Constant& weight) -> Expr {
      Var& param = param_of[weight.get()];
      if (param.defined()) return param;
      param = MakeVar(weight->name, weight->tensor_type());
      params.push_back(param);
      weights.push_back(weight);
      return param;
    };
    const ObjectRef rewritten = Rewrite(function, [&](const ObjectRef& node) -> ObjectRef {
      const ConstantNode* constant = node.as<ConstantNode>();
      const auto weight = constant != nullptr ? shared.find(constant->data.get()) : shared.end();
      return weight != shared.end() ? ObjectRef(pass(weight->second)) : with_arguments(node, pass);
    });
    function = Downcast<Function>(Typed(Downcast<Expr>(WithAttrs(rewritten, {{"params", params}}))));
    changed[name] = {GlobalFor(name, function), std::move(weights)};
  }
  const auto as_it_is = [](const Constant& weight) -> Expr { return weight; };
  const ObjectRef main = Rewrite(model.main, [&](const ObjectRef& node) { return with_arguments(node, as_it_is); });
  model.main = Downcast<Function>(Typed(Downcast<Expr>(main)));
}

}  // namespace reflir::detail::onnx_export
