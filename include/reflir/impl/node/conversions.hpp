// How standard containers, plain structs and users' types go in and out of an Any.
//
// Each specialisation of AnyTraits (see core/any.hpp) covers one family of types. A sequence becomes an Array, a
// dictionary becomes a Map, and a struct becomes a Map from field names to values. An optional or a variant becomes
// just the value that it holds; CaseNode marks the cases where that is ambiguous.
#pragma once

#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>
#include <reflir/core/array.hpp>
#include <reflir/core/map.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/assign.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/reflect/field.hpp>
#include <type_traits>
#include <variant>
#include <vector>

namespace reflir {
namespace detail {

template <class T, template <class...> class Template>
inline constexpr bool kInstanceOf = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kInstanceOf<Template<Arguments...>, Template> = true;

template <class T>
inline constexpr bool kIsStdArray = false;
template <class T, std::size_t kSize>
inline constexpr bool kIsStdArray<std::array<T, kSize>> = true;

template <class T>
using EncodedAs = std::decay_t<decltype(FieldTraits<T>::Encode(std::declval<const T&>()))>;

template <class T>
concept SequenceField = (kInstanceOf<T, std::vector> || kIsStdArray<T>)&&!CustomField<T>;
/// A std::unordered_map, known by its members so that its header is not needed. A multimap has no `at`.
template <class T>
concept HashMap = requires(T& map, const typename T::key_type& key) {
  typename T::local_iterator;
  map.at(key);
};
template <class T>
concept DictionaryField = (kInstanceOf<T, std::map> || HashMap<T>)&&!CustomField<T>;
template <class T>
concept StructField = std::is_class_v<T> && std::is_aggregate_v<T> && !kIsStdArray<T> &&
                      !std::same_as<T, std::monostate> && !CustomField<T>;

/// Wraps a value that would be ambiguous alone. It says which alternative of a variant holds the value or, with
/// kEngaged, that an optional is engaged although it holds null. The loaders and WithAlternatives make these, and
/// assigning to the field unwraps them.
class CaseNode : public Object {
 public:
  static constexpr std::int64_t kEngaged = -1;
  std::int64_t index;
  Any value;

  CaseNode(std::int64_t index, Any value) : index(index), value(std::move(value)) {}
  REFLIR_DECLARE_WITH(NoFields, CaseNode, "variant or optional value", Object);
};

inline const ArrayItems& ItemsOf(const Any& value) {
  if (value.as<ArrayNode>() == nullptr) ThrowWrongValue("Array", value);
  return static_cast<const ArrayNode*>(value.object())->items;
}

inline std::span<const MapNode::Entry> EntriesOf(const Any& value) {
  if (value.as<MapNode>() == nullptr) ThrowWrongValue("Map", value);
  return static_cast<const MapNode*>(value.object())->entries();
}

/// The addresses of a dictionary's keys and values. An unordered_map is sorted by key, so that the order is
/// reproducible.
template <DictionaryField T>
FieldType::Entries SortedEntries(const void* field) {
  using Key = typename T::key_type;
  const T& dictionary = *static_cast<const T*>(field);
  FieldType::Entries entries;
  if constexpr (HashMap<T>) {
    const auto before = [](const Key* a, const Key* b) { return *a < *b; };
    std::multimap<const Key*, const void*, decltype(before)> sorted;
    for (const auto& entry : dictionary) sorted.emplace(&entry.first, &entry.second);
    for (const auto& entry : sorted) entries.Emplace(entry.first, entry.second);
  } else {
    for (const auto& entry : dictionary) entries.Emplace(&entry.first, &entry.second);
  }
  return entries;
}

template <CustomField T>
struct AnyTraits<T> {
  static Any Wrap(const T& value) { return Any::From(FieldTraits<T>::Encode(value)); }
  static bool Holds(const Any& value) { return value.is<EncodedAs<T>>(); }
  static T Unwrap(const Any& value) { return FieldTraits<T>::Decode(value.cast<EncodedAs<T>>()); }
};

template <>
struct AnyTraits<std::monostate> {
  static Any Wrap(std::monostate /*nothing*/) { return {}; }
  static bool Holds(const Any& value) { return !value.defined(); }
  static std::monostate Unwrap(const Any& value) {
    if (value.defined()) ThrowWrongValue("null", value);
    return {};
  }
};

template <SequenceField T>
  requires Wrappable<typename T::value_type>
struct AnyTraits<T> {
  using Item = typename T::value_type;

