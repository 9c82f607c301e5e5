// Defines what <reflir/ir/parts.hpp> declares.
#pragma once

#include <cstddef>
#include <reflir/ir/parts.hpp>
#include <string_view>

namespace reflir {
namespace detail {

REFLIR_TENSOR_API String TextAttrOf(const Map<String, Any>& attrs, std::string_view key) {
  const Any value = attrs.Get(key).value_or(nullptr);
  return value.is<String>() ? value.cast<String>() : String();
}

REFLIR_TENSOR_API Module WithCallees(const Function& main, const Module& source) {
  Map<String, Function> functions{{"main", main}};
  // `functions` is also the worklist: it keeps the order of insertion, and grows as callees are found.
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

REFLIR_TENSOR_API Op FindOpOfDomain(std::string_view domain, std::string_view op_type) {
  const Op op = FindOp(QualifiedName(domain, op_type));
  return op.defined() && !TextAttrOf(op->attrs, kDomainAttr).empty() ? op : nullptr;
}

}  // namespace detail

REFLIR_TENSOR_API Module FunctionAsModel(const Module& module, std::string_view name) {
  Function function = module->Lookup(name);
  for (const std::string_view key : {kTargetAttr, kDomainAttr, detail::kOptionalTargetAttr})
    function.CopyOnWrite()->attrs.erase(key);
  return detail::WithCallees(function, module);
}

}  // namespace reflir
