// The handlers of a NodeFunctor, by the index of a type.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <reflir/core/ref.hpp>
#include <reflir/impl/node/lean_vector.hpp>

namespace reflir::detail {

/// The part of NodeFunctor that does not depend on its signature: a list of handlers, and an array by type index that
/// caches which handler each type gets.
///
/// A call reads only the array, and takes no lock. On a miss, Resolve takes the registry's lock, finds the handler of
/// the nearest ancestor, and fills the slot. Adding or withdrawing a handler abandons the array, and the next miss
/// starts an empty one. Old arrays and handlers are freed only with the table, so one thread may add handlers while
/// others call.
class DispatchTable {
 public:
  struct Handler {
    void (*invoke)() = nullptr;  ///< Cast back to its real type by NodeFunctor.
    const TypeInfo* type = nullptr;
    std::shared_ptr<void> callable;
    bool withdrawn = false;
  };

  DispatchTable() = default;
  DispatchTable(const DispatchTable& other) { *this = other; }
  DispatchTable& operator=(const DispatchTable& other) {
    if (this != &other) CopyFrom(other);
    return *this;
  }
  ~DispatchTable() = default;

  struct Target {
    void (*invoke)();
    void* callable;
  };

  /// Returns the handler for the node. Its `invoke` is null if neither the node's type nor an ancestor has one.
  [[nodiscard]] Target Find(const Object& node) const {
    const std::uint32_t index = Lifetime::CachedIndex(node);
    // Arrays never shrink and are published before their size, so this order cannot index past the end.
    if (index < size_.load(std::memory_order_acquire)) [[likely]] {
      const Slot* table = slots_.load(std::memory_order_acquire);
      void* invoke = table[index].load(std::memory_order_acquire);
      void* callable = table[DataSlot(index)].load(std::memory_order_relaxed);
      if (invoke != nullptr) [[likely]] {
        return {reinterpret_cast<void (*)()>(invoke), callable};
      }
      if (callable == this) return {};
    }
    return Resolve(node);
  }

  REFLIR_API Handler* Add(Handler handler);

  /// Disables a handler. With null, it only empties the cache, so that the next calls go through Resolve, which commits
  /// queued registrations.
  REFLIR_API void Withdraw(Handler* handler);

 private:
  /// `slots_` points to the middle of the array. A type's `invoke` is at its index, so that finding it takes no
  /// arithmetic, and its `callable` is at the mirrored negative index. Each slot is written once, so a reader never
  /// pairs one handler's `invoke` with another's `callable`. A type that is known to have no handler has a null
  /// `invoke`, and `this` as its `callable`.
  using Slot = std::atomic<void*>;
  static std::ptrdiff_t DataSlot(std::uint32_t index) { return ~static_cast<std::ptrdiff_t>(index); }

  REFLIR_API void CopyFrom(const DispatchTable& other);

  /// Empties the cache. The next Resolve starts a new array.
  void Forget() { size_.store(0, std::memory_order_relaxed); }

  REFLIR_API REFLIR_NOINLINE Target Resolve(const Object& node) const;

  mutable std::atomic<std::uint32_t> size_{0};
  mutable std::atomic<Slot*> slots_{nullptr};
  mutable std::uint32_t longest_ = 32;  ///< The largest size so far. No later array is smaller.
  mutable LeanVector<Owned> arrays_;    ///< Every array so far, since a reader may still be using an old one.
  LeanVector<Owned> handlers_;
};

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/dispatch_table.ipp>
#endif
