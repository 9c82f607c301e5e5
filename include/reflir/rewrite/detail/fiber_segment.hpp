// Running a function on a stack of its own, on Windows, which unwinds only the stacks that it has made.
#pragma once

#include <cstddef>
#include <exception>
#include <new>
#include <reflir/core/detail/owned.hpp>
#include <reflir/core/detail/windows.hpp>

#if defined(_WIN32) && (defined(__x86_64__) || defined(_M_X64))
#define REFLIR_HAS_STACK_SEGMENTS

#ifndef __GNUC__
extern "C" unsigned long long __readgsqword(unsigned long offset);
#pragma intrinsic(__readgsqword)
#endif

namespace reflir::detail {

/// A fiber, which waits between calls.
class StackSegment {
 public:
  static constexpr std::size_t kSize = std::size_t{8} << 20;

  /// An exception is caught on the new stack, and thrown again on the old. Throws std::bad_alloc.
  void Run(void (*function)(void*), void* argument) {
    if (fiber_.get() == nullptr) fiber_ = Owned(new Fiber());
    Fiber& fiber = *fiber_.get<Fiber>();
    if (fiber.own == nullptr) fiber.own = windows::CreateFiberEx(0, kSize, 0, &Serve, &fiber);
    if (fiber.own == nullptr) throw std::bad_alloc();
    const bool was_fiber = windows::IsThreadAFiber() != 0;
    Call call{function, argument, was_fiber ? CurrentFiber() : windows::ConvertThreadToFiberEx(nullptr, 0)};
    if (call.caller == nullptr) throw std::bad_alloc();
    fiber.call = &call;
    windows::SwitchToFiber(fiber.own);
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
  struct Fiber {
    void* own = nullptr;
    Call* call = nullptr;

    ~Fiber() {
      if (own != nullptr) windows::DeleteFiber(own);
    }
  };

  /// GetCurrentFiber is no function, but this word of the thread's block.
  static void* CurrentFiber() {
#ifdef __GNUC__
    void* fiber = nullptr;
    asm volatile("{mov %%gs:0x20, %0|mov %0, gs:0x20}" : "=r"(fiber));
    return fiber;
#else
    return reinterpret_cast<void*>(__readgsqword(0x20));
#endif
  }

  static void __stdcall Serve(void* fiber) noexcept {
    for (;;) {
      Call& call = *static_cast<Fiber*>(fiber)->call;
      try {
        call.function(call.argument);
      } catch (...) {
        call.error = std::current_exception();
      }
      windows::SwitchToFiber(call.caller);
    }
  }

  Owned fiber_;
};

}  // namespace reflir::detail

#endif
