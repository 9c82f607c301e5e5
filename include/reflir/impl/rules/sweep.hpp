// One bottom-up sweep of the rewriter, which also rewrites each replacement until no rule applies.
//
// The *outcome* of a vertex is what it becomes: another vertex, or itself unchanged (impl/node/outcome.hpp).
//
// This is innermost rewriting: rules are tried on a node only when its children are settled, which means that no rule
// applies to them or under them. The traversal is that of BottomUp, except that a node on which a rule fires gets its
// replacement as one more child. The outcome of that child becomes the outcome of the node.
//
// A replacement usually contains old subterms, which are settled. Visiting those again would take quadratic time, so
// the sweep visits only the new part. A vertex is new if the replacement is its only owner, and old if the rule has
// captured it. With the rule `?x * 2 => ?x + ?x`, on `(a - b) * 2`:
//
//     a, b, a - b, 2    No rule fires, so these are settled.
//     the product       The rule fires, and captures `a - b`. The product's frame now waits for the sum.
//     the sum           It has one owner, so it is new and is entered.
//     a - b, twice      It was captured, so it is skipped.
//     the sum           No rule fires. The sum is settled, and becomes the outcome of the product.
//
// For most rules that is all there is to know. But a rule that is a function may return an old subterm that its pattern
// has not captured. At the first vertex that is neither new nor captured, the sweep marks everything that it has
// settled so far in SweepTables, and from then on it marks each vertex as it settles it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/algo/rewrite.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/rules/inherit.hpp>
#include <reflir/impl/rules/settled.hpp>
#include <reflir/impl/structure/features.hpp>
#include <utility>

namespace reflir::detail {

/// `Rules` is the RewriteJob. It has:
///
///     Firing<Rules>& firing();
///     bool Try(const Object* node);       // Whether a rule fires on a node whose children are settled.
///     ObjectRef TakeReplacement();        // The result of the rule that has fired.
///     const Stack<Captured>& captures();  // The captures of that rule.
///     // Completes and counts the replacement. Returns null if the bound on firings has been reached.
///     ObjectRef Accept(const Object* node, ObjectRef replacement, bool is_new);
///     void Rebuilt(const Object* node, const Object* copy);  // A node was copied because its children changed.
///     bool RulesOut(const Object* node);                     // Whether its type alone shows that no rule matches.
///     void CountInput();                                     // Is called for each edge of the input.
template <class Rules>
class Sweep {
 public:
  /// The sweep keeps `uses` up to date, unless it is null.
  Sweep(Rules& rules, UseCounts* uses) : rules_(rules), uses_(uses), tables_(uses) {}

  SweepTables& tables() { return tables_; }

  ObjectRef Run(const Object* root) {
    Stack<const Object*>& children = children_.nodes;
    children.push_back(root);
    for (Level level{1, 1, kInput};;) {
      Visit visit;
      if (level.left != 0) {
        if (!Enter(level, visit)) continue;
      } else if (frames_.empty()) {
        return results_.back().Or(root);
      } else if (!Leave(level, visit)) {
        Close(visit);
        continue;
      }
      const Object* node = results_.back().changed ? results_.back().node.get() : visit.node;
      rules_.firing().Leave(node);
      if (IsNode(visit.node) && rules_.Try(node) && Replace(level, visit, node)) {
        level = {1, 1, kOwned};
      } else {
        Close(visit);
      }
    }
  }

 private:
  enum Origin : std::uint32_t {
    kInput,    ///< A vertex of the graph that the sweep began with.
    kOwned,    ///< A vertex that only a replacement holds, so that it may be changed in place.
    kForeign,  ///< Any other vertex under a replacement.
  };

