// A reference-counted, copy-on-write hash map that keeps the order of insertion.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <reflir/core/any.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/index_iterator.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <span>
#include <utility>

namespace reflir {

/// The storage that a Map points at. Keys compare as Any does: strings and numbers by value, nodes by identity.
///
/// The entries lie in a vector, in the order of insertion. A small map is searched linearly. A larger one also has an
/// open-addressing hash table with linear probing, whose slots hold positions in that vector.
class MapNode : public Object {
 public:
  /// A key and its value, as they are stored.
  struct Entry {
    Any key;
    Any value;
  };

  static constexpr detail::Builtin kReflirBuiltin = detail::Builtin::kMap;
  REFLIR_DECLARE_WITH(detail::NoFields, MapNode, "Map", Object);

  /// The entries, in the order of insertion.
  [[nodiscard]] std::span<const Entry> entries() const { return {entries_.begin(), entries_.size()}; }

  /// Returns the key's entry, or null if the key is absent. The pointer is valid until the next change.
  [[nodiscard]] const Entry* Find(const Any& key) const {
    if (slots_.empty()) {
      for (const Entry& entry : entries_) {
        if (entry.key == key) return &entry;
      }
      return nullptr;
    }
    const std::uint32_t slot = slots_[SlotOf(key)];
    return slot == 0 ? nullptr : &entries_[slot - 1];
  }

  /// Adds or replaces an entry, and returns true if the key is new. An existing key keeps its position.
  REFLIR_API bool Set(Any key, Any value);

  /// Removes the key if it is present, in time linear in the map's size.
  REFLIR_API void Erase(const Any& key);

 private:
  /// Up to this size a scan beats hashing, and there are no slots.
  static constexpr std::size_t kScanned = 8;

  /// The slot that holds `key`, or the empty one where it belongs.
  [[nodiscard]] std::size_t SlotOf(const Any& key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = key.hash() & mask;
    while (slots_[slot] != 0 && entries_[slots_[slot] - 1].key != key) slot = (slot + 1) & mask;
    return slot;
  }

  /// Enters every entry in `slots_`, which must be all zeros.
  void Index() {
    for (std::uint32_t i = 0; i < entries_.size(); ++i) slots_[SlotOf(entries_[i].key)] = i + 1;
  }

  detail::LeanVector<Entry> entries_;
  detail::LeanVector<std::uint32_t> slots_;  ///< A position in entries_ plus one, or 0 for an empty slot.
};

namespace detail {

/// Returns a new map of the converted keys and values. The message of an error gives the key.
template <class Convert>
Ref<MapNode> ConvertEntries(const MapNode& map, Convert convert_key, Convert convert_value) {
  Ref<MapNode> converted = Make<MapNode>();
  for (const auto& [key, value] : map.entries()) {
    try {
      if (!converted.CopyOnWrite()->Set(convert_key(key), convert_value(value))) {
        throw ValueError("it is the same as an earlier key");
      }
    } catch (Error& error) {
      error.AddContext("key ", Brief(key));
      throw;
    }
  }
  return converted;
}

}  // namespace detail

/// A hash map that behaves as a value and is one pointer wide. Copies share their storage until one is changed. Entries
/// are read by value, in the order of insertion. A Map is never null, and an empty one allocates nothing.
///
///     Map<String, int> sizes = {{"width", 3}};
///     sizes.Set("height", 4);
///     sizes["width"];      // 3
///     sizes.Get("depth");  // std::nullopt
template <class K, class V>
class Map {
  static std::pair<K, V> Read(const MapNode* node, std::size_t index) {
    detail::CheckIndex(index, node != nullptr ? node->entries().size() : 0, "a Map");
    const MapNode::Entry& entry = node->entries()[index];
    return {entry.key.cast<K>(), entry.value.cast<V>()};
  }

 public:
  using value_type = std::pair<K, V>;                                  // NOLINT(readability-identifier-naming)
  using iterator = detail::IndexIterator<value_type, MapNode, &Read>;  // NOLINT(readability-identifier-naming)

  Map() noexcept = default;
  Map(std::initializer_list<value_type> entries) : Map(entries.begin(), entries.end()) {}
  template <std::input_iterator Iterator>
  Map(Iterator first, Iterator last) {
    for (; first != last; ++first) Set(first->first, first->second);
  }

