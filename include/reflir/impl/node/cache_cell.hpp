// The part of a Cache that does not depend on its type.
//
// Reference counting cannot free a cycle. Ordinary fields are fixed before a node is shared, so only a cache can close
// a cycle, and a cell therefore refuses a value that leads back to the cell's own node (its owner).
//
// Searching the whole value each time would be quadratic. So, as in incremental cycle detection, each node's header has
// a level. It starts at 0, and the invariant is that no edge leads to a lower level. A value whose level is above the
// owner's cannot reach the owner, and needs no search. Otherwise Raise lifts all that the value reaches to the owner's
// level plus one, and stops at nodes that are that high already. If it meets the owner, there is a cycle. Here are the
// levels of two variables `x` and `y` and a type `t`, each of which has one cache:
//
//     Step            x  y  t  What happens
//     Make all three  0  0  0
//     x.cache = t     0  0  1  `t` is not above `x`, so it is searched and raised.
//     y.cache = t     0  0  1  `t` is above `y`, so nothing is searched.
//     t.cache = x     2  0  2  The search goes from `x` to `t`, which owns the cell, and throws a ValueError.
//
// A node is visited once for each level, and most graphs have one or two levels.
#pragma once

#include <atomic>
#include <cstdint>
#include <reflir/core/ref.hpp>

namespace reflir::detail {

/// One atomic word. A filled cell holds a pointer, with the flags kCopied and kOwnNode in its low bits. An empty cell
/// holds a level; see kLevelShift.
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

  /// Fills the cell with `value` if it is empty, and returns what the cell holds afterwards.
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
      // The exchange fails if another thread has filled the cell, or has raised its level, since the load.
      if (word_.compare_exchange_strong(held, word, std::memory_order_acq_rel))
        return is_own ? value.get() : value.Detach();
    }
    return NodeIn(held);
  }

  /// Fills the empty cell of a node that is not shared yet, with a value that leads to no other node.
  void FillUnshared(ObjectRef value) const {
    NodeCopy::NoteFill();
    word_.store(reinterpret_cast<std::uintptr_t>(value.Detach()), std::memory_order_relaxed);
  }

  /// Empties the cell. The owner must not be shared.
  void Clear() { HoldCopy(nullptr); }

 protected:
  /// Empties the cell if its value was copied from another cell. Such a value does not count as the cell's one write.
  void DropCopied() {
    if ((word_.load(std::memory_order_relaxed) & kCopied) == 0) return;
    Clear();
    word_.store(kTopLevel << kLevelShift, std::memory_order_relaxed);  // The owner's level is unknown.
  }

 private:
  /// The value was copied from another cell.
  static constexpr std::uintptr_t kCopied = 1;
  /// The value is the cell's own owner. The cell then holds no reference count, which would keep the owner alive for
  /// ever.
  static constexpr std::uintptr_t kOwnNode = 2;
  /// A cell has no pointer to its owner, so an empty cell keeps its own copy of the owner's level, shifted by this
  /// much.
  static constexpr unsigned kLevelShift = 2;
  static constexpr unsigned kTopLevel = 0xFF;

  /// Raises every node that `value` reaches to above `level`. Throws a ValueError if this cell is inside one of them.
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

  /// Replaces the value with `node`, which may be null, and marks it as copied.
  void HoldCopy(const Object* node) noexcept {
    const Object* old = (word_.load(std::memory_order_relaxed) & kOwnNode) == 0 ? Peek() : nullptr;
    if (node != nullptr) Lifetime::Retain(node);
    word_.store(node != nullptr ? reinterpret_cast<std::uintptr_t>(node) | kCopied : 0, std::memory_order_relaxed);
    if (old != nullptr) Lifetime::Release(old);
  }

  mutable std::atomic<std::uintptr_t> word_{0};
};

}  // namespace reflir::detail
