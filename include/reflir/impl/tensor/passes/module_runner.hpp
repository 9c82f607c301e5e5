// The pass manager's work for a module.
#pragma once

#include <algorithm>
#include <optional>
#include <reflir/impl/tensor/passes/defaults.hpp>
#include <reflir/impl/tensor/passes/effects.hpp>
#include <reflir/impl/tensor/passes/fold_work.hpp>
#include <reflir/impl/tensor/passes/growth.hpp>
#include <reflir/impl/tensor/passes/loops.hpp>
#include <reflir/ir/syntax.hpp>
#include <reflir/pass/runner.hpp>
#include <reflir/transform/verify.hpp>
#include <string>
#include <utility>

namespace reflir::detail {

/// A pass that promises this also takes a function alone. It adds no function, let or GlobalVar, gives a call no name
/// but that of the value that it replaces, and keeps the inputs and the types of the results.
inline constexpr const char* kStandardPass = "reflir.standard";

/// What all passes over a module spend from. The outermost on a thread counts.
struct PassBudgets {
  explicit PassBudgets(const Module& module) : work(module), growth(module) {}

  InferenceSteps steps;
  FoldWork work;
  GrowthBudget growth;
};

/// Keeps a module typed, its names unique and its interface as it was, so that no pass need think of that.
///
/// That takes several walks of the module. Where it is one flat function, the standard passes need none of them between
/// each other, so the walks wait until something else sees the module.
class ModuleRunner : public PassRunner {
 public:
  using PassRunner::PassRunner;

  [[nodiscard]] std::string Text(const ObjectRef& root) const override {
    return ToText(Downcast<Module>(root), kTextForReading);
  }

 protected:
  [[nodiscard]] ObjectRef Begin(const ObjectRef& root) override {
    budgets_.emplace(Downcast<Module>(root));
    const auto given = Downcast<Module>(PassRunner::Begin(root));
    defaults_ = InputDefaults(given);
    const Module module = defaults_.AsInputs(given);
    is_flat_ = IsFlat(module);
    if (*is_flat_) InferType(module->Lookup("main"));
    tidy_ = *is_flat_ ? module : WithSoundLoops(module);
    shown_for_ = tidy_;
    shown_ = tidy_.same_as(given) ? given : InferType(given);
    return tidy_;
  }

  [[nodiscard]] ObjectRef Run(const AnyPass& pass, const ObjectRef& root, PassReport& report) override {
    if (pass.promises(kStandardPass)) {
      if (!is_flat_) is_flat_ = IsFlat(tidy_);
      if (*is_flat_) return RunOnMain(pass, Downcast<Module>(root), report);
    }
    const Module module = Tidy(Downcast<Module>(root));
    if (!prepared_.defined()) prepared_ = InferType(MapFunctions(module, &WithCapturesListed));
    const bool is_standard = pass.promises(kStandardPass);
    const Module input = is_standard ? InferType(MapFunctions(prepared_, &WithEffectsListed)) : prepared_;
    const auto result = Downcast<Module>(PassRunner::Run(pass, input, report));
    if (report.changed && is_standard && LosesUnlistedEffect(input, result)) {
      report.changed = false;
      report.fired.clear();
    }
    if (!report.changed) return tidy_ = module;
    prepared_ = nullptr;
    is_flat_.reset();
    return tidy_ = WithInterfaceOf(module, MapFunctions(result, &Tidied));
  }

  [[nodiscard]] ObjectRef Finished(const ObjectRef& root) override {
    const Module module = Tidy(Downcast<Module>(root));
    if (!module.same_as(shown_for_)) {
      shown_ = defaults_.AsConstants(module);
      shown_for_ = module;
    }
    return shown_;
  }

  void Verify(const ObjectRef& root) const override { reflir::Verify(Downcast<Module>(root)); }

 private:
  /// Whether it is only a "main" that is flat, and has no call with an effect.
  static bool IsFlat(const Module& module) {
    const Function main = module->functions.Get("main").value_or(nullptr);
    if (module->functions.size() != 1 || !main.defined()) return false;
    return detail::IsFlat(*main) && !HasEffects(*main);
  }

  /// Does what has been put off.
  Module Tidy(const Module& module) {
    if (module.same_as(tidy_)) return module;
    if (!finished_.defined()) {
      finished_ = WithMain(module, WithInterfaceOf(tidy_->Lookup("main"), Tidied(module->Lookup("main"))));
    }
    return finished_;
  }

  /// Unlike WithFunction, it looks for no GlobalVar.
  static Module WithMain(const Module& module, const Function& main) {
    InferType(main);
    ModuleNode result = *module;
    result.functions.Set("main", main);
    return Make(std::move(result));
  }

  Module RunOnMain(const AnyPass& pass, const Module& module, PassReport& report) {
    Diagnostics diagnostics;
    const Function main = module->Lookup("main");
    const Rewritten<ObjectRef> result = pass.step()(main, diagnostics);
    static_cast<RewriteReport&>(report) = result;
    report.changed = !result.root.same_as(main);
    if (!report.changed) return module;
    prepared_ = finished_ = nullptr;
    const Module changed = WithMain(module, Downcast<Function>(result.root));
    // An entry of `unused` that is reached anyway would count as a user.
    return changed->Lookup("main")->unused.empty() ? changed : tidy_ = Tidy(changed);
  }

  std::optional<PassBudgets> budgets_;
  /// The last module for which nothing was put off, and whether it is flat.
  Module tidy_;
  std::optional<bool> is_flat_;
  /// The present module as a pass gets it, and as Tidy gives it; or null.
  Module prepared_;
  Module finished_;
  /// A module that Tidy gave, and the same as callers see it, with its defaults as constants.
  Module shown_for_;
  Module shown_;
  InputDefaults defaults_;
};

}  // namespace reflir::detail
