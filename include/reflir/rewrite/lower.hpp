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

/// Options for Lower.
struct LowerOptions {
  /// The source and target languages. By default they are those of the root's type and of the result's type. If `to` is
  /// given, the result is also checked against it.
  std::optional<Language> from{};
  std::optional<Language> to{};
  /// Runs the cases inside a shared node only once. See VisitOptions.
  bool memo = false;
};

/// A value that has been lowered. It converts to the type of the variable or field that it is put in, and throws a
/// TypeError if it does not fit there.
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

/// The second argument of a case of Lower, which the case calls to recurse. It is valid only during that Lower, and on
/// its thread.
class Lowerer : public detail::CaseVisitor {
 public:
  /// Lowers a node, or each node in a value of any field type, such as a vector. An enumerator becomes the one with the
  /// same name. A null stays null, and a node that has failed becomes null.
  template <class Value>
  Lowered operator()(const Value& value) {
    if constexpr (detail::Handle<Value>) {
      const ObjectRef held = value;  // NOLINT(performance-unnecessary-copy-initialization): a case may reset it.
      return {detail::Adopt{}, held.defined() ? VisitNode(held.get(), held.use_count() > 2) : nullptr};
    } else {
      return {detail::Adopt{}, VisitValue(detail::Described<Value>::kType, &value)};
    }
  }

  /// Returns the twin of the running case's node, as if the node had no case, but with the given values in these
  /// fields. The twin may lack some of the node's fields. For a variable that has been mapped, call the Lowerer
  /// instead.
  Lowered Twin(std::initializer_list<NamedValue> fields = {}) { return Twin(std::span(fields.begin(), fields.size())); }
  REFLIR_API Lowered Twin(std::span<const NamedValue> fields);

  /// Makes the variable lower to `result` from now on. The result need not be a variable.
  REFLIR_API void Map(const ObjectRef& variable, const ObjectRef& result);

  /// Reports that the node of the running case cannot be lowered, at that node's span. The pieces of the message are
  /// joined as by StrCat. The case may then return null. Lower goes on, and throws a DiagnosticError at its end.
  template <class... Pieces>
  Diagnostic& Error(const Pieces&... pieces) {
    return Report(StrCat(pieces...));
  }

  /// Returns the node with the span of the node that is being lowered, unless it has one already. A case's result gets
  /// that span automatically, so this is for a node that the case stores somewhere else.
  template <class T>
  [[nodiscard]] Ref<T> Placed(Ref<T> node) const {
    return Downcast<T>(WithSpan(std::move(node)));
  }

  /// The number of times that a node has failed so far.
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

/// Translates a graph into another language. Each node goes to the case for its type, which is chosen as by Match. A
/// node without a case is copied field by field into its twin. The twin is the type of the same name in the target
/// language, such as "flat.Add" for "nested.Add", or the node's own type if both languages have that.
///
///     const Ref<flat::Expr> flat = Lower<flat::Expr>(root, [](const nested::Negate& negate, Lowerer& lower) {
///       return Make<flat::Sub>(Make<flat::Num>(0), lower(negate.a));
///     });
///
/// A variable is lowered once, and a new node gets the span of the node that it replaces. Before any case runs, Lower
/// throws a TypeError that lists the types with neither a case nor a twin. An Error that a case throws counts as a call
/// of Lowerer::Error. Depth and sharing are handled as in Mutate.
template <class To, class From, class... Cases>
  requires(!(std::same_as<Cases, LowerOptions> || ...))
[[nodiscard]] Ref<To> Lower(const Ref<From>& root, Cases... cases) {
  return Lower<To>(root, LowerOptions{}, std::move(cases)...);
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/rules/lower.ipp>
#endif
