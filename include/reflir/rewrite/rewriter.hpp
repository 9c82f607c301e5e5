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

/// For a Rewriter.
struct RewriteOptions {
  /// The most times that rules may fire. 0 means 10,000, and 10 more for each edge of the input.
  std::size_t max_rewrites = 0;
};

/// What a run of rules did.
struct RewriteReport {
  /// How often each rule fired, for those that did.
  std::map<std::string, std::size_t> fired{};
  /// False if it stopped at the bound. The graph is then valid, but rules still apply to it.
  bool converged = true;
  /// The rules that were still firing at the bound.
  std::vector<std::string> unsettled{};
  /// How often a result of each rule was left out, since it would have changed effects or left a variable unbound. An
  /// e-graph also counts those that are impure, or unfit for a field that reads the matched class.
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

/// Works bottom-up, so a rule sees operands to which no rule applies, and tries the rules in their order on each node
/// and on all that they make. Each node that a rule builds gets the span of the matched one, and the fields that
/// `carry_over`; the root also gets the other ignored fields, such as a name. Make a rewriter once and call it often,
/// from any thread. For the tensor IR, use ExprRewriter.
class Rewriter {
 public:
  REFLIR_API explicit Rewriter(std::vector<Rule> rules, RewriteOptions options = {});
  Rewriter(const Rewriter&) = default;
  Rewriter& operator=(const Rewriter&) = default;
  virtual ~Rewriter() = default;

  /// The input is never changed. An error from a rule names the rule. Pass the root as the base type of your
  /// language, since a rule may replace it too.
  template <class T>
  [[nodiscard]] Rewritten<Ref<T>> operator()(const Ref<T>& root) const {
    Rewritten<Ref<T>> result;
    if (root.defined()) result.root = Downcast<Ref<T>>(Run(root, result));
    return result;
  }

 protected:
  /// A language can override these. This one gives the graph to start from.
  [[nodiscard]] virtual ObjectRef Begin(const ObjectRef& root) const { return root; }
  /// Runs before rules are tried on a node. A leaf of a type that no rule can match is passed over.
  virtual void Prepare(const ObjectRef& /*node*/) const {}
  /// Runs when a vertex has been copied because its children have changed. It may fill the copy's caches.
  virtual void Rebuilt(const ObjectRef& /*original*/, const ObjectRef& /*copy*/) const {}
  /// True for a dataflow graph, in which a node runs once however many use it, and operands have no order. A rule may
  /// then use an impure term twice or move it, but still may not drop it or merge it with another.
  [[nodiscard]] virtual bool IsDataflow() const { return false; }
  /// Gives the ignored fields to a replacement that is not yet part of the graph: in place, if this is the only handle.
  [[nodiscard]] virtual ObjectRef Inherit(const ObjectRef& node, const ObjectRef& replacement) const {
    return WithIgnoredFields(node, replacement);
  }
  /// Throws if the replacement may not stand for the node.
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
