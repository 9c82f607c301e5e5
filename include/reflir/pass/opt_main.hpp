// A whole command-line tool that reads text, runs passes and prints the result. docs/guides/opt.md describes it.
#pragma once

#include <iostream>
#include <reflir/pass/basic_pass.hpp>
#include <reflir/text/parse.hpp>
#include <span>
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
};

namespace detail {

using MakeRunner = PassRunner* (*)(BasicPassOptions<Object>&& options);
REFLIR_API int RunOptTool(const TypeInfo& type, MakeRunner make_runner, int argc, const char* const* argv,
                          std::span<const AnyPass> passes, const OptOptions& options);

}  // namespace detail

/// All of `main` for a tool with the habits of `mlir-opt`, with a flag for each pass. Returns 0 for success, 1 for bad
/// input or a pass that fails, and 2 for wrong usage.
template <class T>
[[nodiscard]] int OptMain(int argc, const char* const* argv, const std::vector<BasicPass<T>>& passes,
                          const OptOptions& options = {}) {
  const detail::MakeRunner make_runner = [](BasicPassOptions<Object>&& own) -> PassRunner* {
    return new typename PassTraits<T>::Runner(TypeInfoOf<T>(), std::move(own));
  };
  return detail::RunOptTool(TypeInfoOf<T>(), make_runner, argc, argv,
                            std::vector<AnyPass>(passes.begin(), passes.end()), options);
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/pass/opt_main.ipp>
#endif
