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
template <class... Cases>
decltype(auto) Match(const ObjectRef& node, Cases&&... cases) {
  using Result = typename detail::MatchResult<detail::CaseResult<std::remove_reference_t<Cases>>...>::type;
  if constexpr (std::same_as<Result, detail::NoResult>) {
    static_assert(detail::kNever<Result>,
                  "reflir: the cases of this Match return types that have nothing in common; give each the same return "
                  "type, as in [](const Num& num) -> T { ... }");
    return Result{};
  } else {
    using Matcher = detail::Matcher<std::remove_reference_t<Cases>...>;
    static_assert(Matcher::TypesDiffer(), "reflir: two cases of this Match take the same type; remove one");
    return Matcher::Run(node, cases...);
  }
}

}  // namespace reflir
