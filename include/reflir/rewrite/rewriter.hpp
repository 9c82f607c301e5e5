// Applying rules to a graph of any node types until none fires.
#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <functional>
#include <map>
#include <reflir/core/detail/interrupt.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/rewrite/detail/worklist.hpp>
#include <reflir/rewrite/pattern.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

struct Rule {
  std::string name;
  pattern::Pattern<Any> pattern;
  /// Gives the replacement for the matched node. Null declines, and the next way to match is then tried.
  std::function<ObjectRef(const Matched&)> replace;
};

struct RewriteOptions {
  /// The most times that rules may fire. 0 means 10,000, and 10 more for each node of the input.
  std::size_t max_rewrites = 0;
};

struct RewriteReport {
  /// How often each rule fired, for those that did.
  std::map<std::string, std::size_t> fired{};
  /// False if it stopped at the bound. The graph is then valid, but rules still apply to it.
  bool converged = true;
  /// The rules that were still firing at the bound.
  std::vector<std::string> unsettled{};
};

template <class H>
struct Rewritten : RewriteReport {
  H root;
};

namespace detail {

/// Puts "the rule 'x': " or the like before whatever `body` throws. Another library's exception is nested in an Error.
template <class Body>
auto Blaming(std::string_view noun, std::string_view name, Body body) {
  try {
    return body();
  } catch (Error& error) {
    error.AddContext("the ", noun, ' ', Quoted(name));
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    std::throw_with_nested(Error("the ", noun, ' ', Quoted(name), ": ", error.what()));
  }
}

/// `to`, with each ignored field that it leaves at its default taken from the field of that name in `from`.
inline ObjectRef WithIgnoredFieldsOf(const ObjectRef& from, ObjectRef to) {
  if (to->GetTypeInfo().kind != NodeKind::kValue) return to;
  const FieldTable& table = FieldsOf(to->GetTypeInfo());
  std::vector<NamedValue> taken;
  for (const FieldInfo& field : FieldsOf(from->GetTypeInfo()).stored()) {
    const FieldInfo* own = field.options.ignored ? table.Find(field.name) : nullptr;
    if (own == nullptr || !own->options.ignored) continue;
    Any value = field.type->get(field.In(from.get()));
    const Any blank = table.DefaultOf(*own);
    if (own->type->holds(value) && !StructuralEqual(value, blank) &&
        StructuralEqual(own->type->get(own->In(to.get())), blank)) {
      taken.push_back({field.name, std::move(value)});
    }
  }
  return taken.empty() ? to : WithAttrs(to, taken);
}

}  // namespace detail

/// Works bottom-up, so a rule sees operands to which no rule applies, and tries the rules in their order on each node
/// and on all that they make. A new node inherits the ignored fields, such as the name and span, of the one that it
/// replaces. Threads may share a rewriter. For the tensor IR, use ExprRewriter.
class Rewriter {
 public:
  explicit Rewriter(std::vector<Rule> rules, RewriteOptions options = {})
      : rules_(std::move(rules)), options_(options) {
    for (const Rule& rule : rules_) {
      if (!rule.replace) throw ValueError("the rule ", detail::Quoted(rule.name), " has no function");
      counts_uses_ = counts_uses_ || rule.pattern.search().counts_uses();
    }
  }
  Rewriter(const Rewriter&) = default;
  Rewriter& operator=(const Rewriter&) = default;
  virtual ~Rewriter() = default;

  /// The input is never changed. An error from a rule names the rule. Pass the root as the base type of your
  /// language, since a rule may replace it too.
  template <class T>
  [[nodiscard]] Rewritten<Ref<T>> operator()(const Ref<T>& root) const {
    Job job(*this);
    const ObjectRef result = root.defined() ? job.Run(root) : nullptr;
    return {job.Report(), Downcast<Ref<T>>(result)};
  }

 protected:
  /// A language can override these. This one gives the graph to start from.
  [[nodiscard]] virtual ObjectRef Begin(const ObjectRef& root) const { return root; }
  /// Runs before rules are tried on a node.
  virtual void Prepare(const ObjectRef& /*node*/) const {}
  /// The node's operator, by which rules are picked, or nothing. The text must outlive the rewrite.
  [[nodiscard]] virtual std::string_view OperatorOf(const ObjectRef& /*node*/) const { return {}; }
  /// Finishes a replacement that is not yet part of the graph.
  [[nodiscard]] virtual ObjectRef Inherit(const ObjectRef& node, const ObjectRef& replacement) const {
    return detail::WithIgnoredFieldsOf(node, replacement);
  }
  /// Throws if the replacement may not stand for the node.
  virtual void Check(const ObjectRef& /*node*/, const ObjectRef& /*replacement*/) const {}

