// Firing a rule on a match, for the rewriter and the e-graph alike.
//
// A rule says nothing of effects or scopes. The declarations do, and this holds each result to them. It learns from the
// graph which of the two a language has, and checks only those.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <reflir/analysis/detail/scope_check.hpp>
#include <reflir/reflect/detail/stated.hpp>
#include <reflir/rewrite/detail/effect_check.hpp>
#include <reflir/rewrite/detail/hygiene.hpp>
#include <reflir/rewrite/detail/inherit.hpp>
#include <reflir/rewrite/detail/matcher.hpp>
#include <reflir/rewrite/rule.hpp>
#include <utility>
#include <vector>

namespace reflir::detail {

/// While it lives, this thread's StatedLog is kept. Those of two fibers may end in any order.
class StatedReader {
 public:
  StatedReader() : log_(&ProcessWide<StatedLogs>().of_this_thread()) {
    if (log_->readers == 0) log_->fields = new LeanVector<StatedField>();
    ++log_->readers;
    first_ = log_->fields->size();
  }
  StatedReader(const StatedReader&) = delete;
  StatedReader& operator=(const StatedReader&) = delete;
  ~StatedReader() {
    if (--log_->readers == 0) delete std::exchange(log_->fields, nullptr);
  }

  [[nodiscard]] std::span<const StatedField> fields() const {
    return {log_->fields->begin() + first_, log_->fields->end()};
  }

 private:
  StatedLog* log_;
  std::size_t first_;
};

/// `Engine` is the rewriter's job or a saturation. It has:
///
///     void Keep(const Object* vertex);      // Keeps it alive, until it has called Forget.
///     bool IsUsed(const Object* variable);  // Whether anything but its definition mentions it.
///     bool IsDataflow();                    // See Rewriter::IsDataflow.
template <class Engine>
class Firing {
 public:
  explicit Firing(Engine& engine) : engine_(&engine) {}

  /// Call it for each node, after its children and before a rule is tried on it.
  REFLIR_INLINE void Meet(const Object* node) {
    if ((node->GetTypeInfo().features.load(std::memory_order_relaxed) & ~met_) != 0) [[unlikely]] {
      Learn(node);
    }
  }

  /// For an engine that cannot call Meet, with the features of all types that it has.
  void Assume(unsigned features) { met_ |= features; }

  /// What the rule gives for a match, or null if it declines. `matcher` has made the match, and may be null as long
  /// as no impure node has been met.
  REFLIR_INLINE ObjectRef operator()(const Rule& rule, const Matched& matched, const PatternMatcher* matcher) {
    if ((met_ & (kMayBeImpure | kIsBinder | kCarriesOver)) != 0) return Checked(rule, matched, matcher);
    ObjectRef result = rule.replace(matched);
    if (!result.defined() || result.same_as(matched.root())) return nullptr;
    if ((met_ & kIsVariable) == 0) return result;
    return Scoped(rule, matched.root().get(), std::move(result));
  }

  /// Whether the last result was refused, and not only declined by the rule itself.
  bool TakeRefusal() { return std::exchange(has_refused_, false); }

  /// Whether a rule gave this field of a new node its default on purpose.
  [[nodiscard]] bool IsStated(const Object* node, const FieldInfo& field) {
    const std::vector<std::ptrdiff_t>* offsets = tables_ != nullptr ? tables_->stated.Find(node) : nullptr;
    return offsets != nullptr && std::find(offsets->begin(), offsets->end(), field.offset) != offsets->end();
  }

  /// The root of a result, with the fields that carry over from the matched node.
  REFLIR_INLINE ObjectRef CarriedOver(const Object* matched, ObjectRef result) {
    return (met_ & kCarriesOver) != 0 ? Carry(matched, std::move(result)) : std::move(result);
  }

  void Forget(const Object* vertex) {
    if (tables_ == nullptr) return;
    tables_->effects.Forget(vertex);
    tables_->scopes.Forget(vertex);
    tables_->stated.Forget(vertex);
  }
  void ForgetAll() { tables_ = nullptr; }

  /// For the graph that the rules made of `before`. It mends, or else refuses, what no single firing can see.
  REFLIR_INLINE ObjectRef Finished(const Object* before, ObjectRef after) const {
    const bool needs_look = (met_ & kIsBinder) != 0 && (touched_scopes_ || (met_ & kHasPatterns) != 0);
    return needs_look && after.get() != before ? WithValidScopes(before, std::move(after)) : std::move(after);
  }

 private:
  struct Tables {
    explicit Tables(Engine& engine) : keep([&engine](const Object* vertex) { engine.Keep(vertex); }) {}

    KeepAlive keep;
    EffectCheck<> effects{keep};
    Hygiene<> scopes{keep};
    VertexMemo<std::vector<std::ptrdiff_t>> stated{keep};
  };

  Tables& tables() {
    if (tables_ == nullptr) tables_ = std::make_unique<Tables>(*engine_);
    return *tables_;
  }

  REFLIR_NOINLINE void Learn(const Object* node) {
    met_ |= FeaturesOf(node->GetTypeInfo()) & ~unsigned{kMayBeImpure};
    if ((met_ & kMayBeImpure) == 0 && IsImpure(node)) met_ |= kMayBeImpure;
  }

