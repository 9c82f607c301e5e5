// The handlers of a NodeFunctor, by the index of a type.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <reflir/core/ref.hpp>
#include <reflir/impl/node/lean_vector.hpp>

namespace reflir::detail {

/// The part of NodeFunctor that does not depend on its signature. Calls read one array and take no lock. Nothing
/// is freed before the table is, so a thread may add handlers while others call.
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

  /// Its `invoke` is null if neither the node's type nor an ancestor has a handler.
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

  /// With null, only sends the next calls through Resolve, which commits queued registrations.
  REFLIR_API void Withdraw(Handler* handler);

 private:
  /// A type's code is at its index and its data at the mirrored negative one, so that finding the code takes no
  /// arithmetic. Each is written once, so a reader never pairs one handler's code with another's data. A type
  /// without a handler has no code, and `this` as its data.
  using Slot = std::atomic<void*>;
  static std::ptrdiff_t DataSlot(std::uint32_t index) { return ~static_cast<std::ptrdiff_t>(index); }

  REFLIR_API void CopyFrom(const DispatchTable& other);

  /// The next Resolve starts a new array.
  void Forget() { size_.store(0, std::memory_order_relaxed); }

  REFLIR_API REFLIR_NOINLINE Target Resolve(const Object& node) const;

  mutable std::atomic<std::uint32_t> size_{0};
  mutable std::atomic<Slot*> slots_{nullptr};
  mutable std::uint32_t longest_ = 32;
  mutable LeanVector<Owned> arrays_;
  LeanVector<Owned> handlers_;
};

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/dispatch_table.ipp>
#endif
