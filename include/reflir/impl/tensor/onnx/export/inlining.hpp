// Replacing each call of a function by the function's body, unless the function names a domain.
#pragma once

#include <cstddef>
#include <map>
#include <reflir/impl/tensor/ir/allowance.hpp>
#include <reflir/ir/infer_type.hpp>
#include <reflir/ir/parts.hpp>
#include <utility>
#include <vector>

namespace reflir::detail::onnx_export {

/// Returns the function's body with the call's arguments in place of its parameters. Each copy gets new let variables.
inline Expr BodyWithArguments(const FunctionNode& function, const CallNode& call, Allowance& nodes) {
  Map<ObjectRef, ObjectRef> values;
  for (std::size_t i = 0; i < function.params.size(); ++i) values.Set(function.params[i], call.args[i]);
  Walk(function.body, [&](const ObjectRef& node) {
    nodes.Spend(1);
    if (const LetNode* let = node.as<LetNode>()) values.Set(let->var, Make(*let->var));
  });
  return Downcast<Expr>(Substitute(function.body, values));
}

/// The typed functions that remain after inlining. They call only operators and the local functions.
struct Inlined {
  Function main;
  /// The local functions, callees first.
  std::vector<std::pair<String, Function>> locals;
};

inline Inlined InlineFunctions(const Module& source) {
  const Module module = InferType(source);
  Allowance nodes = ExpandedNodes();
  nodes.reserve = [&] {  // A function that is called once is no expansion.
    constexpr std::size_t kPerNode = 8;
    std::size_t count = 0;
    Walk(module, [&](const ObjectRef& /*node*/) { count += kPerNode; });
    return count;
  };
  const auto is_local = [&](const String& name) {
    return name != "main" && !TextAttrOf(module->Lookup(name)->attrs, kDomainAttr).empty();
  };
  Inlined result;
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
      if (const GlobalVarNode* global = node.as<GlobalVarNode>())
        return is_local(global->name) ? node : inlined[global->name];
      const CallNode* call = node.as<CallNode>();
      const FunctionNode* callee = call != nullptr ? call->op.as<FunctionNode>() : nullptr;
      return callee != nullptr ? ObjectRef(BodyWithArguments(*callee, *call, nodes)) : node;
    }));
    if (is_local(entry->first)) result.locals.emplace_back(entry->first, Downcast<Function>(Typed(entry->second)));
  }
  result.main = Downcast<Function>(Typed(inlined["main"]));
  return result;
}

}  // namespace reflir::detail::onnx_export
