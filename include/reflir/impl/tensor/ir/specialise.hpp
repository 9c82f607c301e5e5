// Giving the parameters of a function the types of the arguments that it is called with.
#pragma once

#include <cstddef>
#include <map>
#include <reflir/impl/tensor/ir/model_attrs.hpp>
#include <reflir/impl/tensor/ir/signature.hpp>
#include <reflir/ir/operands.hpp>
#include <reflir/ir/parts.hpp>
#include <set>
#include <utility>

namespace reflir::detail {

/// Returns a typed copy of a function, whose parameters have the types and the known elements of these typed arguments.
/// A parameter is left unchanged if the rank of its argument is unknown.
inline Function Specialised(const Function& function, const Array<Expr>& args) {
  Map<ObjectRef, ObjectRef> replacements;
  for (std::size_t i = 0; i < args.size(); ++i) Fits(InferType(args[i]), InferType(function->params[i]), replacements);
  for (std::size_t i = 0; i < args.size(); ++i) {
    const TensorTypeNode* given = args[i]->checked_type_.as<TensorTypeNode>();
    if (given != nullptr && given->ranked)
      replacements.Set(function->params[i], ParamStandingFor(function->params[i]->name, args[i]));
  }
  return Downcast<Function>(Typed(Downcast<Expr>(Substitute(function, replacements))));
}

/// Whether the function is a part, as Partition makes. A named dimension means the same in a part as in its caller.
inline bool SharesSizes(const FunctionNode& function) { return function.attrs.contains(kDomainAttr); }

/// Returns the parts that have a single call site. A transformation may specialise those for that call.
inline std::set<String> SoleParts(const Module& module) {
  std::map<String, std::size_t> uses;
  for (const auto& entry : module->functions) {
    HasOperand(*entry.second, [&](const ExprNode* expr) {
      ForEachOperand(*expr, [&](const ExprNode* operand) {
        if (const auto* global = Exactly<GlobalVarNode>(*operand)) ++uses[global->name];
      });
      return false;
    });
  }
  std::set<String> parts;
  for (const auto& [name, count] : uses) {
    if (count == 1 && name != "main" && SharesSizes(*module->Lookup(name))) parts.insert(name);
  }
  return parts;
}

/// Returns the inputs of "main" whose default is small enough for inference to read its elements. What inference
/// concludes from those elements is wrong if a caller feeds another value.
inline Map<String, Constant> SmallDefaults(const Module& module) {
  Map<String, Constant> small;
  const auto declared = AttrOr<Map<String, Type>>(module->attrs, kInputDefaults);
  for (const auto& [name, constant] : FindConstants(module->Lookup("main"), declared)) {
    if (std::cmp_less_equal(constant->data->size(), kMaxElements)) small.Set(name, constant);
  }
  return small;
}

/// Gives each part that "main" calls the types of its arguments, as they are whatever a caller feeds. They may be
/// better known than when the part was made.
inline Module WithPartsSpecialised(const Module& untyped) {
  if (untyped->functions.size() == 1) return untyped;
  const Module module = InferType(untyped);
  const std::set<String> parts = SoleParts(module);
  Map<String, Function> functions = module->functions;
  const auto declared = AttrOr<Map<String, Type>>(module->attrs, kInputDefaults);
  const Function main = WithDefaultsAsInputs(module->Lookup("main"), SmallDefaults(module), declared);
  // The rewritten "main" serves only to carry each part's new result types on to the next call.
  static_cast<void>(Rewrite(main, [&](const ObjectRef& node) -> ObjectRef {
    const CallNode* call = node.as<CallNode>();
    const GlobalVarNode* global = call != nullptr ? call->op.as<GlobalVarNode>() : nullptr;
    if (global == nullptr || !parts.contains(global->name)) return node;
    const Function part = Specialised(functions[global->name], call->args);
    functions.Set(global->name, part);
    return WithAttrs(node, {{"op", GlobalFor(global->name, part)}});
  }));
  return MakeModule(functions, module->attrs);
}

}  // namespace reflir::detail
