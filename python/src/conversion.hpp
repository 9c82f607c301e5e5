// What a field that Python declares accepts. It is put together at run time from the conversions of C++ fields.
#pragma once

#include <algorithm>
#include <functional>
#include <reflir/impl/node/conversions.hpp>
#include <utility>
#include <vector>

namespace reflir::python {

/// A run-time form of AnyTraits: a test of whether a value has a type, and a conversion to that type.
class Conversion {
 public:
  template <class T>
  static Conversion To() {
    return {&detail::AnyTraits<T>::Holds, &detail::Normalised<T>};
  }

  /// Accepts a node of this type or a subtype. Unlike a Ref, it refuses null.
  static Conversion ToNode(const TypeInfo& type) {
    return {[&type](const Any& value) {
              return value.object() != nullptr && value.object()->GetTypeInfo().IsSubtypeOf(type);
            },
            [&type](const Any& value) -> Any { detail::ThrowWrongValue(type.key, value); }};
  }

  /// Accepts the names of the type's enumerators.
  static Conversion ToEnumerator(const FieldType& type) {
    return {[&type](const Any& value) {
              const auto is_it = [&](const Enumerator& one) { return one.name == value.cast<std::string_view>(); };
              return value.is<String>() && detail::AnyOf(type.enumerators, is_it);
            },
            [&type](const Any& value) -> Any {
              const auto quoted = [](const Enumerator& one) { return detail::Quoted(one.name); };
              detail::ThrowWrongValue("one of " + StrJoin(type.enumerators, quoted), value);
            }};
  }

  static Conversion ToOptional(const Conversion& part) {
    return {[part](const Any& value) { return !value.defined() || part.holds_(value); }, part.convert_};
  }

  static Conversion ToList(const Conversion& item) {
    return {
        [item](const Any& value) {
          return value.is<Array<Any>>() && detail::AllOf(detail::ItemsOf(value), item.holds_);
        },
        [item](const Any& value) -> Any { return detail::ConvertItems(*Required<ArrayNode>(value), std::cref(item)); }};
  }

  static Conversion ToDict(const Conversion& key, const Conversion& item) {
    return {[key, item](const Any& value) {
              const auto fits = [&](const MapNode::Entry& entry) {
                return key.holds_(entry.key) && item.holds_(entry.value);
              };
              return value.is<Map<Any, Any>>() && detail::AllOf(detail::EntriesOf(value), fits);
            },
            [key, item](const Any& value) -> Any {
              return detail::ConvertEntries(*Required<MapNode>(value), std::cref(key), std::cref(item));
            }};
  }

  static Conversion ToUnion(const std::vector<Conversion>& parts) {
    if (parts.size() == 1) return parts[0];
    return {[parts](const Any& value) {
              return std::ranges::any_of(parts, [&](const Conversion& part) { return part.holds_(value); });
            },
            [parts](const Any& value) {
              return detail::ChooseAlternative(
                  parts.size(), [&](std::size_t i) { return parts[i].holds_(value); },
                  [&](std::size_t i) { return parts[i](value); });
            }};
  }

  /// Whether the value is already as it should be.
  [[nodiscard]] bool Holds(const Any& value) const { return holds_(value); }

  /// The value in the form that a C++ field of this type would give it.
  Any operator()(const Any& value) const { return holds_(value) ? value : convert_(value); }

 private:
  Conversion(std::function<bool(const Any&)> holds, std::function<Any(const Any&)> convert)
      : holds_(std::move(holds)), convert_(std::move(convert)) {}

  template <class T>
  static const T* Required(const Any& value) {
    if (value.as<T>() == nullptr) detail::ThrowWrongValue(kTypeKey<T>, value);
    return value.as<T>();
  }

  std::function<bool(const Any&)> holds_;
  std::function<Any(const Any&)> convert_;
};

}  // namespace reflir::python
