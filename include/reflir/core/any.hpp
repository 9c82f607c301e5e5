// A value of any reflected type, in 16 bytes.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <reflir/core/cache.hpp>
#include <reflir/core/data_type.hpp>
#include <reflir/core/enum.hpp>
#include <reflir/core/string.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/floats.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace reflir {

/// Makes a type of your own usable as a field, by converting it to and from a type R that is a field type already.
/// Specialise it, before any use, with `static R Encode(const T&)` and `static T Decode(const R&)`. Equality, printing
/// and files then see only the R.
///
///     template <>
///     struct reflir::FieldTraits<std::chrono::seconds> {
///       static std::int64_t Encode(const std::chrono::seconds& time) { return time.count(); }
///       static std::chrono::seconds Decode(const std::int64_t& count) { return std::chrono::seconds(count); }
///     };
template <class T>
struct FieldTraits {};

namespace detail {

template <class T>
concept CustomField = requires(const T& value) { FieldTraits<T>::Decode(FieldTraits<T>::Encode(value)); };

/// Converts a T to and from an Any. A specialisation has `Wrap` (T to Any), `Unwrap` (Any to T, with conversions and
/// checks) and `Holds`, which says whether an Any is exactly what Wrap would give for some T. impl/node/conversions.hpp
/// adds the standard containers and users' types.
template <class T>
struct AnyTraits {};

template <class T>
concept Wrappable = requires { &AnyTraits<T>::Wrap; };

/// The types that convert to an Any implicitly. Plain structs are left out, or Any would convert from nearly anything,
/// including the probe types with which Boost.PFR counts a struct's members.
template <class T>
concept ImplicitlyWrappable = Wrappable<T> && !requires { AnyTraits<T>::kExplicit; };

/// Whether a T that is cast from an Any points into that Any's string, and so dangles once the Any is gone. An Array
/// and a Map own their items, so they are never views.
template <class T>
inline constexpr bool kIsView = std::same_as<T, std::string_view>;
template <template <class...> class Template, class... Parts>
inline constexpr bool kIsView<Template<Parts...>> =
    std::same_as<Template<Parts...>, std::string_view> || (kIsView<std::remove_const_t<Parts>> || ...);
template <class T, std::size_t kSize>
inline constexpr bool kIsView<std::array<T, kSize>> = kIsView<T>;
template <class T>
inline constexpr bool kIsView<Array<T>> = false;
template <class K, class V>
inline constexpr bool kIsView<Map<K, V>> = false;

/// StringNode, ArrayNode and MapNode: the objects that are allocated when a string, a vector or a struct is put in an
/// Any. That Any is often their only owner.
template <class T>
concept WrapsValue = requires { requires T::kReflirBuiltin != Builtin::kNDArray; };

}  // namespace detail

/// A dynamically typed value. It holds null, a bool, an integer, a float, a DataType, or an object: a node, a String,
/// an Array or a Map.
///
///     Any value = 3;
///     value.is<double>();    // False: it holds an integer.
///     value.cast<double>();  // 3.0
class Any {
 public:
  /// kUInt is only for integers above INT64_MAX, so that each number has one form.
  enum class Kind : std::uint8_t { kNull, kBool, kInt, kUInt, kFloat, kDataType, kObject };

  constexpr Any() = default;
  constexpr Any(std::nullptr_t /*null*/) {}
  template <class T>
    requires(!std::same_as<std::decay_t<T>, Any> && detail::ImplicitlyWrappable<std::decay_t<T>>)
  Any(T&& value)  // NOLINT(bugprone-forwarding-reference-overload): it is constrained.
      : Any(detail::AnyTraits<std::decay_t<T>>::Wrap(std::forward<T>(value))) {}
  /// Builds an Any from its raw parts. If `kind` is kObject, it takes over a reference that the caller holds.
  Any(detail::Adopt /*tag*/, Kind kind, std::uint64_t bits) : bits_(bits), kind_(kind) {}

