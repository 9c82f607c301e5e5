// Defines what <reflir/ir/warnings.hpp> declares.
#pragma once

#include <reflir/ir/warnings.hpp>
#include <utility>

namespace reflir {

REFLIR_TENSOR_API WarningHandler SetWarningHandler(WarningHandler handler) {
  const auto held = detail::Registry::Get().lock();
  return std::exchange(ProcessWide<detail::Warnings>().handler, std::move(handler));
}

}  // namespace reflir
