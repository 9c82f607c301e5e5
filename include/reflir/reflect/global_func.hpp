// The process-wide table of functions by name.
#pragma once

#include <reflir/core/process_wide.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/reflect/packed_func.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

template <class Late = void>
Any MakeNodePacked(PackedArgs args) {
  if (args.size() % 2 != 1) throw TypeError("node.MakeNode takes a type key and then pairs of a name and a value");
  Lazily<std::vector<NamedValue>, Late> fields;
  for (std::size_t i = 1; i < args.size(); i += 2) fields.push_back({args[i].cast<std::string_view>(), args[i + 1]});
  return MakeNode(args[0].cast<std::string_view>(), fields);
}

template <class Late = void>
class FunctionTable : public NamedTable<PackedFunc> {
 public:
  static constexpr std::string_view kStateName = "reflir.functions";

  FunctionTable() : NamedTable("global function", "add one with REFLIR_REGISTER_FUNC") {
    const auto seed = [this](const char* name, auto function) { Seed(name, PackedFunc(function, name)); };
    seed("node.NodeGetAttr", &GetAttr);
    seed("node.NodeListAttrNames", &ListAttrNames);
    seed("node.MakeNode", &MakeNodePacked<Late>);
  }
};

template <class Late = void>
class FunctionRegistration {
 public:
  template <class Function>
  FunctionRegistration(Site site, const std::string& name, Function function)
      : site_(site), name_(name), function_(std::move(function), name) {}

  Registration Finish() { return std::move(*this); }
  void operator()(UndoLog& undo) const {
    ProcessWide<FunctionTable<Late>>().AddStatic(name_, site_, undo, [&] { return function_; });
  }

 private:
  Site site_;
  std::string name_;
  PackedFunc function_;
};

}  // namespace detail

/// Throws a KeyError that suggests the nearest name.
template <class Late = void>
[[nodiscard]] PackedFunc GetGlobalFunc(std::string_view name) {
  return ProcessWide<detail::FunctionTable<Late>>().Get(name);
}

/// Null when absent.
template <class Late = void>
[[nodiscard]] PackedFunc FindGlobalFunc(std::string_view name) {
  return ProcessWide<detail::FunctionTable<Late>>().Find(name).value_or(nullptr);
}

/// All names, in alphabetical order.
template <class Late = void>
[[nodiscard]] std::vector<std::string> ListGlobalFuncs() {
  return ProcessWide<detail::FunctionTable<Late>>().Names();
}

/// Registers a PackedFunc, a function or a lambda now. Throws a ValueError if the name is taken.
template <class Function>
void RegisterGlobalFunc(const std::string& name, Function function, RegisterOptions options = {}) {
  auto& table = ProcessWide<detail::FunctionTable<>>();
  if constexpr (std::same_as<Function, PackedFunc>) {
    if (!function.defined()) detail::ThrowNull("function");
    table.Add(name, std::move(function), options);
  } else {
    table.Add(name, PackedFunc(std::move(function), name), options);
  }
}

}  // namespace reflir

/// At namespace scope, in a header or a source file: `REFLIR_REGISTER_FUNC("app.twice", [](int x) { return 2 * x; });`
#define REFLIR_REGISTER_FUNC(name, ...) \
  REFLIR_REGISTRATION = ::reflir::detail::FunctionRegistration<>(REFLIR_SITE, name, __VA_ARGS__)
