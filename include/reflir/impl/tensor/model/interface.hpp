// Changing what a model takes and gives: its sizes, its inputs and its outputs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <reflir/impl/tensor/ir/model_attrs.hpp>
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

/// Whether a name of a size means the same in it as in its caller. That is so for one that Partition has made.
inline bool SharesSizes(const FunctionNode& function) { return function.attrs.contains(kDomainAttr); }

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
  const auto fixed = [&](const ObjectRef& node) -> ObjectRef {
    const auto* var = node.as<DimVarNode>();
    const std::optional<std::int64_t> size = var != nullptr ? EvaluateDim(GetRef(var), sizes) : std::nullopt;
    return size ? ObjectRef(Dim(*size)) : node;
  };
  Map<String, Function> functions = module->functions;
  for (const auto& [name, function] : module->functions) {
    if (name == "main" || SharesSizes(*function)) functions.Set(name, Downcast<Function>(Rewrite(function, fixed)));
  }
  return MakeModule(functions, module->attrs);
}

/// See Reflector::Cut. `outputs` holds the names that they are to have.
inline Module CutOut(const Module& module, const GraphIndex& index, const std::vector<ValueId>& inputs,
                     const std::vector<std::pair<String, ValueId>>& outputs) {
  StepCopier copier(index);
  Array<Var> params;
  for (const ValueId id : inputs) {
    if (copier[id].defined()) throw ValueError("the input ", Quoted(index.values()[id].name), " is named twice");
    params.push_back(ParamFor(index, id));
    copier[id] = params.back();
  }
  std::vector<bool> needed(index.values().size());
  for (const auto& output : outputs) needed[output.second] = !copier[output.second].defined();
  for (auto step = index.steps().rbegin(); step != index.steps().rend(); ++step) {
    if (!AnyOf(needed, *step)) continue;
    for (const ValueId input : index.InputsOf(*step)) needed[input] = !copier[input].defined();
  }
  const std::vector<bool> weights = FindWeights(index);
  std::vector<std::string> missed;
  for (ValueId id = 0; id < index.num_params(); ++id) {
    if (!needed[id]) continue;
    params.push_back(Downcast<Var>(index.ExprOf(id)));
    if (!inputs.empty() && !weights[id]) missed.push_back(Quoted(index.values()[id].name));
  }
  if (!missed.empty())
    throw ValueError("the outputs also need ", StrJoin(missed), ", which the inputs of the cut leave out");
  for (const GraphIndex::Step& step : index.steps()) {
    if (!AnyOf(needed, step)) continue;
    std::vector<Expr> before(step.values.count);
    for (ValueId i = 0; i < step.values.count; ++i) before[i] = copier[step.values.first + i];
    copier.Keep(step);
    for (ValueId i = 0; i < step.values.count; ++i) {
      if (before[i].defined()) copier[step.values.first + i] = before[i];
    }
  }
  Array<Expr> results;
  Array<String> names;
  for (const auto& [name, id] : outputs) {
    results.push_back(copier[id]);
    names.push_back(name);
  }
  return WithCallees(copier.Finish(params, results, names, index.function()->attrs), module);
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