  /// The children of the open vertex are the last `count` in `children_`, and the last `left` of them have not been
  /// visited yet. `origin` is that of the open vertex, or kOwned if the only child is a replacement.
  struct Level {
    std::uint32_t count;
    std::uint32_t left;
    Origin origin;
  };
  struct Visit {
    const Object* node;
    std::uint32_t owners_left;  ///< As in BottomUp. The outcome is memoised unless this is 0.
    Origin origin;
  };
  struct Frame {
    Visit visit;
    Level outer;
    /// Under a replacement, the old node that this one corresponds to; see CounterpartOf. In the input it is the node
    /// itself. It is null in a frame that waits for a replacement.
    const Object* counterpart;
  };
  /// A replacement that is being swept. What its rule has captured is in `captured_`, from `first_capture` on.
  struct Replacement {
    ObjectRef replaced;
    ObjectRef root;
    std::size_t first_capture;
  };

  /// Starts on the next child. Returns true if the child has no children to wait for, and so is ready for the rules.
  /// Otherwise the child has been finished, or has become the open vertex.
  REFLIR_INLINE bool Enter(Level& level, Visit& visit) {
    Stack<const Object*>& children = children_.nodes;
    const Object* node = *(children.end() - level.left--);
    if (level.origin == kInput) rules_.CountInput();
    const unsigned features = rules_.firing().Enter(node);
    if (IsInert(node, features)) {
      results_.push_back({});
      return false;
    }
    PrefetchAfter(node);
    visit = {node, Lifetime::Count(*node) - 1, level.origin};
    if (level.origin == kInput) {
      if (visit.owners_left != 0 && tables_.Recall(node, children_.temporaries.empty(), results_)) return false;
    } else if (level.origin == kOwned && visit.owners_left == 1 && uses_ != nullptr && tables_.IsOnlyKept(node)) {
      visit.owners_left = 0;  // CountUses has kept it, which does not make it old.
    } else if (visit.owners_left != 0 || level.origin == kForeign) {
      if (IsCaptured(node)) {
        results_.push_back({});
        return false;
      }
      if (SkipIfSettled(node, level)) return false;
      visit = {node, SweepTables::kAlways, kForeign};
    }
    const std::size_t first = children.size();
    if ((features & kIsLeaf) == 0) children_.AddChildrenOf(node);
    const auto count = static_cast<std::uint32_t>(children.size() - first);
    if (count > 1 || (count == 1 && !IsInert(children.back(), rules_.firing().Enter(children.back())))) {
      frames_.Emplace(visit, level, visit.origin == kInput ? node : CounterpartFor(node));
      level = {count, count, visit.origin};
      return false;
    }
    children.Drop(count);
    results_.push_back({});
    if (visit.origin != kInput) {
      Complete(visit, CounterpartFor(node));
      return true;
    }
    if (!rules_.RulesOut(node)) return true;
    rules_.firing().Leave(node);
    // Visiting such a leaf again costs less than memoising it.
    visit.owners_left = 0;
    Close(visit);
    return false;
  }

  /// Ends the open vertex, and rebuilds it if a child has changed. Returns true if it is ready for the rules, and false
  /// if it was waiting for its replacement and so is finished.
  REFLIR_INLINE bool Leave(Level& level, Visit& visit) {
    const Frame& frame = frames_.back();
    const Object* counterpart = frame.counterpart;
    const LeanSpan<Outcome> outcomes(results_.end() - level.count, level.count);
    visit = frame.visit;
    children_.nodes.Drop(level.count);
    level = frame.outer;
    frames_.Drop(1);
    if (counterpart == nullptr) {
      Outcome& outcome = outcomes[0];
      outcome.Set(visit.node, std::move(outcome.changed ? outcome.node : replacements_.back().root));
      captured_.PopTo(replacements_.back().first_capture);
      replacements_.Drop(1);
      return false;
    }
    const bool changed = AnyChanged(outcomes);
    ObjectRef copy = changed ? Rebuilder<>(outcomes).Copy(visit.node) : nullptr;
    results_.Drop(outcomes.size() - 1);
    if (changed) {
      rules_.Rebuilt(visit.node, copy.get());
      SetOutcome(visit, visit.node, std::move(copy));
    }
    if (visit.origin != kInput) Complete(visit, counterpart);
    return true;
  }

