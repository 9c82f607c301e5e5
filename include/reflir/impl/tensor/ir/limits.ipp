// Defines what <reflir/ir/limits.hpp> declares.
#pragma once

#include <atomic>
#include <cstddef>
#include <reflir/ir/limits.hpp>
#include <string_view>

namespace reflir {
namespace detail {

REFLIR_TENSOR_API void LimitTable::Store(const Limits& limits) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = limits.*kLimitFields[i].member;
}

REFLIR_TENSOR_API std::size_t ValueOfLimit(Limit limit) {
  return ProcessWide<LimitTable>().values[limit.index].load(std::memory_order_relaxed);
}

REFLIR_TENSOR_API void ThrowBeyond(Limit limit, std::string_view what) {
  const std::string_view name = kLimitFields[limit.index].name;
  throw LimitError(what, ": the limit ", name, " is ", ValueOfLimit(limit), "; raise it with SetLimits, or in Python ",
                   "with reflir.limits.update(", name, "=...)");
}

REFLIR_TENSOR_API void CheckLimit(Limit limit, std::size_t amount, std::string_view what) {
  if (amount > ValueOfLimit(limit)) ThrowBeyond(limit, what);
}

REFLIR_TENSOR_API void CheckRank(std::size_t rank) {
  CheckLimit(&Limits::max_rank, rank, "a tensor has too many axes");
}

}  // namespace detail

REFLIR_TENSOR_API Limits GetLimits() {
  Limits limits;
  const auto& values = ProcessWide<detail::LimitTable>().values;
  for (std::size_t i = 0; i < values.size(); ++i) limits.*detail::kLimitFields[i].member = values[i];
  return limits;
}

REFLIR_TENSOR_API void SetLimits(const Limits& limits) {
  constexpr std::size_t kDeepest = 1'000;
  if (limits.max_nesting > kDeepest) {
    throw ValueError("max_nesting cannot be above ", kDeepest, ", since each level takes room on the stack");
  }
  ProcessWide<detail::LimitTable>().Store(limits);
}

}  // namespace reflir
