// The part of a Cache that does not depend on its type.
//
// Counts cannot free a cycle, and only a cache can close one, so a cell refuses a value that leads back to its node.
// To tell without searching the value each time, every node has a level, and no edge leads to a lower one. A new node
// has level 0. Before a cell is filled, all that the value reaches is raised above the level of the cell's node, and
// the search stops at what is above it already. So a node is visited once for each level, and most graphs have one or
// two.
#pragma once

#include <atomic>
#include <cstdint>
#include <reflir/core/ref.hpp>

namespace reflir::detail {

class CacheCell {
 public:
  CacheCell() = default;
  CacheCell(const CacheCell& other) noexcept {
    if (!NodeCopy::Includes(this, &other)) HoldCopy(other.Peek());
  }
  CacheCell& operator=(const CacheCell& other) noexcept {  // NOLINT(bugprone-unhandled-self-assignment)
    HoldCopy(NodeCopy::Includes(this, &other) ? nullptr : other.Peek());
    return *this;
  }
  ~CacheCell() { Clear(); }

  [[nodiscard]] REFLIR_INLINE const Object* Peek() const { return NodeIn(word_.load(std::memory_order_acquire)); }

  /// Returns what the cell holds afterwards.
  REFLIR_LAZY
  const Object* Offer(ObjectRef value) const {
    NodeCopy::NoteFill();
    std::uintptr_t held = word_.load(std::memory_order_acquire);
    if (!value.defined()) return NodeIn(held);
    const bool is_own = IsFieldOf(*value.get());
    const auto word = reinterpret_cast<std::uintptr_t>(value.get()) | (is_own ? kOwnNode : 0);
    const bool may_reach_cells = !is_own && value.get()->GetTypeInfo().builtin != Builtin::kString;
    while (NodeIn(held) == nullptr) {
      const auto level = static_cast<unsigned>(held >> kLevelShift);
      if (may_reach_cells && Lifetime::Level(*value.get()).load(std::memory_order_relaxed) <= level)
        Raise(value.get(), level);
      // It also fails if another thread has raised this cell since.
      if (word_.compare_exchange_strong(held, word, std::memory_order_acq_rel))
        return is_own ? value.get() : value.Detach();
    }
    return NodeIn(held);
  }

  /// Only for a node that is not shared.
  void Clear() { HoldCopy(nullptr); }

 protected:
  /// Empties the cell if its value was copied from another, and so is not this one's one write.
  void DropCopied() {
    if ((word_.load(std::memory_order_relaxed) & kCopied) == 0) return;
    Clear();
    word_.store(kTopLevel << kLevelShift, std::memory_order_relaxed);  // Its node's level is unknown.
  }

 private:
  static constexpr std::uintptr_t kCopied = 1;
  /// The cell holds the node that it is a field of. It takes no count, which would keep that node alive for ever.
  static constexpr std::uintptr_t kOwnNode = 2;
  /// An empty cell holds the level of its node, which it cannot find.
  static constexpr unsigned kLevelShift = 2;
  static constexpr unsigned kTopLevel = 0xFF;

  /// Raises all that `value` reaches above `level`. Throws a ValueError if this cell is in any of it.
  REFLIR_API REFLIR_NOINLINE void Raise(const Object* value, unsigned level) const;

  [[nodiscard]] bool IsFieldOf(const Object& node) const {
    const TypeInfo& type = node.GetTypeInfo();
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(this) - reinterpret_cast<std::uintptr_t>(&node);
    return offset < type.size && type.hooks != nullptr && type.hooks->has_field_at(node, this);
  }

  REFLIR_INLINE static const Object* NodeIn(std::uintptr_t word) {
    if (word <= kTopLevel << kLevelShift) return nullptr;
    return reinterpret_cast<const Object*>(word & ~(kCopied | kOwnNode));  // NOLINT(performance-no-int-to-ptr)
  }

  void HoldCopy(const Object* node) noexcept {
    const Object* old = (word_.load(std::memory_order_relaxed) & kOwnNode) == 0 ? Peek() : nullptr;
    if (node != nullptr) Lifetime::Retain(node);
    word_.store(node != nullptr ? reinterpret_cast<std::uintptr_t>(node) | kCopied : 0, std::memory_order_relaxed);
    if (old != nullptr) Lifetime::Release(old);
  }

  mutable std::atomic<std::uintptr_t> word_{0};
};

}  // namespace reflir::detail