  /// Installs the replacement after a rule has fired. Returns true if the visit now waits for the replacement, which is
  /// then its only child. Returns false if the replacement is a capture, and so settled, or if the bound is reached.
  REFLIR_NOINLINE bool Replace(Level level, Visit visit, const Object* node) {
    Outcome& outcome = results_.back();
    ObjectRef replacement = rules_.TakeReplacement();
    const std::size_t first_capture = captured_.size();
    bool is_captured = false;
    for (const Captured& captured : rules_.captures()) is_captured |= captured.value.object() == replacement.get();
    if (!is_captured) {
      for (const Captured& captured : rules_.captures()) {
        if (captured.value.object() != nullptr && captured.value.object() != node) captured_.push_back(captured.value);
      }
    }
    const bool is_new = !is_captured && (replacement.unique() || !IsOld(replacement.get(), level, node));
    replacement = rules_.Accept(node, std::move(replacement), is_new);
    if (uses_ != nullptr && replacement.defined()) CountUses(node, replacement.get());
    if (is_captured || !replacement.defined()) {
      if (!is_captured) captured_.PopTo(first_capture);
      if (replacement.defined()) outcome.Set(visit.node, std::move(replacement));
      return false;
    }
    Replacement next{outcome.changed ? std::move(outcome.node) : Share(node), std::move(replacement), first_capture};
    results_.Drop(1);
    if (IsRootOfReplacement()) {
      // Reuse the waiting frame, like a tail call, so that rules which undo each other take no memory.
      next.first_capture = replacements_.back().first_capture;
      Any* const all = captured_.begin();
      captured_.PopTo(std::move(all + first_capture, captured_.end(), all + next.first_capture) - all);
      replacements_.Drop(1);
      children_.nodes.Drop(1);
    } else {
      frames_.Emplace(visit, level, nullptr);
    }
    children_.nodes.push_back(replacements_.push_back(std::move(next)).root.get());
    return true;
  }

  /// Finishes a vertex, whose outcome is on top of `results_`.
  REFLIR_INLINE void Close(const Visit& visit) {
    const Outcome& outcome = results_.back();
    if (is_marking_) [[unlikely]] {
      tables_.Settle(outcome.changed ? outcome.node.get() : visit.node, visit.origin == kInput && !outcome.changed);
    }
    // The root is not met again, so a small graph without sharing needs no table.
    if (visit.owners_left != 0 && !frames_.empty()) tables_.Remember(visit.node, outcome, visit.owners_left);
  }

  REFLIR_NOINLINE void CountUses(const Object* node, const Object* replacement) {
    uses_->Replaced(node, replacement, [&](const Object* vertex) { tables_.Keep(vertex); });
  }

  REFLIR_NOINLINE void MoveUses(const Object* before, const Object* after) {
    if (!IsNode(before)) return;
    tables_.Keep(after);
    uses_->Rebuilt(before, after);
  }

  REFLIR_INLINE void SetOutcome(const Visit& visit, const Object* before, ObjectRef after) {
    if (uses_ != nullptr) [[unlikely]] {
      MoveUses(before, after.get());
    }
    Outcome& outcome = results_.back();
    outcome.changed = true;
    outcome.node = std::move(after);
    if (outcome.node.get() == visit.node) outcome = {};  // The type's creator may return the original.
  }

  /// Gives a new vertex its span and its `carry_over` fields. The root of a replacement has them already.
  REFLIR_INLINE void Complete(const Visit& visit, const Object* counterpart) {
    if (Has(visit.node, kHasCarried) && !IsRootOfReplacement()) Inherit(visit, counterpart);
  }

