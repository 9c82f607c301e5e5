// The one kind of field that may change after its node is shared.
#pragma once

#include <atomic>
#include <cstdint>
#include <reflir/core/ref.hpp>
#include <utility>

namespace reflir {
namespace detail {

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

}  // namespace detail

/// A write-once cell for something derived from a node's fields, such as its type. It reads like a Ref<T>, and
/// threads may race to fill it. A copy of it reads the same, but in a copy of its node it is empty, as it is
/// after CopyOnWrite. It is never compared, walked or saved. It may hold its own node. Like any count, it cannot free a
/// longer cycle, so it must not hold a node that leads back to its own.
template <class T>
class Cache : public detail::CacheCell {
 public:
  Cache() noexcept = default;
  Cache(const Cache&) = default;
  /// Assigning a whole node empties its caches, as copying it does.
  Cache& operator=(const Cache&) = default;
  ~Cache() = default;

  /// Fills the cell. Throws a ValueError if it already holds another node.
  template <SubtypeOf<T> U>
  const Cache& operator=(const Ref<U>& value) const {  // NOLINT(misc-unconventional-assign-operator)
    if (is_borrowed()) const_cast<Cache*>(this)->Clear();
    if (Offer(value) != static_cast<const ObjectRef&>(value).get()) {
      throw ValueError("this cache already holds a ", Peek()->GetTypeKey(), "; CopyOnWrite gives an empty one");
    }
    return *this;
  }

  const Cache& operator=(const Cache& other) const {  // NOLINT(misc-unconventional-assign-operator)
    return *this = other.value();
  }

  /// Fills the cell if it is empty, and returns what it holds afterwards.
  Ref<T> SetIfEmpty(Ref<T> value) const { return detail::Share<Ref<T>>(Offer(std::move(value))); }

  [[nodiscard]] Ref<T> value() const { return detail::Share<Ref<T>>(Peek()); }
  operator Ref<T>() const { return value(); }
  template <std::same_as<ObjectRef> Untyped>
  operator Untyped() const {
    return value();
  }

  /// False until it is filled.
  [[nodiscard]] bool defined() const { return Peek() != nullptr; }
  explicit operator bool() const { return defined(); }
  /// Whether it holds that very node.
  [[nodiscard]] bool same_as(const ObjectRef& other) const { return Peek() == other.get(); }
  [[nodiscard]] auto get() const { return static_cast<const NodeOf<T>*>(Peek()); }
  auto operator->() const {
    if (!defined()) detail::ThrowNull(kTypeKey<T>);
    return get();
  }
  const auto& operator*() const { return *operator->(); }

  /// The node as a U, or null.
  template <class U>
  [[nodiscard]] auto as() const {
    const Object* node = Peek();
    return node != nullptr && node->IsInstance<U>() ? static_cast<const NodeOf<U>*>(node) : nullptr;
  }
};

}  // namespace reflir