  REFLIR_NOINLINE ObjectRef Checked(const Rule& rule, const Matched& matched, const PatternMatcher* matcher) {
    const auto fire = [&]() -> ObjectRef {
      ObjectRef result = Built(rule, matched, matcher);
      if (!result.defined() || (met_ & (kIsVariable | kIsBinder)) == 0) return result;
      return Scoped(rule, matched.root().get(), std::move(result));
    };
    if ((met_ & kCarriesOver) == 0) return fire();
    const StatedReader reader;
    ObjectRef result = fire();
    for (std::size_t i = 0; result.defined() && i < reader.fields().size(); ++i) Remember(reader.fields()[i]);
    return result;
  }

  /// Null unless the result keeps the effects.
  ObjectRef Built(const Rule& rule, const Matched& matched, const PatternMatcher* matcher) {
    ObjectRef result = rule.replace(matched);
    const Object* node = matched.root().get();
    if (!result.defined() || result.get() == node) return nullptr;
    if ((met_ & kMayBeImpure) == 0 || rule.may_change_effects) return result;
    const bool is_function = rule.replace.template target<RightSide>() == nullptr;
    std::vector<const Object*> named = matcher->NamedNodes(Program::Of(*rule.pattern.search()));
    if (is_function) named.push_back(node);
    if (tables().effects.Allows({node, result.get(), named, is_function, engine_->IsDataflow()})) return result;
    return has_refused_ = true, nullptr;
  }

  REFLIR_NOINLINE ObjectRef Scoped(const Rule& rule, const Object* node, ObjectRef result) {
    const bool has_binders = (met_ & kIsBinder) != 0;
    const RightSide* right = has_binders ? nullptr : rule.replace.template target<RightSide>();
    if (right != nullptr && !right->has_scopes()) return result;
    const ScopeGlance::Verdict verdict = glance_(node, result.get());
    if (verdict == ScopeGlance::kHarmless) return result;
    touched_scopes_ = true;
    if (verdict == ScopeGlance::kHasStranger && !has_binders) return result;
    const auto fire = [&](const ObjectRef& term) {
      LoneMatcher again(*rule.pattern.search(), term, nullptr);
      ObjectRef other;
      again.Run(Program::Of(*rule.pattern.search()), term,
                [&] { return (other = Built(rule, again.matched(), &again)).defined(); });
      return other;
    };
    const auto is_used = [&](const Object* variable) { return engine_->IsUsed(variable); };
    const auto has_effects = [&](const Object* term) {
      return (met_ & kMayBeImpure) != 0 && tables().effects.HasEffects(term);
    };
    result = tables().scopes(node, std::move(result), {fire, is_used, has_effects});
    has_refused_ = !result.defined();
    return result;
  }

  void Remember(const StatedField& stated) {
    const Object* node = stated.node.get();
    const FieldTable& table = FieldsOf(node->GetTypeInfo());
    // A creator may have given a node of another type.
    const auto field = std::ranges::find(table.carried(), stated.offset, &FieldInfo::offset);
    if (field == table.carried().end() || !IsDefault(table, *field, field->Read(node))) return;
    const std::vector<std::ptrdiff_t>* known = tables().stated.Find(node);
    std::vector<std::ptrdiff_t> offsets = known != nullptr ? *known : std::vector<std::ptrdiff_t>();
    offsets.push_back(stated.offset);
    tables().stated.Store(node, 0, std::move(offsets));
  }

  REFLIR_NOINLINE ObjectRef Carry(const Object* matched, ObjectRef result) {
    ObjectRef completed = Completed(result.get(), result.unique(), [&](const FieldInfo& field) {
      return field.options.carry_over && !IsStated(result.get(), field) ? CarriedValue(matched, field) : Carried();
    });
    return completed.defined() ? completed : result;
  }

  REFLIR_NOINLINE static ObjectRef WithValidScopes(const Object* before, ObjectRef after) {
    VariableCensus<> now(after.get());
    const auto is_bound_once = [&](const Object* variable) {
      return !now.Of(variable).is_free && !now.Of(variable).is_bound_twice;
    };
    if (std::ranges::all_of(now.variables, is_bound_once)) return after;
    VariableCensus<> old(before);
    bool needs_renaming = false;
    for (const Object* variable : now.variables) {
      if (now.Of(variable).is_free && old.Of(variable).is_bound && !old.Of(variable).is_free) {
        throw ValueError("the rules have put ", VariableLabel(variable), " outside the scope that binds it");
      }
      needs_renaming = needs_renaming || (now.Of(variable).is_bound_twice && !old.Of(variable).is_bound_twice);
    }
    return needs_renaming ? SeparateBinders(std::move(after), before) : after;
  }

  Engine* engine_;
  /// The features of the types so far. kMayBeImpure waits for a node that is impure.
  unsigned met_ = 0;
  bool has_refused_ = false;
  bool touched_scopes_ = false;
  ScopeGlance glance_;
  std::unique_ptr<Tables> tables_;
};

}  // namespace reflir::detail
