// Whether a rule's result has the same effects as the term that it replaces.
//
// A rule is responsible for the impure nodes that its pattern spells out, which are called named: it may drop or
// replace them. Each other impure node must be in the result as often as before, and in the same order of evaluation,
// which is operands first and in field order. A rule that is a function may also put a copy in a node's place, as
// substitution does. A copy is recognised by its key, a hash of its type and of the values in its own fields.
//
// The check has two steps. LosesNone compares the sets of impure nodes in the two terms. KeepsOrder then lists the
// events of evaluating each term, and compares the lists. An old subterm that the result keeps whole is a single event,
// so the cost is about the size of what the rule has changed.
//
//     Rule                  Term                Verdict
//     ?x * 0 => 0           read() * 0          LosesNone refuses: {read} becomes {}.
//     ?a + ?b => ?b + ?a    read() + print(1)   KeepsOrder refuses: [read, print] becomes [print, read].
//     ?x * 2 => ?x + ?x     read() * 2          KeepsOrder refuses: [read] becomes [read, read].
//     ?x * 1 => ?x          read() * 1          Allowed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/algo/hash.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/features.hpp>
#include <reflir/impl/structure/hasher.hpp>
#include <reflir/impl/structure/id_sets.hpp>
#include <reflir/impl/structure/vertex_memo.hpp>
#include <span>
#include <utility>

namespace reflir::detail {

REFLIR_LAZY
class EffectCheck {
  using Set = IdSets::Set;

 public:
  /// One application of a rule: the matched term, the result, and the nodes that the rule names.
  struct Firing {
    const Object* before;
    const Object* after;
    LeanSpan<const Object* const> named;
    bool may_copy;     ///< The rule is a function.
    bool is_dataflow;  ///< See Rewriter::IsDataflow.
  };

  explicit EffectCheck(const KeepAlive& keep) : memo_(keep) {}

  /// Whether the term is or contains an impure node. It must be part of the graph, and not a pending result.
  bool HasEffects(const Object* node) { return Of(node).all != 0; }

  bool Allows(const Firing& firing) {
    const Set before = Of(firing.before).all;
    if (before == 0) return true;
    Set named = 0;
    for (const Object* node : firing.named) named = sets_.Union(named, Of(node).own);
    memo_.is_provisional = true;
    const bool allows =
        LosesNone(firing, before, Of(firing.after).all, named) && (firing.is_dataflow || KeepsOrder(firing, named));
    memo_.DropProvisional();
    children_.temporaries.PopTo(0);
    return allows;
  }

  void Forget(const Object* node) { memo_.Forget(node); }

 private:
  /// The impure nodes of a term, by their indices in `keys_`. `own` has the term's root if that is impure.
  struct Effects {
    Set all = 0;
    Set own = 0;
  };

  /// One step of evaluating a term.
  struct Event {
    const Object* kept;  ///< A subterm that is whole in both terms, or null if the event is identified by `key`.
    std::uint64_t key;
    bool is_exempt;  ///< The rule may add or remove this event, so it needs no counterpart in the other list.
  };
  /// The key of the event of reaching a shared term a second time. KeyOf never returns it.
  static constexpr std::uint64_t kAgain = 0;

  /// Lists the children that are evaluated. Those in an ignored field, such as a note of a node's origin, are not.
  void AddOperandsOf(const Object* node) {
    if (node->GetTypeInfo().kind >= NodeKind::kVariable) return;
    children_.AddItemsOf(node);
    for (const FieldInfo& field : FieldsOf(node->GetTypeInfo()).links()) {
      if (!field.options.ignored) ForEachEdge(*field.type, field.In(node), children_);
    }
  }

  /// Visits a graph depth first. `leave(node, operands)` is called for each node for which `enter(node)` was true.
  template <class Enter, class Leave>
  void Walk(const Object* root, Enter enter, Leave leave) {
    struct Frame {
      const Object* node;
      std::size_t first;
      std::size_t next;
    };
    Stack<const Object*>& operands = children_.nodes;
    Stack<Frame> frames;
    for (const Object* node = root;; node = operands[frames.back().next++]) {
      if (enter(node)) {
        frames.push_back({node, operands.size(), operands.size()});
        AddOperandsOf(node);
      }
      for (; !frames.empty() && frames.back().next == operands.size(); operands.PopTo(frames.Pop().first)) {
        leave(frames.back().node, LeanSpan<const Object*>(operands).From(frames.back().first));
      }
      if (frames.empty()) return;
    }
  }

  Effects Of(const Object* root) {
    const auto is_unknown = [&](const Object* node) { return memo_.Find(node) == nullptr; };
    Walk(root, is_unknown, [&](const Object* node, LeanSpan<const Object*> operands) {
      Effects effects;
      if (IsImpure(node)) {
        effects.all = effects.own = sets_.Single(static_cast<std::uint32_t>(keys_.size()));
        keys_.push_back(KeyOf(node));
      }
      for (const Object* operand : operands) effects.all = sets_.Union(effects.all, memo_.Find(operand)->all);
      memo_.Store(node, 0, effects);
    });
    return *memo_.Find(root);
  }

  /// Hashes a node's type and own values. A child that is a singleton, such as an operator, counts as an own value.
  static std::uint64_t KeyOf(const Object* node) {
    ChildList children;
    std::uint64_t key = LocalHash<>::Of(node, children);
    for (const Object* child : children.nodes) {
      if (child->GetTypeInfo().kind == NodeKind::kSingleton) key = HashMix(key, HashAddress(child));
    }
    return key | 1;
  }

