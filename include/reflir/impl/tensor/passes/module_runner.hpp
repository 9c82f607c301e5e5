// The pass manager's work for a module.
#pragma once

#include <optional>
#include <reflir/impl/tensor/passes/defaults.hpp>
#include <reflir/impl/tensor/passes/fold_work.hpp>
#include <reflir/impl/tensor/passes/growth.hpp>
#include <reflir/ir/syntax.hpp>
#include <reflir/pass/runner.hpp>
#include <reflir/transform/verify.hpp>
#include <string>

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

  [[nodiscard]] REFLIR_TENSOR_API std::string Text(const ObjectRef& root) const override;

 protected:
  [[nodiscard]] REFLIR_TENSOR_API ObjectRef Begin(const ObjectRef& root) override;

  [[nodiscard]] REFLIR_TENSOR_API ObjectRef Run(const AnyPass& pass, const ObjectRef& root,
                                                PassReport& report) override;

  [[nodiscard]] REFLIR_TENSOR_API ObjectRef Finished(const ObjectRef& root) override;

  REFLIR_TENSOR_API void Verify(const ObjectRef& root) const override;

 private:
  /// Whether it is only a "main" that is flat, and has no call with an effect.
  REFLIR_TENSOR_API static bool IsFlat(const Module& module);

  /// Does what has been put off.
  REFLIR_TENSOR_API Module Tidy(const Module& module);

  /// Unlike WithFunction, it looks for no GlobalVar.
  REFLIR_TENSOR_API static Module WithMain(const Module& module, const Function& main);

  REFLIR_TENSOR_API Module RunOnMain(const AnyPass& pass, const Module& module, PassReport& report);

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

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/module_runner.ipp>
#endif
