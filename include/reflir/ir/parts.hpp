// The functions of a module as models of their own, and the attributes that say where one runs and how it is saved.
#pragma once

#include <cstddef>
#include <reflir/ir/module.hpp>
#include <string_view>

namespace reflir {

/// The attribute of a function that names the target to which the evaluator hands its calls.
inline constexpr std::string_view kTargetAttr = "target";
/// The attribute of a function or an operator that names its domain in ONNX. Such a function is saved as a local
/// function, where any other is inlined.
inline constexpr std::string_view kDomainAttr = "domain";

namespace detail {

/// Empty if it is absent, or no text.
inline String TextAttrOf(const Map<String, Any>& attrs, std::string_view key) {
  const Any value = attrs.Get(key).value_or(nullptr);
  return value.is<String>() ? value.cast<String>() : String();
}

/// A module of `main` and of the functions of `source` that it calls, directly or not.
inline Module WithCallees(const Function& main, const Module& source) {
  Map<String, Function> functions{{"main", main}};
  for (std::size_t i = 0; i < functions.size() && source->functions.size() > 1; ++i) {
    Walk(functions.entries()[i].value.cast<Function>(), [&](const ObjectRef& node) {
      const GlobalVarNode* global = node.as<GlobalVarNode>();
      if (global == nullptr) return;
      if (global->name == "main") throw ValueError("a part that calls 'main' cannot be taken out of its module");
      functions.Set(global->name, source->Lookup(global->name));
    });
  }
  return MakeModule(functions, source->attrs);
}

/// The operator that stands for `op_type` of a file's domain, or null.
inline Op FindOpOfDomain(std::string_view domain, std::string_view op_type) {
  const Op op = FindOp(QualifiedName(domain, op_type));
  return op.defined() && !TextAttrOf(op->attrs, kDomainAttr).empty() ? op : nullptr;
}

}  // namespace detail

/// A module whose "main" is this function, without its target and domain, beside the functions that it calls.
[[nodiscard]] inline Module FunctionAsModel(const Module& module, std::string_view name) {
  Function function = module->Lookup(name);
  for (const std::string_view key : {kTargetAttr, kDomainAttr}) function.CopyOnWrite()->attrs.erase(key);
  return detail::WithCallees(function, module);
}

}  // namespace reflir
