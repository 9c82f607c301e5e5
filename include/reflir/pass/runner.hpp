// The pass manager, for every root type.
#pragma once

#include <cstddef>
#include <functional>
#include <ostream>
#include <reflir/algo/walk.hpp>
#include <reflir/analysis/diagnose.hpp>
#include <reflir/pass/any_pass.hpp>
#include <reflir/text/print.hpp>
#include <span>
#include <string>
#include <vector>

namespace reflir {

/// Options for RunPasses on any IR.
template <class T>
struct BasicPassOptions {
  /// Runs Diagnose on the input, and after each pass that changes it. An error is thrown as a DiagnosticError.
  bool verify = false;
  DiagnoseOptions diagnose{};
  /// A stream that gets the root as text after each pass that changes it or has a rule refused, even if the result then
  /// fails verification.
  std::ostream* dump = nullptr;
  /// Called after each pass and each pipeline.
  std::function<void(const PassReport&, const Ref<T>&)> on_pass{};
  /// Called with a pass that has failed and its input, and then in the same way for each pipeline around it.
  std::function<void(const AnyPass&, const Ref<T>&)> on_failure{};
  /// Called with a result that has failed verification, before the error is thrown.
  std::function<void(const PassReport&, const Ref<T>&)> on_invalid{};
};

/// The last pass's result, and a report for each run of a pass.
template <class T>
struct BasicPassResult {
  Ref<T> root;
  /// One report for each run of a pass, in the order in which the runs began. So a pipeline's report comes before those
  /// of its passes.
  std::vector<PassReport> reports{};
};

/// The pass manager, which serves for one run of passes. A language that needs more done around its passes derives from
/// this class; see PassTraits.
class PassRunner {
 public:
  /// Makes a runner for passes over this type. After a pass that gives another type, a runner for that type takes over.
  REFLIR_API PassRunner(const TypeInfo& type, BasicPassOptions<Object> options);
  PassRunner(const PassRunner&) = delete;
  PassRunner& operator=(const PassRunner&) = delete;
  virtual ~PassRunner() = default;

  /// Runs each pass once, in order. An error names the pass, and leaves the input as it was.
  REFLIR_API [[nodiscard]] BasicPassResult<Object> operator()(const ObjectRef& input, std::span<const AnyPass> passes);

  /// Returns the root as text, for dumps.
  [[nodiscard]] virtual std::string Text(const ObjectRef& root) const { return (this->*text_)(root); }

  /// `current` is the runner for the type that the root has now. `type` is the root type of one runner.
  [[nodiscard]] const PassRunner& current() const { return next_ != nullptr ? *next_ : *this; }
  [[nodiscard]] const TypeInfo& type() const { return *type_; }

 protected:
  /// The options that the runner was made with.
  [[nodiscard]] const BasicPassOptions<Object>& options() const { return options_; }

  /// Verifies the input if that is asked for, and gives the graph to start from.
  [[nodiscard]] virtual ObjectRef Begin(const ObjectRef& root) {
    if (options_.verify) Verify(root);
    return root;
  }

  /// Runs a pass that is not a pipeline, and fills in all of its report except the time.
  [[nodiscard]] virtual ObjectRef Run(const AnyPass& pass, const ObjectRef& root, PassReport& report) {
    return (this->*run_)(pass, root, report);
  }

  /// Completes any work that Run has put off. The caller, the callbacks and Verify see only graphs that this has
  /// returned.
  [[nodiscard]] virtual ObjectRef Finished(const ObjectRef& root) { return root; }

  /// Throws if the graph is not well formed.
  virtual void Verify(const ObjectRef& root) const { (this->*verify_)(root); }

 private:
  PassRunner& Current() { return next_ != nullptr ? *next_ : *this; }

  REFLIR_API ObjectRef PlainRun(const AnyPass& pass, const ObjectRef& root, PassReport& report);
  REFLIR_API void PlainVerify(const ObjectRef& root) const;
  REFLIR_API [[nodiscard]] std::string PlainText(const ObjectRef& root) const;

  /// Runs a pass of any kind, and returns the index of its report in `reports_`.
  REFLIR_API std::size_t Enter(const AnyPass& pass, std::size_t depth, ObjectRef& root);

  REFLIR_API void RunStep(const AnyPass& pass, PassReport& report, ObjectRef& root);

  REFLIR_API ObjectRef RunForEach(const AnyPass& pass, const ObjectRef& root, PassReport& report);

  REFLIR_API void VerifyResult(const PassReport& report, const ObjectRef& root);

  REFLIR_API void Dump(const PassReport& report, const ObjectRef& root);

  /// A FixedPoint stops when a round ends with an equal graph, even if its passes made changes that undo each other.
  REFLIR_API void RunPipeline(const AnyPass& pipeline, PassReport& report, ObjectRef& root);

  REFLIR_API static void Include(const PassReport& part, PassReport& whole);

  const TypeInfo* type_;
  BasicPassOptions<Object> options_;
  /// The runner for the root's present type, once a pass has changed that type.
  detail::Box<PassRunner> next_;
  std::vector<PassReport> reports_;
  std::size_t open_fixed_points_ = 0;
  /// Inside a FixedPoint: for each ForEach, the parts that it left unchanged when it last ran.
  std::vector<std::pair<AnyPass, std::vector<ObjectRef>>> settled_;
  // The virtual functions call through these, so that only a source file that makes a runner compiles their work.
  ObjectRef (PassRunner::*run_)(const AnyPass&, const ObjectRef&, PassReport&);
  void (PassRunner::*verify_)(const ObjectRef&) const;
  std::string (PassRunner::*text_)(const ObjectRef&) const;
};

namespace detail {

REFLIR_API Box<PassRunner> NewRunner(const RootType& root, BasicPassOptions<Object> options);

}  // namespace detail

/// Returns a table of times, with a line for each pass, indented under its pipeline. The runs of one name in one
/// pipeline are added up.
REFLIR_API [[nodiscard]] std::string FormatTiming(const std::vector<PassReport>& reports);

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/pass/runner.ipp>
#endif
