// Applying rules to a graph of any node types until none fires.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/rules/firing.hpp>
#include <reflir/impl/rules/rule_set.hpp>
#include <reflir/impl/rules/sweep.hpp>
#include <reflir/impl/rules/term_equality.hpp>
#include <string>
#include <string_view>
#include <utility>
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

/// A handle to a node that something else keeps alive. It costs no count.
class BorrowedHandle {
 public:
  explicit BorrowedHandle(const Object* node) : handle_(Adopt{}, node) {}
  BorrowedHandle(const BorrowedHandle&) = delete;
  BorrowedHandle& operator=(const BorrowedHandle&) = delete;
  ~BorrowedHandle() { static_cast<void>(handle_.Detach()); }
  operator const ObjectRef&() const { return handle_; }

 private:
  ObjectRef handle_;
};

}  // namespace detail

/// Works bottom-up, so a rule sees operands to which no rule applies, and tries the rules in their order on each node
/// and on all that they make. Each node that a rule builds gets the span of the matched one, and the fields that
/// `carry_over`; the root also gets the other ignored fields, such as a name. Make a rewriter once and call it often,
/// from any thread. For the tensor IR, use ExprRewriter.
class Rewriter {
 public:
  explicit Rewriter(std::vector<Rule> rules, RewriteOptions options = {})
      : rules_(std::make_shared<const detail::RuleSet>(std::move(rules))), options_(options) {}
  Rewriter(const Rewriter&) = default;
  Rewriter& operator=(const Rewriter&) = default;
  virtual ~Rewriter() = default;

  /// The input is never changed. An error from a rule names the rule. Pass the root as the base type of your
  /// language, since a rule may replace it too.
  template <class T>
  [[nodiscard]] Rewritten<Ref<T>> operator()(const Ref<T>& root) const {
    Rewritten<Ref<T>> result;
    if (root.defined()) result.root = Downcast<Ref<T>>(Job<>::Run(*this, root, result));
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
    if (!detail::Has(replacement.get(), detail::kHasCarried)) return replacement;
    const auto source = [&](const FieldInfo& field) {
      return field.options.carry_over ? detail::Carried() : detail::CarriedValue(node.get(), field);
    };
    ObjectRef completed = detail::Completed(replacement.get(), replacement.unique(), source);
    return completed.defined() ? completed : replacement;
  }
  /// Throws if the replacement may not stand for the node.
  virtual void Check(const ObjectRef& /*node*/, const ObjectRef& /*replacement*/) const {}

 private:
  friend class detail::egraph::Saturation;

  /// The Rules of a Sweep, and the Engine of a Firing.
  template <class = void>
  class Job {
   public:
    /// One sweep settles everything, unless a rewrite has removed a user that stood in the way of a SingleUse, or of
    /// dropping a declaration.
    static ObjectRef Run(const Rewriter& owner, const ObjectRef& input, RewriteReport& report) {
      detail::Registry::Get().Sync();
      Job job(owner);
      const ObjectRef start = owner.Begin(input);
      ObjectRef root = start;
      for (std::size_t sweep = 0;; ++sweep) {
        const std::size_t before = job.total_;
        if (sweep == kMaxSweeps) job.limit_ = job.total_;
        root = job.set_.counts_uses ? job.SweepCountingUses(root) : job.SweepOnce(root, nullptr);
        job.limit_per_node_ = 0;
        if (job.stopped_ || !std::exchange(job.matcher_.blocked, false) || job.total_ == before) break;
      }
      job.Report(report);
      return job.firing_.Finished(start.get(), std::move(root));
    }

    detail::Firing<Job>& firing() { return firing_; }
    void Refused() { ++tallies_.Of(fired_).refused; }
    [[nodiscard]] bool IsDataflow() const { return owner_.IsDataflow(); }

    void Keep(const Object* vertex) {
      if (!tables_->on_free) tables_->on_free = [this](const Object* freed) { firing_.Forget(freed); };
      tables_->Keep(vertex);
    }

    /// It counts in the graph as the sweep found it. A use that has gone since, or a new variable, waits for the next.
    bool IsUsed(const Object* variable) {
      if (mentions_ == nullptr) (mentions_ = std::make_unique<detail::UseCounts>())->Add(root_);
      return !mentions_->IsSingle(variable) && (matcher_.blocked = true);
    }

    REFLIR_INLINE bool Try(const Object* node) {
      if (++steps_ % 4096 == 0) detail::CheckInterrupt();
      owner_.Prepare(detail::BorrowedHandle(node));
      return set_.tree.AnyCandidate(node, [&](std::uint32_t rule) { return Fire(rule, node); });
    }

