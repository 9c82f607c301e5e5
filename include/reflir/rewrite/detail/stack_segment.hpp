// Running a function on a stack of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <new>
#include <reflir/core/detail/mapping.hpp>
#include <utility>

#if (defined(__x86_64__) || defined(__aarch64__) || defined(__i386__)) && \
    (defined(__linux__) || (defined(__APPLE__) && !defined(REFLIR_SANITIZED)))
#define REFLIR_HAS_STACK_SEGMENTS

namespace reflir::detail {

#ifdef __linux__
// The sanitizers have to be told. These are null without them, so modules with and without may be mixed.
REFLIR_WEAK void ReflirStartSwitch(void** fake_stack, const void* bottom, std::size_t size)
    REFLIR_SYMBOL("__sanitizer_start_switch_fiber");
REFLIR_WEAK void ReflirFinishSwitch(void* fake_stack, const void** old_bottom, std::size_t* old_size)
    REFLIR_SYMBOL("__sanitizer_finish_switch_fiber");
REFLIR_WEAK void* ReflirCurrentFiber() REFLIR_SYMBOL("__tsan_get_current_fiber");
REFLIR_WEAK void* ReflirCreateFiber(unsigned flags) REFLIR_SYMBOL("__tsan_create_fiber");
REFLIR_WEAK void ReflirSwitchFiber(void* fiber, unsigned flags) REFLIR_SYMBOL("__tsan_switch_to_fiber");
REFLIR_WEAK void ReflirDestroyFiber(void* fiber) REFLIR_SYMBOL("__tsan_destroy_fiber");
#endif

/// Calls `function(argument)` with the stack pointer at `top`. Taking the frame's address keeps a frame pointer,
/// through which a debugger finds the way back. The caller must take it for an ordinary call, which may change any
/// scratch register.
REFLIR_OPAQUE inline void CallOnStack(void* argument, void (*function)(void*), void* top) {
  void* frame = REFLIR_FRAME_ADDRESS();
#if defined(__x86_64__)
  asm volatile(
      "{mov %%rsp, %%rbx|mov rbx, rsp}; {mov %%rdx, %%rsp|mov rsp, rdx}; {call *%%rsi|call rsi}; {mov %%rbx, %%rsp|mov "
      "rsp, rbx}"
      : "+D"(argument), "+S"(function), "+d"(top), "+c"(frame)
      :
      : "rax", "rbx", "r8", "r9", "r10", "r11", "memory", "cc");
#elif defined(__i386__)
  void** const slot = static_cast<void**>(top) - 4;
  *slot = argument;
  top = slot;
  asm volatile(
      "{mov %%esp, %%esi|mov esi, esp}; {mov %%edx, %%esp|mov esp, edx}; {call *%%eax|call eax}; {mov %%esi, %%esp|mov "
      "esp, esi}"
      : "+a"(function), "+d"(top), "+c"(frame)
      :
      : "esi", "memory", "cc");
#else
  asm volatile("mov x19, sp; mov sp, %2; mov x0, %0; blr %1; mov sp, x19"
               : "+r"(argument), "+r"(function), "+r"(top), "+r"(frame)
               :
               : "x0", "x16", "x17", "x19", "x30", "memory", "cc");
#endif
}

/// Memory for a stack, with a guard at its end. Pages are taken only as they are touched.
class StackSegment {
 public:
  /// As much as a main thread usually has.
  static constexpr std::size_t kSize = std::size_t{8} << 20;

  StackSegment() = default;
  StackSegment(StackSegment&& other) noexcept : bottom_(std::exchange(other.bottom_, nullptr)) {}
  StackSegment& operator=(StackSegment other) noexcept {
    std::swap(bottom_, other.bottom_);
    return *this;
  }
  ~StackSegment() {
    if (bottom_ != nullptr) ReflirUnmap(std::exchange(bottom_, nullptr), kSize);
  }

  /// An exception is caught on the new stack, and thrown again on the old. Throws std::bad_alloc.
  void Run(void (*function)(void*), void* argument) {
    Call call{function, argument};
    char* const start = Top();
#ifdef __linux__
    void* fake_stack = nullptr;
    void* const old_fiber = ReflirCurrentFiber != nullptr ? ReflirCurrentFiber() : nullptr;
    void* const fiber = old_fiber != nullptr ? ReflirCreateFiber(0) : nullptr;
    if (fiber != nullptr) ReflirSwitchFiber(fiber, 0);
    if (ReflirStartSwitch != nullptr) ReflirStartSwitch(&fake_stack, bottom_, kSize);
    CallOnStack(&call, &Start, start);
    if (ReflirFinishSwitch != nullptr) ReflirFinishSwitch(fake_stack, nullptr, nullptr);
    if (fiber != nullptr) {
      ReflirSwitchFiber(old_fiber, 0);
      ReflirDestroyFiber(fiber);
    }
#else
    CallOnStack(
        &call, [](void* data) { Catching(*static_cast<Call*>(data)); }, start);
#endif
    if (call.error) std::rethrow_exception(call.error);
  }

 private:
  struct Call {
    void (*function)(void*);
    void* argument;
    std::exception_ptr error{};
    const void* old_bottom = nullptr;
    std::size_t old_size = 0;
  };

  char* Top() {
    constexpr int kReadWrite = 3;
#ifdef __linux__
    constexpr int kPrivateAnonymousStack = 0x2 | 0x20 | 0x4000 | 0x20000;
#else
    constexpr int kPrivateAnonymousStack = 0x2 | 0x1000;
#endif
    constexpr std::size_t kGuard = std::size_t{64} << 10;
    if (bottom_ == nullptr) {
      void* memory = ReflirMap(nullptr, kSize, kReadWrite, kPrivateAnonymousStack, -1, 0);
      if (reinterpret_cast<std::intptr_t>(memory) == -1) throw std::bad_alloc();
      bottom_ = static_cast<char*>(memory);
      ReflirProtect(bottom_, kGuard, 0);
    }
    return bottom_ + kSize;
  }

#ifdef __linux__
  /// It has no variable in memory, since AddressSanitizer's place for those ends before it does.
  static void Start(void* data) noexcept {
    Call* call = static_cast<Call*>(data);
    if (ReflirFinishSwitch != nullptr) ReflirFinishSwitch(nullptr, &call->old_bottom, &call->old_size);
    Catching(*call);
    if (ReflirStartSwitch != nullptr) ReflirStartSwitch(nullptr, call->old_bottom, call->old_size);
  }
#endif

  REFLIR_NOINLINE static void Catching(Call& call) noexcept {
    try {
      call.function(call.argument);
    } catch (...) {
      call.error = std::current_exception();
    }
  }

  char* bottom_ = nullptr;
};

}  // namespace reflir::detail

#endif
