// The pass manager's work for a module.
#pragma once

#include <algorithm>
#include <optional>
#include <reflir/ir/syntax.hpp>
#include <reflir/pass/runner.hpp>
#include <reflir/transform/detail/defaults.hpp>
#include <reflir/transform/detail/fold_work.hpp>
#include <reflir/transform/detail/growth.hpp>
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
    const auto module = Downcast<Module>(PassRunner::Begin(root));
    is_flat_ = IsFlat(module);
    if (*is_flat_) InferType(module->Lookup("main"));
    return tidy_ = *is_flat_ ? module : InferType(module);
  }

  [[nodiscard]] ObjectRef Run(const AnyPass& pass, const ObjectRef& root, PassReport& report) override {
    if (pass.promises(kStandardPass)) {
      if (!is_flat_) is_flat_ = IsFlat(tidy_);
      if (*is_flat_) return RunOnMain(pass, Downcast<Module>(root), report);
    }
    const auto module = Downcast<Module>(Finished(root));
    if (!prepared_.defined()) prepared_ = InferType(MapFunctions(module, &WithCapturesListed));
    const auto result = Downcast<Module>(PassRunner::Run(pass, prepared_, report));
    if (!report.changed) return tidy_ = module;
    prepared_ = nullptr;
    is_flat_.reset();
    const Module changed = WithInterfaceOf(module, MapFunctions(result, &Tidied));
    report.folded_inputs = FoldedDefaults(module, changed);
    WarnOfFoldedDefaults(pass.name(), report.folded_inputs);
    return tidy_ = WithoutDefaults(changed, report.folded_inputs);
  }

  [[nodiscard]] ObjectRef Finished(const ObjectRef& root) override {
    if (root.same_as(tidy_)) return root;
    if (!finished_.defined()) {
      const auto module = Downcast<Module>(root);
      finished_ = WithMain(module, WithInterfaceOf(tidy_->Lookup("main"), Tidied(module->Lookup("main"))));
    }
    return finished_;
  }

  void Verify(const ObjectRef& root) const override { reflir::Verify(Downcast<Module>(root)); }

 private:
  /// Whether it is only a "main" that is flat, and has no input with a default.
  static bool IsFlat(const Module& module) {
    const Function main = module->functions.Get("main").value_or(nullptr);
    if (module->functions.size() != 1 || !main.defined()) return false;
    return AttrOr<Map<String, Type>>(module->attrs, kInputDefaults).empty() && detail::IsFlat(*main);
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
    return changed->Lookup("main")->unused.empty() ? changed : tidy_ = Downcast<Module>(Finished(changed));
  }

  std::optional<PassBudgets> budgets_;
  /// The last module for which nothing was put off, and whether it is flat.
  Module tidy_;
  std::optional<bool> is_flat_;
  /// The present module as a pass gets it, and as anything else does; or null.
  Module prepared_;
  Module finished_;
};

}  // namespace reflir::detail
