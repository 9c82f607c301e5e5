// The part of the importer that handles graphs inside graphs: local functions, branches and the bodies of loops.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/tensor/ir/signature.hpp>
#include <reflir/impl/tensor/onnx/importer.hpp>
#include <reflir/ir/parts.hpp>
#include <string_view>
#include <vector>

namespace reflir::detail::onnx_import {

/// Returns a lower bound on what importing `graph` will spend, without importing anything. A recursive call counts as
/// nothing here; AddNodes reports it later.
inline Importer::Expansion Importer::Expanded(const Graph& graph, std::size_t depth) {
  const auto [known, is_new] = expansions_.try_emplace(&graph);
  if (!is_new || depth > ValueOfLimit(&Limits::max_nesting)) return known->second;
  Expansion total{0, graph.bytes};
  for (const GraphNode& node : graph.nodes) {
    total.Add({SizeOf(node), 0});
    if (const LocalFunction* function = CalledBy(node)) {
      total.Add({function->body.inputs.size(), 0});
      total.Add(Expanded(function->body, depth + 1));
      continue;
    }
    for (const Attribute& attribute : graph.AttributesOf(node)) {
      for (const Graph& inner : attribute.graphs) total.Add(Expanded(inner, depth + 1));
    }
  }
  return expansions_[&graph] = total;
}

/// Imports the body of a local function into the caller's Function. Its values get the name of the call as a prefix.
inline void Importer::Inline(Scope& caller, const GraphNode& node, const LocalFunction& function, Attributes arguments,
                             std::span<const String> names) {
  const Graph& body = function.body;
  if (node.num_inputs > body.inputs.size() || names.size() > body.outputs.size()) {
    throw TypeError("the function has only ", body.inputs.size(), " inputs and ", body.outputs.size(), " outputs");
  }
  nodes_.Spend(body.inputs.size() + function.defaults.size());
  tensors_.room().Spend(body.bytes + current_name_.size());
  Scope scope(body, caller.frame, function.opsets.empty() ? caller.opsets : function.opsets);
  for (const Attribute& fallback : function.defaults) arguments.push_back({fallback.name, &fallback, &scope});
  scope.arguments = &arguments;
  scope.prefix = node.name.empty() ? StrCat(current_name_, '/') : StrCat(caller.prefix, node.name, '/');
  for (std::size_t i = 0; i < node.num_inputs; ++i) scope.Find(body.inputs[i].name)->value = caller.Input(node, i);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    scope.chosen_names.emplace(body.outputs[i].name, names[i]);
    const std::string_view declared = caller.Declared(caller.Output(node, i)->name);
    if (!declared.empty()) scope.declared.emplace(body.outputs[i].name, declared);
  }
  AddNodes(scope);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    Value result = Result(scope, body.outputs[i].name);
    if (result.name != names[i])
      result = Keep(caller, calls_.Make({"Identity", {caller.Use(result)}}, names.subspan(i, 1)), names[i]);
    caller.Output(node, i)->value = result;
  }
  annotator_.InlinedCall(node, function, KeyOf(names), tensors_.room());
}

