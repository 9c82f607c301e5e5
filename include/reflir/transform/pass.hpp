// Passes, running them in a sequence, and the process-wide table of those that have a name.
#pragma once

#include <functional>
#include <optional>
#include <ostream>
#include <reflir/core/process_wide.hpp>
#include <reflir/ir/syntax.hpp>
#include <reflir/pass/basic_pass.hpp>
#include <reflir/transform/detail/defaults.hpp>
#include <reflir/transform/detail/fold_work.hpp>
#include <reflir/transform/detail/growth.hpp>
#include <reflir/transform/verify.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

/// What all passes over a module spend from. The outermost on a thread counts.
struct PassBudgets {
  explicit PassBudgets(const Module& module) : work(module), growth(module) {}

  InferenceSteps steps;
  FoldWork work;
  GrowthBudget growth;
};

/// Keeps a module typed, its names unique and its interface as it was, so that no pass need think of that.
class ModuleRunner : public PassRunner {
 public:
  using PassRunner::PassRunner;

  [[nodiscard]] std::string Text(const ObjectRef& root) const override {
    return ToText(Downcast<Module>(root), kTextForReading);
  }

 protected:
  [[nodiscard]] ObjectRef Begin(const ObjectRef& root) override {
    budgets_.emplace(Downcast<Module>(root));
    return InferType(Downcast<Module>(PassRunner::Begin(root)));
  }

  [[nodiscard]] ObjectRef Run(const AnyPass& pass, const ObjectRef& root, PassReport& report) override {
    const auto module = Downcast<Module>(root);
    if (!prepared_.defined()) prepared_ = InferType(MapFunctions(module, &WithCapturesListed));
    const auto result = Downcast<Module>(PassRunner::Run(pass, prepared_, report));
    if (!report.changed) return root;
    prepared_ = nullptr;
    const Module changed = WithInterfaceOf(module, MapFunctions(result, &Tidied));
    report.folded_inputs = FoldedDefaults(module, changed);
    WarnOfFoldedDefaults(pass.name(), report.folded_inputs);
    return WithoutDefaults(changed, report.folded_inputs);
  }

  void Verify(const ObjectRef& root) const override { reflir::Verify(Downcast<Module>(root)); }

 private:
  std::optional<PassBudgets> budgets_;
  Module prepared_;
};

}  // namespace detail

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
  BasicPassResult<ModuleNode> result =
      RunPasses<ModuleNode>(module, {passes.begin(), passes.end()},
                            {.verify = options.verify, .dump = options.dump, .on_pass = options.on_pass});
  return {std::move(result.root), std::move(result.reports)};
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