  static Any Wrap(const T& items) { return Array<Item>(items.begin(), items.end()); }
  static bool Holds(const Any& value) {
    return value.is<Array<Item>>() && (!kIsStdArray<T> || ItemsOf(value).size() == T().size());
  }
  static T Unwrap(const Any& value) {
    const ArrayItems& items = ItemsOf(value);
    T result{};
    if constexpr (!kIsStdArray<T>) {
      result.reserve(items.size());
    } else if (items.size() != result.size()) {
      throw ValueError("expected ", result.size(), " items but found ", items.size());
    }
    for (std::size_t i = 0; i < items.size(); ++i) {
      try {
        if constexpr (kIsStdArray<T>) {
          result[i] = items[i].cast<Item>();
        } else {
          result.push_back(items[i].cast<Item>());
        }
      } catch (Error& error) {
        error.AddContext("item ", i);
        throw;
      }
    }
    return result;
  }
};

template <DictionaryField T>
  requires Wrappable<typename T::key_type> && Wrappable<typename T::mapped_type>
struct AnyTraits<T> {
  using Key = typename T::key_type;
  using Value = typename T::mapped_type;

  static Any Wrap(const T& entries) {
    Map<Key, Value> map;
    for (const auto& [key, value] : SortedEntries<T>(&entries)) {
      map.Set(*static_cast<const Key*>(key), *static_cast<const Value*>(value));
    }
    return map;
  }
  static bool Holds(const Any& value) { return value.is<Map<Key, Value>>(); }
  static T Unwrap(const Any& map) {
    T result;
    for (const auto& [key, value] : EntriesOf(map)) {
      try {
        if (!result.emplace(key.template cast<Key>(), value.template cast<Value>()).second) {
          throw ValueError("it is the same as an earlier key");
        }
      } catch (Error& error) {
        error.AddContext("key ", Brief(key));
        throw;
      }
    }
    return result;
  }
};

template <Wrappable T>
struct AnyTraits<std::optional<T>> {
  static Any Wrap(const std::optional<T>& value) { return value ? Any::From(*value) : Any(); }
  static bool Holds(const Any& value) { return !value.defined() || value.is<T>(); }
  static std::optional<T> Unwrap(const Any& value) {
    if (!value.defined()) return std::nullopt;
    const CaseNode* marked = value.as<CaseNode>();
    const bool engaged = marked != nullptr && marked->index == CaseNode::kEngaged;
    return std::optional<T>(std::in_place, (engaged ? marked->value : value).template cast<T>());
  }
};

template <>
struct AnyTraits<std::nullopt_t> {
  static Any Wrap(std::nullopt_t /*nothing*/) { return {}; }
};

/// Picks a variant's alternative for a value, and returns `convert(i)` for it. The first alternative that holds the
/// value exactly wins, or else the first whose conversion does not throw.
template <class Holds, class Convert>
auto ChooseAlternative(std::size_t count, Holds holds, Convert convert) {
  for (std::size_t i = 0; i < count; ++i) {
    if (holds(i)) return convert(i);
  }
  std::string reasons;
  for (std::size_t i = 0; i < count; ++i) {
    try {
      return convert(i);
    } catch (const Error& error) {
      reasons += StrCat(i == 0 ? "" : "; ", error.what());
    }
  }
  throw TypeError("no alternative fits: ", reasons);
}

template <Wrappable... Alternatives>
struct AnyTraits<std::variant<Alternatives...>> {
  using Variant = std::variant<Alternatives...>;
  static constexpr std::size_t kCount = sizeof...(Alternatives);

  static Any Wrap(const Variant& value) {
    return std::visit([](const auto& held) { return Any::From(held); }, value);
  }
  static bool Holds(const Any& value) { return (value.is<Alternatives>() || ...); }
  static Variant Unwrap(const Any& value) {
    if (const CaseNode* marked = value.as<CaseNode>()) {
      CheckIndex(marked->index, kCount, "a variant");
      return Alternative(marked->index, marked->value);
    }
    const std::array<bool, kCount> exact{value.is<Alternatives>()...};
    return ChooseAlternative(
        kCount, [&](std::size_t i) { return exact[i]; }, [&](std::size_t i) { return Alternative(i, value); });
  }

