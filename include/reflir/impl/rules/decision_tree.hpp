// One decision tree for a whole set of rules, which says which of them are worth trying on a node.
//
// This is the decision tree of pattern-match compilers, built lazily. A decision asks for the type or the value at one
// position under the node, and looks the answer up in a hash table, so its time does not depend on the number of rules.
// The next question is always the first open one of the first rule that is still possible. For the rules 0: `?x + 0`,
// 1: `?x * 1` and 2: `?x + ?x`, with the operands `a` and `b`:
//
//     type of the root?
//       Add    type of b?
//                Int    b.value?
//                         0      try 0, then 2
//                         other  try 2
//                other  try 2
//       Mul    type of b? ...
//       other  done
//
// The tree only rules out. A rule that is left still runs its whole program (see matcher.hpp), which here finds out
// whether both operands of rule 2 are the same. Tests, guards and computed parts never enter the tree.
//
// The full tree could be exponentially large, so a decision is built only when a node first takes the edge to it.
#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/impl/rules/decision.hpp>
#include <reflir/impl/structure/children.hpp>
#include <span>
#include <utility>

namespace reflir::detail {

/// Threads may share a tree. A new decision is published by a compare-and-swap and not under a lock, so a fork cannot
/// find the tree half changed.
class DecisionTree {
 public:
  /// Builds only the first decision, which always asks for the root's type.
  REFLIR_COLD explicit DecisionTree(LeanVector<Search> patterns) : patterns_(std::move(patterns)) {
    root_.rules.resize(patterns_.size());
    std::iota(root_.rules.begin(), root_.rules.end(), 0);
    CandidateFilter filter(root_);
    for (const std::uint32_t rule : root_.rules) filter.Allows(rule, *patterns_[rule]);
    filter.questions.push_back({{}, &TypeInfoOf<Object>(), TypeInfoOf<Object>().hash(), kNoRule});
    Ask(filter.questions, root_);
  }
  DecisionTree(const DecisionTree&) = delete;
  DecisionTree& operator=(const DecisionTree&) = delete;
  ~DecisionTree() {
    for (const Decision* next = newest_.load(); next != nullptr;) delete Exchange(next, next->older);
  }

  /// Whether the node's type is enough to tell that no pattern matches it.
  REFLIR_INLINE bool RulesOut(const Object* node) const { return AfterType(root_, node)->kind == Decision::kDone; }

  /// Calls `attempt(index)` for the patterns that may match, in order, until it returns true.
  template <class Attempt>
  REFLIR_INLINE bool AnyCandidate(const Object* node, Attempt attempt) const {
    LeanArray<const void*, Decision::kSlots> nodes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    nodes[0] = node;
    for (const Decision* at = AfterType(root_, node);;) {
      const auto field = [&] { return static_cast<const char*>(nodes[at->place.slot]) + at->offset; };
      while (at->kind == Decision::kHandleType) {
        node = reinterpret_cast<const ObjectRef*>(field())->get();
        nodes[at->slot] = node;
        at = AfterType(*at, node);
      }
      if (at->kind == Decision::kDone) return false;
      if (at->kind == Decision::kWord) {
        at = Follow(at, *at->ForKey(ReadAs<std::uint64_t>(field())));
      } else if (at->kind == Decision::kTry) {
        for (std::uint32_t i = 0; i < at->tried; ++i) {
          if (attempt(at->rules[i])) return true;
        }
        at = Follow(at, at->otherwise);
      } else if (at->kind == Decision::kOtherType) {
        nodes[at->slot] = node = NodeAt(at->place, field());
        at = AfterType(*at, node);
      } else {
        at = Follow(at, *EdgeForValue(*at, static_cast<const Object*>(nodes[at->place.slot])));
      }
    }
  }

 private:
  static constexpr std::uint32_t kNoRule = UINT32_MAX;

  REFLIR_INLINE const Decision* Follow(const Decision* from, const Decision::Edge& edge) const {
    const Decision* next = edge.next.load(std::memory_order_acquire);
    return next != nullptr ? next : Grow(from, edge);
  }

  REFLIR_INLINE const Decision* AfterType(const Decision& at, const Object* node) const {
    const std::uint32_t position = (node != nullptr ? Lifetime::CachedIndex(*node) : 0) - at.window;
    const Decision* known =
        position < Decision::kWindow ? at.by_index[position].load(std::memory_order_acquire) : nullptr;
    return known != nullptr ? known : LookUpType(at, node);
  }

  REFLIR_NOINLINE const Decision* LookUpType(const Decision& at, const Object* node) const {
    const Decision* next = Follow(&at, *at.ForNode(node));
    const std::uint32_t position = (node != nullptr ? node->type_index() : 0) - at.window;
    if (position < Decision::kWindow) at.by_index[position].store(next, std::memory_order_release);
    return next;
  }

  REFLIR_NOINLINE static const Object* NodeAt(const TermPosition& place, const void* field) {
    const FieldType& type = *place.field->type;
    const auto item = static_cast<std::size_t>(place.item);
    if (type.kind == FieldKind::kSequence) {
      const FieldType::Contents items = type.open(field);
      return item < items.count ? static_cast<const ObjectRef*>(ItemAt(type, items, item))->get() : nullptr;
    }
    const Object* held = type.kind == FieldKind::kArray ? ChildAt(type, field) : type.get(field).object();
    if (place.item < 0) return held;
    const bool has_it = held != nullptr && BuiltinOf(held) == Builtin::kArray && item < ItemsOf(held).size();
    return has_it ? ItemsOf(held)[item].object() : nullptr;
  }