 private:
  class Job {
   public:
    explicit Job(const Rewriter& owner)
        : owner_(&owner),
          limit_(owner.options_.max_rewrites != 0 ? owner.options_.max_rewrites : kBaseLimit),
          tallies_(owner.rules_.size()) {}

    /// One sweep settles everything, unless a rewrite has removed a user that stood in the way of a SingleUse.
    ObjectRef Run(const ObjectRef& input) {
      detail::Registry::Get().Sync();
      ObjectRef root = owner_->Begin(input);
      for (std::size_t sweep = 0;; ++sweep) {
        const std::size_t before = total_;
        const bool grows = sweep == 0 && owner_->options_.max_rewrites == 0;
        if (sweep == kMaxSweeps) limit_ = total_;
        state_.Clear();
        if (owner_->counts_uses_) state_.uses.Add(root.get());
        detail::Worklist worklist(owner_->counts_uses_ ? &state_.uses : nullptr);
        root = worklist.Run(root, [&](const ObjectRef& node, bool from_input) {
          if (grows && from_input) limit_ += kLimitPerNode;
          return Step(node, worklist);
        });
        if (stopped_ || !state_.blocked || total_ == before) return root;
      }
    }

    [[nodiscard]] RewriteReport Report() const {
      RewriteReport report{.converged = !stopped_};
      const std::size_t recent = total_ - std::min(total_ / 2, kRecent);
      for (std::size_t i = 0; i < tallies_.size(); ++i) {
        if (tallies_[i].count != 0) report.fired[owner_->rules_[i].name] += tallies_[i].count;
        if (stopped_ && tallies_[i].last > recent) report.unsettled.push_back(owner_->rules_[i].name);
      }
      return report;
    }

   private:
    static constexpr std::size_t kBaseLimit = 10'000;
    static constexpr std::size_t kLimitPerNode = 10;
    static constexpr std::size_t kMaxSweeps = 32;
    static constexpr std::size_t kRecent = 1000;

    struct Tally {
      std::size_t count = 0;
      std::size_t last = 0;  ///< The position of its latest firing among all, from 1.
    };
    struct Candidates {
      std::vector<std::size_t> rules;
      bool known = false;
    };

    const std::vector<std::size_t>& RulesFor(const ObjectRef& node) {
      const std::string_view op = owner_->OperatorOf(node);
      Candidates& candidates = candidates_[{&node->GetTypeInfo(), op.data()}];
      if (std::exchange(candidates.known, true)) return candidates.rules;
      const auto fits = [&](const detail::MatchRoot& root) {
        return node->GetTypeInfo().IsSubtypeOf(*root.type) && (op.empty() || root.op.empty() || root.op == op);
      };
      for (std::size_t i = 0; i < owner_->rules_.size(); ++i) {
        const std::vector<detail::MatchRoot>& roots = owner_->rules_[i].pattern.search().roots();
        if (roots.empty() || std::any_of(roots.begin(), roots.end(), fits)) candidates.rules.push_back(i);
      }
      return candidates.rules;
    }

    ObjectRef Step(const ObjectRef& node, detail::Worklist& worklist) {
      if (++steps_ % 4096 == 0) detail::CheckInterrupt();
      owner_->Prepare(node);
      if (stopped_) return nullptr;
      for (const std::size_t index : RulesFor(node)) {
        const Rule& rule = owner_->rules_[index];
        ObjectRef replacement = detail::Blaming("rule", rule.name, [&] { return Apply(rule, node, worklist); });
        if (!replacement.defined()) continue;
        tallies_[index].last = total_ + 1;
        stopped_ = total_ >= limit_;
        if (stopped_) return nullptr;
        ++total_;
        ++tallies_[index].count;
        return replacement;
      }
      return nullptr;
    }

    ObjectRef Apply(const Rule& rule, const ObjectRef& node, detail::Worklist& worklist) {
      ObjectRef replacement;
      const bool fired = rule.pattern.search()(node, state_, [&] {
        replacement = rule.replace(Matched(node, state_.captures));
        return replacement.defined() && !replacement.same_as(node);
      });
      if (!fired) return nullptr;
      state_.captures.clear();
      if (!detail::IsNode(replacement.get())) detail::ThrowWrongNode("a node", replacement.get());
      if (!worklist.Knows(replacement.get())) replacement = owner_->Inherit(node, replacement);
      owner_->Check(node, replacement);
      return replacement;
    }

    const Rewriter* owner_;
    std::size_t limit_;
    std::size_t total_ = 0;
    std::size_t steps_ = 0;
    bool stopped_ = false;
    std::vector<Tally> tallies_;
    detail::PointerMap<Candidates, detail::PointerPair> candidates_;
    detail::MatchState state_;
  };

  std::vector<Rule> rules_;
  RewriteOptions options_;
  bool counts_uses_ = false;
};

}  // namespace reflir