  Any(const Any& other) noexcept : bits_(other.bits_), kind_(other.kind_) {
    if (const Object* held = object()) detail::Lifetime::Retain(held);
  }
  Any(Any&& other) noexcept
      : bits_(detail::Exchange(other.bits_, 0)), kind_(detail::Exchange(other.kind_, Kind::kNull)) {}
  Any& operator=(Any other) noexcept {
    std::swap(bits_, other.bits_);
    std::swap(kind_, other.kind_);
    return *this;
  }
  REFLIR_INLINE constexpr ~Any() {
    if (kind_ == Kind::kObject) detail::Lifetime::Release(object());
  }

  /// Wraps `value` as the constructor does. It also accepts a plain struct, which becomes a Map from field names to
  /// values.
  template <class T>
  [[nodiscard]] static Any From(T&& value) {
    static_assert(detail::Wrappable<std::decay_t<T>>,
                  "reflir: an Any cannot hold this type; specialise reflir::FieldTraits for it");
    return detail::AnyTraits<std::decay_t<T>>::Wrap(std::forward<T>(value));
  }

  /// `kind` says which sort of value is held, and `defined` is false for null.
  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool defined() const { return kind_ != Kind::kNull; }
  /// The payload, whose meaning depends on `kind()`.
  [[nodiscard]] std::uint64_t bits() const { return bits_; }

  /// The object held, or null.
  [[nodiscard]] const Object* object() const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return kind_ == Kind::kObject ? reinterpret_cast<const Object*>(static_cast<std::uintptr_t>(bits_)) : nullptr;
  }

  /// Returns the object held, or null, and makes this Any null. The reference count is not lowered: the caller now owns
  /// that reference.
  [[nodiscard]] const Object* Detach() {
    const Object* held = object();
    bits_ = 0;
    kind_ = Kind::kNull;
    return held;
  }

  /// Returns the node as a T, or null if this Any holds anything else.
  template <class T>
  [[nodiscard]] const NodeOf<T>* as() const& {
    const Object* held = object();
    return held != nullptr && held->IsInstance<T>() ? static_cast<const NodeOf<T>*>(held) : nullptr;
  }
  /// Deleted for a temporary Any, such as the result of GetAttr. That may be the only owner of its string, array or
  /// map, so the pointer would dangle.
  template <detail::WrapsValue T>
  void as() const&& = delete;  // reflir: keep the Any in a variable, or cast it to a String, an Array or a Map

  /// True if it holds a T that needs no conversion.
  template <class T>
  [[nodiscard]] bool is() const {
    return detail::AnyTraits<T>::Holds(*this);
  }

  /// The value as a T. An integer converts to a float, and a name to a DataType. Anything else throws a
  /// TypeError, or a ValueError when a number does not fit.
  template <class T>
  [[nodiscard]] T cast() const& {
    static_assert(detail::Wrappable<T>,
                  "reflir: an Any cannot hold this type; for a node, cast to Ref<T>, and for a type of your own, "
                  "specialise reflir::FieldTraits");
    return detail::AnyTraits<T>::Unwrap(*this);
  }
  /// A std::string_view of a temporary would outlive its text.
  template <class T>
    requires detail::kIsView<T>
  void cast() const&& = delete;  // reflir: keep the Any in a variable, or cast it to a String

  /// The name of the value's type for a message: "int", "float", a node's type key and so on.
  [[nodiscard]] std::string_view type_name() const {
    static constexpr const char* kNames[] = {"null", "bool", "int", "int", "float", "DataType", ""};
    return object() != nullptr ? object()->GetTypeKey() : kNames[static_cast<std::size_t>(kind_)];
  }

  /// Compares strings by content, other objects by identity, and floats by their bits, ignoring a NaN's payload. Map
  /// compares its keys in this way.
  bool operator==(const Any& other) const {
    if (kind_ != other.kind_) return false;
    if (bits_ == other.bits_) return true;
    if (kind_ == Kind::kFloat) return FloatBits() == other.FloatBits();
    const StringNode* left = as<StringNode>();
    const StringNode* right = other.as<StringNode>();
    return left != nullptr && right != nullptr && left->view() == right->view();
  }

  /// A hash that agrees with `==`.
  [[nodiscard]] std::uint64_t hash() const {
    if (const StringNode* text = as<StringNode>()) return detail::HashBytes(text->view());
    return detail::HashMix(static_cast<std::uint64_t>(kind_), kind_ == Kind::kFloat ? FloatBits() : bits_);
  }

 private:
  [[nodiscard]] std::uint64_t FloatBits() const { return detail::CanonicalBits(std::bit_cast<double>(bits_)); }

  std::uint64_t bits_ = 0;
  Kind kind_ = Kind::kNull;
};

