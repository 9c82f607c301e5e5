// The one kind of field that may change after its node is shared.
#pragma once

#include <concepts>
#include <reflir/core/ref.hpp>
#include <reflir/impl/node/cache_cell.hpp>
#include <utility>

namespace reflir {

/// A write-once field for something that is derived from a node's other fields, such as its type. It reads like a
/// Ref<T>, and threads may race to fill it. It is never compared, walked or saved.
///
///     // In the declaration of Add:  Cache<Type> type;
///     if (!add->type.defined()) add->type.SetIfEmpty(Infer(add));
///
/// A copy of a Cache alone has the same value. But when a whole node is copied, the caches of the copy are empty, as
/// they are after CopyOnWrite. A cache may hold the node that it is a field of. Filling it with another node that leads
/// back to that node throws a ValueError, since reference counting could never free the cycle.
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
    const_cast<Cache*>(this)->DropCopied();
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

  [[nodiscard]] REFLIR_INLINE Ref<T> value() const { return detail::Share<Ref<T>>(Peek()); }
  operator Ref<T>() const { return value(); }
  template <std::same_as<ObjectRef> Untyped>
  operator Untyped() const {
    return value();
  }

  /// False until the cell is filled.
  [[nodiscard]] bool defined() const { return Peek() != nullptr; }
  explicit operator bool() const { return defined(); }
  /// Whether the cell holds `other` itself, by identity.
  [[nodiscard]] bool same_as(const ObjectRef& other) const { return Peek() == other.get(); }
  [[nodiscard]] auto get() const { return static_cast<const NodeOf<T>*>(Peek()); }
  auto operator->() const {
    if (!defined()) detail::ThrowNull(kTypeKey<T>);
    return get();
  }
  const auto& operator*() const { return *operator->(); }

  /// Returns the cached node as a U, or null if it is something else or the cell is empty.
  template <class U>
  [[nodiscard]] auto as() const {
    const Object* node = Peek();
    return node != nullptr && node->IsInstance<U>() ? static_cast<const NodeOf<U>*>(node) : nullptr;
  }
};

}  // namespace reflir