  /// Implements Downcast<Map<K, V>>. It checks every entry, and copies the map only if some entry needs converting.
  static Map FromObject(const ObjectRef& object) {
    const MapNode* node = object.as<MapNode>();
    if (node == nullptr) detail::ThrowWrongNode("Map", object.get());
    Map map;
    map.node_ = Any(object).is<Map>() ? GetRef(node)
                                      : detail::ConvertEntries(*node, &detail::Normalised<K>, &detail::Normalised<V>);
    return map;
  }

  operator ObjectRef() const { return node_.defined() ? node_ : Make<MapNode>(); }
  /// Whether the two share their storage.
  [[nodiscard]] bool same_as(const Map& other) const { return node_.same_as(other.node_); }

  /// The entries as the Anys that store them. Reading these changes no reference count.
  [[nodiscard]] std::span<const MapNode::Entry> entries() const {
    return node_.defined() ? node_.get()->entries() : std::span<const MapNode::Entry>();
  }
  [[nodiscard]] std::size_t size() const { return entries().size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] iterator begin() const { return {node_.get(), 0}; }
  [[nodiscard]] iterator end() const { return {node_.get(), size()}; }

  [[nodiscard]] bool contains(const K& key) const { return Find(key) != nullptr; }
  [[nodiscard]] std::size_t count(const K& key) const { return contains(key) ? 1 : 0; }
  [[nodiscard]] iterator find(const K& key) const {
    const MapNode::Entry* entry = Find(key);
    return entry != nullptr ? begin() + (entry - entries().data()) : end();
  }
  /// Returns the key's value, or std::nullopt if the key is absent.
  [[nodiscard]] std::optional<V> Get(const K& key) const {
    const MapNode::Entry* entry = Find(key);
    if (entry == nullptr) return std::nullopt;
    return std::optional<V>(std::in_place, entry->value.cast<V>());
  }
  /// Returns the key's value. Throws a KeyError if the key is absent.
  [[nodiscard]] V at(const K& key) const {
    const MapNode::Entry* entry = Find(key);
    if (entry == nullptr) throw KeyError("the Map has no key ", detail::Brief(Any::From(key)));
    return entry->value.cast<V>();
  }
  V operator[](const K& key) const { return at(key); }

  /// Adds or replaces an entry. An existing key keeps its position. Storage that is shared is copied first.
  void Set(K key, V value) { Writable().Set(Any::From(std::move(key)), Any::From(std::move(value))); }
  /// Removes the key if it is present, in time linear in the map's size.
  void erase(const K& key) {
    if (contains(key)) Writable().Erase(Any::From(key));
  }
  void clear() { node_ = nullptr; }

  /// Whether the maps have the same keys with the same values, in any order. Keys and values compare as Any does, so
  /// nodes are compared by identity.
  friend bool operator==(const Map& a, const Map& b) {
    return a.size() == b.size() && detail::AllOf(a.entries(), [&](const auto& entry) {
             const MapNode::Entry* other = b.node_.get()->Find(entry.key);
             return other != nullptr && other->value == entry.value;
           });
  }

 private:
  [[nodiscard]] const MapNode::Entry* Find(const K& key) const {
    return node_.defined() ? node_.get()->Find(Any::From(key)) : nullptr;
  }

  MapNode& Writable() {
    if (!node_.defined()) node_ = Make<MapNode>();
    return *node_.CopyOnWrite();
  }

  Ref<MapNode> node_;
};

template <class K, class V>
struct detail::AnyTraits<Map<K, V>> {
  static Any Wrap(const Map<K, V>& map) { return ObjectRef(map); }
  static bool Holds(const Any& value) {
    const MapNode* node = value.as<MapNode>();
    return node != nullptr && AllOf(node->entries(), [](const auto& entry) {
             return AnyTraits<K>::Holds(entry.key) && AnyTraits<V>::Holds(entry.value);
           });
  }
  static Map<K, V> Unwrap(const Any& value) {
    if (value.as<MapNode>() == nullptr) ThrowWrongValue("Map", value);
    return Map<K, V>::FromObject(Share(value.object()));
  }
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/map.ipp>
#endif
