// Letting users' code recurse on a graph's depth, by going on in a new stack segment when this one has had its share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/core/error.hpp>
#include <reflir/rewrite/detail/fiber_segment.hpp>
#include <reflir/rewrite/detail/stack_segment.hpp>
#include <type_traits>
#include <utility>

namespace reflir::detail {

#ifdef REFLIR_HAS_STACK_SEGMENTS

/// Nothing portable says how much of a thread's own stack is left, so a recursion takes only a little of that. Of a
/// segment it takes an eighth, and the rest is for whatever a case calls.
class REFLIR_SHARED_TYPE StackBudget {
 public:
  REFLIR_INLINE static bool HasRoom() {
    const Window& window = ThisThread();
    return Position() - window.low < window.size;
  }

  REFLIR_NOINLINE static void MakeRoomFor(void (*function)(void*), void* argument) {
    struct Restore {
      Window outer = ThisThread();
      ~Restore() { ThisThread() = outer; }
    } restore;
    // Anywhere but just below the window, this is the outermost call on its stack, which may be a fiber's.
    if (restore.outer.spare == nullptr || restore.outer.low - Position() > StackSegment::kSize) {
      // Keeping one spares a new stack for each of the calls that a wide node makes at the limit.
#ifdef _WIN32
      StackSegment spare;  // MinGW destroys a thread_local after its memory.
#else
      static thread_local StackSegment spare;
#endif
      ThisThread() = {Position() - kOfThread, kOfThread, &spare};
      return function(argument);
    }
    struct Loan {
      StackSegment* spare;
      void (*function)(void*);
      void* argument;
      StackSegment segment = std::move(*spare);
      ~Loan() { *spare = std::move(segment); }
    } loan{restore.outer.spare, function, argument};
    const auto start = [](void* data) {
      const Loan& own = *static_cast<const Loan*>(data);
      ThisThread() = {Position() - kOfSegment, kOfSegment, own.spare};
      own.function(own.argument);
    };
    loan.segment.Run(start, &loan);
  }

 private:
  static constexpr std::size_t kOfThread = std::size_t{16} << 10;
  static constexpr std::size_t kOfSegment = StackSegment::kSize / 8;

  struct Window {
    std::uintptr_t low;
    std::size_t size;
    StackSegment* spare;
  };

  REFLIR_INLINE static std::uintptr_t Position() { return reinterpret_cast<std::uintptr_t>(REFLIR_FRAME_ADDRESS()); }

  static Window& ThisThread() {
    static thread_local constinit Window window{};
    return window;
  }
};

#elif defined(__EMSCRIPTEN__)

extern "C" std::size_t ReflirFreeStack() REFLIR_SYMBOL("emscripten_stack_get_free");

/// WebAssembly has no second stack, and nothing guards the end of its one.
struct StackBudget {
  static bool HasRoom() { return ReflirFreeStack() > std::size_t{16} << 10; }
  static void MakeRoomFor(void (* /*function*/)(void*), void* /*argument*/) {
    throw LimitError("the graph is too deep for this recursion; link with a larger -sSTACK_SIZE, or use Rewrite");
  }
};

#else

struct StackBudget {
  static bool HasRoom() { return true; }
  static void MakeRoomFor(void (*function)(void*), void* argument) { function(argument); }
};

#endif

template <class Body>
REFLIR_NOINLINE std::invoke_result_t<Body&> CallWithRoom(Body body) {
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
REFLIR_INLINE inline std::invoke_result_t<Body&> DeepCall(Body body) {
  using Result = std::invoke_result_t<Body&>;
  if constexpr (std::is_void_v<Result> || std::is_move_constructible_v<Result>) {
    if (!StackBudget::HasRoom()) [[unlikely]] {
      return CallWithRoom(body);
    }
  }
  return body();
}

}  // namespace reflir::detail