namespace detail {

/// A short description of a value for a message.
REFLIR_API REFLIR_COLD std::string Brief(const Any& value);

REFLIR_API [[noreturn]] REFLIR_COLD void ThrowWrongValue(std::string_view expected, const Any& found);

/// Throws a ValueError if `found` is a number that does not fit in `expected`, and a TypeError otherwise.
REFLIR_API [[noreturn]] REFLIR_COLD void ThrowWrongNumber(DataType expected, const Any& found);

/// Does what ThrowWrongNumber does. It takes the Any's kind and bits apart, so that the caller can keep the Any in
/// registers.
REFLIR_API [[noreturn]] REFLIR_COLD void ThrowWrongInteger(DataType expected, Any::Kind kind, std::uint64_t bits);

template <>
struct AnyTraits<Any> {
  static Any Wrap(Any value) { return value; }
  static Any Unwrap(const Any& value) { return value; }
  static bool Holds(const Any& /*value*/) { return true; }
};

template <>
struct AnyTraits<bool> {
  static Any Wrap(bool value) { return {Adopt{}, Any::Kind::kBool, value ? 1U : 0U}; }
  static bool Holds(const Any& value) { return value.kind() == Any::Kind::kBool; }
  static bool Unwrap(const Any& value) {
    if (!Holds(value)) ThrowWrongValue("bool", value);
    return value.bits() != 0;
  }
};

template <std::integral T>
  requires(!std::same_as<T, bool> && sizeof(T) <= 8)
struct AnyTraits<T> {
  static Any Wrap(T value) {
    const auto bits = static_cast<std::uint64_t>(+value);
    return {Adopt{}, std::is_unsigned_v<T> && bits > INT64_MAX ? Any::Kind::kUInt : Any::Kind::kInt, bits};
  }
  static bool Holds(const Any& value) {
    if (static_cast<std::uint64_t>(+static_cast<T>(value.bits())) != value.bits()) return false;
    return value.kind() == (std::is_unsigned_v<T> && value.bits() > INT64_MAX ? Any::Kind::kUInt : Any::Kind::kInt);
  }
  static T Unwrap(const Any& value) {
    if (!Holds(value)) ThrowWrongInteger(DataType::Of<T>(), value.kind(), value.bits());
    return static_cast<T>(value.bits());
  }
};

/// Returns the number for an enumerator's name, or for several names joined by `|`. Throws a TypeError that lists the
/// enumerators if `value` is anything else.
REFLIR_API std::int64_t ValueOfName(const Any& value, std::string_view type, std::span<const Enumerator> enumerators);

template <class T>
  requires(std::is_enum_v<T> && !CustomField<T>)
struct AnyTraits<T> {
  using Number = std::underlying_type_t<T>;
  static Any Wrap(T value) { return AnyTraits<Number>::Wrap(static_cast<Number>(value)); }
  static bool Holds(const Any& value) { return AnyTraits<Number>::Holds(value) && !IsImpossible(value); }
  static T Unwrap(const Any& value) {
    if (value.kind() > Any::Kind::kUInt && !EnumeratorsOf<T>().empty()) {
      return static_cast<T>(ValueOfName(value, IdentifierOf<T>(), EnumeratorsOf<T>()));
    }
    const Number number = AnyTraits<Number>::Unwrap(value);
    if constexpr (NarrowEnum<T>) {
      if (IsImpossible(value)) {
        throw ValueError(Brief(value), " does not fit in the enum ", IdentifierOf<T>(), ", which holds ",
                         kEnumRange<T>.low, " to ", kEnumRange<T>.high, "; one with an underlying type holds more");
      }
    }
    return static_cast<T>(number);
  }

