// Defines what <reflir/reflect/global_func.hpp> declares.
#pragma once

#include <cstddef>
#include <reflir/core/process_wide.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/reflect/global_func.hpp>
#include <reflir/reflect/packed_func.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

REFLIR_LAZY
Any MakeNodePacked(PackedArgs args) {
  if (args.size() % 2 != 1) throw TypeError("node.MakeNode takes a type key and then pairs of a name and a value");
  Lazily<std::vector<NamedValue>, Late> fields;
  for (std::size_t i = 1; i < args.size(); i += 2) fields.push_back({args[i].cast<std::string_view>(), args[i + 1]});
  return MakeNode(args[0].cast<std::string_view>(), fields);
}

REFLIR_LAZY
class FunctionTable : public NamedTable<Lazily<PackedFunc, Late>> {
 public:
  static constexpr std::string_view kStateName = "reflir.functions";

  FunctionTable() : FunctionTable::NamedTable("global function", "add one with REFLIR_REGISTER_FUNC") {
    const auto seed = [this](const char* name, auto function) { this->Seed(name, PackedFunc(function, name)); };
    seed("node.NodeGetAttr", &GetAttr);
    seed("node.NodeListAttrNames", [](const ObjectRef& node) { return ListAttrNames(node); });
    seed("node.MakeNode", &MakeNodePacked<Late>);
  }
};

REFLIR_ENGINE void AddGlobalFunc(const std::string& name, PackedFunc function, RegisterOptions options) {
  if (!function.defined()) ThrowNull("function");
  ProcessWide<FunctionTable<Late>>().Add(name, std::move(function), options);
}

REFLIR_ENGINE Registration FunctionRegistration::Finish() { return std::move(*this); }

REFLIR_ENGINE void FunctionRegistration::operator()(UndoLog& undo) const {
  ProcessWide<FunctionTable<Late>>().AddStatic(name_, site_, undo, [&] { return function_; });
}

}  // namespace detail

REFLIR_ENGINE PackedFunc GetGlobalFunc(std::string_view name) {
  return ProcessWide<detail::FunctionTable<Late>>().Get(name);
}

REFLIR_ENGINE PackedFunc FindGlobalFunc(std::string_view name) {
  return ProcessWide<detail::FunctionTable<Late>>().Find(name).value_or(nullptr);
}

REFLIR_ENGINE std::vector<std::string> ListGlobalFuncs() { return ProcessWide<detail::FunctionTable<Late>>().Names(); }

}  // namespace reflir
