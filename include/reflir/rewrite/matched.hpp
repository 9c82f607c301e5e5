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

/// The type of the value that a pattern for T matches: `Ref<T>` for a node type, and otherwise T itself.
template <class T>
using PatternValue =
    typename std::conditional_t<HasDeclaration<T>, std::type_identity<Ref<T>>, std::type_identity<T>>::type;

template <class T>
concept MayHoldVariant = kInstanceOf<T, std::variant> || kInstanceOf<T, std::optional> || SequenceField<T> ||
                         DictionaryField<T> || StructField<T>;

struct Captured {
  const void* id;      ///< The capture's PatternNode.
  std::uint64_t name;  ///< The hash of the capture's name, or 0. The name itself may not outlive the match.
  Any value;
};

}  // namespace detail

/// The captures of a successful match. A failed match gives no Matched, so it cannot leave stale captures behind.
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

  /// Whether the capture holds a value. It does not if it is in an alternative that was not taken, or in an Optional
  /// that was absent.
  template <class T>
  [[nodiscard]] bool has(const pattern::Capture<T>& capture) const {
    return Find(capture.id()) != nullptr;
  }

  /// Returns what the capture holds. If it holds nothing, a capture of a node or an Any gives null, and any other
  /// throws a KeyError.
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

  /// Returns what the capture of this name holds, as `m.Get("x")` does for the `?x` of a rule in text. Throws a
  /// KeyError if no capture of that name took part in the match.
  [[nodiscard]] Any Get(std::string_view name) const {
    const std::uint64_t key = detail::HashKey(name);
    for (const detail::Captured& captured : captures_) {
      if (captured.name == key) return captured.value;
    }
    throw KeyError("no capture with the name ", detail::Quoted(name), " took part in the match");
  }

  /// Returns what the capture with this `Capture::id` holds, or null if it holds nothing.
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
