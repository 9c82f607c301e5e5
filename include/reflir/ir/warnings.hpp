// Telling the user of something doubtful in a model, or lost from it, that is no reason to stop.
#pragma once

#include <cstdio>
#include <functional>
#include <reflir/core/process_wide.hpp>
#include <string>
#include <string_view>

namespace reflir {

/// It runs on the thread that does the work, which an exception from it ends.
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

/// For the whole process. It returns the handler that it replaces. Without one, warnings go to standard error.
REFLIR_TENSOR_API WarningHandler SetWarningHandler(WarningHandler handler);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/warnings.ipp>
#endif
