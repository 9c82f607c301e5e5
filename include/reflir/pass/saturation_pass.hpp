// Equality saturation as a pass. Of the umbrella headers, only <reflir/egraph.hpp> has it.
#pragma once

#include <concepts>
#include <memory>
#include <reflir/egraph/egraph.hpp>
#include <reflir/pass/basic_pass.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

/// `own` is the language's own Rewriter with these rules, or null if the language uses the plain one.
REFLIR_API AnyPass::Step SaturationStep(const TypeInfo& type, const std::vector<Rule>& rules,
                                        const std::shared_ptr<const Rewriter>& own, const SaturateOptions& options,
                                        const Cost& cost);

template <class OwnRewriter>
AnyPass::Step SaturationStep(const TypeInfo& type, const std::vector<Rule>& rules, const SaturateOptions& options,
                             const Cost& cost) {
  const auto rewriter = std::make_shared<const OwnRewriter>(rules);  // This rejects a bad rule before any run.
  return SaturationStep(type, rules, std::same_as<OwnRewriter, Rewriter> ? nullptr : rewriter, options, cost);
}

}  // namespace detail

/// Makes a pass that saturates an e-graph of the root with the rules, and extracts the cheapest T.
///
///     const BasicPass<Expr> optimize = SaturationPass<Expr>("optimize", rules);
///
/// If saturation stops at a bound, the report is not `converged`. In that case, and for a root with effects, the pass
/// also runs the rules as a Rewriter and keeps whichever result is cheaper.
template <class T>
[[nodiscard]] BasicPass<T> SaturationPass(std::string name, const std::vector<Rule>& rules,
                                          const SaturateOptions& options = {}, const Cost& cost = {}) {
  using Own = typename PassTraits<T>::Rewriter;
  return BasicPass<T>(AnyPass(std::move(name), detail::SaturationStep<Own>(TypeInfoOf<T>(), rules, options, cost)));
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/egraph/saturation_pass.ipp>
#endif
