// Whether each variable in a rule's result means what it did in the term that the result replaces.
//
// Once a result is built, two binders of one variable cannot be told apart. So where that matters, the matched term
// gets distinct variables, and the rule is run again on it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/structure/features.hpp>
#include <reflir/impl/structure/renamer.hpp>
#include <reflir/impl/structure/scope_summary.hpp>
#include <reflir/rewrite/substitute.hpp>
#include <utility>

namespace reflir::detail {

/// Tells at a glance that most results involve no scope: their new vertices bind nothing, and their old ones lie a few
/// steps under the matched node, with no binder on the way.
class QuickScopeCheck {
 public:
  enum Verdict : std::uint8_t { kHarmless, kHasUnknownTerm, kHasBinder };

  /// Whether no variable can be in it.
  REFLIR_INLINE static bool IsClosedLeaf(const Object* node) {
    return (FeaturesOf(node->GetTypeInfo()) & (kIsLeaf | kIsVariable)) == kIsLeaf;
  }

  REFLIR_NOINLINE static Verdict Of(const Object* before, const Object* after) {
    constexpr std::size_t kNear = 64;
    ChildList list;
    Stack<const Object*> old;
    if (Has(before, kHandsUp)) return kHasBinder;
    Stack<const Object*>& nodes = list.nodes;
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
    nodes.push_back(before);
    for (std::size_t i = 0; !old.empty() && i < std::min(nodes.size(), kNear); ++i) {
      const Object* node = nodes[i];
      old.PopTo(std::remove(old.begin(), old.end(), node) - old.begin());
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
    /// The rule's result for another term, or null.
    std::function<ObjectRef(const ObjectRef&)> fire;
    /// Whether anything but its definition mentions the variable.
    std::function<bool(const Object*)> is_used;
    std::function<bool(const Object*)> has_effects;
  };

  explicit Hygiene(const KeepAlive& keep) : summaries_(keep) {}

  /// `after`, or an equal term in which a binder that would capture has a new variable. Null if a variable would be
  /// left unbound.
  ObjectRef operator()(const Object* before, ObjectRef after, const Context& context) {
    const Comparison first = Compare(before, after.get());
    IdSets& sets = summaries_.sets;
    // What is handed up for the first time comes to cover terms that the rule has not seen.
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
    // A function may rebind what it finds free, as closure conversion does, and then binds the stand-in.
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
    /// Variables that had two meanings, of which the result may have mixed up the one with the other.
    Set ambiguous;
  };

  Comparison Compare(const Object* before_node, const Object* after_node) {
    Set rebound = 0;
    const ScopeSummary before = summaries_.Of(before_node);
    const ScopeSummary after = summaries_.OfResult(after_node, rebound);
    summaries_.DropProvisional();
    IdSets& sets = summaries_.sets;
    const Set captured = sets.Union(sets.Common(rebound, before.free), sets.Common(rebound, before.bound_twice));
    // An inner variable that loses its binder would pass for an outer one that it had shadowed.
    const Set uncovered = sets.Union(sets.Without(before.bound, after.bound), before.bound_twice);
    return {before, after, sets.Union(captured, sets.Common(sets.Common(uncovered, before.free), after.free))};
  }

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

  /// An equal term with a node of its own on each path to a binder of these variables. Null if that would run an
  /// effect twice, or make the term many times as large.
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
