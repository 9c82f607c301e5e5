// Firing a rule on a match, for the rewriter and the e-graph alike.
//
// A rule says nothing about effects or scopes. The node declarations do, and Firing checks each result against them.
// One firing takes these steps:
//
//     1. The rule builds its result. Null, or the matched node itself, means that the rule declines.
//     2. EffectCheck refuses a result that drops, copies or reorders an impure term.
//     3. QuickScopeCheck accepts most results. Hygiene looks at the others, and renames a binder or refuses.
//
// The engine shows Firing each vertex that it visits, and a step is skipped until the graph has had a node that needs
// it. So `?x * 0 => 0` is not checked at all in a graph of pure arithmetic. In `read() * 0`, the visit of `read()`
// turns step 2 on before the rule is tried at the product, and the result is refused.
//
// Some faults of scope cannot be seen in a single firing. Finished looks for those once, at the end of the run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/impl/rules/effect_check.hpp>
#include <reflir/impl/rules/hygiene.hpp>
#include <reflir/impl/rules/inherit.hpp>
#include <reflir/impl/rules/matcher.hpp>
#include <reflir/impl/rules/rule_set.hpp>
#include <reflir/impl/structure/renamer.hpp>
#include <reflir/impl/structure/scope_check.hpp>
#include <utility>

namespace reflir::detail {

/// `Engine` is the caller, such as RewriteJob or the e-graph's saturation. It has:
///
///     void Keep(const Object* vertex);      // Keeps the vertex alive until the engine calls Forget for it.
///     bool IsUsed(const Object* variable);  // Whether the variable appears anywhere but at its definition.
///     void Refused();                       // Is told that the result of the current rule has failed a check.
///     bool IsDataflow();                    // See Rewriter::IsDataflow.
template <class Engine>
class Firing {
 public:
  explicit Firing(Engine& engine) : engine_(&engine) {}

  /// Call this for each vertex on the way down. Returns the Feature bits of its type (impl/structure/features.hpp).
  REFLIR_INLINE unsigned Enter(const Object* node) {
    const unsigned features = node->GetTypeInfo().features.load(std::memory_order_relaxed);
    if ((features & watched_) != 0) [[unlikely]] {
      return Learn(node);
    }
    return features;
  }

  /// Call this for each vertex on the way up, before a rule is tried on it. Binders and impure nodes are noted here and
  /// not in Enter: a node may have become impure with its new operands, and a binder concerns only the rules that fire
  /// at it or above it.
  REFLIR_INLINE void Leave(const Object* node) {
    if (checks_on_leave_) [[unlikely]] {
      Note(node, FeaturesOf(node->GetTypeInfo()));
    }
  }

  /// For an engine that cannot call Enter and Leave. `features` are those of all the types in its graph.
  void Assume(unsigned features) { seen_ |= features; }

  /// Returns the rule's result for a match, or null if the rule declines or is refused. `matcher` is the one that has
  /// made the match. It may be null for as long as no impure node has been seen.
  REFLIR_INLINE ObjectRef operator()(const RuleFacts& rule, const Matched& matched, const PatternMatcher* matcher) {
    const bool needs_checks = (seen_ & (kMayBeImpure | kIsBinder)) != 0;
    ObjectRef result = needs_checks ? Checked(rule, matched, matcher) : rule.rule->replace(matched);
    if (result.same_as(matched.root())) result = nullptr;
    // The graph has had no binder, but the rule may bring one in, which could capture a free variable.
    const bool may_capture = rule.may_bind && !needs_checks && (seen_ & kIsVariable) != 0 && result.defined();
    if (may_capture && !matched.Holds(result.get())) CheckScopes(rule, matched, result);
    return result;
  }

  /// Gives the root of a result the fields that carry over from the matched node.
  REFLIR_INLINE void CarryOver(const Object* matched, ObjectRef& result) {
    if ((seen_ & kCarriesOver) != 0) Carry(matched, result);
  }

  void Forget(const Object* vertex) {
    if (tables_ == nullptr) return;
    tables_->effects.Forget(vertex);
    tables_->scopes.Forget(vertex);
  }
  void ForgetAll() { tables_ = nullptr; }

  /// Checks the graph that the rules have made of `before`, for what no single firing can see. It gives a fresh
  /// variable to a binder that shares one with another, and throws a ValueError if a variable has left its scope.
  REFLIR_INLINE ObjectRef Finished(const Object* before, ObjectRef after) const {
    const bool needs_look = (seen_ & kIsBinder) != 0 && (touched_scopes_ || (seen_ & kHasPatterns) != 0);
    return needs_look && after.get() != before ? WithValidScopes(before, std::move(after)) : std::move(after);
  }

 private:
  /// The checks and their memos, which are made on first use.
  struct Tables {
    explicit Tables(Engine& engine) : keep([&engine](const Object* vertex) { engine.Keep(vertex); }) {}

    KeepAlive keep;
    EffectCheck<> effects{keep};
    Hygiene<> scopes{keep};
  };

  REFLIR_NOINLINE Tables& tables() {
    if (tables_ == nullptr) tables_ = Box(new Tables(*engine_));
    return *tables_;
  }

  static constexpr unsigned kWatched = kMayBeImpure | kIsVariable | kIsBinder | kHasPatterns | kCarriesOver;

  /// The slow path of Enter, for a type with a feature that has not been seen, or whose features are not computed yet.
  REFLIR_NOINLINE unsigned Learn(const Object* node) {
    const unsigned features = FeaturesOf(node->GetTypeInfo());
    const bool waits = (features & kIsLeaf) == 0 && (features & (kMayBeImpure | kIsBinder)) != 0;
    checks_on_leave_ = checks_on_leave_ || waits;
    Note(node, waits ? features & ~unsigned{kIsBinder | kMayBeImpure} : features);
    return features;
  }