    ObjectRef TakeReplacement() { return std::move(replacement_); }
    [[nodiscard]] const detail::Stack<detail::Captured>& captures() const { return matcher_.captures(); }

    REFLIR_INLINE ObjectRef Accept(const Object* node, ObjectRef replacement, bool is_new) {
      matcher_.Clear();
      detail::Blaming("rule", set_.rules[fired_].name, [&] {
        if (!detail::IsNode(replacement.get())) detail::ThrowWrongNode("a node", replacement.get());
        if (is_new) Complete(node, replacement);
        owner_.Check(detail::BorrowedHandle(node), replacement);
      });
      detail::Tallies::Tally& tally = tallies_.Of(fired_);
      tally.last = total_ + 1;
      stopped_ = total_ >= limit_;
      if (stopped_) return nullptr;
      ++total_;
      ++tally.count;
      return replacement;
    }

    void Rebuilt(const Object* node, const Object* copy) const {
      owner_.Rebuilt(detail::BorrowedHandle(node), detail::BorrowedHandle(copy));
    }

    REFLIR_INLINE bool RulesOut(const Object* node) const { return set_.tree.RulesOut(node); }
    void CountInput() { limit_ += limit_per_node_; }

   private:
    static constexpr std::size_t kBaseLimit = 10'000;
    static constexpr std::size_t kLimitPerNode = 10;
    static constexpr std::size_t kMaxSweeps = 32;
    static constexpr std::size_t kRecent = 1000;

    explicit Job(const Rewriter& owner)
        : owner_(owner),
          set_(*owner.rules_),
          limit_(owner.options_.max_rewrites != 0 ? owner.options_.max_rewrites : kBaseLimit),
          limit_per_node_(owner.options_.max_rewrites != 0 ? 0 : kLimitPerNode) {
      matcher_.equality = &equality_;
    }

    REFLIR_NOINLINE void Complete(const Object* node, ObjectRef& replacement) {
      firing_.CarryOver(node, replacement);
      replacement = owner_.Inherit(detail::BorrowedHandle(node), replacement);
    }

    ObjectRef SweepOnce(const ObjectRef& root, detail::UseCounts* uses) {
      detail::Sweep<Job> sweep(*this, uses);
      root_ = root.get();
      tables_ = &sweep.tables();
      ObjectRef result = sweep.Run(root_);
      firing_.ForgetAll();
      mentions_ = nullptr;
      return result;
    }

    REFLIR_NOINLINE ObjectRef SweepCountingUses(const ObjectRef& root) {
      detail::UseCounts uses;
      uses.Add(root.get());
      matcher_.uses = &uses;
      return SweepOnce(root, &uses);
    }

    REFLIR_NOINLINE bool Fire(std::uint32_t index, const Object* node) {
      if (stopped_) return false;
      const detail::RuleFacts& facts = set_.facts[fired_ = index];
      const Rule& rule = *facts.rule;
      return detail::Blaming("rule", rule.name, [&] {
        return matcher_.Run(detail::Program::Of(*rule.pattern.search()), detail::BorrowedHandle(node), [&] {
          ObjectRef replacement = firing_(facts, matcher_.matched(), &matcher_);
          return replacement.defined() && (replacement_ = std::move(replacement), true);
        });
      });
    }

    void Report(RewriteReport& report) {
      report.converged = !stopped_;
      if (stopped_) std::ranges::sort(tallies_.list, {}, &detail::Tallies::Tally::rule);
      const std::size_t recent = total_ - std::min(total_ / 2, kRecent);
      for (const detail::Tallies::Tally& tally : tallies_.list) {
        if (tally.count != 0) report.fired[set_.rules[tally.rule].name] += tally.count;
        if (tally.refused != 0) report.refused[set_.rules[tally.rule].name] += tally.refused;
        if (stopped_ && tally.last > recent) report.unsettled.push_back(set_.rules[tally.rule].name);
      }
    }

    const Rewriter& owner_;
    const detail::RuleSet& set_;
    std::size_t limit_;
    std::size_t limit_per_node_;
    std::size_t total_ = 0;
    std::size_t steps_ = 0;
    std::uint32_t fired_ = 0;
    ObjectRef replacement_;
    bool stopped_ = false;
    detail::Tallies tallies_;
    detail::PatternMatcher matcher_;
    detail::RememberedEquality<> equality_;
    detail::Firing<Job> firing_{*this};

    // Of one sweep.
    const Object* root_ = nullptr;
    detail::SweepTables* tables_ = nullptr;
    std::unique_ptr<detail::UseCounts> mentions_;
  };

  std::shared_ptr<const detail::RuleSet> rules_;
  RewriteOptions options_;
};

}  // namespace reflir
