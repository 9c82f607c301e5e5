// Letting a host, such as Python, stop long work.
#pragma once

#include <atomic>
#include <reflir/core/process_wide.hpp>
#include <string_view>

namespace reflir::detail {

/// The host may skip a kRoutine check, since checking can be slow. It should not skip kLastChance, which precedes a
/// step that cannot be undone, or follows a system call that a signal interrupted.
enum class InterruptCheck : bool { kRoutine, kLastChance };

struct Interrupts {
  static constexpr std::string_view kStateName = "reflir.interrupts";
  /// Throws if this thread's work should stop.
  std::atomic<void (*)(InterruptCheck)> check{nullptr};
};

/// Throws if the host wants this thread's work to stop. Do not hold the registry's lock for the call.
inline void CheckInterrupt(InterruptCheck kind = InterruptCheck::kRoutine) {
  if (const auto check = ProcessWide<Interrupts>().check.load(std::memory_order_acquire)) check(kind);
}

}  // namespace reflir::detail
