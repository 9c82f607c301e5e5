// An input with a default value is a constant in a module. Passes get it as an input, so that none relies on the value.
#pragma once

#include <reflir/impl/tensor/ir/model_attrs.hpp>
#include <reflir/impl/tensor/passes/normalise.hpp>

namespace reflir::detail {

class InputDefaults {
 public:
  InputDefaults() = default;
  explicit InputDefaults(const Module& module) : declared_(AttrOr<Map<String, Type>>(module->attrs, kInputDefaults)) {
    if (module->functions.contains("main")) constants_ = FindConstants(module->Lookup("main"), declared_);
  }

  [[nodiscard]] bool empty() const { return constants_.empty(); }

  /// Returns the module with a further parameter of "main" in place of each default.
  [[nodiscard]] Module AsInputs(const Module& module) const {
    if (empty()) return module;
    return WithFunction(module, "main",
                        NormalisedFunction(WithDefaultsAsInputs(module->Lookup("main"), constants_, declared_)));
  }

  /// Reverses AsInputs, and types the result. A default that nothing reads is listed in `unused`.
  [[nodiscard]] Module AsConstants(const Module& module) const {
    if (empty()) return module;
    Function main = module->Lookup("main");
    Map<ObjectRef, ObjectRef> values;
    FunctionNode& draft = *main.CopyOnWrite();
    while (!draft.params.empty() && values.size() < constants_.size()) {
      const Var param = draft.params.back();
      values.Set(param, constants_[param->name]);
      draft.params.pop_back();
    }
    for (const auto& [name, constant] : constants_) draft.unused.push_back(constant);
    return InferType(WithFunction(module, "main", NormalisedFunction(Downcast<Function>(Substitute(main, values)))));
  }

 private:
  Map<String, Type> declared_;
  Map<String, Constant> constants_;
};

}  // namespace reflir::detail
