// Passes and pipelines over a root type of your own, and running them.
#pragma once

#include <concepts>
#include <functional>
#include <reflir/pass/runner.hpp>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace reflir {

/// Specialise it, before any use, for a root type that has a Rewriter or a PassRunner of its own.
template <class T>
struct PassTraits {
  using Rewriter = reflir::Rewriter;
  using Runner = PassRunner;
};

/// A named step from one T to another, or a pipeline of such steps. RunPasses and OptMain run it.
template <class T>
class BasicPass : public AnyPass {
 public:
  /// `run` returns the very node that it is given if it has nothing to change.
  BasicPass(std::string name, std::function<Ref<T>(const Ref<T>&)> run)
      : AnyPass(std::move(name), StepOf(run, [run](const Ref<T>& root, Diagnostics&) { return run(root); })) {}
  /// One that can warn. If it reports an error, it fails with a DiagnosticError.
  BasicPass(std::string name, std::function<Ref<T>(const Ref<T>&, Diagnostics&)> run)
      : AnyPass(std::move(name), StepOf(run, run)) {}
  /// Applies the rules until none fires.
  BasicPass(std::string name, std::vector<Rule> rules, RewriteOptions options = {})
      : AnyPass(std::move(name), [rewriter = typename PassTraits<T>::Rewriter(std::move(rules), options)](
                                     const ObjectRef& root, Diagnostics&) { return rewriter(root); }) {}
  /// The caller vouches that it takes a T.
  explicit BasicPass(const AnyPass& pass) : AnyPass(pass) {}

  /// Runs each once, in order.
  [[nodiscard]] static BasicPass Pipeline(std::string name, const std::vector<BasicPass>& passes) {
    return BasicPass(AnyPass(std::move(name), {passes.begin(), passes.end()}, 0));
  }

  /// Runs them in rounds until one ends with an equal graph. At the bound, its report is not `converged`.
  [[nodiscard]] static BasicPass FixedPoint(std::string name, const std::vector<BasicPass>& passes,
                                            FixedPointOptions options = {}) {
    if (options.max_rounds == 0) throw ValueError("the pipeline ", detail::Quoted(name), " needs at least one round");
    return BasicPass(AnyPass(std::move(name), {passes.begin(), passes.end()}, options.max_rounds));
  }

  /// Runs them on each outermost Part under the root, such as each function of a module. Results, reports and
  /// diagnostics are the same on any number of threads. In a FixedPoint, it skips the parts that it left unchanged.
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

namespace detail {

template <class Result, class T>
std::function<void(const Result&, const ObjectRef&)> ForAnyRoot(
    const std::function<void(const Result&, const Ref<T>&)>& callback) {
  if (!callback) return {};
  return [callback](const Result& result, const ObjectRef& root) { callback(result, Downcast<T>(root)); };
}

}  // namespace detail

/// Runs each pass once, in order. An error names the pass and leaves the input as it was.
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

}  // namespace reflir
