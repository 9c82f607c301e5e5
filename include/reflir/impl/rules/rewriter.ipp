// Defines what <reflir/rewrite/rewriter.hpp> declares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/borrowed.hpp>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/impl/node/shared.hpp>
#include <reflir/impl/rules/blame.hpp>
#include <reflir/impl/rules/firing.hpp>
#include <reflir/impl/rules/rule_set.hpp>
#include <reflir/impl/rules/sweep.hpp>
#include <reflir/impl/rules/term_equality.hpp>
#include <reflir/rewrite/rewriter.hpp>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

/// One run of a Rewriter, which connects the parts of the engine. Sweep walks the graph bottom-up, and calls Try at
/// each node. Try asks the DecisionTree for the rules that may match, runs each one's program on the PatternMatcher,
/// and lets Firing build and check the result. Accept then counts the firing, and the Sweep goes on into the
/// replacement.
///
/// This class is the `Rules` of Sweep and the `Engine` of Firing. Those two files describe the functions that they
/// call.
REFLIR_LAZY
class RewriteJob {
 public:
  /// One sweep normally reaches a fixed point. Another is needed only if a rule was blocked by a use of some node,
  /// which a rewrite may have removed since: a use that fails a SingleUse, or one that keeps a declaration from being
  /// dropped.
  static ObjectRef Run(const Rewriter& owner, const ObjectRef& input, RewriteReport& report) {
    Registry::Get().Sync();
    RewriteJob job(owner);
    const ObjectRef start = owner.Begin(input);
    ObjectRef root = start;
    for (std::size_t sweep = 0;; ++sweep) {
      const std::size_t before = job.total_;
      if (sweep == kMaxSweeps) job.limit_ = job.total_;
      root = job.set_.counts_uses ? job.SweepCountingUses(root) : job.SweepOnce(root, nullptr);
      job.limit_per_node_ = 0;
      if (job.stopped_ || !detail::Exchange(job.matcher_.blocked, false) || job.total_ == before) break;
    }
    job.Report(report);
    return job.firing_.Finished(start.get(), std::move(root));
  }

  Firing<RewriteJob>& firing() { return firing_; }
  void Refused() { ++tallies_.Of(fired_).refused; }
  [[nodiscard]] bool IsDataflow() const { return owner_.IsDataflow(); }

  void Keep(const Object* vertex) {
    if (!tables_->on_free) tables_->on_free = [this](const Object* freed) { firing_.Forget(freed); };
    tables_->Keep(vertex);
  }

  /// Counts the uses in the graph as it was at the start of this sweep. A use that has gone since, or a new variable,
  /// is seen only by the next sweep, so a true answer asks for one.
  bool IsUsed(const Object* variable) {
    if (mentions_ == nullptr) mentions_ = Box(new UseCounts(root_));
    return mentions_->IsUsed(variable) && (matcher_.blocked = true);
  }

  REFLIR_INLINE bool Try(const Object* node) {
    if (++steps_ % 4096 == 0) CheckInterrupt();
    owner_.Prepare(Borrowed<>(node).handle);
    return set_.tree.AnyCandidate(node, [&](std::uint32_t rule) { return Fire(rule, node); });
  }

  ObjectRef TakeReplacement() { return std::move(replacement_); }
  [[nodiscard]] const Stack<Captured>& captures() const { return matcher_.captures(); }

  REFLIR_INLINE ObjectRef Accept(const Object* node, ObjectRef replacement, bool is_new) {
    matcher_.Clear();
    Blaming("rule", set_.rules[fired_].name, [&] {
      if (!IsNode(replacement.get())) ThrowWrongNode("a node", replacement.get());
      if (is_new) Complete(node, replacement);
      owner_.Check(Borrowed<>(node).handle, replacement);
    });
    Tallies::Tally& tally = tallies_.Of(fired_);
    tally.last = total_ + 1;
    stopped_ = total_ >= limit_;
    if (stopped_) return nullptr;
    ++total_;
    ++tally.count;
    return replacement;
  }

  void Rebuilt(const Object* node, const Object* copy) const {
    owner_.Rebuilt(Borrowed<>(node).handle, Borrowed<>(copy).handle);
  }

  REFLIR_INLINE bool RulesOut(const Object* node) const { return set_.tree.RulesOut(node); }
  /// Raises the default bound on firings for one more edge of the input. Only the first sweep counts.
  void CountInput() { limit_ += limit_per_node_; }

