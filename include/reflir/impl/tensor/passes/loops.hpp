// Widening the types of a loop body's parameters, which were set at import and which a later edit can invalidate.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/ir/loop_types.hpp>
#include <reflir/ir/infer_type.hpp>
#include <reflir/reflect/attrs.hpp>
#include <vector>

namespace reflir::detail {

/// For a typed call of Loop or Scan, adds a variable of a wider type for each parameter that is too narrow.
inline void WidenParameters(const CallNode& call, Map<ObjectRef, ObjectRef>& wider) {
  const OpNode* op = call.op.as<OpNode>();
  if (op == nullptr || (op->name != "Loop" && op->name != "Scan")) return;
  const FunctionNode* body = call.args.back().as<FunctionNode>();
  if (body == nullptr) return;
  const bool scans = op->name == "Scan";
  const ObjectRef attrs = call.attrs.defined() ? call.attrs : op->DefaultAttrs();
  const std::size_t states = body->params.size() - (scans ? GetAttr(attrs, "num_scan_inputs").cast<std::size_t>() : 0);
  const TupleNode* results = body->body.as<TupleNode>();
  for (std::size_t i = scans ? 0 : 2; i < body->params.size(); ++i) {
    const Var param = body->params[i];
    Type given = call.args[i]->checked_type();
    if (i >= states) {
      const auto axes = GetAttr(attrs, "scan_input_axes").cast<std::vector<std::int64_t>>();
      given = SliceOf(given, axes.empty() ? 0 : axes[i - states]);
    }
    Type type = Widened(param->checked_type(), given, param->name);
    if (!scans && results != nullptr) type = Widened(type, results->fields[i - 1]->checked_type(), param->name);
    if (!type.same_as(param->checked_type())) wider.Set(param, MakeVar(param->name, type, param->span));
  }
}

/// The typed module, in which each parameter of a loop's body has a type that holds in every iteration.
inline Module WithSoundLoops(Module module) {
  while (true) {
    Map<ObjectRef, ObjectRef> wider;
    module = InferType(module);
    for (const auto& [name, function] : module->functions) {
      HasOperand(*function, [&](const ExprNode* expr) {
        if (expr->IsInstance<CallNode>()) WidenParameters(*static_cast<const CallNode*>(expr), wider);
        return false;
      });
    }
    if (wider.empty()) return module;
    module = Downcast<Module>(Substitute(module, wider));
  }
}

}  // namespace reflir::detail
