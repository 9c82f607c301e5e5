// Importing a node that no registered operator has the meaning of, with the types that the file declares for it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/onnx/importer.hpp>
#include <reflir/ir/parts.hpp>
#include <reflir/ops/opaque.hpp>
#include <span>
#include <string_view>

namespace reflir::detail::onnx_import {

/// Records the types and known elements of an opaque call's inputs, for which its declared output types hold.
inline void NoteInputs(Draft& draft) {
  Array<Type> types;
  Array<Array<Dim>> elements;
  for (const Expr& arg : draft.args) {
    types.push_back(arg.defined() && !arg->IsInstance<FunctionNode>() ? arg->checked_type() : nullptr);
    elements.push_back(arg.defined() ? IntegerElements(*arg) : Array<Dim>());
  }
  draft.attrs.insert(draft.attrs.end(), {{"input_types", types}, {"input_elements", elements}});
}

/// Whether the value depends on an input whose type the caller has changed. A loop's variable is assumed to.
inline bool Importer::IsRetyped(const Expr& root) {
  if (!root.defined()) return false;
  const auto is_new = [&](const ExprNode* expr) { return !retyped_.contains(GetRef(expr)); };
  OperandsFirst(root.get(), is_new, [&](const ExprNode* expr) {
    bool found = expr->IsInstance<VarNode>() && main_.Find(static_cast<const VarNode*>(expr)->name) == nullptr;
    ForEachOperand(*expr, [&](const ExprNode* operand) { found = found || retyped_[GetRef(operand)]; });
    retyped_[GetRef(expr)] = found;
  });
  return retyped_[root];
}

inline void Importer::AddOpaque(Scope& scope, const GraphNode& node, const Attributes& attributes,
                                std::span<const String> names, const Span& span) {
  Draft draft = DraftOf(scope, node, "Opaque", names.size());
  Map<String, Any> values;
  Map<String, std::int64_t> types;
  Array<String> subgraphs;
  for (const Scope::Bound& bound : attributes) {
    if (types.contains(bound.name)) throw AttributeError("the attribute ", Quoted(bound.name), " occurs twice");
    types.Set(bound.name, static_cast<std::int64_t>(bound.attribute->type));
    if (!HoldsGraphs(bound)) values.Set(bound.name, ValueOf(bound));
    for (const Graph& graph : bound.attribute->graphs) {
      draft.args.push_back(Subgraph(graph, *bound.origin, nullptr));
      subgraphs.push_back(bound.name);
    }
  }
  if (const Op op = FindOpOfDomain(node.domain, node.op_type); op.defined() && subgraphs.empty()) {
    draft.op = op->name;
    for (const MapNode::Entry& entry : values.entries())
      draft.attrs.push_back({FindAttribute(attributes, entry.key.cast<std::string_view>())->name, entry.value});
    return Define(scope, node, calls_.Make(draft, names, span));
  }
  const bool is_retyped =
      has_given_ && std::ranges::any_of(draft.args, [&](const Expr& arg) { return IsRetyped(arg); });
  Array<Type> declared;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string_view type = names[i].empty() ? "" : scope.Declared(scope.Output(node, i)->name);
    tensors_.room().Spend(type.size());
    const Type stated = ReadType(type, {names[i]});
    declared.push_back(is_retyped && !inputs_changed_ ? Downcast<Type>(retyping_.Applied(stated)) : stated);
  }
  draft.attrs = {{"op_type", node.op_type}, {"domain", node.domain},    {"version", OpsetOf(scope, node.domain)},
                 {"attrs", values},         {"output_types", declared}, {"attr_types", types},
                 {"subgraphs", subgraphs}};
  if (std::ranges::any_of(declared.items(), &Any::defined)) {
    if (is_retyped && inputs_changed_) {
      draft.Set("inputs_changed", true);
    } else {
      NoteInputs(draft);
    }
  }
  Define(scope, node, calls_.Make(draft, names, span));
}

}  // namespace reflir::detail::onnx_import