  template <std::size_t kIndex = 0>
  static Variant Alternative(std::size_t index, const Any& value) {
    if constexpr (kIndex + 1 < kCount) {
      if (index != kIndex) return Alternative<kIndex + 1>(index, value);
    }
    return Variant(std::in_place_index<kIndex>, value.cast<std::variant_alternative_t<kIndex, Variant>>());
  }
};

/// describe.hpp defines this. It is only declared here, since describe.hpp needs these conversions.
template <class T>
struct StructFields;

REFLIR_LAZY
Any WrapStruct(const FieldTable& table, const void* origin) {
  Lazily<Map<String, Any>, Late> map;
  for (const FieldInfo& field : table) map.Set(field.name, field.Read(origin));
  return map;
}

REFLIR_LAZY
bool HoldsStruct(const FieldTable& table, const Any& value) {
  const MapNode* map = value.as<MapNode>();
  return map != nullptr && map->entries().size() == table.size() && AllOf(table.stored(), [&](const FieldInfo& field) {
           const MapNode::Entry* entry = map->Find(field.name);
           return entry != nullptr && field.type->holds(entry->value);
         });
}

REFLIR_LAZY
void UnwrapStruct(const FieldTable& table, void* origin, const Any& map) {
  FieldAssigner assigner(table, origin);
  for (const MapNode::Entry& entry : EntriesOf(map))
    assigner.Set(table.Get(entry.key.cast<std::string_view>()), entry.value);
  assigner.CheckFlaggedGiven();
}

template <StructField T>
struct AnyTraits<T> {
  static constexpr bool kExplicit = true;

  static Any Wrap(const T& value) { return WrapStruct(StructFields<T>::Table(), &value); }
  static bool Holds(const Any& value) { return HoldsStruct(StructFields<T>::Table(), value); }
  static T Unwrap(const Any& value) {
    T result{};
    UnwrapStruct(StructFields<T>::Table(), &result, value);
    return result;
  }
};

}  // namespace detail

/// The items of a std::vector<bool> have no addresses, so it cannot be a kSequence field. It is encoded as an Array.
template <class Allocator>
struct FieldTraits<std::vector<bool, Allocator>> {
  static Array<bool> Encode(const std::vector<bool, Allocator>& bits) { return {bits.begin(), bits.end()}; }
  static std::vector<bool, Allocator> Decode(const Array<bool>& bits) { return {bits.begin(), bits.end()}; }
};

/// A long double is encoded as a double if that is exact, and otherwise as hexadecimal text, so that nothing is
/// rounded.
template <>
struct FieldTraits<long double> {
  static Any Encode(long double value) {
    const auto narrow = static_cast<double>(value);
    if (narrow == value || detail::IsNan(narrow)) return narrow;
#ifdef __EMSCRIPTEN__
    // Emscripten's printf would round to a double, so the digits are written here.
    int exponent = 0;
    long double rest = value < 0 ? -value : value;
    for (; rest >= 1; rest /= 2) ++exponent;
    for (; rest < 0.5L; rest *= 2) --exponent;
    std::string text = value < 0 ? "-0x0." : "0x0.";
    for (; rest != 0; rest -= static_cast<int>(rest)) detail::AppendHex(text, static_cast<int>(rest *= 16), 1);
    return StrCat(text, 'p', exponent);
#else
    std::array<char, 64> buffer{};
    std::snprintf(buffer.data(), buffer.size(), "%La", value);
    return buffer.data();
#endif
  }
  static long double Decode(const Any& value) {
    if (!value.is<String>()) return value.cast<double>();
    const auto text = value.cast<std::string>();
    char* end = nullptr;
    const long double number = std::strtold(text.c_str(), &end);
    if (text.empty() || end != text.c_str() + text.size()) detail::ThrowWrongValue("a number", value);
    return number;
  }
};

}  // namespace reflir
