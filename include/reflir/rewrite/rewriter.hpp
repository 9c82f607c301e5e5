// Applying rules to a graph of any node types until none fires.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <reflir/algo/rewrite.hpp>
#include <reflir/algo/variable_hash.hpp>
#include <reflir/rewrite/rule.hpp>
#include <reflir/rewrite/substitute.hpp>
#include <reflir/source/diagnostics.hpp>
#include <string>
#include <vector>

namespace reflir {

/// Options for a Rewriter.
struct RewriteOptions {
  /// The bound on the number of firings in one run. 0 means 10,000, plus 10 for each edge of the input.
  std::size_t max_rewrites = 0;
};

/// What a run of rules did.
struct RewriteReport {
  /// How often each rule fired, for those that did.
  std::map<std::string, std::size_t> fired{};
  /// False if the run stopped at the bound. The graph is then valid, but rules still apply to it.
  bool converged = true;
  /// The rules that were still firing at the bound.
  std::vector<std::string> unsettled{};
  /// How often a result of each rule was refused because it would have changed effects or left a variable unbound. An
  /// e-graph also counts the results that are impure, or that do not fit a field which holds the matched e-class.
  std::map<std::string, std::size_t> refused{};
};

/// The new graph, with the report.
template <class H>
struct Rewritten : RewriteReport {
  H root;
};

namespace detail {

namespace egraph {
class Saturation;
}  // namespace egraph

struct RuleSet;
template <class>
class RewriteJob;

}  // namespace detail

/// Applies rules to a graph until none fires.
///
///     const Rewriter simplify(ParseRules<Expr>("?x * 1 => ?x"));
///     const Ref<Expr> simpler = simplify(root).root;
///
/// It works bottom-up, so a rule sees operands to which no rule applies. The rules are tried in their order on each
/// node, and on all the nodes that rules make. Each node that a rule builds gets the span of the matched node, and its
/// fields with `carry_over`. The root of a replacement also gets the other ignored fields, such as a name.
///
/// Make a Rewriter once and call it often, from any thread. For the tensor IR, use ExprRewriter.
class Rewriter {
 public:
  REFLIR_API explicit Rewriter(std::vector<Rule> rules, RewriteOptions options = {});
  Rewriter(const Rewriter&) = default;
  Rewriter& operator=(const Rewriter&) = default;
  virtual ~Rewriter() = default;

  /// Returns the rewritten graph with a report, and never changes the input. An error from a rule names the rule. Pass
  /// the root as the base type of your language, since a rule may replace the root too.
  template <class T>
  [[nodiscard]] Rewritten<Ref<T>> operator()(const Ref<T>& root) const {
    Rewritten<Ref<T>> result;
    if (root.defined()) result.root = Downcast<Ref<T>>(Run(root, result));
    return result;
  }

 protected:
  /// Returns the graph to start from. A language can override this function and the ones below.
  [[nodiscard]] virtual ObjectRef Begin(const ObjectRef& root) const { return root; }
  /// Runs before rules are tried on a node. It is not called for a leaf of a type that no rule can match.
  virtual void Prepare(const ObjectRef& /*node*/) const {}
  /// Runs when a vertex has been copied because its children have changed. It may fill the copy's caches.
  virtual void Rebuilt(const ObjectRef& /*original*/, const ObjectRef& /*copy*/) const {}
  /// True for a dataflow graph, in which a node runs once however many use it, and operands have no order. A rule may
  /// then use an impure term twice or move it, but still may not drop it or merge it with another.
  [[nodiscard]] virtual bool IsDataflow() const { return false; }
  /// Returns the replacement with the ignored fields of the matched node. It is called for a replacement that is not
  /// yet part of the graph, and changes that in place if this is the only handle to it.
  [[nodiscard]] virtual ObjectRef Inherit(const ObjectRef& node, const ObjectRef& replacement) const {
    return WithIgnoredFields(node, replacement);
  }
  /// Throws if the replacement may not take the place of the node.
  virtual void Check(const ObjectRef& /*node*/, const ObjectRef& /*replacement*/) const {}

 private:
  template <class>
  friend class detail::RewriteJob;
  friend class detail::egraph::Saturation;

  REFLIR_API ObjectRef Run(const ObjectRef& root, RewriteReport& report) const;

  REFLIR_API static ObjectRef WithIgnoredFields(const ObjectRef& node, const ObjectRef& replacement);

  std::shared_ptr<const detail::RuleSet> rules_;
  RewriteOptions options_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/rules/rewriter.ipp>
#endif
