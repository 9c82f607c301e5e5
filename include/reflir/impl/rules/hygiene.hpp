// Hygiene: each variable in a rule's result must mean what it meant in the term that the result replaces.
//
// The check compares the ScopeSummaries of the two terms. Usually that is enough to accept or refuse the result. But if
// one variable had two meanings in the matched term, the result does not show which occurrence had which. So the
// matched term gets a distinct variable for each meaning, and the rule is run again on that. For the rule `(let v = ?e
// in ?b) * ?c => let v = ?e in ?b * ?c`:
//
//     Matched term         (let x = 1 in x) * x
//     First result         let x = 1 in x * x        A new binder binds `x`, which was also free: `x` is ambiguous.
//     Distinct variables   (let x1 = 1 in x1) * p    The placeholder `p` stands for the free `x`.
//     Second result        let x1 = 1 in x1 * p
//     Final result         let x1 = 1 in x1 * x
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/callback.hpp>
#include <reflir/impl/structure/features.hpp>
#include <reflir/impl/structure/renamer.hpp>
#include <reflir/impl/structure/scope_summary.hpp>
#include <reflir/rewrite/substitute.hpp>
#include <utility>

namespace reflir::detail {

/// A cheap test that spares most results the full check. A result is harmless if its new vertices bind nothing, and
/// each of its old subterms lies a few steps under the matched node with no binder on the way.
class QuickScopeCheck {
 public:
  /// kHasBinder means that the result has a new binder, or an old one that was not found under the matched node, or
  /// that the matched node hands up definitions. kHasUnknownTerm means that some other old subterm was not found.
  enum Verdict : std::uint8_t { kHarmless, kHasUnknownTerm, kHasBinder };

  /// Whether the node has no children and is not a variable, so that it contains no variable.
  REFLIR_INLINE static bool IsClosedLeaf(const Object* node) {
    return (FeaturesOf(node->GetTypeInfo()) & (kIsLeaf | kIsVariable)) == kIsLeaf;
  }

  REFLIR_NOINLINE static Verdict Of(const Object* before, const Object* after) {
    constexpr std::size_t kNear = 64;
    ChildList list;
    Stack<const Object*> old;
    if (Has(before, kHandsUp)) return kHasBinder;
    Stack<const Object*>& nodes = list.nodes;
    // Collect the result's old subterms. A vertex with one owner is new, unless it is a variable.
    for (nodes.push_back(after); !nodes.empty();) {
      const Object* node = nodes.Pop();
      if (IsClosedLeaf(node)) continue;
      if (IsShared(node) || Has(node, kIsVariable)) {
        old.push_back(node);
      } else if (Has(node, kIsBinder)) {
        return kHasBinder;
      } else {
        list.AddChildrenOf(node);
      }
    }
    // Search for them breadth first under the matched node, without entering a scope.
    nodes.push_back(before);
    for (std::size_t i = 0; !old.empty() && i < Min(nodes.size(), kNear); ++i) {
      const Object* node = nodes[i];
      old.EraseIf([&](const Object* one) { return one == node; });
      if (old.empty() || IsClosedLeaf(node) || Has(node, kIsVariable)) continue;
      const std::size_t first = nodes.size();
      list.AddChildrenOf(node);
      if (OpensScope(node, {nodes.begin() + first, nodes.end()})) nodes.PopTo(first);
    }
    if (old.empty()) return kHarmless;
    const auto binds = [](const Object* node) { return Has(node, kIsBinder); };
    return AnyOf(old, binds) ? kHasBinder : kHasUnknownTerm;
  }
};

REFLIR_LAZY
class Hygiene {
  using Set = IdSets::Set;

 public:
  /// What the engine that runs the rule has to answer.
  struct Context {
    /// Runs the rule on another term, and returns its result or null.
    Callback<ObjectRef(const ObjectRef&)> fire;
    /// Whether the variable appears anywhere but at its definition.
    Callback<bool(const Object*)> is_used;
    Callback<bool(const Object*)> has_effects;
  };

  explicit Hygiene(const KeepAlive& keep) : summaries_(keep) {}

