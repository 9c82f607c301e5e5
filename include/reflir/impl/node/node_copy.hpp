// How a Cache tells whether it is being copied alone or as part of its node.
//
// `Cache<T> c = node->cache;` must keep the value, but a copy of the whole node must start with empty caches. C++ calls
// the same copy constructor for both. So thread-local state records which memory is receiving a copy of a node, and the
// Cache tests its own address against that. There are two ways in which that memory becomes known:
// - When reflir constructs the node, in Make or CopyOnWrite, a NodeCopy on the stack names the memory.
// - When user code copies or assigns a node, Object's copy operations run first, and call NoteHeader.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/config.hpp>
#include <utility>

namespace reflir::detail {

/// A scope guard that lives while a new node is constructed from something that may hold caches.
class REFLIR_SHARED_TYPE NodeCopy {
 public:
  NodeCopy(const void* memory, std::size_t size) noexcept
      : outer_(Exchange(ThisThread().constructed, {Address(memory), Address(memory) + size})) {}
  NodeCopy(const NodeCopy&) = delete;
  NodeCopy& operator=(const NodeCopy&) = delete;
  ~NodeCopy() { ThisThread().constructed = outer_; }

  /// Records the start of a copy that reflir does not make itself: the assignment of a node, or a copy into a variable.
  /// Both copy the header first, and then each member once, in order.
  static void NoteHeader(const void* to, const void* from, std::size_t size) noexcept {
    State& state = ThisThread();
    if (state.constructed.Holds(to)) return;
    state.to_come = {Address(to), Address(to) + size};
    state.distance = Address(to) - Address(from);
  }

  /// Forgets what NoteHeader recorded. Nothing signals the end of such a copy, so the record goes stale. A stale record
  /// can mislead only after a new node has reused the source's address and filled a cache, so every fill calls this.
  static void NoteFill() noexcept { ThisThread().to_come.end = 0; }

  /// Whether the copy of a member from `from` to `to` is part of a copy of its whole node.
  static bool Includes(const void* to, const void* from) noexcept {
    State& state = ThisThread();
    if (state.constructed.Holds(to)) return true;
    if (!state.to_come.Holds(to) || Address(to) - Address(from) != state.distance) return false;
    state.to_come.first = Address(to) + 1;
    return true;
  }

 private:
  struct Range {
    std::uintptr_t first;
    std::uintptr_t end;

    [[nodiscard]] bool Holds(const void* member) const { return Address(member) >= first && Address(member) < end; }
  };
  struct State {
    Range constructed;        ///< The node that the innermost NodeCopy is constructing.
    Range to_come;            ///< The part of NoteHeader's destination that has not been copied yet.
    std::uintptr_t distance;  ///< NoteHeader's destination minus its source.
  };

  static std::uintptr_t Address(const void* memory) { return reinterpret_cast<std::uintptr_t>(memory); }

  static State& ThisThread() {
    static thread_local constinit State state{};
    return state;
  }

  Range outer_;
};

/// Stands in for NodeCopy where the arguments of Make cannot include a node to copy.
struct NoNodeCopy {
  NoNodeCopy(const void* /*memory*/, std::size_t /*size*/) {}
};

}  // namespace reflir::detail
