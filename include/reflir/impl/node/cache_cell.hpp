// The part of a Cache that does not depend on its type.
#pragma once

#include <atomic>
#include <cstdint>
#include <reflir/core/ref.hpp>

namespace reflir::detail {

class CacheCell {
 public:
  CacheCell() = default;
  CacheCell(const CacheCell& other) noexcept {
    if (!NodeCopy::Includes(this, &other)) Borrow(other.Peek());
  }
  CacheCell& operator=(const CacheCell& other) noexcept {  // NOLINT(bugprone-unhandled-self-assignment)
    Borrow(NodeCopy::Includes(this, &other) ? nullptr : other.Peek());
    return *this;
  }
  ~CacheCell() { Clear(); }

  [[nodiscard]] const Object* Peek() const { return NodeIn(word_.load(std::memory_order_acquire)); }

  /// Returns what the cell holds afterwards.
  const Object* Offer(ObjectRef value) const {
    NodeCopy::NoteFill();
    std::uintptr_t held = 0;
    const bool is_own = value.defined() && IsFieldOf(*value.get());
    const auto word = reinterpret_cast<std::uintptr_t>(value.get()) | (is_own ? kOwnNode : 0);
    if (!word_.compare_exchange_strong(held, word, std::memory_order_acq_rel)) return NodeIn(held);
    return is_own ? value.get() : value.Detach();
  }

  /// Only for a node that is not shared.
  void Clear() { Borrow(nullptr); }

 protected:
  /// Whether the value was copied from another cell, and so is not this one's one write.
  [[nodiscard]] bool is_borrowed() const { return (word_.load(std::memory_order_relaxed) & kBorrowed) != 0; }

 private:
  static constexpr std::uintptr_t kBorrowed = 1;
  /// The cell holds the node that it is a field of. It takes no count, which would keep that node alive for ever.
  static constexpr std::uintptr_t kOwnNode = 2;

  [[nodiscard]] bool IsFieldOf(const Object& node) const {
    const TypeInfo& type = node.GetTypeInfo();
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(this) - reinterpret_cast<std::uintptr_t>(&node);
    return offset < type.size && type.hooks != nullptr && type.hooks->has_field_at(node, this);
  }

  static const Object* NodeIn(std::uintptr_t word) {
    return reinterpret_cast<const Object*>(word & ~(kBorrowed | kOwnNode));  // NOLINT(performance-no-int-to-ptr)
  }

  void Borrow(const Object* node) noexcept {
    const Object* old = (word_.load(std::memory_order_relaxed) & kOwnNode) == 0 ? Peek() : nullptr;
    if (node != nullptr) Lifetime::Retain(node);
    word_.store(node != nullptr ? reinterpret_cast<std::uintptr_t>(node) | kBorrowed : 0, std::memory_order_relaxed);
    if (old != nullptr) Lifetime::Release(old);
  }

  mutable std::atomic<std::uintptr_t> word_{0};
};

}  // namespace reflir::detail