  REFLIR_NOINLINE void Note(const Object* node, unsigned features) {
    if ((features & watched_ & kMayBeImpure) != 0 && !IsImpure(node)) features &= ~unsigned{kMayBeImpure};
    seen_ |= features;
    watched_ = (kWatched & ~seen_) | kUnknownFeatures;
  }

  REFLIR_NOINLINE ObjectRef Checked(const RuleFacts& rule, const Matched& matched, const PatternMatcher* matcher) {
    ObjectRef result = Built(rule, matched, matcher);
    if (result.defined() && (seen_ & (kIsVariable | kIsBinder)) != 0) CheckScopes(rule, matched, result);
    return result;
  }

  /// Runs the rule and the check of effects. Returns null if the rule declines or the check fails.
  ObjectRef Built(const RuleFacts& rule, const Matched& matched, const PatternMatcher* matcher) {
    ObjectRef result = rule.rule->replace(matched);
    const Object* node = matched.root().get();
    if (!result.defined() || result.get() == node) return nullptr;
    if ((seen_ & kMayBeImpure) == 0 || rule.rule->may_change_effects) return result;
    const bool is_function = rule.right == nullptr;
    LeanVector<const Object*> named = matcher->NamedNodes(Program::Of(*rule.rule->pattern.search()));
    if (is_function) named.push_back(node);
    if (tables().effects.Allows({node, result.get(), named, is_function, engine_->IsDataflow()})) return result;
    engine_->Refused();
    return nullptr;
  }

  /// Leaves the result as it is, renames binders in it, or sets it to null to refuse it.
  REFLIR_NOINLINE void CheckScopes(const RuleFacts& rule, const Matched& matched, ObjectRef& result) {
    const bool has_binders = (seen_ & kIsBinder) != 0;
    if (!has_binders && (!rule.may_bind || IsOverCaptures(result.get(), matched))) return;
    const QuickScopeCheck::Verdict verdict = QuickScopeCheck::Of(matched.root().get(), result.get());
    touched_scopes_ = touched_scopes_ || verdict != QuickScopeCheck::kHarmless;
    if (verdict == QuickScopeCheck::kHasBinder || (verdict == QuickScopeCheck::kHasUnknownTerm && has_binders)) {
      result = Hygienic(rule, matched.root().get(), std::move(result));
    }
  }

  /// Whether the term consists of captures under a few plain nodes, as most results of a function do. Such a term has
  /// no binder or variable of its own.
  static bool IsOverCaptures(const Object* node, const Matched& matched, int depth = 0) {
    if (QuickScopeCheck::IsClosedLeaf(node) || matched.Holds(node)) return true;
    if (depth == 3 || IsContainer(node) || Has(node, kIsBinder | kIsVariable)) return false;
    for (const FieldInfo& field : FieldsOf(node->GetTypeInfo()).links()) {  // NOLINT(readability-use-anyofallof)
      if (field.shortcut != Shortcut::kRef) return false;
      if (RefAt(field, node) != nullptr && !IsOverCaptures(RefAt(field, node), matched, depth + 1)) return false;
    }
    return true;
  }

  /// Runs the full check of scopes. Returns the result, perhaps renamed, or null.
  REFLIR_COLD REFLIR_NOINLINE ObjectRef Hygienic(const RuleFacts& rule, const Object* node, ObjectRef result) {
    const auto fire = [&](const ObjectRef& term) {
      StandaloneMatcher again(*rule.rule->pattern.search(), term, nullptr);
      ObjectRef other;
      again.Run(Program::Of(*rule.rule->pattern.search()), term,
                [&] { return (other = Built(rule, again.matched(), &again)).defined(); });
      return other;
    };
    const auto is_used = [&](const Object* variable) { return engine_->IsUsed(variable); };
    const auto has_effects = [&](const Object* term) {
      return (seen_ & kMayBeImpure) != 0 && tables().effects.HasEffects(term);
    };
    result = tables().scopes(node, std::move(result), {fire, is_used, has_effects});
    if (!result.defined()) engine_->Refused();
    return result;
  }

  REFLIR_NOINLINE void Carry(const Object* matched, ObjectRef& result) {
    ObjectRef completed = Completed(result.get(), result.unique(), [&](const FieldInfo& field) {
      return field.options.carry_over && !IsStated(result.get(), field) ? CarriedValue(matched, field) : Carried();
    });
    if (completed.defined()) result = std::move(completed);
  }

  REFLIR_COLD REFLIR_NOINLINE static ObjectRef WithValidScopes(const Object* before, ObjectRef after) {
    VariableCensus<> now(after.get());
    const auto is_free = [&](const Object* variable) { return now.Of(variable).is_free; };
    if (AnyOf(now.variables, is_free)) {
      VariableCensus<> old(before);
      for (const Object* variable : now.variables) {
        if (!is_free(variable) || !old.Of(variable).is_bound || old.Of(variable).is_free) continue;
        throw ValueError("the rules have put ", VariableLabel(variable), " outside the scope that binds it");
      }
    }
    return now.binds_one_twice ? SeparateBinders(std::move(after), before) : after;
  }

  Engine* engine_;
  /// The features of the nodes so far. kMayBeImpure is set only once a node really is impure.
  unsigned seen_ = 0;
  unsigned watched_ = kWatched | kUnknownFeatures;  ///< The features that send Enter to its slow path.
  bool checks_on_leave_ = false;                    ///< Enter has put off a feature until Leave.
  bool touched_scopes_ = false;                     ///< QuickScopeCheck has failed to clear some result.
  Box<Tables> tables_;
};

}  // namespace reflir::detail
