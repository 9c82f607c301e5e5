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

/// For OptMain.
struct OptOptions {
  /// For the checks of the input and of each pass's result.
  DiagnoseOptions diagnose{};
  /// For the result, and for the input of a pass that fails.
  TextOptions text{};
  std::istream* in = &std::cin;
  std::ostream* out = &std::cout;
  std::ostream* err = &std::cerr;
  /// In place of ParseText. It gets the file's bytes as they are, or the text of one part of a file that is split.
  std::function<ObjectRef(std::string_view input, const ParseOptions& options)> read{};
  /// In place of ToText, for the result, which may be of any type that a pass gives. No newline is added. With
  /// `std::nullopt` it leaves that result to ToText.
  std::function<std::optional<std::string>(const ObjectRef& root)> write{};
};

namespace detail {

REFLIR_API int RunOptTool(const RootType& root, int argc, const char* const* argv, std::span<const AnyPass> passes,
                          const OptOptions& options);

/// Any pass, or the arguments for one over T.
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

/// All of `main` for a tool with the habits of `mlir-opt`, with a flag for each pass. It reads a T, and prints what the
/// last pass gives. Returns 0 for success, 1 for bad input or a pass that fails, and 2 for wrong usage, such as flags
/// in an order whose types do not fit.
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

/// In braces, passes over several types may stand side by side, and `{"name", function}` is one over T.
template <class T>
[[nodiscard]] int OptMain(int argc, const char* const* argv, std::initializer_list<detail::ListedPass<T>> passes,
                          const OptOptions& options = {}) {
  return OptMain<T>(argc, argv, std::vector<AnyPass>(passes.begin(), passes.end()), options);
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/pass/opt_main.ipp>
#endif