/// Imports a call of a local function that reflir wrote, as a call of a new function of the module. ONNX gives the
/// inputs no types, so they get those of the arguments. A constant argument, which is how parts share a weight, moves
/// back into the function. Returns false if the function must be inlined instead.
inline bool Importer::AddPart(Scope& caller, const GraphNode& node, const LocalFunction& function,
                              std::span<const String> names) {
  const Graph& body = function.body;
  const auto mark = std::ranges::find_if(body.metadata, [](const auto& entry) { return entry.first == kPartMetadata; });
  const auto is_omitted = [](const auto& name) { return name.empty(); };
  if (mark == body.metadata.end() || node.num_attributes != 0 || !function.defaults.empty() || names.empty() ||
      node.num_inputs != body.inputs.size() || names.size() != body.outputs.size() ||
      std::ranges::any_of(names, is_omitted))
    return false;
  for (std::size_t i = 0; i < node.num_inputs; ++i) {
    if (!caller.Input(node, i).expr.defined()) return false;
  }
  nodes_.Spend(1 + body.inputs.size());
  tensors_.room().Spend(body.bytes);
  Frame frame;
  Scope scope(body, frame, function.opsets.empty() ? caller.opsets : function.opsets);
  Array<Var> params;
  Array<Expr> args;
  for (std::size_t i = 0; i < node.num_inputs; ++i) {
    const Expr argument = caller.Use(caller.Input(node, i));
    const String name = body.inputs[i].name;
    Value& value = scope.Find(name)->value;
    const ConstantNode* constant = argument.as<ConstantNode>();
    if (constant != nullptr && !notes().input_defaults.contains(constant->name)) {
      value = {argument, constant->name};
      continue;
    }
    params.push_back(ParamStandingFor(name, argument));
    args.push_back(argument);
    if (has_given_) retyped_.emplace(params.back(), IsRetyped(argument));
    InferType(params.back());
    value = {params.back(), name};
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    scope.chosen_names.emplace(body.outputs[i].name, names[i]);
    const std::string_view declared = caller.Declared(caller.Output(node, i)->name);
    if (!declared.empty()) scope.declared.emplace(body.outputs[i].name, declared);
  }
  AddNodes(scope);
  Array<Expr> results;
  for (const ValueInfo& output : body.outputs) results.push_back(scope.Use(Result(scope, output.name)));
  FunctionOptions options{.unused = frame.Unused(), .attrs = {{kDomainAttr, function.domain}}};
  if (!mark->second.empty()) {
    options.attrs.Set(kTargetAttr, mark->second);
    options.attrs.Set(kOptionalTargetAttr, true);
  }
  const Function part = MakeGraphFunction(params, results, {names.begin(), names.end()}, std::move(options));
  String& name = part_names_[names[0]];
  if (name.empty())
    name = body.name != "main" && !parts_.contains(body.name) ? String(body.name) : AddedName(body.name);
  parts_.Set(name, part);
  const Call call = MakeCall(GlobalFor(name, part), args, nullptr,
                             {.num_outputs = static_cast<std::int32_t>(names.size()),
                              .name = names[0],
                              .other_names = {names.begin() + 1, names.end()}});
  InferType(call);
  Define(caller, node, call);
  return true;
}

inline Function Importer::Subgraph(const Graph& graph, Scope& parent, const ParamTypes& types) {
  const std::size_t values = graph.inputs.size() + graph.initializers.size();
  nodes_.Spend(1 + values + graph.outputs.size() / 8);
  tensors_.room().Spend(graph.bytes + parent.prefix.size() * (1 + values));
  Frame frame;
  Scope scope(graph, frame, parent.opsets);
  scope.parent = &parent;
  scope.arguments = parent.arguments;
  scope.prefix = parent.prefix;
  AddInitializers(scope, {});
  Array<Var> params;
  for (const ValueInfo& input : graph.inputs) {
    if (scope.Find(input.name)->value.expr.defined()) continue;  // Early files list initializers as inputs too.
    const String name = names_.Of(scope, input.name);
    const Type type = types ? types(params.size()) : nullptr;
    const bool known = type.defined() && !type->IsInstance<UnknownTypeNode>();
    params.push_back(AddParam(scope, input.name, name, known ? type : InputType(input, name)));
  }
  return Finish(scope, params);
}

inline Function Importer::Subgraph(const Attributes& attributes, std::string_view name, const ParamTypes& types) {
  const Scope::Bound* bound = FindAttribute(attributes, name);
  if (bound == nullptr || bound->attribute->graphs.size() != 1)
    throw AttributeError("it needs the subgraph ", Quoted(name));
  return Subgraph(bound->attribute->graphs[0], *bound->origin, types);
}

/// Appends the Functions of an If, a Loop or a Scan to its arguments. False if it must stay opaque.
inline bool Importer::AddSubgraphs(Draft& draft, const Attributes& attributes, std::int64_t opset) {
  if (draft.op == "If") {
    const std::optional<bool> truth = KnownTruth(*draft.Input(0));
    for (const bool branch : {true, false}) {
      const Override<bool> dead(in_dead_branch_, in_dead_branch_ || truth == !branch);
      const Override<bool> conditional(in_branch_, in_branch_ || !truth);
      draft.args.push_back(Subgraph(attributes, branch ? "then_branch" : "else_branch", nullptr));
    }
  } else if (draft.op == "Loop") {
    while (draft.args.size() < 2) draft.args.push_back(nullptr);
    draft.args.push_back(LoopBody(draft, attributes));
  } else if (opset >= 9) {
    draft.args.push_back(ScanBody(draft, attributes));
  } else {
    if (draft.args.empty() || draft.args[0].defined()) return false;  // No later Scan takes sequence lengths.
    ScanBatches(draft, attributes);
  }
  return true;
}

