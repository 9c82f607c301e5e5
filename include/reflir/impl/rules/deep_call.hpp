// Segmented stacks, which let users' code recurse as deep as a graph goes.
//
// An engine wraps each recursive call in DeepCall. Usually that costs one comparison of the stack pointer. When the
// current stack is three quarters full, the call runs on an 8 MiB segment from SegmentPool instead, and gives the
// segment back when it returns. The switch itself is in stack_segment.hpp, and for Windows in fiber_segment.hpp.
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

/// The stack segments of the whole process, in a lock-free list. An idle segment gives its memory back but stays
/// mapped, so an address that has once belonged to a segment always does.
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

  /// Returns the segment that contains this address, or an empty range.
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
  /// The segment that was used last, which keeps its memory. A node with many children that lies just where a stack is
  /// full needs a segment for each child.
  std::atomic<Entry*> warm_{nullptr};
};

/// Decides whether the current stack has room for another recursive call. That follows from the stack pointer alone,
/// with no counter of depth, so users' fibers may be switched in any order. A stack that is neither the thread's nor a
/// segment has an unknown size, so a recursion leaves it at once.
class StackBudget {
 public:
  REFLIR_INLINE static bool HasRoom() {
#ifdef _WIN32
    return ThreadStack().ForRecursion().Contains(Position());
#else
    return Known().Contains(Position());
#endif
  }

  /// The slow path. It calls the function on this stack if only Known was out of date, and otherwise on a new segment.
  REFLIR_NOINLINE static void MakeRoomFor(void (*function)(void*), void* argument) {
#ifndef _WIN32
    Known() = (IsOnThreadStack() ? ThreadStack() : Segment()).ForRecursion(MostOfAStack());
    if (HasRoom()) return function(argument);
#endif
    ProcessWide<SegmentPool>().Run(function, argument);
  }

  /// Returns the segment that the caller runs on, or an empty range. A host that checks for stack overflow itself, such
  /// as Python, needs to know.
  [[nodiscard]] REFLIR_INLINE static StackRange Segment() {
    return IsOnThreadStack() ? StackRange() : ProcessWide<SegmentPool>().Find(Position());
  }

 private:
  REFLIR_INLINE static std::uintptr_t Position() { return reinterpret_cast<std::uintptr_t>(REFLIR_FRAME_ADDRESS()); }
  REFLIR_INLINE static bool IsOnThreadStack() { return ThreadStack().Contains(Position()); }

  /// The usable part of the stack on which this thread last looked for room.
  static StackRange& Known() {
    static thread_local constinit StackRange known{};
    return known;
  }
};

#elif defined(__EMSCRIPTEN__)

extern "C" std::size_t ReflirFreeStack() REFLIR_SYMBOL("emscripten_stack_get_free");

/// WebAssembly cannot switch stacks, and nothing guards the end of its only stack. So a deep recursion throws.
struct StackBudget {
  static bool HasRoom() { return ReflirFreeStack() > std::size_t{16} << 10; }
  static void MakeRoomFor(void (* /*function*/)(void*), void* /*argument*/) {
    throw LimitError("the graph is too deep for this recursion; link with a larger -sSTACK_SIZE, or use Rewrite");
  }
};

#else

/// On other platforms, a recursion simply stays on the thread's stack.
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
    // The result is constructed in place, and may be a reference.
    struct Holder {
      explicit Holder(Body& make) : result(make()) {}
      Result result;
    };
    std::optional<Holder> held;
    CallWithRoom([&] { held.emplace(body); });
    return static_cast<Result&&>(held->result);
  }
}

/// Returns `body()`, and runs it on a new segment if this stack is nearly full. So such calls may nest to any depth.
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
