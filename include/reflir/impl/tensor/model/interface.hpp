// Changing a model's inputs: fixing their symbolic dimensions, and dropping those that nothing reads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <reflir/impl/tensor/ir/model_attrs.hpp>
#include <reflir/impl/tensor/ir/specialise.hpp>
#include <reflir/impl/tensor/model/describe.hpp>
#include <reflir/impl/tensor/model/parts.hpp>
#include <reflir/impl/tensor/model/step_copier.hpp>
#include <reflir/ir/parts.hpp>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail {

/// See Reflector::FixSizes.
inline Module WithSizesFixed(const Module& module, const DimBindings& sizes) {
  const Function main = module->Lookup("main");
  std::set<std::string_view> names;
  Walk(main->params, [&](const ObjectRef& node) {
    if (const DimVarNode* var = node.as<DimVarNode>()) names.insert(var->name);
  });
  for (const auto& [name, size] : sizes) {
    if (names.contains(name)) continue;
    const std::string hint = Suggestion(name, names);
    throw KeyError("no input has the size ", Quoted(name),
                   !hint.empty() || names.empty() ? hint : "; there are " + StrJoin(names, [](std::string_view one) {
                                                             return Quoted(one);
                                                           }));
  }
  std::vector<String> pending{"main"};
  std::set<String> met{"main"};
  const auto fixed = [&](const ObjectRef& node) -> ObjectRef {
    const GlobalVarNode* global = node.as<GlobalVarNode>();
    if (global != nullptr && SharesSizes(*module->Lookup(global->name)) && met.insert(global->name).second)
      pending.push_back(global->name);
    const auto* var = node.as<DimVarNode>();
    const std::optional<std::int64_t> size = var != nullptr ? EvaluateDim(GetRef(var), sizes) : std::nullopt;
    return size ? ObjectRef(Dim(*size)) : node;
  };
  Map<String, Function> functions = module->functions;
  while (!pending.empty()) {
    const String name = pending.back();
    pending.pop_back();
    functions.Set(name, Downcast<Function>(Rewrite(module->Lookup(name), fixed)));
  }
  return WithPartsSpecialised(MakeModule(functions, module->attrs));
}

/// See Reflector::DropUnusedInputs.
inline Module WithoutUnusedInputs(const Module& module, const GraphIndex& index) {
  const auto is_read = [&](const Expr& expr) {
    const ValueId id = index.Find(expr.get()).first;
    return index.values()[id].is_result || !index.UsersOf(id).empty();
  };
  const auto defaults = AttrOr<Map<String, Type>>(module->attrs, kInputDefaults);
  Array<Var> params;
  for (const Var& param : index.function()->params) {
    if (is_read(param)) params.push_back(param);
  }
  Array<Expr> unused;
  for (const Expr& value : index.function()->unused) {
    const bool is_input =
        value->IsInstance<VarNode>() || (value->IsInstance<ConstantNode>() && defaults.contains(OwnName(value)));
    if (!is_input || is_read(value)) unused.push_back(value);
  }
  return WithFunction(
      module, "main",
      WithAttrs(index.function(), {{"params", params}, {"unused", unused}, {"ret_annotation", nullptr}}));
}

}  // namespace reflir::detail
