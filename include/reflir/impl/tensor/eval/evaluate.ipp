// Defines what <reflir/eval/evaluate.hpp> declares. plan.hpp and machine.hpp explain how evaluation works.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/eval/evaluate.hpp>
#include <reflir/impl/tensor/eval/feeds.hpp>
#include <reflir/impl/tensor/eval/machine.hpp>
#include <reflir/impl/tensor/ir/model_attrs.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

/// The expression for each of `names`. If several values share a name, a parameter wins, and then a result of the
/// function. Nested functions are not searched.
inline std::vector<Expr> FindValues(const Function& function, const std::vector<std::string>& names) {
  struct Found {
    Expr expr;
    std::int32_t output = -1;  ///< Which output, if `expr` is a call that has several.
  };
  std::unordered_map<String, Found> values;
  for (const Var& param : function->params) values.try_emplace(param->name, Found{param});
  for (const auto& [name, result] : NamedResults(function)) values.try_emplace(name, Found{result});
  Walk(function, [&](const ObjectRef& node) {
    if (node->IsInstance<FunctionNode>() && !node.same_as(function)) return WalkAction::kSkip;
    if (const VarNode* var = node.as<VarNode>()) values.try_emplace(var->name, Found{GetRef(var)});
    if (const auto* constant = node.as<ConstantNode>()) values.try_emplace(constant->name, Found{GetRef(constant)});
    if (const CallNode* call = node.as<CallNode>()) {
      const std::int64_t named = std::min<std::int64_t>(call->num_outputs, std::ssize(call->other_names) + 1);
      for (std::int32_t i = 0; i < named; ++i) {
        values.try_emplace(call->output_name(i), Found{GetRef(call), call->num_outputs == 1 ? -1 : i});
      }
    }
    return WalkAction::kContinue;
  });
  values.erase("");
  std::vector<Expr> found;
  for (const std::string& name : names) {
    const auto entry = values.find(name);
    if (entry == values.end()) {
      std::vector<std::string_view> known;
      known.reserve(values.size());
      for (const auto& value : values) known.push_back(value.first);
      throw KeyError("the graph has no value ", Quoted(name), Suggestion(name, known));
    }
    const auto& [expr, output] = entry->second;
    found.push_back(output < 0 ? expr : MakeTupleGetItem(expr, output));
  }
  return found;
}

}  // namespace detail

REFLIR_TENSOR_API Map<String, NDArray> Evaluate(const Module& given, const Map<String, NDArray>& feeds,
                                                const std::vector<std::string>& outputs) {
  const Module module = detail::WithFedDefaultsAsInputs(given, feeds);
  const Function main = module->Lookup("main");
  if (detail::OffloadedFunction::HasTarget(main)) return detail::OffloadedFunction(module, "main").Run(feeds, outputs);
  std::vector<String> names(outputs.begin(), outputs.end());
  std::vector<Expr> roots;
  if (outputs.empty()) {
    for (const auto& [name, result] : NamedResults(main)) {
      names.push_back(name);
      roots.push_back(result);
    }
  } else {
    roots = detail::FindValues(main, outputs);
  }
  const detail::Planner planner(module, main, std::move(roots));
  const std::vector<Any> values = detail::Machine().Run(planner.main(), detail::ArgumentsFor(planner.main(), feeds));
  Map<String, NDArray> results;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!values[i].is<NDArray>()) throw TypeError("the value ", detail::Quoted(names[i]), " is not a tensor");
    results.Set(names[i], values[i].cast<NDArray>());
  }
  return results;
}

}  // namespace reflir
