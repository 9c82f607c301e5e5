// Defines what <reflir/transform/pass.hpp> declares.
#pragma once

#include <functional>
#include <ostream>
#include <reflir/impl/tensor/passes/module_runner.hpp>
#include <reflir/transform/pass.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

REFLIR_TENSOR_API PassResult RunPasses(const Module& module, const std::vector<Pass>& passes,
                                       const PassOptions& options) {
  BasicPassResult<ModuleNode> result = RunPasses<ModuleNode>(module, passes, options);
  return {std::move(result.root), std::move(result.reports)};
}

namespace detail {

REFLIR_TENSOR_API Pass StandardPass(std::string name, std::vector<Rule> rules) {
  for (Rule& rule : rules) rule.may_change_effects = true;
  return BasicPass<ModuleNode>(Pass(std::move(name), std::move(rules)).Promising(kStandardPass));
}

REFLIR_TENSOR_API Pass StandardPass(std::string name, const std::function<Function(const Function&)>& change) {
  const auto step = [change](const ObjectRef& root, Diagnostics& /*diagnostics*/) -> Rewritten<ObjectRef> {
    if (root->IsInstance<FunctionNode>()) return {{}, change(Downcast<Function>(root))};
    return {{}, MapFunctions(Downcast<Module>(root), change)};
  };
  return BasicPass<ModuleNode>(AnyPass(std::move(name), step).Promising(kStandardPass));
}

}  // namespace detail

REFLIR_TENSOR_API Pass GetPass(std::string_view name) { return ProcessWide<detail::PassTable>().Get(name)(); }

REFLIR_TENSOR_API std::vector<std::string> ListPasses() { return ProcessWide<detail::PassTable>().Names(); }

REFLIR_TENSOR_API void RegisterPass(const Pass& pass, RegisterOptions options) {
  ProcessWide<detail::PassTable>().Add(
      pass.name(), [pass] { return pass; }, options);
}

}  // namespace reflir