  /// Whether the number is outside the range of an enum that has no fixed underlying type. See
  /// impl/node/enum_range.hpp.
  static bool IsImpossible([[maybe_unused]] const Any& value) {
    if constexpr (NarrowEnum<T>) return kEnumRange<T>.Excludes(static_cast<std::int64_t>(value.bits()));
    return false;
  }
};

template <>
struct AnyTraits<double> {
  static Any Wrap(double value) { return {Adopt{}, Any::Kind::kFloat, BitsOf(value)}; }
  static bool Holds(const Any& value) { return value.kind() == Any::Kind::kFloat; }
  static double Unwrap(const Any& value) {
    if (Holds(value)) return std::bit_cast<double>(value.bits());
    if (value.kind() == Any::Kind::kInt) return static_cast<double>(static_cast<std::int64_t>(value.bits()));
    if (value.kind() != Any::Kind::kUInt) ThrowWrongValue("float", value);
    return static_cast<double>(value.bits());
  }
};

template <>
struct AnyTraits<float> {
  static Any Wrap(float value) { return AnyTraits<double>::Wrap(Widen(value)); }
  static bool Holds(const Any& value) {
    return value.kind() == Any::Kind::kFloat && Wrap(Narrow(std::bit_cast<double>(value.bits()))) == value;
  }
  static float Unwrap(const Any& value) {
    const double wide = AnyTraits<double>::Unwrap(value);
    const float narrow = Narrow(wide);
    if (IsFinite(wide) && !IsFinite(Widen(narrow))) ThrowWrongNumber(DataType::Float(32), value);
    return narrow;
  }
};

template <Handle T>
struct AnyTraits<T> {
  static Any Wrap(T node) {
    const Any::Kind kind = node.defined() ? Any::Kind::kObject : Any::Kind::kNull;
    return {Adopt{}, kind, reinterpret_cast<std::uintptr_t>(node.Detach())};
  }
  static bool Holds(const Any& value) { return !value.defined() || value.as<typename T::NodeType>() != nullptr; }
  static T Unwrap(const Any& value) {
    if (!Holds(value)) ThrowWrongValue(kTypeKey<typename T::NodeType>, value);
    return Share<T>(value.object());
  }
};

template <class T>
struct AnyTraits<Cache<T>> {
  static Any Wrap(const Cache<T>& cache) { return cache.value(); }
};

/// A std::string_view that comes out of an Any lives only as long as the string in it.
template <class T>
  requires(std::same_as<T, String> || std::same_as<T, std::string> || std::same_as<T, std::string_view>)
struct AnyTraits<T> {
  static Any Wrap(const T& text) { return ObjectRef(String(text)); }
  static bool Holds(const Any& value) { return value.as<StringNode>() != nullptr; }
  static T Unwrap(const Any& value) {
    if (!Holds(value)) ThrowWrongValue("String", value);
    if constexpr (std::same_as<T, String>) {
      return String::FromObject(Share(value.object()));
    } else {
      return T(static_cast<const StringNode*>(value.object())->view());
    }
  }
};

template <class T>
  requires(std::same_as<T, const char*> || std::same_as<T, char*>)
struct AnyTraits<T> {
  static Any Wrap(const char* text) { return text != nullptr ? Any(String(text)) : Any(); }
};

template <>
struct AnyTraits<DataType> {
  static Any Wrap(DataType type) { return {Adopt{}, Any::Kind::kDataType, std::bit_cast<std::uint32_t>(type)}; }
  static bool Holds(const Any& value) { return value.kind() == Any::Kind::kDataType; }
  static DataType Unwrap(const Any& value) {
    if (const StringNode* name = value.as<StringNode>()) return DataType::Parse(name->view());
    if (!Holds(value)) ThrowWrongValue("DataType", value);
    return std::bit_cast<DataType>(static_cast<std::uint32_t>(value.bits()));
  }
};

/// Converts `value` to the form that a T takes inside an Any. For example, 1 becomes 1.0 if T is double.
template <class T>
Any Normalised(const Any& value) {
  return value.is<T>() ? value : Any::From(value.cast<T>());
}

}  // namespace detail
}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/any.ipp>
#endif
