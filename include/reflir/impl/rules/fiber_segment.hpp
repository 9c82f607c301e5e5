// The StackSegment of deep_call.hpp for Windows. It is a fiber, since Windows unwinds only the stacks that it has made.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <new>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/windows.hpp>
#include <reflir/impl/rules/stack_range.hpp>
#include <utility>

#if defined(_WIN32) && (defined(__x86_64__) || defined(_M_X64))
#define REFLIR_HAS_STACK_SEGMENTS

#ifndef __GNUC__
extern "C" unsigned long long __readgsqword(unsigned long offset);
#pragma intrinsic(__readgsqword)
#endif

namespace reflir::detail {

/// Reads one word of the Thread Environment Block.
template <unsigned kOffset>
std::uintptr_t ThreadWord() {
#ifdef __GNUC__
  std::uintptr_t word = 0;
  asm volatile("{mov %%gs:%c1, %0|mov %0, gs:%c1}" : "=r"(word) : "i"(kOffset));
  return word;
#else
  return __readgsqword(kOffset);
#endif
}

/// Returns the current stack: that of the running fiber if the thread has one, and otherwise the thread's own.
inline StackRange ThreadStack() {
  constexpr unsigned kTop = 0x8;
  constexpr unsigned kBottom = 0x1478;
  const std::uintptr_t low = ThreadWord<kBottom>();
  return {low, ThreadWord<kTop>() - low};
}

/// A fiber that runs one call at a time, and is suspended between calls.
class StackSegment {
 public:
  static constexpr std::size_t kSize = std::size_t{8} << 20;

  /// The range is empty, because ThreadStack reports the fiber's stack while the fiber runs.
  [[nodiscard]] StackRange range() const { return {}; }

  void ReleaseMemory() {
    if (fiber_ != nullptr) windows::DeleteFiber(Exchange(fiber_, nullptr));
  }

  /// Calls the function on the fiber. An exception is caught there, and thrown again on the caller's stack. Throws
  /// std::bad_alloc if no fiber can be made.
  void Run(void (*function)(void*), void* argument) {
    constexpr unsigned kCurrentFiber = 0x20;
    if (fiber_ == nullptr) fiber_ = windows::CreateFiberEx(0, kSize, 0, &Serve, this);
    if (fiber_ == nullptr) throw std::bad_alloc();
    const bool was_fiber = windows::IsThreadAFiber() != 0;
    Call call{
        function, argument,
        was_fiber ? reinterpret_cast<void*>(ThreadWord<kCurrentFiber>()) : windows::ConvertThreadToFiberEx(nullptr, 0)};
    if (call.caller == nullptr) throw std::bad_alloc();
    call_ = &call;
    windows::SwitchToFiber(fiber_);
    call_ = nullptr;
    if (!was_fiber) windows::ConvertFiberToThread();
    if (call.error) std::rethrow_exception(call.error);
  }

 private:
  struct Call {
    void (*function)(void*);
    void* argument;
    void* caller;
    std::exception_ptr error{};
  };

  static void __stdcall Serve(void* segment) noexcept {
    for (;;) {
      Call& call = *static_cast<StackSegment*>(segment)->call_;
      try {
        call.function(call.argument);
      } catch (...) {
        call.error = std::current_exception();
      }
      windows::SwitchToFiber(call.caller);
    }
  }

  void* fiber_ = nullptr;
  Call* call_ = nullptr;
};

}  // namespace reflir::detail

#endif
