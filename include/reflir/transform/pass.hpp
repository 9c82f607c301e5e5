// Passes, running them in a sequence, and the process-wide table of those that have a name.
#pragma once

#include <chrono>
#include <functional>
#include <ostream>
#include <reflir/core/detail/interrupt.hpp>
#include <reflir/core/process_wide.hpp>
#include <reflir/ir/syntax.hpp>
#include <reflir/text/print.hpp>
#include <reflir/transform/detail/defaults.hpp>
#include <reflir/transform/detail/fold_work.hpp>
#include <reflir/transform/detail/growth.hpp>
#include <reflir/transform/verify.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

/// A named step from a module to one that computes the same. RunPasses runs it.
class Pass {
 public:
  /// `run` gets a typed module, and returns that very node if it has nothing to change.
  Pass(std::string name, std::function<Module(const Module&)> run) : name_(std::move(name)) {
    if (!run) throw ValueError("the pass ", detail::Quoted(name_), " has no function");
    run_ = [run = std::move(run)](const Module& module) { return Rewritten<Module>{{}, run(module)}; };
  }
  /// Applies the rules with an ExprRewriter.
  Pass(std::string name, std::vector<Rule> rules, RewriteOptions options = {})
      : name_(std::move(name)), run_(ExprRewriter(std::move(rules), options)) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  /// The step alone, without what RunPasses does around it.
  [[nodiscard]] Rewritten<Module> Apply(const Module& module) const {
    const detail::InferenceSteps steps;
    const detail::FoldWork work(module);
    const detail::GrowthBudget growth(module);
    return run_(module);
  }

 private:
  std::string name_;
  std::function<Rewritten<Module>(const Module&)> run_;
};

struct PassReport : RewriteReport {
  std::string name{};
  /// By the wall clock, without verification and dumps.
  double seconds = 0;
  bool changed = false;
  /// The inputs with a default value that the pass has relied on. They are constants from now on.
  std::vector<std::string> folded_inputs{};
};

struct PassOptions {
  /// Runs Verify on the input, and after each pass that changes it.
  bool verify = false;
  /// Gets the module as text after each pass that changes it.
  std::ostream* dump = nullptr;
  /// Called after each pass.
  std::function<void(const PassReport&, const Module&)> on_pass{};
};

struct PassResult {
  Module module;
  std::vector<PassReport> reports{};
};

/// Runs each pass once, in order. The result is typed, its values have unique names, and the inputs and outputs of
/// "main" have the names that they had. An error names the pass and leaves the input as it was.
[[nodiscard]] inline PassResult RunPasses(const Module& module, const std::vector<Pass>& passes,
                                          const PassOptions& options = {}) {
  const detail::InferenceSteps steps;
  const detail::FoldWork work(module);
  const detail::GrowthBudget growth(module);
  if (options.verify) Verify(module);
  PassResult result{InferType(module)};
  Module prepared;
  for (const Pass& pass : passes) {
    detail::CheckInterrupt();
    PassReport& report = result.reports.emplace_back(PassReport{{}, pass.name()});
    detail::Blaming("pass", pass.name(), [&] {
      const auto start = std::chrono::steady_clock::now();
      if (!prepared.defined()) prepared = InferType(MapFunctions(result.module, &detail::WithCapturesListed));
      const Rewritten<Module> step = pass.Apply(prepared);
      if (!step.root.defined()) throw ValueError("it returned no module");
      static_cast<RewriteReport&>(report) = step;
      report.changed = !step.root.same_as(prepared);
      if (report.changed) {
        prepared = nullptr;
        const Module changed = detail::WithInterfaceOf(result.module, MapFunctions(step.root, &detail::Tidied));
        report.folded_inputs = detail::FoldedDefaults(result.module, changed);
        result.module = detail::WithoutDefaults(changed, report.folded_inputs);
      }
      report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      if (options.verify && report.changed) Verify(result.module);
    });
    detail::WarnOfFoldedDefaults(pass.name(), report.folded_inputs);
    if (options.dump != nullptr && report.changed) {
      *options.dump << "// after " << detail::Printable(pass.name()) << '\n'
                    << ToText(result.module, kTextForReading) << '\n';
    }
    if (options.on_pass) options.on_pass(report, result.module);
  }
  return result;
}

namespace detail {

/// A pass is made when it is asked for, since its patterns name operators that may register later than it does.
struct PassTable : NamedTable<std::function<Pass()>> {
  static constexpr std::string_view kStateName = "reflir.passes";
  PassTable() : NamedTable("pass", "include <reflir/transform.hpp>, or add it with REFLIR_REGISTER_PASS") {}
};

}  // namespace detail

/// Throws a KeyError that suggests the nearest name.
[[nodiscard]] inline Pass GetPass(std::string_view name) { return ProcessWide<detail::PassTable>().Get(name)(); }

/// In alphabetical order.
[[nodiscard]] inline std::vector<std::string> ListPasses() { return ProcessWide<detail::PassTable>().Names(); }

/// Adds a pass now, under its name. Throws a ValueError if that is taken.
inline void RegisterPass(const Pass& pass, RegisterOptions options = {}) {
  ProcessWide<detail::PassTable>().Add(
      pass.name(), [pass] { return pass; }, options);
}

}  // namespace reflir

/// At namespace scope, with a function that makes the pass: `REFLIR_REGISTER_PASS("fuse_swish", &FuseSwish);`
#define REFLIR_REGISTER_PASS(name, ...) \
  REFLIR_REGISTRATION = ::reflir::detail::TableEntry<::reflir::detail::PassTable> { REFLIR_SITE, name, __VA_ARGS__ }
