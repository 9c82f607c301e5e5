// Letting users' code recurse on a graph's depth, by going on in a new stack segment when this stack is nearly full.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/core/error.hpp>
#include <reflir/core/process_wide.hpp>
#include <reflir/impl/rules/fiber_segment.hpp>
#include <reflir/impl/rules/stack_range.hpp>
#include <reflir/impl/rules/stack_segment.hpp>
#include <string_view>
#include <type_traits>
#include <utility>

namespace reflir::detail {

#ifdef REFLIR_HAS_STACK_SEGMENTS

/// The segments of the process. One that is idle gives its memory back but keeps its addresses, so an address that has
/// once been a segment's always is. It takes no lock.
class SegmentPool {
 public:
  static constexpr std::string_view kStateName = "reflir.stack_segments";

  void Run(void (*function)(void*), void* argument) {
    struct Loan {
      SegmentPool* pool;
      Entry* entry;
      ~Loan() { pool->Give(entry); }
    } loan{this, Take()};
    loan.entry->segment.Run(function, argument);
  }

  /// The segment in which this address lies, or an empty range.
  [[nodiscard]] StackRange Find(std::uintptr_t position) const {
    for (const Entry* entry = first_.load(); entry != nullptr; entry = entry->next) {
      if (entry->segment.range().Contains(position)) return entry->segment.range();
    }
    return {};
  }

 private:
  struct Entry {
    StackSegment segment;
    Entry* next = nullptr;
    std::atomic<bool> is_taken{true};
  };

  Entry* Take() {
    if (Entry* warm = warm_.exchange(nullptr)) return warm;
    for (Entry* entry = first_.load(); entry != nullptr; entry = entry->next) {
      if (!entry->is_taken.load() && !entry->is_taken.exchange(true)) return entry;
    }
    auto* entry = new Entry();
    while (!first_.compare_exchange_weak(entry->next, entry)) {
    }
    return entry;
  }

  void Give(Entry* entry) {
    if (Entry* older = warm_.exchange(entry)) {
      older->segment.ReleaseMemory();
      older->is_taken.store(false);
    }
  }

  std::atomic<Entry*> first_{nullptr};
  /// The last one used keeps its memory, since a wide node at the end of a stack needs it for each child.
  std::atomic<Entry*> warm_{nullptr};
};

/// Whether there is room follows from the stack pointer alone, so fibers may take turns in any order. The size of a
/// stack that is neither the thread's nor a segment is unknown, and a recursion leaves it at once.
class StackBudget {
 public:
  REFLIR_INLINE static bool HasRoom() {
#ifdef _WIN32
    return ThreadStack().ForRecursion().Contains(Position());
#else
    return Known().Contains(Position());
#endif
  }

  REFLIR_NOINLINE static void MakeRoomFor(void (*function)(void*), void* argument) {
#ifndef _WIN32
    Known() = (IsOnThreadStack() ? ThreadStack() : Segment()).ForRecursion(MostOfAStack());
    if (HasRoom()) return function(argument);
#endif
    ProcessWide<SegmentPool>().Run(function, argument);
  }

  /// The segment that the caller runs on, or an empty range. A host that watches the stack needs to know.
  [[nodiscard]] REFLIR_INLINE static StackRange Segment() {
    return IsOnThreadStack() ? StackRange() : ProcessWide<SegmentPool>().Find(Position());
  }

 private:
  REFLIR_INLINE static std::uintptr_t Position() { return reinterpret_cast<std::uintptr_t>(REFLIR_FRAME_ADDRESS()); }
  REFLIR_INLINE static bool IsOnThreadStack() { return ThreadStack().Contains(Position()); }

  /// Where this thread has last found room.
  static StackRange& Known() {
    static thread_local constinit StackRange known{};
    return known;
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
