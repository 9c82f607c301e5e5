// The process-wide table of functions by name.
#pragma once

#include <concepts>
#include <reflir/core/process_wide.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/reflect/packed_func.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

REFLIR_API void AddGlobalFunc(const std::string& name, PackedFunc function, RegisterOptions options);

/// What REFLIR_REGISTER_FUNC builds and queues. See impl/node/registry.hpp.
class FunctionRegistration {
 public:
  template <class Function>
  FunctionRegistration(Site site, const std::string& name, Function function)
      : site_(site), name_(name), function_(std::move(function), name) {}

  REFLIR_API Registration Finish();
  REFLIR_API void operator()(UndoLog& undo) const;

 private:
  Site site_;
  std::string name_;
  PackedFunc function_;
};

}  // namespace detail

/// Returns the function with this name. If there is none, it throws a KeyError that suggests the nearest name.
///
///     GetGlobalFunc("app.twice")(21).cast<int>();  // 42
REFLIR_API [[nodiscard]] PackedFunc GetGlobalFunc(std::string_view name);

/// Returns the function with this name, or a null handle if there is none.
REFLIR_API [[nodiscard]] PackedFunc FindGlobalFunc(std::string_view name);

/// All names, in alphabetical order.
REFLIR_API [[nodiscard]] std::vector<std::string> ListGlobalFuncs();

/// Registers a PackedFunc, a function or a lambda now. Throws a ValueError if the name is taken.
template <class Function>
void RegisterGlobalFunc(const std::string& name, Function function, RegisterOptions options = {}) {
  if constexpr (std::same_as<Function, PackedFunc>) {
    detail::AddGlobalFunc(name, std::move(function), options);
  } else {
    detail::AddGlobalFunc(name, PackedFunc(std::move(function), name), options);
  }
}

}  // namespace reflir

/// Registers a function at start-up. Write it at namespace scope, in a header or a source file.
///
///     REFLIR_REGISTER_FUNC("app.twice", [](int x) { return 2 * x; });
#define REFLIR_REGISTER_FUNC(name, ...) \
  REFLIR_REGISTRATION = ::reflir::detail::FunctionRegistration(REFLIR_SITE, name, __VA_ARGS__)

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/global_func.ipp>
#endif
