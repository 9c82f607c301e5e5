// Passes and pipelines over a root type of your own, and running them.
#pragma once

#include <concepts>
#include <functional>
#include <reflir/pass/runner.hpp>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace reflir {

/// Says which Rewriter and PassRunner the passes over a root type use. Specialise it, before any use, for a type that
/// has its own.
template <class T>
struct PassTraits {
  using Rewriter = reflir::Rewriter;
  using Runner = PassRunner;
};

namespace detail {

template <class T>
RootType RootTypeOf() {
  using Runner = typename PassTraits<T>::Runner;
  if constexpr (std::same_as<Runner, PassRunner>) {
    return {&TypeInfoOf<T>()};
  } else {
    return {&TypeInfoOf<T>(), [](const TypeInfo& type, BasicPassOptions<Object>&& options) -> PassRunner* {
              return new Runner(type, std::move(options));
            }};
  }
}

}  // namespace detail

/// A named step from one T to another, or a pipeline of such steps. RunPasses and OptMain run it.
///
///     const BasicPass<Expr> simplify("simplify", ParseRules<Expr>("?x * 1 => ?x"));
///     const BasicPass<Expr> renew("renew", [](const Ref<Expr>& root) { return RenewBinders(root); });
///
/// With a second type, `To`, the pass goes from one IR to the next. Chain joins such passes.
template <class T, class To = T>
class BasicPass : public AnyPass {
 public:
  /// Makes a pass from a function. If there is nothing to change, `run` must return the very node that it is given.
  BasicPass(std::string name, std::function<Ref<To>(const Ref<T>&)> run)
      : BasicPass(
            AnyPass(std::move(name), StepOf(run, [run](const Ref<T>& root, Diagnostics&) { return run(root); }))) {}
  /// Makes a pass that can report diagnostics. If it reports an error, it fails with a DiagnosticError.
  BasicPass(std::string name, std::function<Ref<To>(const Ref<T>&, Diagnostics&)> run)
      : BasicPass(AnyPass(std::move(name), StepOf(run, run))) {}
  /// Makes a pass that applies the rules until none fires.
  BasicPass(std::string name, std::vector<Rule> rules, RewriteOptions options = {})
    requires std::same_as<T, To>
      : BasicPass(AnyPass(std::move(name), [rewriter = typename PassTraits<T>::Rewriter(std::move(rules), options)](
                                               const ObjectRef& root, Diagnostics&) { return rewriter(root); })) {}
  /// Gives an AnyPass these types. The caller is responsible for their being right.
  explicit BasicPass(const AnyPass& pass)
      : AnyPass(std::same_as<T, Object> && std::same_as<To, Object>
                    ? pass
                    : pass.Typed(TypeInfoOf<T>(), detail::RootTypeOf<To>())) {}

  /// Makes a pipeline that runs each pass once, in order.
  [[nodiscard]] static BasicPass Pipeline(std::string name, const std::vector<BasicPass>& passes) {
    return BasicPass(AnyPass(std::move(name), {passes.begin(), passes.end()}, 0));
  }

  /// Makes a pipeline that runs the passes in rounds, until a round ends with a graph equal to the one that it began
  /// with. If it stops at the bound instead, its report is not `converged`.
  [[nodiscard]] static BasicPass FixedPoint(std::string name, const std::vector<BasicPass>& passes,
                                            FixedPointOptions options = {}) {
    if (options.max_rounds == 0) throw ValueError("the pipeline ", detail::Quoted(name), " needs at least one round");
    return BasicPass(AnyPass(std::move(name), {passes.begin(), passes.end()}, options.max_rounds));
  }

  /// Makes a pass that runs the passes on each outermost Part under the root, such as each function of a module.
  /// Results, reports and diagnostics are the same on any number of threads. Inside a FixedPoint, it skips the parts
  /// that it left unchanged in the last round.
  template <class Part>
  [[nodiscard]] static BasicPass ForEach(std::string name, const std::vector<BasicPass<Part>>& passes,
                                         ForEachOptions options = {}) {
    return BasicPass(AnyPass(std::move(name), TypeInfoOf<Part>(), {passes.begin(), passes.end()}, options));
  }

 private:
  template <class Run>
  static Step StepOf(const auto& given, Run run) {
    if (!given) return {};
    return [run](const ObjectRef& root, Diagnostics& diagnostics) {
      return Rewritten<ObjectRef>{{}, run(Downcast<T>(root), diagnostics)};
    };
  }
};

/// Makes a pipeline of passes that may change the root's type. Each must take the type that the one before it gives.
template <class... From, class... To>
[[nodiscard]] auto Chain(std::string name, const BasicPass<From, To>&... passes) {
  using Inputs = std::tuple<From...>;
  using Results = std::tuple<To...>;
  constexpr std::size_t kLast = sizeof...(passes) - 1;
  constexpr bool kFits = []<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    return (SubtypeOf<std::tuple_element_t<kIndex, Results>, std::tuple_element_t<kIndex + 1, Inputs>> && ...);
  }(std::make_index_sequence<kLast>{});
  static_assert(kFits,
                "reflir: a pass of this Chain does not take the type that the one before it gives; check their order");
  return BasicPass<std::tuple_element_t<0, Inputs>, std::tuple_element_t<kLast, Results>>(
      AnyPass(std::move(name), {passes...}, 0));
}

namespace detail {

template <class Result, class T>
std::function<void(const Result&, const ObjectRef&)> ForAnyRoot(
    const std::function<void(const Result&, const Ref<T>&)>& callback) {
  if (!callback) return {};
  return [callback](const Result& result, const ObjectRef& root) { callback(result, Downcast<T>(root)); };
}

}  // namespace detail

/// Runs each pass once, in order, and returns the new root with the reports. An error names the pass, and leaves the
/// input as it was.
///
///     const Ref<Expr> result = RunPasses(root, {simplify, renew}, {.verify = true}).root;
template <class T>
[[nodiscard]] BasicPassResult<T> RunPasses(const Ref<T>& root,
                                           const std::vector<BasicPass<std::type_identity_t<T>>>& passes,
                                           const BasicPassOptions<std::type_identity_t<T>>& options = {}) {
  typename PassTraits<T>::Runner runner(
      TypeInfoOf<T>(), {options.verify, options.diagnose, options.dump, detail::ForAnyRoot(options.on_pass),
                        detail::ForAnyRoot(options.on_failure), detail::ForAnyRoot(options.on_invalid)});
  BasicPassResult<Object> result = runner(root, std::vector<AnyPass>(passes.begin(), passes.end()));
  return {Downcast<T>(std::move(result.root)), std::move(result.reports)};
}

/// Runs one pass or Chain that changes the root's type. The callbacks in the options get roots of any type.
template <class T, class To>
  requires(!std::same_as<T, To>)
[[nodiscard]] BasicPassResult<To> RunPasses(const Ref<std::type_identity_t<T>>& root, const BasicPass<T, To>& pass,
                                            const BasicPassOptions<Object>& options = {}) {
  typename PassTraits<T>::Runner runner(TypeInfoOf<T>(), options);
  BasicPassResult<Object> result = runner(root, {static_cast<const AnyPass*>(&pass), 1});
  return {Downcast<To>(std::move(result.root)), std::move(result.reports)};
}

}  // namespace reflir
