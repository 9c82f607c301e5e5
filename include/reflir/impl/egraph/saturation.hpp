// Equality saturation: applies rules to an e-graph in iterations, until they add nothing or a limit is reached.
//
// One iteration has these steps (state.hpp has the vocabulary):
//
//     Prepare     Rebuilds the graph, updates the facts, takes a snapshot in Members, and runs the facts' actions.
//     FindRoots   Asks Frontier, for each rule, at which classes it may have a new match.
//     Search      Runs the Matcher at those classes, and applies each match as it is found.
//
// All rules of an iteration search the same snapshot, so matches need not be collected before they are applied. A rule
// looks only for matches with an e-node that has changed since its last complete search. A match is applied by a Recipe
// where possible. Otherwise the rule builds a term as in the rewriter, and that term is added.
//
// Back-off, as in egg's scheduler, keeps a rule such as associativity from using up the limits alone. With the default
// `backoff` of 1,000:
//
//     Iteration   What happens to the rule
//     3           It finds a 1,001st match. The search stops, and remembers the class that it had reached.
//     4, 5        It is disabled.
//     6           It resumes at that class. It may now apply 2,000 matches, and would next be disabled for four.
//
// An iteration that changes nothing does not yet prove saturation. First each disabled rule is enabled and catches up.
// Then each rule that has seen terms searches the whole graph once, since the user's code may look deeper than the
// pattern does. The graph is saturated only if all that changes nothing either.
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

/// One call of EGraph::Saturate.
class Saturation {
 public:
  /// `is_plain` says that the rewriter overrides no hooks. Otherwise its hooks must see each result as a term, so no
  /// Recipe is used. `has_reached_goals` may be empty.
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

  /// Calls the protected hook Rewriter::Begin, which gives the term that a language wants to start from.
  static ObjectRef Begin(const Rewriter& rewriter, const ObjectRef& root) { return rewriter.Begin(root); }

  // The interface that Firing needs. IsUsed and IsDataflow can be constant, since no rule matches an impure term, and a
  // declaration counts as impure.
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
  /// The number of steps that one call of the user's code counts as.
  static constexpr std::size_t kCall = 50;

  /// A point in the history of Members: its epoch, and the size that Members::changed had then.
  struct Moment {
    std::uint32_t epoch = 0;
    std::size_t changed = 0;
  };

  /// One rule, with the state of its search.
  struct Job : RuleFacts {
    explicit Job(const RuleFacts& facts) : RuleFacts(facts), query(*facts.rule->pattern.search()) {}

    Query query;
    Recipe recipe;
    /// The rule has been applied to every match that the graph had at this moment.
    Moment since;
    /// When the current search began, and the class at which it resumes after a back-off.
    Moment begun;
    Id next_root = 0;
    Frontier::Roots roots;  ///< The classes to search in this iteration.
    /// Whether the rule has looked at terms. A term may change though no e-node of the match does.
    bool sees_terms = false;
    std::uint32_t full_search_at = 0;  ///< The epoch in which the rule last searched the whole graph.
    bool may_learn = false;            ///< The rule's next result is to be compiled into `recipe`.
    bool is_unsettled = false;         ///< Its last search merged classes, or was cut short.
    std::uint32_t reason = 0;          ///< The index of its name in ProofForest::reasons.
    std::size_t fired = 0;
    std::size_t refused = 0;
    std::size_t backoffs = 0;
    std::size_t disabled_until = 0;  ///< The last iteration of its current back-off.
  };
  struct Action {
    const FactAction* given;
    std::uint32_t reason;
    std::size_t fired = 0;
  };

  /// Updates congruence, facts and the snapshot, and runs the actions, until the graph stops changing. The graph is
  /// largest after the last iteration, so this is then skipped unless actions or goals need it.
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

  /// Runs each action on the classes that have changed since the last call. An action adds a term to the class, and may
  /// prune the other members.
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

  /// Runs one iteration. Returns false if the graph is saturated.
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
    // Nothing has changed. End all back-offs, and go on if some rule has not searched this snapshot to its end.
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

  /// Searches for one rule and applies its matches. If it finds too many, the rule backs off.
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
    graph_.Rebuild();  // The next rule then adds fewer e-nodes that would only turn out to be congruent.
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

  /// Applies the matcher's current match, or stores it in the recipe. Returns false once `max_nodes` is reached.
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

  /// Merges the result of a rule with the matched e-node. A result that is kNone, is impure or does not fit the fields
  /// that use the class is counted as refused.
  REFLIR_INLINE void Join(Job& job, Id matched, Id result) {
    if (result != kNone && graph_.Find(matched) == graph_.Find(result)) return;
    if (result == kNone || graph_.nodes[result].is_impure || !graph_.MayJoin(matched, result)) {
      ++job.refused;
    } else {
      job.fired += graph_.Union(matched, result, job.reason) ? 1 : 0;
    }
  }

  /// The slow way to apply a match: builds the rule's result as a term, adds that, and merges the classes.
  REFLIR_NOINLINE void ApplyAsTerm(Job& job) {
    const std::size_t visits = graph_.visits;
    const Id result = AddAsTerm(job);
    job.sees_terms = job.sees_terms || job.right == nullptr || !graph_.binders.empty();
    if (result != kNone && graph_.Find(result) != graph_.Find(matcher_.node()))
      Join(job, graph_.explains ? graph_.Add(matcher_.Publish().root(), Terms::kResult) : matcher_.node(), result);
    steps_ += kCall + 10 * (graph_.visits - visits);
    next_check_ = 0;  // The user's code may be slow, so check the limits at the next step.
  }

  /// Fires the rule as the rewriter would, and adds the resulting term. Returns its e-node, or kNone if the rule
  /// declines.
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

  /// A policy for BottomUp. It gives the new nodes below the root of a result the spans and other ignored fields that
  /// the rewriter would give them.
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
    /// The nodes from the root to the current one, each with the node of the matched term that it replaces.
    LeanVector<std::pair<const Object*, const Object*>> path{};
  };

  /// Records the first reason to stop. It always returns false, which its callers pass on.
  bool Stop(StopReason reason) {
    if (!Exchange(is_stopped_, true)) report_.stop = reason;
    return false;
  }

  bool HasRoom() { return graph_.live_count() < options_.max_nodes || Stop(StopReason::kNodes); }

  /// Checks for an interrupt, and returns false if the run has stopped or has reached `max_steps` or `max_seconds`.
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
  LeanVector<ObjectRef> kept_;  ///< Keeps alive the nodes that `firing_` remembers by address.
  std::vector<Job> jobs_;
  LeanVector<Action> actions_;
  Moment acted_;                 ///< When RunActions last ran.
  bool needs_smallest_ = false;  ///< Some rule runs the user's code, which is shown the smallest terms.
  Job* current_ = nullptr;
  SaturationReport report_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::size_t steps_ = 0;
  std::size_t next_check_ = 0;  ///< The value of `steps_` at which the limits are checked again.
  bool is_stopped_ = false;
};

}  // namespace reflir::detail::egraph
