// Defines what <reflir/ir/module.hpp> declares.
#pragma once

#include <reflir/ir/module.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

REFLIR_TENSOR_API Function ModuleNode::Lookup(std::string_view name) const {
  if (Function function = functions.Get(name).value_or(nullptr)) return function;
  std::vector<std::string_view> names;
  for (const MapNode::Entry& entry : functions.entries()) names.push_back(entry.key.cast<std::string_view>());
  throw KeyError("the module has no function ", detail::Quoted(name), detail::Suggestion(name, names));
}

REFLIR_TENSOR_API Module MakeModule(const Map<String, Function>& functions, Map<String, Any> attrs) {
  ModuleNode module;
  module.attrs = std::move(attrs);
  module.functions = Downcast<Map<String, Function>>(Rewrite(functions, [](const ObjectRef& node) -> ObjectRef {
    const GlobalVarNode* global = node.as<GlobalVarNode>();
    return global != nullptr && global->checked_type_.defined() ? ObjectRef(Make(*global)) : node;
  }));
  return Make(std::move(module));
}

REFLIR_REGISTER_NODE(ModuleNode).set_creator([](const Module& draft) {
  return MakeModule(draft->functions, draft->attrs);
});

REFLIR_TENSOR_API Module WithFunction(const Module& module, String name, Function function) {
  Map<String, Function> functions = module->functions;
  functions.Set(std::move(name), detail::Needed(function, "a function"));
  return MakeModule(functions, module->attrs);
}

REFLIR_TENSOR_API Module ModuleFromExpr(const Expr& expr) {
  return MakeModule(
      {{"main", expr.as<FunctionNode>() != nullptr ? Downcast<Function>(expr) : MakeFunction(FreeVars(expr), expr)}});
}

}  // namespace reflir
