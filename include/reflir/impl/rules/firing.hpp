// Firing a rule on a match, for the rewriter and the e-graph alike.
//
// A rule says nothing of effects or scopes. The declarations do, and this holds each result to them. It learns from the
// graph which of the two a language has, and checks only those.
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

/// `Engine` is the rewriter's job or a saturation. It has:
///
///     void Keep(const Object* vertex);      // Keeps it alive, until it has called Forget.
///     bool IsUsed(const Object* variable);  // Whether anything but its definition mentions it.
///     void Refused();                       // The result of the current rule has failed a check.
///     bool IsDataflow();                    // See Rewriter::IsDataflow.
template <class Engine>
class Firing {
 public:
  explicit Firing(Engine& engine) : engine_(&engine) {}

  /// Call it for each vertex on the way down. It gives the features of its type.
  REFLIR_INLINE unsigned Enter(const Object* node) {
    const unsigned features = node->GetTypeInfo().features.load(std::memory_order_relaxed);
    if ((features & watched_) != 0) [[unlikely]] {
      return Learn(node);
    }
    return features;
  }

  /// Call it on the way up, before a rule is tried. A node may have become impure with its new operands, and a binder
  /// concerns only the rules that fire at it or above it.
  REFLIR_INLINE void Leave(const Object* node) {
    if (checks_on_leave_) [[unlikely]] {
      Note(node, FeaturesOf(node->GetTypeInfo()));
    }
  }

  /// For an engine that cannot call those, with the features of all types that it has.
  void Assume(unsigned features) { seen_ |= features; }

  /// What the rule gives for a match, or null if it declines. `matcher` has made the match, and may be null as long
  /// as no impure node has been met.
  REFLIR_INLINE ObjectRef operator()(const RuleFacts& rule, const Matched& matched, const PatternMatcher* matcher) {
    const bool needs_checks = (seen_ & (kMayBeImpure | kIsBinder)) != 0;
    ObjectRef result = needs_checks ? Checked(rule, matched, matcher) : rule.rule->replace(matched);
    if (result.same_as(matched.root())) result = nullptr;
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

  /// For the graph that the rules made of `before`. It mends, or else refuses, what no single firing can see.
  REFLIR_INLINE ObjectRef Finished(const Object* before, ObjectRef after) const {
    const bool needs_look = (seen_ & kIsBinder) != 0 && (touched_scopes_ || (seen_ & kHasPatterns) != 0);
    return needs_look && after.get() != before ? WithValidScopes(before, std::move(after)) : std::move(after);
  }

 private:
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

  /// Null unless the result keeps the effects.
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

  /// Leaves the result, renames it, or makes it null.
  REFLIR_NOINLINE void CheckScopes(const RuleFacts& rule, const Matched& matched, ObjectRef& result) {
    const bool has_binders = (seen_ & kIsBinder) != 0;
    if (!has_binders && (!rule.may_bind || IsOverCaptures(result.get(), matched))) return;
    const QuickScopeCheck::Verdict verdict = QuickScopeCheck::Of(matched.root().get(), result.get());
    touched_scopes_ = touched_scopes_ || verdict != QuickScopeCheck::kHarmless;
    if (verdict == QuickScopeCheck::kHasBinder || (verdict == QuickScopeCheck::kHasUnknownTerm && has_binders)) {
      result = Hygienic(rule, matched.root().get(), std::move(result));
    }
  }

  /// Whether it is made of captures and a few plain nodes, as most results of a function are.
  static bool IsOverCaptures(const Object* node, const Matched& matched, int depth = 0) {
    if (QuickScopeCheck::IsClosedLeaf(node) || matched.Holds(node)) return true;
    if (depth == 3 || IsContainer(node) || Has(node, kIsBinder | kIsVariable)) return false;
    for (const FieldInfo& field : FieldsOf(node->GetTypeInfo()).links()) {  // NOLINT(readability-use-anyofallof)
      if (field.shortcut != Shortcut::kRef) return false;
      if (RefAt(field, node) != nullptr && !IsOverCaptures(RefAt(field, node), matched, depth + 1)) return false;
    }
    return true;
  }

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
  /// The features of the types so far. kMayBeImpure waits for a node that is impure.
  unsigned seen_ = 0;
  unsigned watched_ = kWatched | kUnknownFeatures;
  bool checks_on_leave_ = false;
  bool touched_scopes_ = false;
  Box<Tables> tables_;
};

}  // namespace reflir::detail
