// The pass manager for modules of the tensor IR.
//
// A function's field `unused` lists calls that it keeps although no result needs them. A *standard pass* is one that
// promises kStandardPass, below.
//
// A pass may assume that its module is typed, and need not keep names unique or outputs named. The runner does that:
//
//     Begin      Inputs with defaults become parameters (defaults.hpp), and loops get sound types (loops.hpp).
//     Run        Before a pass, captured values are listed in `unused`, so that they stay in their function. For a
//                standard pass so are calls with effects (effects.hpp). After a pass, the module is *normalised*
//                (normalise.hpp): `unused` is trimmed, names are made unique, and the interface is checked.
//     Finished   The defaults become constants again.
//
// That takes several walks of the module. A module is *flat* if it is only a "main" without nested functions, lets or
// effects. Standard passes run on a flat "main" directly, and normalising is put off until something else looks at the
// module, or a pass leaves something in `unused`. For example, on `y = Identity(Relu(x))`:
//
//     remove_identities   "main" now returns the Relu
//     fold_constants      gets that "main" as it is, and changes nothing
//     Finished            normalises once, and makes sure that the result is still called "y"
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

/// The promise that makes a pass *standard*. Such a pass accepts a single function as well as a module. It adds no
/// function, let or GlobalVar, names a call only after the value that it replaces, and keeps the inputs and the types
/// of the results.
inline constexpr const char* kStandardPass = "reflir.standard";

/// The budgets that all passes over a module share. If runs are nested, the outermost on the thread applies.
struct PassBudgets {
  explicit PassBudgets(const Module& module) : work(module), growth(module) {}

  InferenceSteps steps;
  FoldWork work;
  GrowthBudget growth;
};

/// Keeps a module typed, its names unique and its interface unchanged, so that no pass has to.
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
  /// Whether the module is only a "main" that is flat and has no call with an effect.
  REFLIR_TENSOR_API static bool IsFlat(const Module& module);

  /// Returns the module with any postponed normalising done.
  REFLIR_TENSOR_API Module Normalise(const Module& module);

  /// Replaces "main". Unlike WithFunction, it does not search for GlobalVars.
  REFLIR_TENSOR_API static Module WithMain(const Module& module, const Function& main);

  REFLIR_TENSOR_API Module RunOnMain(const AnyPass& pass, const Module& module, PassReport& report);

  std::optional<PassBudgets> budgets_;
  /// The last module that needed no more normalising, and whether it is flat.
  Module normalised_;
  std::optional<bool> is_flat_;
  /// Caches for the current module, or null: the form that a pass gets, and the result of Normalise.
  Module prepared_;
  Module finished_;
  /// A normalised module, and the form of it that callers see, in which the defaults are constants.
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
