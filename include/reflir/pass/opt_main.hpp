// A whole command-line tool that reads text, runs passes and prints the result. docs/guides/opt.md describes it.
#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <iostream>
#include <optional>
#include <reflir/pass/basic_pass.hpp>
#include <reflir/text/format.hpp>
#include <reflir/text/parse.hpp>
#include <reflir/text/recover.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

/// Options for OptMain.
struct OptOptions {
  /// How the input and each pass's result are checked.
  DiagnoseOptions diagnose{};
  /// How the result is printed, and the input of a pass that fails.
  TextOptions text{};
  std::istream* in = &std::cin;
  std::ostream* out = &std::cout;
  std::ostream* err = &std::cerr;
  /// Reads the input in place of ParseText. It gets the file's bytes unchanged, or the text of one part of a split
  /// file.
  std::function<ObjectRef(std::string_view input, const ParseOptions& options)> read{};
  /// Prints the result in place of ToText. The result may be of any type that a pass gives. No newline is added.
  /// Returning `std::nullopt` leaves that result to ToText.
  std::function<std::optional<std::string>(const ObjectRef& root)> write{};
};

namespace detail {

REFLIR_API int RunOptTool(const RootType& root, int argc, const char* const* argv, std::span<const AnyPass> passes,
                          const OptOptions& options);

/// An item of OptMain's list in braces: any pass, or the arguments of a BasicPass<T>.
template <class T>
struct ListedPass : AnyPass {
  template <std::derived_from<AnyPass> Pass>
  ListedPass(const Pass& pass) : AnyPass(pass) {}
  template <class Run>
    requires std::constructible_from<BasicPass<T>, std::string, Run>
  ListedPass(std::string name, Run run) : AnyPass(BasicPass<T>(std::move(name), std::move(run))) {}
  ListedPass(std::string name, std::vector<Rule> rules, RewriteOptions options = {})
      : AnyPass(BasicPass<T>(std::move(name), std::move(rules), options)) {}
};

}  // namespace detail

/// Runs a command-line tool in the manner of `mlir-opt`, with a flag for each pass. The tool reads a T, runs the passes
/// that its flags name, and prints what the last one gives.
///
///     int main(int argc, char** argv) { return reflir::OptMain<Func>(argc, argv, {simplify, unroll}); }
///
/// Returns 0 for success, 1 for bad input or a pass that fails, and 2 for wrong usage, such as passes in an order whose
/// types do not fit.
template <class T>
[[nodiscard]] int OptMain(int argc, const char* const* argv, const std::vector<AnyPass>& passes,
                          const OptOptions& options = {}) {
  return detail::RunOptTool(detail::RootTypeOf<T>(), argc, argv, passes, options);
}

template <class T>
[[nodiscard]] int OptMain(int argc, const char* const* argv, const std::vector<BasicPass<T>>& passes,
                          const OptOptions& options = {}) {
  return OptMain<T>(argc, argv, std::vector<AnyPass>(passes.begin(), passes.end()), options);
}

/// The overload for a list in braces, which may mix passes over several types. `{"name", function}` is a pass over T.
template <class T>
[[nodiscard]] int OptMain(int argc, const char* const* argv, std::initializer_list<detail::ListedPass<T>> passes,
                          const OptOptions& options = {}) {
  return OptMain<T>(argc, argv, std::vector<AnyPass>(passes.begin(), passes.end()), options);
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/pass/opt_main.ipp>
#endif
