// Letting users' code recurse on a graph's depth, by going on in a new stack segment when this one has had its share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/rewrite/detail/stack_segment.hpp>
#include <type_traits>
#include <utility>

namespace reflir::detail {

#ifdef REFLIR_HAS_STACK_SEGMENTS

/// Nothing portable says how much of a thread's own stack is left, so a recursion takes only a little of that. Of a
/// segment it takes an eighth, and the rest is for whatever a case calls.
class REFLIR_SHARED_TYPE StackBudget {
 public:
  [[gnu::always_inline]] static bool HasRoom() {
    const Window& window = ThisThread();
    return Position() - window.low < window.size;
  }

  [[gnu::noinline]] static void MakeRoomFor(void (*function)(void*), void* argument) {
    struct Restore {
      Window outer = ThisThread();
      ~Restore() { ThisThread() = outer; }
    } restore;
    // Anywhere but just below the window, this is the outermost call on its stack, which may be a fiber's.
    if (restore.outer.low - Position() > StackSegment::kSize) {
      ThisThread() = {Position() - kOfThread, kOfThread};
      return function(argument);
    }
    // Keeping one spares a mapping for each of the calls that a wide node makes at the limit.
    static thread_local StackSegment spare;
    struct Loan {
      StackSegment segment = std::move(spare);
      ~Loan() { spare = std::move(segment); }
    } loan;
    ThisThread() = {reinterpret_cast<std::uintptr_t>(loan.segment.top()) - kOfSegment, kOfSegment};
    loan.segment.Run(function, argument);
  }

 private:
  static constexpr std::size_t kOfThread = std::size_t{16} << 10;
  static constexpr std::size_t kOfSegment = StackSegment::kSize / 8;

  struct Window {
    std::uintptr_t low;
    std::size_t size;
  };

  [[gnu::always_inline]] static std::uintptr_t Position() {
    return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  }

  static Window& ThisThread() {
    static thread_local constinit Window window{};
    return window;
  }
};

#else

struct StackBudget {
  static bool HasRoom() { return true; }
  static void MakeRoomFor(void (*function)(void*), void* argument) { function(argument); }
};

#endif

template <class Body>
[[gnu::noinline]] std::invoke_result_t<Body&> CallWithRoom(Body body) {
  using Result = std::invoke_result_t<Body&>;
  if constexpr (std::is_void_v<Result>) {
    StackBudget::MakeRoomFor([](void* erased) { (*static_cast<Body*>(erased))(); }, &body);
  } else {
    // It is built in place, and may be a reference.
    struct Holder {
      explicit Holder(Body& make) : result(make()) {}
      Result result;
    };
    std::optional<Holder> held;
    CallWithRoom([&] { held.emplace(body); });
    return static_cast<Result&&>(held->result);
  }
}

/// `body()`, at any depth of such calls.
template <class Body>
[[gnu::always_inline]] inline std::invoke_result_t<Body&> DeepCall(Body body) {
  using Result = std::invoke_result_t<Body&>;
  if constexpr (std::is_void_v<Result> || std::is_move_constructible_v<Result>) {
    if (!StackBudget::HasRoom()) [[unlikely]] {
      return CallWithRoom(body);
    }
  }
  return body();
}

}  // namespace reflir::detail
