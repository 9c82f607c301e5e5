// Warnings, which report something doubtful in a model, or lost from it, without stopping the work.
#pragma once

#include <cstdio>
#include <functional>
#include <reflir/core/process_wide.hpp>
#include <string>
#include <string_view>

namespace reflir {

/// Receives each warning, on the thread that does the work. An exception from the handler ends that work.
using WarningHandler = std::function<void(const std::string& message)>;

namespace detail {

struct Warnings {
  static constexpr std::string_view kStateName = "reflir.warnings";
  WarningHandler handler;
};

template <class... Pieces>
REFLIR_COLD void Warn(const Pieces&... pieces) {
  const std::string message = Printable(StrCat(pieces...));
  auto held = Registry::Get().lock();
  const WarningHandler handler = ProcessWide<Warnings>().handler;
  held.unlock();
  if (handler) return handler(message);
  std::fprintf(stderr, "reflir: warning: %s\n", message.c_str());
}

}  // namespace detail

/// Sets the handler for the whole process, and returns the previous one. With a null handler, warnings go to standard
/// error.
REFLIR_TENSOR_API WarningHandler SetWarningHandler(WarningHandler handler);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/warnings.ipp>
#endif
