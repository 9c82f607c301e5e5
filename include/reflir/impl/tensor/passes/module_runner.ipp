// Defines what <reflir/impl/tensor/passes/module_runner.hpp> declares.
#pragma once

#include <reflir/impl/tensor/passes/effects.hpp>
#include <reflir/impl/tensor/passes/loops.hpp>
#include <reflir/impl/tensor/passes/module_runner.hpp>
#include <string>
#include <utility>

namespace reflir::detail {

REFLIR_TENSOR_API std::string ModuleRunner::Text(const ObjectRef& root) const {
  return ToText(Downcast<Module>(root), kTextForReading);
}

REFLIR_TENSOR_API ObjectRef ModuleRunner::Begin(const ObjectRef& root) {
  budgets_.emplace(Downcast<Module>(root));
  const auto given = Downcast<Module>(PassRunner::Begin(root));
  defaults_ = InputDefaults(given);
  const Module module = defaults_.AsInputs(given);
  is_flat_ = IsFlat(module);
  if (*is_flat_) InferType(module->Lookup("main"));
  normalised_ = *is_flat_ ? module : WithSoundLoops(module);
  shown_for_ = normalised_;
  shown_ = normalised_.same_as(given) ? given : InferType(given);
  return normalised_;
}

REFLIR_TENSOR_API ObjectRef ModuleRunner::Run(const AnyPass& pass, const ObjectRef& root, PassReport& report) {
  if (pass.promises(kStandardPass)) {
    if (!is_flat_) is_flat_ = IsFlat(normalised_);
    if (*is_flat_) return RunOnMain(pass, Downcast<Module>(root), report);
  }
  const Module module = Normalise(Downcast<Module>(root));
  if (!prepared_.defined()) prepared_ = InferType(MapFunctions(module, &WithCapturesListed));
  const bool is_standard = pass.promises(kStandardPass);
  const Module input = is_standard ? InferType(MapFunctions(prepared_, &WithEffectsListed)) : prepared_;
  const auto result = Downcast<Module>(PassRunner::Run(pass, input, report));
  if (report.changed && is_standard && LosesUnlistedEffect(input, result)) {
    report.changed = false;
    report.fired.clear();
  }
  if (!report.changed) return normalised_ = module;
  prepared_ = nullptr;
  is_flat_.reset();
  return normalised_ = WithInterfaceOf(module, MapFunctions(result, &NormalisedFunction));
}

REFLIR_TENSOR_API ObjectRef ModuleRunner::Finished(const ObjectRef& root) {
  const Module module = Normalise(Downcast<Module>(root));
  if (!module.same_as(shown_for_)) {
    shown_ = defaults_.AsConstants(module);
    shown_for_ = module;
  }
  return shown_;
}

REFLIR_TENSOR_API void ModuleRunner::Verify(const ObjectRef& root) const { reflir::Verify(Downcast<Module>(root)); }

REFLIR_TENSOR_API bool ModuleRunner::IsFlat(const Module& module) {
  const Function main = module->functions.Get("main").value_or(nullptr);
  if (module->functions.size() != 1 || !main.defined()) return false;
  return detail::IsFlat(*main) && !HasEffects(*main);
}

REFLIR_TENSOR_API Module ModuleRunner::Normalise(const Module& module) {
  if (module.same_as(normalised_)) return module;
  if (!finished_.defined()) {
    finished_ =
        WithMain(module, WithInterfaceOf(normalised_->Lookup("main"), NormalisedFunction(module->Lookup("main"))));
  }
  return finished_;
}

REFLIR_TENSOR_API Module ModuleRunner::WithMain(const Module& module, const Function& main) {
  InferType(main);
  ModuleNode result = *module;
  result.functions.Set("main", main);
  return Make(std::move(result));
}

REFLIR_TENSOR_API Module ModuleRunner::RunOnMain(const AnyPass& pass, const Module& module, PassReport& report) {
  Diagnostics diagnostics;
  const Function main = module->Lookup("main");
  const Rewritten<ObjectRef> result = pass.step()(main, diagnostics);
  static_cast<RewriteReport&>(report) = result;
  report.changed = !result.root.same_as(main);
  if (!report.changed) return module;
  prepared_ = finished_ = nullptr;
  const Module changed = WithMain(module, Downcast<Function>(result.root));
  // Normalise now if `unused` has entries, because one that is reached anyway would count as a further user.
  return changed->Lookup("main")->unused.empty() ? changed : normalised_ = Normalise(changed);
}

}  // namespace reflir::detail
