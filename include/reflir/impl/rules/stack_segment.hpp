// The StackSegment of deep_call.hpp for Linux and macOS: running a function on a stack of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <new>
#include <reflir/impl/node/mapping.hpp>
#include <reflir/impl/rules/stack_range.hpp>

#if (defined(__x86_64__) || defined(__aarch64__) || defined(__i386__)) && \
    (defined(__linux__) || (defined(__APPLE__) && !defined(REFLIR_SANITIZED)))
#define REFLIR_HAS_STACK_SEGMENTS

#include <alloca.h>

namespace reflir::detail {

#ifdef __linux__
// The sanitizers have to be told of each switch of stacks. These weak symbols are null without a sanitizer, so modules
// that were built with and without one may be mixed.
REFLIR_WEAK void ReflirStartSwitch(void** fake_stack, const void* bottom, std::size_t size)
    REFLIR_SYMBOL("__sanitizer_start_switch_fiber");
REFLIR_WEAK void ReflirFinishSwitch(void* fake_stack, const void** old_bottom, std::size_t* old_size)
    REFLIR_SYMBOL("__sanitizer_finish_switch_fiber");
REFLIR_WEAK void ReflirUnpoison(const volatile void* start, std::size_t size)
    REFLIR_SYMBOL("__asan_unpoison_memory_region");
REFLIR_WEAK void* ReflirCurrentFiber() REFLIR_SYMBOL("__tsan_get_current_fiber");
REFLIR_WEAK void* ReflirCreateFiber(unsigned flags) REFLIR_SYMBOL("__tsan_create_fiber");
REFLIR_WEAK void ReflirSwitchFiber(void* fiber, unsigned flags) REFLIR_SYMBOL("__tsan_switch_to_fiber");
REFLIR_WEAK void ReflirDestroyFiber(void* fiber) REFLIR_SYMBOL("__tsan_destroy_fiber");
#endif

extern "C" {
REFLIR_EXPORT void* ReflirThisThread() REFLIR_SYMBOL("pthread_self");
#ifdef __linux__
REFLIR_EXPORT int ReflirAttributesOf(void* thread, void* attributes) REFLIR_SYMBOL("pthread_getattr_np");
REFLIR_EXPORT int ReflirStackIn(const void* attributes, void** low, std::size_t* size)
    REFLIR_SYMBOL("pthread_attr_getstack");
REFLIR_EXPORT int ReflirDestroyAttributes(void* attributes) REFLIR_SYMBOL("pthread_attr_destroy");
#else
REFLIR_EXPORT void* ReflirStackTop(void* thread) REFLIR_SYMBOL("pthread_get_stackaddr_np");
REFLIR_EXPORT std::size_t ReflirStackSize(void* thread) REFLIR_SYMBOL("pthread_get_stacksize_np");
#endif
}

/// Asks the system for this thread's stack. The size is 0 if the system cannot tell. `low` is never 0, since
/// ThreadStack takes that to mean that it has not asked yet.
REFLIR_COLD inline StackRange AskForThreadStack() {
#ifdef __linux__
  void* attributes[32];  // More than any pthread_attr_t.
  if (ReflirAttributesOf(ReflirThisThread(), static_cast<void*>(attributes)) != 0) return {1, 0};
  void* low = nullptr;
  std::size_t size = 0;
  ReflirStackIn(static_cast<void*>(attributes), &low, &size);
  ReflirDestroyAttributes(static_cast<void*>(attributes));
  return {reinterpret_cast<std::uintptr_t>(low), size};
#else
  const std::size_t size = ReflirStackSize(ReflirThisThread());
  return {reinterpret_cast<std::uintptr_t>(ReflirStackTop(ReflirThisThread())) - size, size};
#endif
}

/// The stack that the system has given to this thread.
REFLIR_INLINE inline StackRange ThreadStack() {
  static thread_local constinit StackRange own{};
  if (own.low == 0) own = AskForThreadStack();
  return own;
}

/// How much of one stack a recursion may take.
inline std::size_t MostOfAStack() {
#ifdef __linux__
  if (ReflirCurrentFiber != nullptr) return std::size_t{1} << 20;  // ThreadSanitizer has room for 65,536 frames.
#endif
  return StackRange::kMost;
}

/// Calls `function(argument)` with the stack pointer at `top`. The call may change any scratch register, and
/// instrumentation such as --coverage keeps values in those, so all are named.
REFLIR_OPAQUE inline void CallOnStack(void* argument, void (*function)(void*), void* top) {
  // A frame of unknown size is described by its frame pointer, through which an unwinder finds the way back.
  const volatile std::size_t size = 16;
  void* frame = alloca(size);
#if defined(__x86_64__)
  asm volatile(
      "{mov %%rsp, %%r12|mov r12, rsp}; {mov %%rdx, %%rsp|mov rsp, rdx}; {call *%%rsi|call rsi}; {mov %%r12, %%rsp|mov "
      "rsp, r12}"
      : "+D"(argument), "+S"(function), "+d"(top), "+c"(frame)
      :
      : "rax", "r8", "r9", "r10", "r11", "r12", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",
        "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "memory", "cc");
#elif defined(__i386__)
  void** const slot = static_cast<void**>(top) - 4;
  *slot = argument;
  top = slot;
  asm volatile(
      "{mov %%esp, %%edi|mov edi, esp}; {mov %%edx, %%esp|mov esp, edx}; {call *%%eax|call eax}; {mov %%edi, %%esp|mov "
      "esp, edi}"
      : "+a"(function), "+d"(top), "+c"(frame)
      :
      : "edi", "memory", "cc");
#else
  // With these clobbers, the operands can only be in registers that the call preserves.
  asm volatile("mov x20, sp; mov sp, %2; mov x0, %0; blr %1; mov sp, x20"
               : "+r"(argument), "+r"(function), "+r"(top), "+r"(frame)
               :
               : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
                 "x16", "x17",
#if defined(__linux__) && !defined(__ANDROID__)
                 "x18",
#endif
                 "x20", "x30", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13",
                 "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27",
                 "v28", "v29", "v30", "v31", "memory", "cc");
#endif
}

/// Memory for a stack, with a guard region at its low end. Pages are committed only as they are touched, and the memory
/// is never unmapped.
class StackSegment {
 public:
  /// The usual size of a main thread's stack.
  static constexpr std::size_t kSize = std::size_t{8} << 20;

  /// Throws std::bad_alloc if the memory cannot be mapped.
  StackSegment() {
    constexpr int kReadWrite = 3;
#ifdef __linux__
    constexpr int kPrivateAnonymousStack = 0x2 | 0x20 | 0x4000 | 0x20000;
#else
    constexpr int kPrivateAnonymousStack = 0x2 | 0x1000;
#endif
    bottom_ = static_cast<char*>(ReflirMap(nullptr, kSize, kReadWrite, kPrivateAnonymousStack, -1, 0));
    if (reinterpret_cast<std::intptr_t>(bottom_) == -1) throw std::bad_alloc();
    ReflirProtect(bottom_, kGuard, 0);
  }

  /// Returns the usable addresses, without the guard.
  [[nodiscard]] StackRange range() const {
    return {reinterpret_cast<std::uintptr_t>(bottom_) + kGuard, kSize - kGuard};
  }

  void ReleaseMemory() {
    constexpr int kNotNeeded = 4;
    ReflirAdvise(bottom_, kSize, kNotNeeded);
  }

  /// Calls the function on this segment. An exception is caught there, and thrown again on the caller's stack. The
  /// forced unwinding of a thread that is cancelled or calls pthread_exit is not a C++ exception and cannot be carried
  /// like that, so it unwinds straight through.
  void Run(void (*function)(void*), void* argument) {
    Call call{function, argument};
    {
      // The call goes through a pointer, or else the compiler would conclude that nothing can unwind out of it.
      const volatile auto call_on_stack = &CallOnStack;
#ifdef __linux__
      const Announced announced(call, bottom_);
#endif
      call_on_stack(&call, &Start, bottom_ + kSize);
    }
    if (call.error) std::rethrow_exception(call.error);
  }

 private:
  static constexpr std::size_t kGuard = std::size_t{64} << 10;

  struct Call {
    void (*function)(void*);
    void* argument;
    std::exception_ptr error{};
    const void* old_bottom = nullptr;
    std::size_t old_size = 0;
    bool has_returned = false;
  };

#ifdef __linux__
  /// Tells the sanitizers of the switch to the segment, and in its destructor of the switch back.
  class Announced {
   public:
    REFLIR_INLINE Announced(const Call& call, char* bottom) : call_(&call), bottom_(bottom) {
      if (old_fiber_ != nullptr) ReflirSwitchFiber(fiber_ = ReflirCreateFiber(0), 0);
      if (ReflirStartSwitch != nullptr) ReflirStartSwitch(&fake_stack_, bottom, kSize);
    }
    Announced(const Announced&) = delete;
    Announced& operator=(const Announced&) = delete;
    REFLIR_INLINE ~Announced() {
      if (ReflirStartSwitch != nullptr) {
        if (!call_->has_returned) {
          // A forced unwinding leaves its frames poisoned, on the segment and just below this frame.
          constexpr std::size_t kNear = 4096;
          ReflirUnpoison(bottom_, kSize);
          ReflirUnpoison(static_cast<char*>(REFLIR_FRAME_ADDRESS()) - kNear, kNear);
          ReflirStartSwitch(nullptr, call_->old_bottom, call_->old_size);
        }
        ReflirFinishSwitch(fake_stack_, nullptr, nullptr);
      }
      if (old_fiber_ != nullptr) {
        ReflirSwitchFiber(old_fiber_, 0);
        ReflirDestroyFiber(fiber_);
      }
    }

   private:
    const Call* call_;
    char* bottom_;
    void* old_fiber_ = ReflirCurrentFiber != nullptr ? ReflirCurrentFiber() : nullptr;
    void* fiber_ = nullptr;
    void* fake_stack_ = nullptr;
  };
#endif

  /// The first function on the segment. It must keep no variable in memory, because AddressSanitizer's fake stack for
  /// such variables is destroyed before the function returns.
  static void Start(void* data) {
    Call* call = static_cast<Call*>(data);
#ifdef __linux__
    if (ReflirFinishSwitch != nullptr) ReflirFinishSwitch(nullptr, &call->old_bottom, &call->old_size);
#endif
    Catching(*call);
    call->has_returned = true;
#ifdef __linux__
    if (ReflirStartSwitch != nullptr) ReflirStartSwitch(nullptr, call->old_bottom, call->old_size);
#endif
  }

  REFLIR_NOINLINE static void Catching(Call& call) {
    try {
      call.function(call.argument);
    } catch (...) {
      call.error = std::current_exception();
      if (!call.error) throw;
    }
  }

  char* bottom_;
};

}  // namespace reflir::detail

#endif
