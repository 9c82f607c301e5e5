// One bottom-up sweep of the rewriter, which goes on into each replacement.
//
// It is a BottomUp whose nodes may each get one more child: their replacement. Only the new part of that is visited. A
// vertex is new if the replacement is its only owner, and old if the rule captured it. For most rules that is all there
// is to know. At the first vertex that is neither, the sweep marks all that it has settled, and goes on marking.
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

/// `Rules` has:
///
///     Firing<Rules>& firing();
///     bool Try(const Object* node);  // Whether a rule fires. The children are settled.
///     ObjectRef TakeReplacement();
///     const Stack<Captured>& captures();                   // Of the rule that has fired.
///     ObjectRef Accept(const Object* node, ObjectRef replacement, bool is_new);  // Null at the bound.
///     void Rebuilt(const Object* node, const Object* copy);
///     bool RulesOut(const Object* node);  // By its type.
///     void CountInput();
template <class Rules>
class Sweep {
 public:
  /// Keeps `uses` up to date, unless it is null.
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
    kInput,
    kOwned,    ///< Nothing holds it but a replacement, and so it may be changed in place.
    kForeign,  ///< Any other vertex under a replacement.
  };

  /// The open vertex's children are the last `count` in the list, and it has yet to deal with the last `left`.
  struct Level {
    std::uint32_t count;
    std::uint32_t left;
    Origin origin;
  };
  struct Visit {
    const Object* node;
    std::uint32_t owners_left;  ///< Unless it is 0, the outcome is to be remembered.
    Origin origin;
  };
  struct Frame {
    Visit visit;
    Level outer;
    /// Under a replacement, the node that this one stands for. Null in a frame that waits for a replacement.
    const Object* counterpart;
  };
  struct Replacement {
    ObjectRef replaced;
    ObjectRef root;
    std::size_t first_capture;
  };

  /// Takes the next child. True if that has no children to wait for, and so is ready for the rules.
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
    visit.owners_left = 0;  // To meet such a leaf again costs less than to remember it.
    Close(visit);
    return false;
  }

  /// Ends the open vertex. False if it was waiting for its replacement, and so is done.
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

  /// After a rule has fired. True if the visit now waits for the replacement, which is then the only child.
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
      // So that rules which undo each other take no memory.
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
    if (outcome.node.get() == visit.node) outcome = {};  // A creator may give the same node.
  }

  /// Gives a new vertex its span and whatever carries over. The root of a replacement has them already.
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

  /// Whether nothing can happen to it or under it, as to a span.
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

  /// For a vertex under a replacement that may be old. If it needs no visit, this pushes its outcome.
  REFLIR_NOINLINE bool SkipIfSettled(const Object* node, Level level) {
    if (tables_.Recall(node, false, results_)) return true;
    if (!IsOld(node, level, nullptr)) return false;
    results_.push_back({});
    return true;
  }

  /// `matched` is the node that the rules are being tried on, if they are.
  REFLIR_NOINLINE bool IsOld(const Object* node, Level level, const Object* matched) {
    if (!Exchange(is_marking_, true)) MarkAll(level, matched);
    return tables_.IsSettled(node) || tables_.Remembers(node);
  }

  /// At each level, the children before the one that was taken last are settled.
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
  Stack<Any> captured_;  ///< The objects that the rules of those have captured.
};

}  // namespace reflir::detail