/// Imports a Loop's body by fixed-point iteration. The parameters start with the types of the initial values. The body
/// is imported again with wider types until its results fit its parameters.
inline Function Importer::LoopBody(const Draft& draft, const Attributes& attributes) {
  std::vector<Type> types{MakeTensorType({}, DataType::Int(64))};
  types.push_back(draft.args[1].defined() ? draft.args[1]->checked_type() : MakeTensorType({}, DataType::Bool()));
  for (std::size_t i = 2; i < draft.args.size(); ++i) types.push_back(draft.Input(i)->checked_type());
  // The counter is a scalar unless the body declares it as a list of one.
  if (const Scope::Bound* body = FindAttribute(attributes, "body");
      body != nullptr && !body->attribute->graphs.empty()) {
    const std::vector<ValueInfo>& inputs = body->attribute->graphs[0].inputs;
    const Type declared = inputs.empty() ? nullptr : InputType(inputs[0], "");
    if (declared.as<TensorTypeNode>() != nullptr && declared.as<TensorTypeNode>()->shape.size() == 1) {
      types[0] = MakeTensorType({1}, DataType::Int(64));
    }
  }
  std::vector<bool> settled(types.size());
  for (const std::size_t mark = names_.Mark();; names_.Rewind(mark)) {
    Function body = Subgraph(attributes, "body", [&](std::size_t i) { return i < types.size() ? types[i] : nullptr; });
    const TupleNode* tuple = body->body.as<TupleNode>();
    const Array<Expr> results = tuple != nullptr ? tuple->fields : Array<Expr>{body->body};
    if (body->params.size() != types.size() || results.size() + 1 < types.size()) return body;  // The rule reports it.
    bool changed = false;
    for (std::size_t i = 1; i < types.size(); ++i) {
      const Type own = body->params[i]->checked_type();
      const Type result = results[i - 1]->checked_type();
      if (result->IsInstance<UnknownTypeNode>() && own->IsInstance<TensorTypeNode>() && !settled[i]) {
        const Type declared =
            InputType(FindAttribute(attributes, "body")->attribute->graphs[0].inputs[i], body->params[i]->name);
        types[i] = declared.defined() ? Widened(declared, own, body->params[i]->name)
                                      : MakeUnrankedType(own.as<TensorTypeNode>()->dtype);
        settled[i] = true;
      } else {
        types[i] = Widened(own, result, body->params[i]->name);
      }
      changed = changed || !types[i].same_as(own);
    }
    if (!changed) return body;
  }
}

inline Function Importer::ScanBody(const Draft& draft, const Attributes& attributes) {
  const Any count = draft.Get("num_scan_inputs");
  const std::size_t scanned = count.defined() ? count.cast<std::size_t>() : 0;
  const Any given = draft.Get("scan_input_axes");
  const auto axes = given.defined() ? given.cast<std::vector<std::int64_t>>() : std::vector<std::int64_t>();
  const std::size_t states = draft.args.size() - std::min(scanned, draft.args.size());
  return Subgraph(attributes, "body", [&](std::size_t i) -> Type {
    if (i >= draft.args.size()) return nullptr;
    const Type type = draft.Input(i)->checked_type();
    return i < states ? type : SliceOf(type, i - states < axes.size() ? axes[i - states] : 0);
  });
}

/// Upgrades a Scan of opset 8, where every input and output had a leading batch axis. It becomes a Scan over the batch,
/// whose body is a Scan of the current kind.
inline void Importer::ScanBatches(Draft& draft, const Attributes& attributes) {
  draft.args.erase(0);
  if (const Any directions = draft.Take("directions"); directions.defined())
    draft.Set("scan_input_directions", directions);
  Draft inner = draft;
  Array<Var> params;
  for (std::size_t i = 0; i < draft.args.size(); ++i) {
    params.push_back(MakeVar(AddedName("item"), SliceOf(draft.Input(i)->checked_type(), 0)));
    InferType(params.back());
    inner.args.Set(i, params.back());
  }
  inner.args.push_back(ScanBody(inner, attributes));
  std::vector<String> names(draft.num_outputs);
  for (String& name : names) name = AddedName("Scan");
  const Call scan = calls_.Make(inner, names);
  Array<Expr> results;
  for (std::size_t i = 0; i < names.size(); ++i) results.push_back(OutputOf(scan, i));
  draft.attrs = {{"num_scan_inputs", params.size()}};
  draft.args.push_back(MakeGraphFunction(params, results, names, {.attrs = {{"name", "batch"}}}));
}

}  // namespace reflir::detail::onnx_import
