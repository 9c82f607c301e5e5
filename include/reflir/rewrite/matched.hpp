// What a match has captured.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <reflir/core/any.hpp>
#include <reflir/impl/node/alternatives.hpp>
#include <reflir/impl/node/describe.hpp>
#include <reflir/impl/node/hash.hpp>
#include <reflir/impl/structure/stack.hpp>
#include <string_view>
#include <type_traits>
#include <variant>

namespace reflir {
namespace pattern {

template <class T>
class Capture;

}  // namespace pattern

namespace detail {

class PatternMatcher;
template <class Engine>
class Firing;

namespace egraph {
class Matcher;
}  // namespace egraph

/// A node type stands for its handle.
template <class T>
using PatternValue =
    typename std::conditional_t<HasDeclaration<T>, std::type_identity<Ref<T>>, std::type_identity<T>>::type;

template <class T>
concept MayHoldVariant = kInstanceOf<T, std::variant> || kInstanceOf<T, std::optional> || SequenceField<T> ||
                         DictionaryField<T> || StructField<T>;

struct Captured {
  const void* id;
  std::uint64_t name;  ///< A hash, since this may outlive the capture; or 0.
  Any value;
};

}  // namespace detail

/// What a successful match captured. A failed one gives no Matched, so it can leave nothing behind.
class Matched {
 public:
  Matched(const Matched& other) { *this = other; }
  Matched& operator=(const Matched& other) {
    if (this == &other) return *this;
    root_ = other.root_;
    captures_.PopTo(0);
    for (const detail::Captured& captured : other.captures_) captures_.push_back(captured);
    return *this;
  }
  ~Matched() = default;

  /// The node that the whole pattern matched.
  [[nodiscard]] const ObjectRef& root() const { return root_; }

  /// False for a capture in an alternative that was not taken, or in an Optional that was absent.
  template <class T>
  [[nodiscard]] bool has(const pattern::Capture<T>& capture) const {
    return Find(capture.id()) != nullptr;
  }

  /// If the capture holds nothing, a node is null and any other type throws a KeyError.
  template <class T>
  [[nodiscard]] detail::PatternValue<T> operator[](const pattern::Capture<T>& capture) const {
    using Value = detail::PatternValue<T>;
    if constexpr (detail::MayHoldVariant<Value>) {
      if (const Any* record = Find(capture.search()->alternatives.get())) {
        return detail::WithAlternatives(detail::Described<Value>::kType, *Find(capture.id()), *record)
            .template cast<Value>();
      }
    }
    if (const Any* value = Find(capture.id())) return value->cast<Value>();
    if constexpr (detail::Handle<Value> || std::same_as<Value, Any>) {
      return Value();
    } else {
      throw KeyError("this capture took no part in the match; ask has() first");
    }
  }

  /// By the capture's name, as `m.Get("x")` for the `?x` of a rule in text. Throws a KeyError if none has it.
  [[nodiscard]] Any Get(std::string_view name) const {
    const std::uint64_t key = detail::HashKey(name);
    for (const detail::Captured& captured : captures_) {
      if (captured.name == key) return captured.value;
    }
    throw KeyError("no capture with the name ", detail::Quoted(name), " took part in the match");
  }

  /// By `Capture::id`. Null if it holds nothing.
  [[nodiscard]] const Any* Find(const void* id) const {
    for (const detail::Captured& captured : captures_) {
      if (captured.id == id) return &captured.value;
    }
    return nullptr;
  }

 private:
  template <class Engine>
  friend class detail::Firing;
  friend class detail::PatternMatcher;
  friend class detail::egraph::Matcher;
  Matched() = default;

  [[nodiscard]] REFLIR_INLINE bool Holds(const Object* node) const {
    for (const detail::Captured& captured : captures_) {  // NOLINT(readability-use-anyofallof)
      if (captured.value.object() == node) return true;
    }
    return false;
  }

  ObjectRef root_;
  detail::Stack<detail::Captured> captures_;
};

}  // namespace reflir
