// Passes, running them in a sequence, and the process-wide table of those that have a name.
#pragma once

#include <functional>
#include <ostream>
#include <reflir/core/process_wide.hpp>
#include <reflir/impl/tensor/passes/module_runner.hpp>
#include <reflir/impl/tensor/passes/positive_sizes.hpp>
#include <reflir/pass/basic_pass.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {
template <>
struct PassTraits<ModuleNode> {
  using Rewriter = ExprRewriter;
  using Runner = detail::ModuleRunner;
};

/// A named step from a module to one that computes the same, or a pipeline of those. RunPasses runs it.
class Pass : public BasicPass<ModuleNode> {
 public:
  /// `run` gets a typed module, and returns that very node if it has nothing to change.
  Pass(std::string name, std::function<Module(const Module&)> run) : BasicPass(std::move(name), std::move(run)) {}
  /// Applies the rules with an ExprRewriter.
  Pass(std::string name, std::vector<Rule> rules, RewriteOptions options = {})
      : BasicPass(std::move(name), std::move(rules), options) {}
  Pass(const BasicPass<ModuleNode>& pass) : BasicPass(pass) {}

  /// What reports and errors call it.
  [[nodiscard]] const std::string& name() const { return BasicPass::name(); }

  /// The step alone, without what RunPasses does around it.
  [[nodiscard]] Rewritten<Module> Apply(const Module& module) const {
    const detail::PassBudgets budgets(module);
    Diagnostics diagnostics;
    if (is_pipeline()) {
      const BasicPassResult<ModuleNode> result = reflir::RunPasses<ModuleNode>(module, {*this});
      return {static_cast<const RewriteReport&>(result.reports[0]), result.root};
    }
    const Rewritten<ObjectRef> result = step()(module, diagnostics);
    if (auto found = diagnostics.Take(); detail::HasError(found)) throw DiagnosticError(std::move(found));
    return {static_cast<const RewriteReport&>(result), Downcast<Module>(result.root)};
  }
};

/// For RunPasses on a module, and for Optimize.
struct PassOptions {
  /// Runs Verify on the input, and after each pass that changes it.
  bool verify = false;
  /// Gets the module as text after each pass that changes it.
  std::ostream* dump = nullptr;
  /// Called after each pass.
  std::function<void(const PassReport&, const Module&)> on_pass{};
  /// Promises that no symbolic size of an input will be 0, which lets more be folded. While the passes run, such a size
  /// is written `max(n, 1)`.
  bool positive_sizes = false;
};

/// The last pass's module, and a report for each run of a pass.
struct PassResult {
  Module module;
  std::vector<PassReport> reports{};
};

/// Runs each pass once, in order. The result is typed, its values have unique names, and the inputs and outputs of
/// "main" have the names that they had. An error names the pass and leaves the input as it was.
[[nodiscard]] inline PassResult RunPasses(const Module& module, const std::vector<Pass>& passes,
                                          const PassOptions& options = {}) {
  BasicPassResult<ModuleNode> result = RunPasses<ModuleNode>(
      options.positive_sizes ? detail::WithPositiveSizes(module) : module, {passes.begin(), passes.end()},
      {.verify = options.verify, .dump = options.dump, .on_pass = options.on_pass});
  return {options.positive_sizes ? detail::WithPlainSizes(result.root) : result.root, std::move(result.reports)};
}

namespace detail {

/// See kStandardPass. The runner keeps each call with an effect, so the rules may drop the last reader of one.
inline Pass StandardPass(std::string name, std::vector<Rule> rules) {
  for (Rule& rule : rules) rule.may_change_effects = true;
  return BasicPass<ModuleNode>(Pass(std::move(name), std::move(rules)).Promising(kStandardPass));
}

inline Pass StandardPass(std::string name, const std::function<Function(const Function&)>& change) {
  const auto step = [change](const ObjectRef& root, Diagnostics& /*diagnostics*/) -> Rewritten<ObjectRef> {
    if (root->IsInstance<FunctionNode>()) return {{}, change(Downcast<Function>(root))};
    return {{}, MapFunctions(Downcast<Module>(root), change)};
  };
  return BasicPass<ModuleNode>(AnyPass(std::move(name), step).Promising(kStandardPass));
}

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
