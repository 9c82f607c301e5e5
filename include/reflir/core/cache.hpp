// The one kind of field that may change after its node is shared.
#pragma once

#include <atomic>
#include <reflir/core/ref.hpp>
#include <utility>

namespace reflir {
namespace detail {

class CacheCell {
 public:
  CacheCell() = default;
  CacheCell(const CacheCell& /*other*/) noexcept {}
  CacheCell& operator=(const CacheCell& /*other*/) noexcept {  // NOLINT(bugprone-unhandled-self-assignment)
    Clear();
    return *this;
  }
  ~CacheCell() { Clear(); }

  [[nodiscard]] const Object* Peek() const { return node_.load(std::memory_order_acquire); }

  /// Returns what the cell holds afterwards.
  const Object* Offer(ObjectRef value) const {
    const Object* held = nullptr;
    return node_.compare_exchange_strong(held, value.get(), std::memory_order_acq_rel) ? value.Detach() : held;
  }

  /// Only for a node that is not shared.
  void Clear() {
    const Object* node = Peek();
    if (node == nullptr) return;
    node_.store(nullptr, std::memory_order_relaxed);
    Lifetime::Release(node);
  }

 private:
  mutable std::atomic<const Object*> node_{nullptr};
};

}  // namespace detail

/// A write-once cell for something derived from a node's fields, such as its type. It reads like a Ref<T>, and
/// threads may race to fill it. Its copy is empty, CopyOnWrite empties it, and it is never compared, walked or
/// saved. It must not lead back to its own node, which would then never be freed.
template <class T>
class Cache : public detail::CacheCell {
 public:
  Cache() = default;
  Cache(const Cache&) = default;
  /// Assigning to a node that is not const empties its caches, as copying does.
  Cache& operator=(const Cache&) = default;
  ~Cache() = default;

  /// Fills the cell. Throws a ValueError if it already holds another node.
  template <SubtypeOf<T> U>
  const Cache& operator=(const Ref<U>& value) const {  // NOLINT(misc-unconventional-assign-operator)
    if (Offer(value) != value.ObjectRef::get()) {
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

  [[nodiscard]] bool defined() const { return Peek() != nullptr; }
  explicit operator bool() const { return defined(); }
  [[nodiscard]] bool same_as(const ObjectRef& other) const { return Peek() == other.get(); }
  [[nodiscard]] auto get() const { return static_cast<const NodeOf<T>*>(Peek()); }
  auto operator->() const {
    if (!defined()) detail::ThrowNull(kTypeKey<T>);
    return get();
  }
  const auto& operator*() const { return *operator->(); }

  template <class U>
  [[nodiscard]] auto as() const {
    const Object* node = Peek();
    return node != nullptr && node->IsInstance<U>() ? static_cast<const NodeOf<U>*>(node) : nullptr;
  }
};

}  // namespace reflir
