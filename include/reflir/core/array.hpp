// A reference-counted, copy-on-write sequence.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <reflir/core/any.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/index_iterator.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <span>
#include <utility>
#include <vector>

namespace reflir {

namespace detail {

/// The storage policy of short lists that there are many of. They come from the pool of nodes while they fit.
struct InPool : OnHeap {
  static void* New(std::size_t bytes) { return Allocate(bytes, alignof(Any)); }
  REFLIR_NOINLINE static void Free(void* block, std::size_t bytes) { Deallocate(block, bytes, alignof(Any)); }
};

/// Where an Array has its items. Most arrays in an IR are the operands of an operator, and those lie in the node
/// itself, so reading them waits for memory only once.
struct InArrayNode : InPool {
  static constexpr std::size_t kOwn = 2;
};

using ArrayItems = LeanVector<Any, InArrayNode>;

}  // namespace detail

/// The storage that an Array points at. It is the same for every item type. Use it only through that handle.
class ArrayNode : public Object {
 public:
  detail::ArrayItems items;

  ArrayNode() = default;
  explicit ArrayNode(detail::LeanSpan<const Any> items) : items(items.begin(), items.end()) {}
  ArrayNode(const ArrayNode& other) : Object(other), items(other.items.begin(), other.items.end()) {}
  ArrayNode& operator=(const ArrayNode&) = delete;
  ~ArrayNode() = default;
  static constexpr detail::Builtin kReflirBuiltin = detail::Builtin::kArray;
  REFLIR_DECLARE_WITH(detail::NoFields, ArrayNode, "Array", Object);
};

namespace detail {

/// Returns a new array with `convert(item)` for each item. The message of an error gives the item's index.
template <class Convert>
Ref<ArrayNode> ConvertItems(const ArrayNode& array, Convert convert) {
  Ref<ArrayNode> converted = Make<ArrayNode>(array);
  const ArrayItems& items = converted->items;
  for (std::size_t i = 0; i < items.size(); ++i) {
    try {
      items[i] = convert(items[i]);
    } catch (Error& error) {
      error.AddContext("item ", i);
      throw;
    }
  }
  return converted;
}

}  // namespace detail

/// A sequence that behaves as a value and is one pointer wide. Copies share their storage until one is changed. T is
/// anything that an Any can hold. Items are read by value, and every index is checked. An Array is never null, and an
/// empty one allocates nothing.
///
///     Array<int> a = {1, 2};
///     Array<int> b = a;  // No item is copied.
///     b.push_back(3);    // Now `b` has its own storage, and `a` is still {1, 2}.
template <class T>
class Array {
  static T Read(const ArrayNode* node, std::size_t index) {
    detail::CheckIndex(index, node != nullptr ? node->items.size() : 0, "an Array");
    return node->items[index].cast<T>();
  }

 public:
  using value_type = T;                                         // NOLINT(readability-identifier-naming)
  using iterator = detail::IndexIterator<T, ArrayNode, &Read>;  // NOLINT(readability-identifier-naming)

  Array() noexcept = default;
  Array(std::initializer_list<T> items) : Array(items.begin(), items.end()) {}
  Array(const std::vector<T>& items) : Array(items.begin(), items.end()) {}
  Array(std::size_t count, const T& item) {
    if (count != 0) Items().assign(count, Any::From(item));
  }
  template <std::input_iterator Iterator>
  Array(Iterator first, Iterator last) {
    if constexpr (std::sized_sentinel_for<Iterator, Iterator>) reserve(last - first);
    for (; first != last; ++first) push_back(*first);
  }
  /// An array of a subtype converts without a copy.
  template <class U>
    requires(!std::same_as<U, T> && (std::same_as<T, Any> || (detail::Handle<U> && std::convertible_to<U, T>)))
  Array(const Array<U>& other) : node_(other.node_) {}

  /// Implements Downcast<Array<T>>. It checks every item, and copies the array only if some item needs converting.
  static Array FromObject(const ObjectRef& object) {
    const ArrayNode* node = object.as<ArrayNode>();
    if (node == nullptr) detail::ThrowWrongNode("Array", object.get());
    Array array;
    const bool fits = detail::AllOf(node->items, &detail::AnyTraits<T>::Holds);
    array.node_ = fits ? GetRef(node) : detail::ConvertItems(*node, &detail::Normalised<T>);
    return array;
  }

  operator ObjectRef() const { return node_.defined() ? node_ : Make<ArrayNode>(); }
  /// Whether the two share their storage.
  [[nodiscard]] bool same_as(const Array& other) const { return node_.same_as(other.node_); }

  /// The items as the Anys that store them. Reading these changes no reference count.
  [[nodiscard]] std::span<const Any> items() const {
    if (!node_.defined()) return {};
    return {node_.get()->items.data(), node_.get()->items.size()};
  }
  [[nodiscard]] std::size_t size() const { return items().size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  T operator[](std::size_t index) const { return Read(node_.get(), index); }
  [[nodiscard]] T at(std::size_t index) const { return (*this)[index]; }
  [[nodiscard]] T front() const { return (*this)[0]; }
  [[nodiscard]] T back() const { return (*this)[size() - 1]; }
  [[nodiscard]] iterator begin() const { return {node_.get(), 0}; }
  [[nodiscard]] iterator end() const { return {node_.get(), size()}; }

  /// The functions below change only this Array: storage that is shared is copied first.
  void Set(std::size_t index, T item) {
    detail::CheckIndex(index, size(), "an Array");
    Items()[index] = Any::From(std::move(item));
  }
  void push_back(T item) { Items().push_back(Any::From(std::move(item))); }
  void pop_back() { erase(size() - 1); }
  void insert(std::size_t index, T item) {
    if (index != size()) detail::CheckIndex(index, size(), "an Array");
    detail::ArrayItems& items = Items();
    items.insert(items.begin() + index, Any::From(std::move(item)));
  }
  void erase(std::size_t index) {
    detail::CheckIndex(index, size(), "an Array");
    detail::ArrayItems& items = Items();
    items.erase(items.begin() + index, items.begin() + index + 1);
  }
  void reserve(std::size_t count) {
    if (count > size()) Items().MakeRoom(count - size());
  }
  void clear() { node_ = nullptr; }

  /// Compares the items as Any does, so nodes are compared by identity.
  friend bool operator==(const Array& a, const Array& b) {
    bool same = a.size() == b.size();
    for (std::size_t i = 0; same && i < a.size(); ++i) same = a.items()[i] == b.items()[i];
    return same;
  }

 private:
  template <class U>
  friend class Array;

  /// The items for writing. The storage is first allocated if it is missing, or copied if it is shared.
  detail::ArrayItems& Items() {
    if (!node_.defined()) node_ = Make<ArrayNode>();
    return node_.CopyOnWrite()->items;
  }

  Ref<ArrayNode> node_;
};

template <class T>
struct detail::AnyTraits<Array<T>> {
  static Any Wrap(const Array<T>& array) { return ObjectRef(array); }
  static bool Holds(const Any& value) {
    const ArrayNode* node = value.as<ArrayNode>();
    return node != nullptr && AllOf(node->items, &AnyTraits<T>::Holds);
  }
  static Array<T> Unwrap(const Any& value) {
    if (value.as<ArrayNode>() == nullptr) ThrowWrongValue("Array", value);
    return Array<T>::FromObject(Share(value.object()));
  }
};

}  // namespace reflir