  REFLIR_NOINLINE static const Decision::Edge* EdgeForValue(const Decision& at, const Object* node) {
    const FieldInfo& field = *at.place.field;
    if (field.type->kind == FieldKind::kStdString) return at.ForKey(HashBytes(TextAt(*field.type, field.In(node))));
    const std::optional<std::uint64_t> key = KeyOfValue(field.declared_type().kind, field.Read(node));
    return key ? at.ForKey(*key) : &at.otherwise;
  }

  /// Returns the rules that may be possible after an edge: those that need no particular answer, and those that ask for
  /// this answer or for a base of this type. After a kTry, they are the rules that it has not tried.
  LeanVector<std::uint32_t> CandidatesFor(const Decision& parent, const Decision::Edge& edge) const {
    if (!edge.is_used) return {parent.rules.begin() + parent.tried, parent.rules.end()};
    LeanVector<std::uint32_t> rules = Follow(&parent, parent.otherwise)->rules;
    const LeanSpan<const std::uint64_t> keys(edge.type != nullptr ? edge.type->lineage.data() : &edge.key,
                                             edge.type != nullptr ? edge.type->depth + 1 : 1);
    for (const std::uint64_t key : keys) {
      const auto* entry = parent.rules_by_key.begin() +
                          CountBefore(parent.rules_by_key, [&](const auto& one) { return one.first < key; });
      for (; entry != parent.rules_by_key.end() && entry->first == key; ++entry) {
        if (entry->second != kNoRule) rules.push_back(entry->second);
      }
    }
    SortUnique(rules);
    return rules;
  }

  /// Builds the decision at the end of an edge. If another thread is first, this returns that thread's decision.
  REFLIR_COLD REFLIR_NOINLINE const Decision* Grow(const Decision* parent, const Decision::Edge& edge) const {
    auto decision = Box(new Decision());
    decision->parent = parent;
    decision->reached_by = &edge;
    decision->slot = parent->slot + (parent->asks_type() ? 1 : 0);
    CandidateFilter filter(*decision);
    for (const std::uint32_t rule : CandidatesFor(*parent, edge)) {
      if (!filter.Allows(rule, *patterns_[rule])) continue;
      decision->rules.push_back(rule);
      // Rules are tried in order, so a rule can be tried only if no earlier rule has an open question either.
      if (filter.questions.empty()) ++decision->tried;
    }
    if (decision->tried != 0) {
      decision->kind = Decision::kTry;
    } else if (!filter.questions.empty()) {
      Ask(filter.questions, *decision);
    }
    const Decision* first = nullptr;
    if (!edge.next.compare_exchange_strong(first, decision.get(), std::memory_order_acq_rel)) return first;
    decision->older = newest_.exchange(decision.get());
    return decision.Release();
  }

  /// Makes the decision ask the first of the questions, with an edge for each answer that some rule needs.
  static void Ask(const LeanVector<CandidateFilter::Question>& questions, Decision& decision) {
    const TermPosition& place = decision.place = questions[0].place;
    const bool of_type = questions[0].type != nullptr;
    const Shortcut shortcut = place.field != nullptr ? place.field->shortcut : Shortcut::kRef;
    if (!of_type) {
      decision.kind = (shortcut == Shortcut::kRef && sizeof(void*) == 8) || shortcut == Shortcut::kInt64
                          ? Decision::kWord
                          : Decision::kOtherValue;
    } else {
      decision.kind = shortcut == Shortcut::kRef ? Decision::kHandleType : Decision::kOtherType;
      // The types of a language are usually registered together.
      const std::uint32_t index = questions[0].type->depth != 0 ? RecordOf(*questions[0].type).index : 0;
      decision.window = Max(index, Decision::kWindow / 2 + 1) - Decision::kWindow / 2;
    }
    decision.offset = place.field != nullptr ? place.field->offset : 0;
    LeanVector<const CandidateFilter::Question*> alike;
    for (const CandidateFilter::Question& question : questions) {
      if (question.place != place || (question.type != nullptr) != of_type) continue;
      alike.push_back(&question);
      decision.rules_by_key.push_back({question.key, question.rule});
    }
    Sort(decision.rules_by_key);
    SortUnique(alike,
               [](const CandidateFilter::Question* a, const CandidateFilter::Question* b) { return a->key < b->key; });
    decision.edges = LeanVector<Decision::Edge>(std::bit_ceil(4 * alike.size()));
    decision.mask = decision.edges.size() - 1;
    for (const CandidateFilter::Question* question : alike) {
      Decision::Edge& edge = decision.edges[decision.PositionOf(question->key)];
      edge.key = question->key;
      edge.is_used = true;
      edge.type = question->type;
      if (of_type) decision.depths |= std::uint32_t{1} << question->type->depth;
    }
  }

  LeanVector<Search> patterns_;
  Decision root_;
  mutable std::atomic<const Decision*> newest_{nullptr};
};

}  // namespace reflir::detail
