// Passes, running them in a sequence, and the process-wide table of those that have a name.
#pragma once

#include <functional>
#include <ostream>
#include <reflir/core/process_wide.hpp>
#include <reflir/impl/tensor/passes/module_runner.hpp>
#include <reflir/ir/syntax.hpp>
#include <reflir/pass/basic_pass.hpp>
#include <reflir/transform/positive_sizes.hpp>
#include <reflir/transform/verify.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir {

template <>
struct PassTraits<ModuleNode> {
  using Rewriter = ExprRewriter;
  using Runner = detail::ModuleRunner;
};

/// A named transformation of a module into an equivalent one, or a pipeline of such passes. A pass that is made from a
/// function gets a typed module, and one that is made from rules runs them in an ExprRewriter.
using Pass = BasicPass<ModuleNode>;

/// For RunPasses on a module, and for Optimize. Here `verify` runs Verify.
using PassOptions = BasicPassOptions<ModuleNode>;

/// The last pass's module, and a report for each run of a pass.
struct PassResult {
  Module module;
  std::vector<PassReport> reports{};
};

/// Runs each pass once, in order.
///
///     const Module cleaned = RunPasses(module, {RemoveIdentities(), RemoveDeadCode()}).module;
///
/// The result is typed, its values have unique names, and the inputs and outputs of "main" keep their names. An error
/// names the pass, and leaves the input unchanged.
[[nodiscard]] REFLIR_TENSOR_API PassResult RunPasses(const Module& module, const std::vector<Pass>& passes,
                                                     const PassOptions& options = {});

namespace detail {

/// Makes a pass that promises kStandardPass. The runner keeps each call with an effect, so the rules may drop the last
/// reader of such a call.
REFLIR_TENSOR_API Pass StandardPass(std::string name, std::vector<Rule> rules);

REFLIR_TENSOR_API Pass StandardPass(std::string name, const std::function<Function(const Function&)>& change);

/// A pass is made when it is asked for, since its patterns name operators that may register later than it does.
struct PassTable : NamedTable<std::function<Pass()>> {
  static constexpr std::string_view kStateName = "reflir.passes";
  PassTable() : NamedTable("pass", "include <reflir/transform.hpp>, or add it with REFLIR_REGISTER_PASS") {}
};

}  // namespace detail

/// Returns the registered pass of this name. Throws a KeyError that suggests the nearest name.
[[nodiscard]] REFLIR_TENSOR_API Pass GetPass(std::string_view name);

/// The names of the registered passes, in alphabetical order.
[[nodiscard]] REFLIR_TENSOR_API std::vector<std::string> ListPasses();

/// Adds a pass now, under its name. Throws a ValueError if that is taken.
REFLIR_TENSOR_API void RegisterPass(const Pass& pass, RegisterOptions options = {});

}  // namespace reflir

/// Registers a pass at namespace scope, given a function that makes it: `REFLIR_REGISTER_PASS("fuse_swish",
/// &FuseSwish);`
#define REFLIR_REGISTER_PASS(name, ...) \
  REFLIR_REGISTRATION = ::reflir::detail::TableEntry<::reflir::detail::PassTable> { REFLIR_SITE, name, __VA_ARGS__ }

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(transform);
#else
#include <reflir/impl/tensor/passes/pass.ipp>
#endif