  /// Returns `after`, or a version of it in which each binder that would capture has a fresh variable. Returns null if
  /// a variable would be left unbound.
  ObjectRef operator()(const Object* before, ObjectRef after, const Context& context) {
    const Comparison first = Compare(before, after.get());
    IdSets& sets = summaries_.sets;
    // A definition that only the result hands up comes to cover terms outside the match, and might capture there.
    const Set escaping = sets.Common(sets.Without(first.after.handed_up, first.before.handed_up), first.before.bound);
    const Set ambiguous = sets.Union(first.ambiguous, escaping);
    if (ambiguous == 0) return KeepsBindings(first, context) ? after : nullptr;

    const ObjectRef tree = Unshared(before, ambiguous, context);
    if (!tree.defined()) return nullptr;
    Renamer<Late> renamer;
    Map<ObjectRef, ObjectRef> originals;
    ForEach(ambiguous, [&](const ObjectRef& variable) { renamer.Renew(variable.get(), Renamer<Late>::kAll); });
    ForEach(sets.Common(ambiguous, first.before.free), [&](const ObjectRef& variable) {
      const ObjectRef placeholder(Adopt{}, Lifetime::NewCopy(*variable));
      renamer.Replace(variable.get(), placeholder);
      originals.Set(placeholder, variable);
    });
    const ObjectRef distinct = renamer.Run(tree);
    after = context.fire(distinct);
    if (!after.defined()) return nullptr;
    const Comparison second = Compare(distinct.get(), after.get());
    // A function may bind a free variable on purpose, as closure conversion does. It then binds the placeholder.
    Set placeholders = 0;
    for (const auto& entry : originals) placeholders = sets.Union(placeholders, summaries_.Of(entry.first.get()).free);
    if (sets.Without(second.ambiguous, placeholders) != 0 || !KeepsBindings(second, context)) return nullptr;
    return WithFreeReplaced(after, originals);
  }

  void Forget(const Object* node) { summaries_.Forget(node); }

 private:
  struct Comparison {
    ScopeSummary before;
    ScopeSummary after;
    /// The variables that had two meanings before, which the result may have confused.
    Set ambiguous;
  };

  Comparison Compare(const Object* before_node, const Object* after_node) {
    Set rebound = 0;
    const ScopeSummary before = summaries_.Of(before_node);
    const ScopeSummary after = summaries_.OfResult(after_node, rebound);
    summaries_.DropProvisional();
    IdSets& sets = summaries_.sets;
    const Set captured = sets.Union(sets.Common(rebound, before.free), sets.Common(rebound, before.bound_twice));
    // An inner variable that loses its binder would be mistaken for the outer variable that it used to shadow.
    const Set uncovered = sets.Union(sets.Without(before.bound, after.bound), before.bound_twice);
    return {before, after, sets.Union(captured, sets.Common(sets.Common(uncovered, before.free), after.free))};
  }

  /// Whether the result leaves no bound variable free, repeats no parameter, and still hands up each definition that is
  /// used.
  bool KeepsBindings(const Comparison& both, const Context& context) {
    IdSets& sets = summaries_.sets;
    const ScopeSummary& before = both.before;
    const ScopeSummary& after = both.after;
    const Set freed = sets.Without(after.free, before.free);
    if (sets.Common(freed, sets.Union(before.bound, after.bound)) != 0) return false;
    if (after.has_repeat && !before.has_repeat) return false;
    const Set dropped =
        sets.Union(sets.Without(before.handed_up, after.handed_up), sets.Without(before.hoisted, after.hoisted));
    return sets.All(dropped, [&](std::uint32_t id) { return !context.is_used(summaries_.VariableOf(id).get()); });
  }

  template <class Visit>
  void ForEach(Set variables, Visit visit) {
    summaries_.sets.All(variables, [&](std::uint32_t id) {
      visit(summaries_.VariableOf(id));
      return true;
    });
  }

  /// Returns an equal term in which the paths to binders of these variables share no node, so that each path can be
  /// renamed by itself. Returns null if that would run an effect twice, or make the term many times as large.
  ObjectRef Unshared(const Object* root, Set variables, const Context& context) {
    struct Frame {
      const Object* node;
      std::size_t first;
      std::size_t next;
    };
    AddressSet<Late> met;
    std::ptrdiff_t budget = 1024;
    ChildList children;
    Stack<Frame> frames;
    Stack<Outcome> outcomes;
    for (const Object* node = root;; node = children.nodes[frames.back().next++]) {
      if (Has(node, kIsVariable) || summaries_.sets.Common(summaries_.Of(node).bound, variables) == 0) {
        outcomes.push_back({});
      } else {
        const bool is_first = met.Add(node);
        budget += is_first ? 16 : -1;
        if (budget < 0 || (!is_first && context.has_effects(node))) return nullptr;
        frames.push_back({node, children.nodes.size(), children.nodes.size()});
        children.AddChildrenOf(node);
      }
      while (!frames.empty() && frames.back().next == children.nodes.size()) {
        const Frame frame = frames.Pop();
        const std::size_t count = frame.next - frame.first;
        ObjectRef copy = Rebuilder<Late>({outcomes.end() - count, count}).Copy(frame.node);
        children.nodes.Drop(count);
        outcomes.Drop(count);
        outcomes.push_back({std::move(copy), true});
      }
      if (frames.empty()) return outcomes.back().Or(root);
    }
  }

  ScopeSummaries<Late> summaries_;
};

}  // namespace reflir::detail
