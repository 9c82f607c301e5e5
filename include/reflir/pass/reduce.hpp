// Shrinking a term that shows a fault.
#pragma once

#include <concepts>
#include <functional>
#include <reflir/algo/walk.hpp>
#include <reflir/analysis/children.hpp>
#include <reflir/analysis/free_variables.hpp>
#include <reflir/pass/generate.hpp>
#include <string>
#include <vector>

namespace reflir {

/// Options for Reduce.
struct ReduceOptions {
  /// The keys of types that Reduce must not introduce.
  std::vector<std::string> exclude{};
};

/// Shrinks a failing term: returns the smallest term of this type that it can find for which `still_fails` is true.
///
///     const Ref<Expr> small = Reduce(root, [](const Ref<Expr>& term) { return Crashes(term); });
///
/// It tries only terms with no new free variable and no more errors than `root`. Throws a ValueError unless `root`
/// itself fails.
REFLIR_API [[nodiscard]] ObjectRef Reduce(const ObjectRef& root, const TypeInfo& type,
                                          const std::function<bool(const ObjectRef&)>& still_fails,
                                          const ReduceOptions& options = {});

/// The overload for a typed root, whose `still_fails` takes a `const Ref<T>&`.
template <class T, std::predicate<const Ref<T>&> Test>
[[nodiscard]] Ref<T> Reduce(const Ref<T>& root, Test&& still_fails, const ReduceOptions& options = {}) {
  const auto test = [&](const ObjectRef& term) -> bool { return still_fails(Downcast<T>(term)); };
  return Downcast<T>(Reduce(root, TypeInfoOf<T>(), test, options));
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/pass/reduce.ipp>
#endif
