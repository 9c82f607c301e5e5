// Applying rules to an e-graph, in iterations, until they add nothing or a bound is reached.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <reflir/egraph/options.hpp>
#include <reflir/impl/egraph/frontier.hpp>
#include <reflir/impl/egraph/recipe.hpp>
#include <reflir/impl/egraph/state.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/rules/firing.hpp>
#include <utility>
#include <vector>

namespace reflir::detail::egraph {

/// A rule is applied as it matches, so few matches are stored. All rules of an iteration see the same graph, and each
/// looks only for the matches that have a node which has changed since its last search.
class Saturation {
 public:
  /// Unless the rewriter `is_plain`, its hooks must see each result as a term. `has_reached_goals` may be empty.
  Saturation(State& state, const Rewriter& rewriter, bool is_plain, const SaturateOptions& options,
             std::function<bool()> has_reached_goals = {})
      : state_(state),
        graph_(state.graph),
        rewriter_(rewriter),
        options_(options),
        has_reached_goals_(std::move(has_reached_goals)),
        view_(state, graph_),
        matcher_(state, view_) {
    if (!(options.max_seconds >= 0)) throw ValueError("max_seconds cannot be ", FormatFloat(options.max_seconds));
    Registry::Get().Sync();
    graph_.Rebuild();
    view_.may_add = true;
    if (options_.max_nodes == 0) options_.max_nodes = 100'000 + 10 * graph_.live_count();
    if (options_.max_steps == 0)
      options_.max_steps = 1000 * std::clamp<std::size_t>(options_.max_nodes, 100'000, SIZE_MAX / 1000);
    jobs_.reserve(rewriter.rules_->facts.size());
    for (const RuleFacts& rule : rewriter.rules_->facts) {
      Job& job = Blaming("rule", rule.rule->name, [&] { return std::ref(jobs_.emplace_back(rule)); });
      job.may_learn = job.right != nullptr && is_plain && !graph_.explains;
      if (graph_.explains) job.reason = graph_.proof.AddReason(job.rule->name);
      needs_smallest_ = needs_smallest_ || job.right == nullptr || job.query.calls_user;
    }
    for (const FactAction& action : options_.actions)
      actions_.push_back({&action, graph_.proof.AddReason(action.name)});
  }

  /// The graph to start from, by the language's word.
  static ObjectRef Begin(const Rewriter& rewriter, const ObjectRef& root) { return rewriter.Begin(root); }

  // For the Firing. No rule matches an impure term, and a declaration counts as one.
  void Keep(const Object* vertex) { kept_.push_back(Share(vertex)); }
  static bool IsUsed(const Object* /*variable*/) { return true; }
  void Refused() { ++current_->refused; }
  static bool IsDataflow() { return false; }

  SaturationReport Run() {
    state_.members.changed.clear();
    do {
      Prepare();
      if (has_reached_goals_ && has_reached_goals_()) Stop(StopReason::kGoal);
      if (report_.iterations == options_.max_iterations) Stop(StopReason::kIterations);
    } while (!is_stopped_ && HasRoom() && HasTime() && Iterate());
    state_.Rebuild();
    report_.converged = !is_stopped_;
    report_.nodes = graph_.live_count();
    report_.classes = graph_.class_count();
    report_.seconds = Seconds();
    for (const Job& job : jobs_) {
      if (job.fired != 0) report_.fired[job.rule->name] += job.fired;
      if (job.backoffs != 0) report_.rested[job.rule->name] += job.backoffs;
      if (job.refused != 0) report_.refused[job.rule->name] += job.refused;
      if (is_stopped_ && job.is_unsettled) report_.unsettled.push_back(job.rule->name);
    }
    for (const Action& action : actions_) {
      if (action.fired != 0) report_.fired[action.given->name] += action.fired;
    }
    return std::move(report_);
  }

 private:
  /// What a call of the user's code counts for, in steps.
  static constexpr std::size_t kCall = 50;

  /// A moment in the history of Members.
  struct Moment {
    std::uint32_t epoch = 0;
    std::size_t changed = 0;
  };

  struct Job : RuleFacts {
    explicit Job(const RuleFacts& facts) : RuleFacts(facts), query(*facts.rule->pattern.search()) {}

    Query query;
    Recipe recipe;
    /// It has had every match of the graph at that moment.
    Moment since;
    /// When its present search began, and the class with which that goes on after a rest.
    Moment begun;
    Id next_root = 0;
    Frontier::Roots roots;  ///< Where it searches in this iteration.
    /// It has looked at terms, which may change where no node of its matches does.
    bool sees_terms = false;
    std::uint32_t full_search_at = 0;  ///< The epoch in which it last searched all.
    bool may_learn = false;
    bool is_unsettled = false;
    std::uint32_t reason = 0;
    std::size_t fired = 0;
    std::size_t refused = 0;
    std::size_t backoffs = 0;
    std::size_t disabled_until = 0;  ///< The iteration that it last sits out.
  };
  struct Action {
    const FactAction* given;
    std::uint32_t reason;
    std::size_t fired = 0;
  };

  /// Brings all up to date. The last iteration's graph is the largest, and is listed only if something needs that.
  void Prepare() {
    if (report_.iterations == options_.max_iterations && actions_.empty() && !has_reached_goals_) return;
    for (std::size_t version = SIZE_MAX; Exchange(version, graph_.version()) != graph_.version();) {
      state_.Rebuild(needs_smallest_);
      state_.UpdateFacts();
      state_.members.Update(graph_);
      version = graph_.version();
      if (!actions_.empty() && HasRoom() && HasTime()) RunActions();
    }
    matcher_.shows_smallest = needs_smallest_ || !graph_.binders.empty();
  }

  /// Lets the facts add terms to the classes that have changed.
  void RunActions() {
    const Members& members = state_.members;
    const LeanSpan<const Id> roots = frontier_.Find(acted_.epoch, acted_.changed, 0, nullptr).classes;
    acted_ = {members.epoch, members.changed.size()};
    for (Action& action : actions_) {
      for (const Id root : roots) {
        view_.Clear();
        steps_ += kCall;
        const ObjectRef term = Blaming("action", action.given->name,
                                       [&] { return action.given->term_for(view_.Show(graph_.Term(root), root)); });
        if (!term.defined()) continue;
        CheckTerm(term);
        const Id id = graph_.Add(term, Terms::kResult);
        if (graph_.nodes[id].is_impure || !graph_.MayJoin(root, id)) continue;
        action.fired += graph_.Union(root, id, action.reason) ? 1 : 0;
        const Id kept = graph_.LiveNodeOf(id);
        for (const Members::Member& member : action.given->prunes ? members.Of(root) : decltype(members.Of(root))()) {
          const ENode& node = graph_.nodes[member.id];
          const bool is_spared = member.id == kept || node.arity == 0 || graph_.nodes[kept].is_pruned;
          if (!is_spared && !node.is_pruned) graph_.Prune(member.id);
        }
      }
    }
    view_.Clear();
  }

  /// False if the graph is saturated.
  bool Iterate() {
    const std::size_t iteration = ++report_.iterations;
    const std::size_t version = graph_.version();
    const std::uint32_t epoch = state_.members.epoch;
    const auto search = [&](Job& job) {
      if (!is_stopped_) Blaming("rule", job.rule->name, [&] { Search(job); });
    };
    for (Job& job : jobs_) {
      if (job.disabled_until < iteration) FindRoots(job);
    }
    for (Job& job : jobs_) {
      if (job.disabled_until < iteration) search(job);
    }
    if (is_stopped_ || graph_.version() != version) return true;
    const auto is_behind = [&](const Job& job) { return job.since.epoch != epoch; };
    for (Job& job : jobs_) job.disabled_until = 0;
    if (AnyOf(jobs_, is_behind)) return true;
    for (Job& job : jobs_) {
      if (job.sees_terms && job.full_search_at != epoch) {
        job.since = {};
        FindRoots(job);
        search(job);
      }
    }
    return is_stopped_ || graph_.version() != version || AnyOf(jobs_, is_behind);
  }

  void FindRoots(Job& job) {
    job.roots = {};
    if (job.query.MayMatch(graph_))
      job.roots = frontier_.Find(job.since.epoch, job.since.changed, job.query.depth, job.query.root_type);
  }

  void Search(Job& job) {
    const Members& members = state_.members;
    if (job.next_root == 0) job.begun = {members.epoch, members.changed.size()};
    const std::size_t doublings = std::min<std::size_t>(job.backoffs, 24);
    const std::size_t allowed =
        options_.backoff == 0 ? SIZE_MAX : std::min(options_.backoff, SIZE_MAX >> 25) << doublings;
    const std::size_t before = job.fired;
    const bool chooses_root = job.right == nullptr || job.query.program.has_guards;
    const std::size_t step = job.query.calls_user ? kCall : 1;
    std::size_t matches = 0;
    const auto accept = [&] { return ++matches <= allowed && Apply(job); };
    const auto tick = [&] { return (steps_ += step) < next_check_ || HasTime(); };
    job.sees_terms = job.sees_terms || job.query.calls_user;
    bool is_complete = true;
    matcher_.reached = job.roots.reached;
    for (const Id* root = std::lower_bound(job.roots.classes.begin(), job.roots.classes.end(), job.next_root);
         root != job.roots.classes.end() && is_complete; ++root) {
      job.next_root = *root;
      is_complete = matcher_.Run(job.query, *root, job.since.epoch, chooses_root, accept, tick);
    }
    view_.Clear();
    if (job.recipe.pending() != 0) Flush(job);
    graph_.Rebuild();  // The next rule then adds fewer nodes that would only be merged.
    job.is_unsettled = !is_complete || job.fired != before;
    if (is_complete) {
      if (job.since.epoch == 0) job.full_search_at = job.begun.epoch;
      job.since = job.begun;
      job.next_root = 0;
    } else if (!is_stopped_) {
      ++job.backoffs;
      job.disabled_until = report_.iterations + (std::size_t{2} << doublings);
    }
  }

  /// False at the bound.
  REFLIR_INLINE bool Apply(Job& job) {
    const bool is_plain = !job.recipe.empty() && (graph_.binders.empty() || !matcher_.HasEnteredBinder());
    if (!is_plain || !job.recipe.Push(graph_, matcher_)) {
      ApplyAsTerm(job);
      return HasRoom();
    }
    const std::size_t pending = job.recipe.pending();
    if (pending < Recipe::kBatch && graph_.live_count() + pending * job.recipe.size() < options_.max_nodes) return true;
    Flush(job);
    return HasRoom();
  }

  REFLIR_NOINLINE void Flush(Job& job) {
    job.recipe.Flush(graph_, [&](Id matched, Id result) { Join(job, matched, result); });
  }

  REFLIR_INLINE void Join(Job& job, Id matched, Id result) {
    if (result != kNone && graph_.Find(matched) == graph_.Find(result)) return;
    if (result == kNone || graph_.nodes[result].is_impure || !graph_.MayJoin(matched, result)) {
      ++job.refused;
    } else {
      job.fired += graph_.Union(matched, result, job.reason) ? 1 : 0;
    }
  }

  REFLIR_NOINLINE void ApplyAsTerm(Job& job) {
    const std::size_t visits = graph_.visits;
    const Id result = AddAsTerm(job);
    job.sees_terms = job.sees_terms || job.right == nullptr || !graph_.binders.empty();
    if (result != kNone && graph_.Find(result) != graph_.Find(matcher_.node()))
      Join(job, graph_.explains ? graph_.Add(matcher_.Publish().root(), Terms::kResult) : matcher_.node(), result);
    steps_ += kCall + 10 * (graph_.visits - visits);
    next_check_ = 0;  // The user's code may be slow.
  }

  /// kNone if the rule declines.
  Id AddAsTerm(Job& job) {
    const Matched& matched = matcher_.Publish();
    const ObjectRef& root = matched.root();
    rewriter_.Prepare(root);
    if (kept_.size() > 4 * graph_.size()) {
      firing_.ForgetAll();
      kept_.clear();
    }
    firing_.Assume(graph_.features & ~unsigned{kMayBeImpure});
    current_ = &job;
    ObjectRef result = firing_(job, matched, nullptr);
    if (!result.defined()) return kNone;
    CheckTerm(result);
    if (Exchange(job.may_learn, false)) job.recipe.Learn(graph_, *job.right, result);
    if (!IsOld(result.get())) {
      firing_.CarryOver(root.get(), result);
      result = rewriter_.Inherit(root, Inheritance::Below(*this, result, root.get()));
    }
    rewriter_.Check(root, result);
    return graph_.Add(result, Terms::kResult);
  }

  bool IsOld(const Object* node) { return view_.Shows(node) || graph_.IsOld(node); }

  /// Gives the new nodes under the root of a result what they would get from the rewriter.
  struct Inheritance {
    static ObjectRef Below(Saturation& owner, const ObjectRef& result, const Object* replaced) {
      Inheritance policy{&owner, replaced};
      return BottomUp<Outcome>().Run(result.get(), policy).Or(result.get());
    }

    bool Enter(const Object* node, Outcome& /*outcome*/, ChildList& children) {
      if (owner->IsOld(node) || node->GetTypeInfo().kind >= NodeKind::kVariable) return false;
      path.push_back({node, path.empty() ? replaced : CounterpartOf(node, path.back().first, path.back().second)});
      children.AddChildrenOf(node);
      return true;
    }

    void Leave(const Object* node, Outcome& outcome, LeanSpan<Outcome> results) {
      const Object* counterpart = path.back().second;
      path.pop_back();
      if (AnyChanged(results)) outcome.Set(node, Rebuilder<>(results).Copy(node));
      if (path.empty()) return;
      const auto source = [&](const FieldInfo& field) {
        return IsStated(node, field) ? Carried() : InheritedBelowRoot(field, counterpart, replaced);
      };
      if (ObjectRef completed = Completed(outcome.Or(node).get(), false, source))
        outcome.Set(node, std::move(completed));
    }

    Saturation* owner;
    const Object* replaced;
    LeanVector<std::pair<const Object*, const Object*>> path{};  ///< The open nodes, and what each replaces.
  };

  bool Stop(StopReason reason) {
    if (!Exchange(is_stopped_, true)) report_.stop = reason;
    return false;
  }

  bool HasRoom() { return graph_.live_count() < options_.max_nodes || Stop(StopReason::kNodes); }

  REFLIR_NOINLINE bool HasTime() {
    CheckInterrupt();
    next_check_ = steps_ + 1024;
    if (steps_ >= options_.max_steps) return Stop(StopReason::kSteps);
    const bool is_timed = options_.max_seconds < std::numeric_limits<double>::max();
    return !is_stopped_ && (!is_timed || Seconds() < options_.max_seconds || Stop(StopReason::kTime));
  }

  [[nodiscard]] double Seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  State& state_;
  Terms& graph_;
  const Rewriter& rewriter_;
  SaturateOptions options_;
  std::function<bool()> has_reached_goals_;
  View view_;
  Matcher matcher_;
  Frontier frontier_{graph_, state_.members};
  Firing<Saturation> firing_{*this};
  LeanVector<ObjectRef> kept_;
  std::vector<Job> jobs_;
  LeanVector<Action> actions_;
  Moment acted_;
  bool needs_smallest_ = false;
  Job* current_ = nullptr;
  SaturationReport report_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::size_t steps_ = 0;
  std::size_t next_check_ = 0;  ///< The step at which it looks at the bounds again.
  bool is_stopped_ = false;
};

}  // namespace reflir::detail::egraph
