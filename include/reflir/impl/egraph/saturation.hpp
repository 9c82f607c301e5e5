// Applying rules to an e-graph, in iterations, until they add nothing or a bound is reached.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <reflir/egraph/options.hpp>
#include <reflir/impl/egraph/recipe.hpp>
#include <reflir/impl/egraph/state.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/rules/firing.hpp>
#include <utility>

namespace reflir::detail::egraph {

/// A rule is applied as soon as it matches, so no match is stored. All rules of an iteration see the same graph.
class Saturation {
 public:
  /// Unless the rewriter `is_plain`, its hooks must see each result as a term.
  Saturation(State& state, const Rewriter& rewriter, bool is_plain, const SaturateOptions& options)
      : state_(state),
        graph_(state.graph),
        rewriter_(rewriter),
        options_(options),
        view_(state, graph_),
        matcher_(graph_, state.members, view_) {
    if (!(options.max_seconds >= 0)) throw ValueError("max_seconds cannot be ", FormatFloat(options.max_seconds));
    Registry::Get().Sync();
    graph_.Rebuild();
    if (options_.max_nodes == 0) options_.max_nodes = 100'000 + 10 * graph_.live_count();
    for (const RuleFacts& rule : rewriter.rules_->facts) {
      Job& job = jobs_.emplace_back(rule);
      job.may_learn = job.right != nullptr && is_plain && !graph_.explains;
      if (graph_.explains) job.reason = graph_.proof.AddReason(job.rule->name);
    }
  }

  /// The graph to start from, by the language's word.
  static ObjectRef Begin(const Rewriter& rewriter, const ObjectRef& root) { return rewriter.Begin(root); }

  // For the Firing. No rule matches an impure term, and a declaration counts as one.
  void Keep(const Object* vertex) { kept_.push_back(Share(vertex)); }
  static bool IsUsed(const Object* /*variable*/) { return true; }
  void Refused() { ++current_->refused; }
  static bool IsDataflow() { return false; }

  SaturationReport Run() {
    while (!is_stopped_) {
      if (report_.iterations == options_.max_iterations) {
        Stop(StopReason::kIterations);
      } else if (HasRoom() && HasTime() && !Iterate()) {
        break;
      }
    }
    graph_.Rebuild();
    report_.converged = !is_stopped_;
    report_.nodes = graph_.live_count();
    report_.classes = graph_.class_count();
    report_.seconds = Seconds();
    for (const Job& job : jobs_) {
      if (job.fired != 0) report_.fired[job.rule->name] += job.fired;
      if (job.rests != 0) report_.rested[job.rule->name] += job.rests;
      if (job.refused != 0) report_.refused[job.rule->name] += job.refused;
      if (is_stopped_ && job.is_at_work) report_.unsettled.push_back(job.rule->name);
    }
    return std::move(report_);
  }

 private:
  struct Job : RuleFacts {
    explicit Job(const RuleFacts& facts) : RuleFacts(facts) {}

    Recipe recipe;
    bool may_learn = false;
    bool is_at_work = false;
    std::uint32_t reason = 0;
    std::size_t fired = 0;
    std::size_t refused = 0;
    std::size_t rests = 0;
    std::size_t rests_until = 0;  ///< The iteration that it last sits out.
  };

  /// False if the graph is saturated.
  bool Iterate() {
    const std::size_t iteration = ++report_.iterations;
    state_.members.Update(graph_);
    state_.UpdateFacts();
    const std::size_t version = graph_.version();
    for (Job& job : jobs_) {
      if (job.rests_until < iteration && !is_stopped_) Blaming("rule", job.rule->name, [&] { Search(job); });
    }
    if (is_stopped_ || graph_.version() != version) return graph_.Rebuild(), true;
    bool has_rested = false;
    for (Job& job : jobs_) has_rested = Exchange(job.rests_until, 0) >= iteration || has_rested;
    return has_rested;
  }

  void Search(Job& job) {
    const Program& program = Program::Of(*job.rule->pattern.search());
    const std::size_t doublings = std::min<std::size_t>(job.rests, 24);
    const std::size_t allowed = std::min(options_.backoff, SIZE_MAX >> 25) << doublings;
    const std::size_t before = job.fired;
    const auto accept = [&] { return !Apply(job) || (job.fired - before != allowed && HasRoom()); };
    const auto tick = [&] { return ++steps_ % 1024 != 0 || HasTime(); };
    const Members& members = state_.members;
    bool is_whole = true;
    for (Id root = 0; root < members.size() && is_whole; ++root) {
      if (members.begin(root) == members.end(root) || graph_.nodes[root].is_impure) continue;
      is_whole = matcher_.Run(program, root, job.right == nullptr || program.has_guards, accept, tick);
    }
    job.is_at_work = !is_whole || job.fired != before;
    if (is_whole || is_stopped_) return;
    ++job.rests;
    job.rests_until = report_.iterations + (std::size_t{2} << doublings);
  }

  /// True if the rule has fired.
  REFLIR_INLINE bool Apply(Job& job) {
    Id matched = matcher_.node();
    Id result = job.recipe.empty() ? kNone : job.recipe.Add(graph_, matcher_);
    if (result == kNone) result = AddAsTerm(job);
    if (result == kNone || graph_.Find(matched) == graph_.Find(result)) return false;
    if (graph_.nodes[result].is_impure || !graph_.MayJoin(matched, result)) {
      ++job.refused;
      HasRoom();  // A refused result has taken room too.
      return false;
    }
    if (graph_.explains) matched = graph_.Add(matcher_.Publish().root(), graph_.nodes[matched].scope);
    if (!graph_.MayJoin(matched, result) || !graph_.Union(matched, result, job.reason)) return false;
    ++job.fired;
    return true;
  }

  /// kNone if the rule declines.
  REFLIR_NOINLINE Id AddAsTerm(Job& job) {
    steps_ |= 1023;  // The user's code may be slow, so the next step looks at the clock.
    const Matched& matched = matcher_.Publish();
    const ObjectRef& root = matched.root();
    rewriter_.Prepare(root);
    if (kept_.size() > 4 * graph_.size()) firing_.ForgetAll(), kept_.clear();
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
    return graph_.Add(result, graph_.nodes[matcher_.node()].scope);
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
      return children.AddChildrenOf(node), true;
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
    return !is_stopped_ && (Seconds() < options_.max_seconds || Stop(StopReason::kTime));
  }

  [[nodiscard]] double Seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  State& state_;
  Terms& graph_;
  const Rewriter& rewriter_;
  SaturateOptions options_;
  View view_;
  Matcher matcher_;
  Firing<Saturation> firing_{*this};
  LeanVector<ObjectRef> kept_;
  std::deque<Job> jobs_;
  Job* current_ = nullptr;
  SaturationReport report_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::size_t steps_ = 0;
  bool is_stopped_ = false;
};

}  // namespace reflir::detail::egraph