  REFLIR_NOINLINE void Inherit(Visit visit, const Object* counterpart) {
    const Outcome& outcome = results_.back();
    const Object* node = outcome.changed ? outcome.node.get() : visit.node;
    const Object* replaced = replacements_.back().replaced.get();
    const auto source = [&](const FieldInfo& field) {
      return IsStated(visit.node, field) ? Carried() : InheritedBelowRoot(field, counterpart, replaced);
    };
    const bool in_place = outcome.changed ? outcome.node.unique() : visit.origin == kOwned;
    ObjectRef completed = Completed(node, in_place, source);
    if (completed.defined() && completed.get() != node) SetOutcome(visit, node, std::move(completed));
  }

  /// Whether the vertex can be skipped altogether, as a span can: it is a leaf that inherits nothing and fits no rule.
  [[nodiscard]] REFLIR_INLINE bool IsInert(const Object* node, unsigned features) const {
    if ((features & kIsLeaf) == 0 || ((features & kHasCarried) != 0 && !IsSingleton(node))) return false;
    return rules_.RulesOut(node);
  }

  [[nodiscard]] bool IsRootOfReplacement() const { return !frames_.empty() && frames_.back().counterpart == nullptr; }

  REFLIR_INLINE const Object* CounterpartFor(const Object* node) const {
    const Frame& parent = frames_.back();
    if (parent.counterpart == nullptr) return replacements_.back().replaced.get();
    if (!Has(node, kHasCarried)) return parent.counterpart;
    return CounterpartOf(node, parent.visit.node, parent.counterpart);
  }

  REFLIR_INLINE bool IsCaptured(const Object* node) const {
    for (const Any* held = captured_.begin() + replacements_.back().first_capture; held != captured_.end(); ++held) {
      if (held->object() == node) return true;
    }
    return false;
  }

  /// For a vertex under a replacement that may be old. If it needs no visit, this pushes its outcome and returns true.
  REFLIR_NOINLINE bool SkipIfSettled(const Object* node, Level level) {
    if (tables_.Recall(node, false, results_)) return true;
    if (!IsOld(node, level, nullptr)) return false;
    results_.push_back({});
    return true;
  }

  /// Whether the sweep has finished this vertex before. The first call starts the marking. `matched` is the node on
  /// which a rule has just fired, or null if there is none.
  REFLIR_NOINLINE bool IsOld(const Object* node, Level level, const Object* matched) {
    if (!Exchange(is_marking_, true)) MarkAll(level, matched);
    return tables_.IsSettled(node) || tables_.Remembers(node);
  }

  /// Marks what has been settled so far: at each level, the outcomes of the children before the current one, and the
  /// operands of each node that is being replaced.
  void MarkAll(Level level, const Object* matched) {
    const Outcome* results = results_.end() - (matched != nullptr ? 1 : 0);
    const Object* const* children = children_.nodes.end();
    for (std::size_t depth = frames_.size();; level = frames_[--depth].outer) {
      const std::uint32_t done = level.count - level.left - 1;
      results -= done;
      children -= level.count;
      for (std::uint32_t i = 0; i < done; ++i) {
        tables_.SettleAllUnder(results[i].changed ? results[i].node.get() : children[i]);
      }
      if (depth == 0) break;
    }
    ChildList operands;
    if (matched != nullptr && !IsSingleton(matched)) operands.AddChildrenOf(matched);
    for (const Replacement& open : replacements_) {
      if (!IsSingleton(open.replaced.get())) operands.AddChildrenOf(open.replaced.get());
    }
    for (const Object* operand : operands.nodes) tables_.SettleAllUnder(operand);
  }

  Rules& rules_;
  UseCounts* uses_;
  SweepTables tables_;
  bool is_marking_ = false;
  Stack<Frame> frames_;
  ChildList children_;
  Stack<Outcome> results_;
  Stack<Replacement> replacements_;
  Stack<Any> captured_;  ///< The objects that the rules of `replacements_` have captured.
};

}  // namespace reflir::detail
