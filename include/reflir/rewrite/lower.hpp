// Turning a graph of one language into a graph of another. See docs/guides/lowering.md.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <reflir/algo/equal.hpp>
#include <reflir/algo/hash.hpp>
#include <reflir/impl/rules/cases.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/rewrite/language.hpp>
#include <reflir/rewrite/matched.hpp>
#include <reflir/rewrite/splice.hpp>
#include <reflir/source/diagnostic_error.hpp>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace reflir {

/// For Lower.
struct LowerOptions {
  /// By default, the languages of the root's type and of the result's. Where `to` is given, the result is checked
  /// against it.
  std::optional<Language> from{};
  std::optional<Language> to{};
  /// As in VisitOptions.
  bool memo = false;
};

/// A value that has been lowered. It converts to the type of the place where it is put, and throws a TypeError if it
/// does not fit there.
class Lowered {
 public:
  Lowered(detail::Adopt /*tag*/, Any value) : value_(std::move(value)) {}

  template <class T>
    requires(detail::Described<T>::kSupported)
  operator T() && {
    if constexpr (detail::Handle<T>) {
      if (value_.is<T>()) return T(detail::Adopt{}, value_.Detach());
    }
    return value_.cast<T>();
  }
  template <class T>
    requires(detail::Described<T>::kSupported)
  operator T() const& {
    return value_.cast<T>();
  }

 private:
  Any value_;
};

/// What a case of Lower calls back. It serves only during that Lower, and on its thread.
class Lowerer : public detail::CaseVisitor {
 public:
  /// Lowers a node, or each node in a value of any field type, such as a vector. An enumerator goes by its name. A null
  /// stays null, and a node that has failed becomes one.
  template <class Value>
  Lowered operator()(const Value& value) {
    if constexpr (detail::Handle<Value>) {
      const ObjectRef held = value;  // NOLINT(performance-unnecessary-copy-initialization): a case may reset it.
      return {detail::Adopt{}, held.defined() ? VisitNode(held.get(), held.use_count() > 2) : nullptr};
    } else {
      return {detail::Adopt{}, VisitValue(detail::Described<Value>::kType, &value)};
    }
  }

  /// What the node of the running case would become without one: its twin, but with these fields as given. The twin
  /// may lack some of the node's fields. For a variable that has been mapped, use the Lowerer itself.
  Lowered Twin(std::initializer_list<NamedValue> fields = {}) { return Twin(std::span(fields.begin(), fields.size())); }
  REFLIR_API Lowered Twin(std::span<const NamedValue> fields);

  /// From now on this variable becomes that node, which need not be a variable.
  REFLIR_API void Map(const ObjectRef& variable, const ObjectRef& result);

  /// Reports that the node of the running case cannot be lowered, at its place. The case may then return null. Lower
  /// goes on, and throws a DiagnosticError at its end. The pieces are joined as by StrCat.
  template <class... Pieces>
  Diagnostic& Error(const Pieces&... pieces) {
    return Report(StrCat(pieces...));
  }

  /// The node with the span of the one that is being lowered, if it has none. A case's result gets that by itself; this
  /// is for a node that the case puts somewhere else.
  template <class T>
  [[nodiscard]] Ref<T> Placed(Ref<T> node) const {
    return Downcast<T>(WithSpan(std::move(node)));
  }

  /// How often a node has failed so far.
  [[nodiscard]] std::size_t failures() const { return failures_; }

 protected:
  explicit Lowerer(detail::Adopt tag) : CaseVisitor(tag) {}

  std::size_t failures_ = 0;

 private:
  REFLIR_API ObjectRef VisitNode(const Object* node, bool is_shared);
  REFLIR_API Any VisitValue(const FieldType& type, const void* value);
  REFLIR_API Diagnostic& Report(std::string message);
  REFLIR_API [[nodiscard]] ObjectRef WithSpan(ObjectRef node) const;
};

namespace detail {

struct LowerCase {
  const TypeInfo* type;
  void* function;
  ObjectRef (*call)(void* function, const Object* node, Lowerer& lower);
};

REFLIR_API ObjectRef RunLowering(const ObjectRef& root, const TypeInfo& from, const TypeInfo& to,
                                 const LowerOptions& options, std::span<const LowerCase> cases);

template <class Case>
ObjectRef CallLowerCase(void* function, const Object* node, Lowerer& lower) {
  const auto call = [&]() -> decltype(auto) { return CallCase(*static_cast<Case*>(function), node, lower); };
  constexpr bool kGivesNode = std::convertible_to<decltype(call()), ObjectRef>;
  static_assert(kGivesNode || std::is_void_v<decltype(call())>,
                "reflir: a case of Lower returns the node to use, or nothing");
  if constexpr (kGivesNode) {
    return call();
  } else {
    static_cast<void>(call());
    return nullptr;
  }
}

}  // namespace detail

template <class To, class From, class... Cases>
[[nodiscard]] Ref<To> Lower(const Ref<From>& root, const LowerOptions& options, Cases... cases) {
  constexpr bool kFit = (detail::CaseFor<Cases, Lowerer> && ...);
  static_assert(kFit, "reflir: write a case of Lower as [&](const T& node, reflir::Lowerer& lower) {...}");
  if constexpr (kFit) {
    const std::array<detail::LowerCase, sizeof...(Cases)> all{detail::LowerCase{
        &TypeInfoOf<detail::CaseNodeType<Cases, Lowerer>>(), &cases, &detail::CallLowerCase<Cases>}...};
    return Downcast<To>(detail::RunLowering(root, TypeInfoOf<From>(), TypeInfoOf<To>(), options, all));
  } else {
    return nullptr;
  }
}

/// Gives each node to the case for its type, chosen as by Match. A node without one becomes its twin, field by field:
/// the type of the target language that has its name, such as "flat.Add" for "nested.Add", or its own type if both
/// languages have that. A variable is lowered once, and a new node gets the span of the one that it replaces.
///
///     const Ref<flat::Expr> flat = Lower<flat::Expr>(root, [](const nested::Negate& negate, Lowerer& lower) {
///       return Make<flat::Sub>(Make<flat::Num>(0), lower(negate.a));
///     });
///
/// Before anything runs, it throws a TypeError that lists the types with neither a case nor a twin. An Error that a
/// case throws counts as a call of Lowerer::Error. Depth and sharing are as in Mutate.
template <class To, class From, class... Cases>
  requires(!(std::same_as<Cases, LowerOptions> || ...))
[[nodiscard]] Ref<To> Lower(const Ref<From>& root, Cases... cases) {
  return Lower<To>(root, LowerOptions{}, std::move(cases)...);
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/rules/lower.ipp>
#endif
