// How a Cache tells a copy of itself from a copy of its node. C++ calls the same functions for both.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/config.hpp>
#include <utility>

namespace reflir::detail {

/// Lives while a new node is constructed from something that may hold caches.
class REFLIR_SHARED_TYPE NodeCopy {
 public:
  NodeCopy(const void* memory, std::size_t size) noexcept
      : outer_(Exchange(ThisThread().constructed, {Address(memory), Address(memory) + size})) {}
  NodeCopy(const NodeCopy&) = delete;
  NodeCopy& operator=(const NodeCopy&) = delete;
  ~NodeCopy() { ThisThread().constructed = outer_; }

  /// For the copies that reflir does not make itself: a node's assignment, and a copy in a variable. Both start with
  /// the header, and then reach each member once, in order.
  static void NoteHeader(const void* to, const void* from, std::size_t size) noexcept {
    State& state = ThisThread();
    if (state.constructed.Holds(to)) return;
    state.to_come = {Address(to), Address(to) + size};
    state.distance = Address(to) - Address(from);
  }

  /// Nothing says when such a copy ends. But the note misleads only once a new node is at its source and has a value.
  static void NoteFill() noexcept { ThisThread().to_come.end = 0; }

  /// Whether this copy of a member is part of a copy of its node.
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
    Range constructed;
    Range to_come;
    std::uintptr_t distance;
  };

  static std::uintptr_t Address(const void* memory) { return reinterpret_cast<std::uintptr_t>(memory); }

  static State& ThisThread() {
    static thread_local constinit State state{};
    return state;
  }

  Range outer_;
};

/// In its place where no node can be copied.
struct NoNodeCopy {
  NoNodeCopy(const void* /*memory*/, std::size_t /*size*/) {}
};

}  // namespace reflir::detail