  /// Returns the keys of at most `most` members of the set, sorted.
  LeanVector<std::uint64_t> KeysOf(Set set, std::size_t most = SIZE_MAX) const {
    LeanVector<std::uint64_t> keys;
    sets_.All(set, [&](std::uint32_t id) {
      keys.push_back(keys_[id]);
      return keys.size() < most;
    });
    Sort(keys);
    return keys;
  }

  /// Whether each impure node that is not named is in the result, itself or as a copy. The keys of the nodes that were
  /// copied are left in `copied_`.
  bool LosesNone(const Firing& firing, Set before, Set after, Set named) {
    copied_.clear();
    const Set gone = sets_.Without(before, after);
    const Set lost = sets_.Without(gone, named);
    if (lost == 0 || !firing.may_copy) return lost == 0;
    const LeanVector<std::uint64_t> gained = KeysOf(sets_.Without(after, before));
    copied_ = KeysOf(lost, gained.size() + 1);
    // The copy of a named node must not be mistaken for the copy of another node.
    LeanVector<std::uint64_t> needed = copied_;
    for (const std::uint64_t key : KeysOf(sets_.Common(gone, named))) {
      if (WasCopied(key)) needed.push_back(key);
    }
    Sort(needed);
    std::size_t found = 0;
    for (const std::uint64_t key : gained) found += found < needed.size() && needed[found] == key ? 1 : 0;
    return found == needed.size();
  }

  [[nodiscard]] bool WasCopied(std::uint64_t key) const {
    const std::size_t place = CountBefore(copied_, [&](std::uint64_t other) { return other < key; });
    return place != copied_.size() && copied_[place] == key;
  }

  /// Lists the events of evaluating a term, in order. `whole(node, effects)` returns one event for a subterm that is
  /// not to be looked into, and otherwise nothing.
  template <class Whole, class IsExempt>
  LeanVector<Event> EventsOf(const Object* root, Whole whole, IsExempt is_exempt) {
    LeanVector<Event> events;
    // `required` counts the events so far that need a counterpart. `required_in` has that count at the start of an open
    // vertex, and for a finished vertex the number of such events inside it.
    std::size_t required = 0;
    PointerMap<std::size_t> required_in;
    const auto add = [&](Event event) {
      events.push_back(event);
      required += event.is_exempt ? 0 : 1;
    };
    const auto enter = [&](const Object* node) {
      const Effects* effects = memo_.Find(node);
      if (effects != nullptr && effects->all == 0) return false;
      if (const std::optional<Event> event = whole(node, effects)) {
        add(*event);
        return false;
      }
      if (const std::size_t* count = required_in.Find(node)) {
        add({nullptr, kAgain, *count == 0});
        return false;
      }
      required_in[node] = required;
      return true;
    };
    Walk(root, enter, [&](const Object* node, LeanSpan<const Object*> /*operands*/) {
      const Effects* effects = memo_.Find(node);  // Null for a new temporary from FieldTraits.
      for (const std::uint64_t key : KeysOf(effects != nullptr ? effects->own : 0)) {
        add({nullptr, key, is_exempt(effects->own, key)});
      }
      required_in[node] = required - required_in[node];
    });
    return events;
  }

  bool KeepsOrder(const Firing& firing, Set named) {
    const Set all = Of(firing.before).all;
    PointerMap<bool> kept;
    const auto old_term = [&](const Object* node, const Effects* effects) -> std::optional<Event> {
      if (effects == nullptr || memo_.IsProvisional(node)) return std::nullopt;
      // An old term with none of the matched term's effects comes from elsewhere in the graph. The rule adds it.
      if (sets_.Common(effects->all, all) == 0) return Event{nullptr, kAgain, true};
      kept[node] = true;
      return Event{node, 0, false};
    };
    const auto kept_term = [&](const Object* node, const Effects* /*effects*/) {
      return kept.Find(node) != nullptr ? std::optional(Event{node, 0, false}) : std::nullopt;
    };
    const auto is_named = [&](Set own, std::uint64_t key) { return sets_.Common(own, named) != 0 && !WasCopied(key); };
    const LeanVector<Event> after = EventsOf(firing.after, old_term, [](Set, std::uint64_t) { return true; });
    return Correspond(EventsOf(firing.before, kept_term, is_named), after);
  }

  /// Whether two lists of events agree. The events that need a counterpart must be the same in both, and cut both lists
  /// into gaps. The rule may add or remove effects of its own in the gaps. But if one gap loses some and another gains
  /// some, the rule has moved them past a captured term.
  static bool Correspond(const LeanVector<Event>& before, const LeanVector<Event>& after) {
    bool has_lost = false;
    bool has_gained = false;
    auto old = before.begin();
    for (auto now = after.begin();; ++old, ++now) {
      std::ptrdiff_t change = 0;
      for (; old != before.end() && old->is_exempt; ++old) --change;
      const auto is_counterpart = [&] { return old != before.end() && old->kept == now->kept && old->key == now->key; };
      for (; now != after.end() && !is_counterpart(); ++now, ++change) {
        if (!now->is_exempt) return false;
      }
      has_lost = has_lost || change < 0;
      has_gained = has_gained || change > 0;
      if (now == after.end()) return old == before.end() && !(has_lost && has_gained);
    }
  }

  IdSets sets_;
  VertexMemo<Effects> memo_;
  LeanVector<std::uint64_t> keys_;  ///< The key of each impure node that has been met.
  LeanVector<std::uint64_t> copied_;
  ChildList children_;
};

}  // namespace reflir::detail
