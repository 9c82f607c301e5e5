// Replacing each call of a function by the function's body, since the file holds one graph.
#pragma once

#include <cstddef>
#include <map>
#include <reflir/ir/infer_type.hpp>
#include <vector>

namespace reflir::detail::onnx_export {

/// Each copy gets its own let variables.
inline Expr BodyWithArguments(const FunctionNode& function, const CallNode& call, Allowance& nodes) {
  Map<ObjectRef, ObjectRef> values;
  for (std::size_t i = 0; i < function.params.size(); ++i) values.Set(function.params[i], call.args[i]);
  Walk(function.body, [&](const ObjectRef& node) {
    nodes.Spend(1);
    if (const LetNode* let = node.as<LetNode>()) values.Set(let->var, Make(*let->var));
  });
  return Downcast<Expr>(Substitute(function.body, values));
}

/// The function "main" with all its types, in which only operators are called.
inline Function InlinedMain(const Module& source) {
  const Module module = InferType(source);
  Allowance nodes = ExpandedNodes();
  nodes.reserve = [&] {  // A function that is called once is no expansion.
    constexpr std::size_t kPerNode = 8;
    std::size_t count = 0;
    Walk(module, [&](const ObjectRef& /*node*/) { count += kPerNode; });
    return count;
  };
  std::map<String, Function> inlined;  // Null while the function's callees are being done.
  for (std::vector<String> stack{"main"}; !stack.empty();) {
    const auto [entry, is_new] = inlined.try_emplace(stack.back());
    const Function function = module->Lookup(entry->first);
    if (is_new) {
      Walk(function, [&](const ObjectRef& node) {
        const GlobalVarNode* global = node.as<GlobalVarNode>();
        if (global == nullptr) return;
        if (inlined.contains(global->name) && !inlined[global->name].defined()) {
          throw ValueError("the function ", Quoted(global->name), " is recursive, which ONNX cannot express");
        }
        stack.push_back(global->name);
      });
      continue;
    }
    stack.pop_back();
    if (entry->second.defined()) continue;
    entry->second = Downcast<Function>(Rewrite(function, [&](const ObjectRef& node) -> ObjectRef {
      if (const GlobalVarNode* global = node.as<GlobalVarNode>()) return inlined[global->name];
      const CallNode* call = node.as<CallNode>();
      const FunctionNode* callee = call != nullptr ? call->op.as<FunctionNode>() : nullptr;
      return callee != nullptr ? ObjectRef(BodyWithArguments(*callee, *call, nodes)) : node;
    }));
  }
  return Downcast<Function>(Typed(inlined["main"]));
}

}  // namespace reflir::detail::onnx_export
