// A switch over node types, written as a list of lambdas.
#pragma once

#include <concepts>
#include <reflir/core/ref.hpp>
#include <reflir/impl/structure/match_cases.hpp>
#include <type_traits>

namespace reflir {

/// Calls the case for the node's type, or else for its nearest ancestor, wherever it stands in the list. A case
/// takes a `const T&` or a `const Ref<T>&`; one that takes `const Object&` or `const auto&` catches the rest.
/// Cases that return different handles give one to their nearest common ancestor. Throws a TypeError if no case fits.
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

/// The same, where a case from another hierarchy than the handle's is a compile error.
template <class T, class... Cases>
  requires(!std::same_as<T, Object>)
decltype(auto) Match(const Ref<T>& node, Cases&&... cases) {
  static_assert(!(detail::IsPointlessCast<T, typename detail::CaseOf<std::remove_reference_t<Cases>>::Type>() || ...),
                "reflir: a case of this Match takes a type from another hierarchy than the node's, so it would never "
                "run; check the type's namespace, or match ObjectRef(node)");
  return Match(static_cast<const ObjectRef&>(node), cases...);
}

}  // namespace reflir
