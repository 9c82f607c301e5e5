// A switch over node types, written as a list of lambdas.
#pragma once

#include <concepts>
#include <reflir/core/ref.hpp>
#include <reflir/impl/structure/match_cases.hpp>
#include <type_traits>

namespace reflir {

/// Calls the case for the node's type, or else for its nearest ancestor, and returns its result. The order of the cases
/// does not matter. Throws a TypeError if no case fits.
///
///     const int operands = Match(node, [](const Add&) { return 2; }, [](const Object&) { return 0; });
///
/// A case takes a `const T&` or a `const Ref<T>&`. A case that takes `const Object&` or `const auto&` catches all other
/// types. If the cases return different handles, the result is a handle to their nearest common ancestor.
///
/// A plain struct holds only its own fields. To reach an inherited one, take a `const Ref<T>&` or a `const Node<T>&`.
template <class... Cases>
decltype(auto) Match(const ObjectRef& node, Cases&&... cases) {
  constexpr bool kCanCall = (detail::IsMatchCase<std::remove_reference_t<Cases>> && ...);
  if constexpr (!kCanCall) {
    return detail::RefuseCases<std::remove_reference_t<Cases>...>();
  } else if constexpr (std::same_as<
                           typename detail::MatchResult<detail::CaseResult<std::remove_reference_t<Cases>>...>::type,
                           detail::NoResult>) {
    static_assert(detail::kNever<Cases...>,
                  "reflir: the cases of this Match return types that have nothing in common; give each the same return "
                  "type, as in [](const Num& num) -> T { ... }");
    return detail::NoResult{};
  } else {
    using Matcher = detail::Matcher<std::remove_reference_t<Cases>...>;
    static_assert(Matcher::TypesDiffer(), "reflir: two cases of this Match take the same type; remove one");
    return Matcher::Run(node, cases...);
  }
}

/// The overload for a typed handle. A case for a type from another hierarchy than `T` is a compile error.
template <class T, class... Cases>
  requires(!std::same_as<T, Object>)
decltype(auto) Match(const Ref<T>& node, Cases&&... cases) {
  static_assert(!(detail::IsPointlessCast<T, typename detail::CaseOf<std::remove_reference_t<Cases>>::Type>() || ...),
                "reflir: a case of this Match takes a type from another hierarchy than the node's, so it would never "
                "run; check the type's namespace, or match ObjectRef(node)");
  return Match(static_cast<const ObjectRef&>(node), cases...);
}

}  // namespace reflir
