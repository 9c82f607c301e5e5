// Letting a host, such as Python, stop long work.
#pragma once

#include <atomic>
#include <reflir/core/process_wide.hpp>
#include <string_view>

namespace reflir::detail {

/// The host may skip a routine check, since asking can be slow.
enum class InterruptCheck : bool { kRoutine, kLastChance };

struct Interrupts {
  static constexpr std::string_view kStateName = "reflir.interrupts";
  /// Throws if this thread's work should stop.
  std::atomic<void (*)(InterruptCheck)> check{nullptr};
};

/// Call it without the registry's lock.
inline void CheckInterrupt(InterruptCheck kind = InterruptCheck::kRoutine) {
  if (const auto check = ProcessWide<Interrupts>().check.load(std::memory_order_acquire)) check(kind);
}

}  // namespace reflir::detail