 private:
  static constexpr std::size_t kBaseLimit = 10'000;
  static constexpr std::size_t kLimitPerNode = 10;
  static constexpr std::size_t kMaxSweeps = 32;
  /// How many of the last firings, at most, count for `unsettled`.
  static constexpr std::size_t kRecent = 1000;

  explicit RewriteJob(const Rewriter& owner)
      : owner_(owner),
        set_(*owner.rules_),
        limit_(owner.options_.max_rewrites != 0 ? owner.options_.max_rewrites : kBaseLimit),
        limit_per_node_(owner.options_.max_rewrites != 0 ? 0 : kLimitPerNode) {
    matcher_.equality = &equality_;
  }

  REFLIR_NOINLINE void Complete(const Object* node, ObjectRef& replacement) {
    firing_.CarryOver(node, replacement);
    replacement = owner_.Inherit(Borrowed<>(node).handle, replacement);
  }

  ObjectRef SweepOnce(const ObjectRef& root, UseCounts* uses) {
    Sweep<RewriteJob> sweep(*this, uses);
    root_ = root.get();
    tables_ = &sweep.tables();
    ObjectRef result = sweep.Run(root_);
    firing_.ForgetAll();
    mentions_ = nullptr;
    return result;
  }

  REFLIR_NOINLINE ObjectRef SweepCountingUses(const ObjectRef& root) {
    UseCounts uses(root.get());
    matcher_.uses = &uses;
    return SweepOnce(root, &uses);
  }

  REFLIR_NOINLINE bool Fire(std::uint32_t index, const Object* node) {
    if (stopped_) return false;
    const RuleFacts& facts = set_.facts[fired_ = index];
    const Rule& rule = *facts.rule;
    return Blaming("rule", rule.name, [&] {
      return matcher_.Run(Program::Of(*rule.pattern.search()), Borrowed<>(node).handle, [&] {
        ObjectRef replacement = firing_(facts, matcher_.matched(), &matcher_);
        if (!replacement.defined()) return false;
        replacement_ = std::move(replacement);
        return true;
      });
    });
  }

  void Report(RewriteReport& report) {
    report.converged = !stopped_;
    if (stopped_) Sort(tallies_.list, [](const auto& a, const auto& b) { return a.rule < b.rule; });
    const std::size_t recent = total_ - Min(total_ / 2, kRecent);
    for (const Tallies::Tally& tally : tallies_.list) {
      if (tally.count != 0) report.fired[set_.rules[tally.rule].name] += tally.count;
      if (tally.refused != 0) report.refused[set_.rules[tally.rule].name] += tally.refused;
      if (stopped_ && tally.last > recent) report.unsettled.push_back(set_.rules[tally.rule].name);
    }
  }

  const Rewriter& owner_;
  const RuleSet& set_;
  std::size_t limit_;
  std::size_t limit_per_node_;
  std::size_t total_ = 0;    ///< The firings so far.
  std::size_t steps_ = 0;    ///< The nodes on which rules have been tried.
  std::uint32_t fired_ = 0;  ///< The index of the rule that is being tried, or has just fired.
  ObjectRef replacement_;
  bool stopped_ = false;  ///< The bound has been reached, and no more rules are tried.
  Tallies tallies_;
  PatternMatcher matcher_;
  RememberedEquality<> equality_;
  Firing<RewriteJob> firing_{*this};

  // The state of the current sweep.
  const Object* root_ = nullptr;
  SweepTables* tables_ = nullptr;
  Box<UseCounts> mentions_;
};

}  // namespace detail

REFLIR_ENGINE Rewriter::Rewriter(std::vector<Rule> rules, RewriteOptions options)
    : rules_(detail::Shared(new const detail::RuleSet(std::move(rules)))), options_(options) {}

REFLIR_ENGINE ObjectRef Rewriter::Run(const ObjectRef& root, RewriteReport& report) const {
  return detail::RewriteJob<Late>::Run(*this, root, report);
}

REFLIR_ENGINE ObjectRef Rewriter::WithIgnoredFields(const ObjectRef& node, const ObjectRef& replacement) {
  if (!detail::Has(replacement.get(), detail::kHasCarried)) return replacement;
  const auto source = [&](const FieldInfo& field) {
    return field.options.carry_over ? detail::Carried() : detail::CarriedValue(node.get(), field);
  };
  ObjectRef completed = detail::Completed(replacement.get(), replacement.unique(), source);
  return completed.defined() ? completed : replacement;
}

}  // namespace reflir
