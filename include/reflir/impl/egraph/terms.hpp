// Terms into an e-graph, and a term for each e-node.
//
// Each operand of a binder has a scope of its own, whose nodes meet no others. So a variable cannot get out of its
// binder, although `v - v` and `0` may be equal inside it. A node that is or holds something impure is known by its
// address and equals nothing else; only its pure operands can change.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <reflir/algo/walk.hpp>
#include <reflir/impl/egraph/classes.hpp>
#include <reflir/impl/egraph/outline.hpp>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/rules/inherit.hpp>
#include <reflir/impl/structure/features.hpp>
#include <reflir/impl/structure/renamer.hpp>
#include <reflir/impl/structure/variable_hash.hpp>
#include <span>
#include <unordered_map>
#include <utility>

namespace reflir::detail::egraph {

/// By the node's own word. To declare a variable for what follows is an effect too.
inline bool HasEffect(const Object* node) { return IsImpure(node) || HandsUp(node); }

inline void CheckTerm(const ObjectRef& term) {
  if (!term.defined() || !IsNode(term.get())) ThrowWrongNode("a node", term.get());
}

struct Operator : Outline {
  explicit Operator(Outline outline) : Outline(std::move(outline)) {}

  std::uint32_t type_rank = 0;  ///< Types are numbered as they are met.
  /// Something impure lies in a part that is no operand.
  bool hides_effect = false;
  /// Binders that are equal but for the names of their variables are one operator, with the operands of the first.
  LeanVector<Id> bound{};
};

class Terms : public Classes {
 public:
  struct Added {
    Id id = kNone;
    bool is_exact = false;  ///< The node's term is StructuralEqual to what was added, and not only congruent.
  };
  /// Where a node that has no term yet gets its span.
  struct Origin {
    Id id : 29;
    bool is_root : 1;   ///< It gets the other ignored fields too.
    bool is_exact : 1;  ///< Its term's operands are equal to those of the given nodes.
    bool has_term : 1;
  };

  using Classes::Classes;

  LeanVector<std::unique_ptr<Operator>> outlines;
  Stack<Origin> origins;
  /// The user has added a term that binds a variable twice.
  bool allows_rebinding = false;
  /// Of all the operators' types.
  unsigned features = 0;

  [[nodiscard]] const Operator& OperatorOf(Id id) const { return *outlines[nodes[id].outline]; }
  /// Whether it was given to the graph or made by it.
  [[nodiscard]] bool IsOld(const Object* node) { return old_.Contains(node); }
  /// An impure node that is also used where its operands' new forms might be out of scope must stay as it is.
  [[nodiscard]] bool IsPinned(Id id) { return nodes[id].is_impure && pinned_.Contains(Term(id).get()); }

  [[nodiscard]] Id Known(const Object* node, std::uint32_t scope) {
    const Memo* memo = known_.Find(KeyOf(node, scope));
    return memo != nullptr ? memo->added.id : kNone;
  }

  Id Add(const ObjectRef& root, std::uint32_t scope) {
    const Id first = size();
    Walker walker;
    Enter(root, scope, walker);
    for (std::size_t steps = 1; !walker.frames.empty(); ++steps) {
      if (steps % 4096 == 0) CheckInterrupt();
      Frame& frame = walker.frames.back();
      const Operator& op = *outlines[frame.outline];
      const std::size_t done = walker.results.size() - frame.first_result;
      if (done != 0 && !FitOf(Find(walker.results.back().id)).common->IsSubtypeOf(*op.needs[done - 1])) {
        // Its class already holds what this field cannot take, so the field gets a copy that has met no rule.
        const std::pair key(nodes[walker.results.back().id].scope, op.needs[done - 1]->hash());
        walker.results.pop_back();
        Enter(walker.operands[frame.first_operand + done - 1], apart_.try_emplace(key, ++scopes_).first->second,
              walker);
      } else if (done != op.arity()) {
        Enter(walker.operands[frame.first_operand + done], op.binds ? ++scopes_ : frame.scope, walker);
      } else {
        Leave(walker);
      }
    }
    // Most of what rules give is known already, and must not pile up.
    for (const PointerPair key : walker.remembered) {
      if (size() != first) {
        old_.Add(key.first);
      } else {
        known_.Take(known_.Find(key));
      }
    }
    return walker.results.back().id;
  }

  /// For a node that binds nothing.
  std::uint32_t Intern(Outline outline) {
    const std::uint64_t hash = outline.Hash();
    const auto is_same = [&](std::uint32_t id) { return *outlines[id] == outline; };
    if (const std::uint32_t* found = by_hash_.Find(hash, is_same)) return *found;
    by_hash_.MakeRoom();
    const std::uint32_t id = NewOperator(std::move(outline));
    by_hash_.Add(hash, id);
    return id;
  }

  /// A node that gets a term only if one is asked for. It is made by a rule from the node `matched`.
  REFLIR_INLINE Id AddBare(std::uint32_t outline, std::span<const Id> operands, Id matched, bool is_root) {
    const std::uint32_t scope = nodes[matched].scope;
    if (const Id found = Lookup(outline, scope, operands); found != kNone) return found;
    const Origin from = origins[matched];
    origins.MakeRoom(1);
    const Operator& op = *outlines[outline];
    const Id id = Insert({outline, scope, 0, 0, false, false}, *op.type, operands, op.needs);
    origins.push_back({from.id, is_root && from.is_root, true, false});
    return id;
  }

  /// What was added, or else the node over the terms of those that it was made with.
  ObjectRef Term(Id root) {
    if (origins[root].has_term) return terms_[root];
    for (LeanVector<Id> pending{root}; !pending.empty();) {
      const Id id = pending.back();
      LeanVector<ObjectRef> operands;
      for (const Slot& slot : SlotsOf(id)) {
        if (origins[slot.given].has_term) {
          operands.push_back(terms_[slot.given]);
        } else {
          pending.push_back(slot.given);
        }
      }
      if (pending.back() != id) continue;
      pending.pop_back();
      if (origins[id].has_term) continue;
      const ObjectRef term = With(id, operands);
      old_.Add(term.get());
      known_[KeyOf(term.get(), nodes[id].scope)] = {term, {id, true}};
      SetTerm(id, term);
    }
    return terms_[root];
  }

  /// The node over other operands.
  ObjectRef With(Id id, std::span<const ObjectRef> operands) const {
    const Operator& op = OperatorOf(id);
    const Origin origin = origins[id];
    if (origin.has_term) return operands.empty() ? terms_[id] : op.With(terms_[id], operands);
    ObjectRef node = op.With(op.sample, operands);
    const FieldTable& table = FieldsOf(*op.type);
    auto* own = const_cast<Object*>(node.get());
    for (const FieldInfo& field : table.carried()) field.type->set(field.In(own), table.DefaultOf(field));
    Completed(own, true, [&](const FieldInfo& field) {
      return origin.is_root || HoldsSpan(field) ? CarriedValue(terms_[origin.id].get(), field) : Carried();
    });
    return node;
  }

  /// For a term that goes to the user. Equal binders are one here, and so may come out with one variable.
  [[nodiscard]] ObjectRef WithSeparateBinders(const ObjectRef& term) const {
    return (features & kIsBinder) == 0 || allows_rebinding ? term : SeparateBinders(term, nullptr);
  }

  /// Those of the node's term, in the order of its slots.
  LeanVector<ObjectRef> OperandsOf(Id id) {
    LeanVector<ObjectRef> operands;
    static_cast<void>(Outline(Term(id), operands));
    return operands;
  }

 private:
  struct Memo {
    ObjectRef node;
    Added added;
  };
  struct Frame {
    ObjectRef node;
    std::uint32_t scope;
    std::uint32_t outline;
    std::size_t first_operand;
    std::size_t first_result;
  };
  struct Walker {
    LeanVector<Frame> frames;
    LeanVector<ObjectRef> operands;
    LeanVector<Added> results;
    LeanVector<PointerPair> remembered;
  };

  /// An impure node is remembered under this scope too.
  static constexpr std::uint32_t kEveryScope = kNone;

  static PointerPair KeyOf(const Object* node, std::uint32_t scope) {
    return {node, reinterpret_cast<const void*>(std::uintptr_t{scope} << 8)};  // NOLINT(performance-no-int-to-ptr)
  }

  void Enter(ObjectRef node, std::uint32_t scope, Walker& walker) {
    const Memo* memo = known_.Find(KeyOf(node.get(), scope));
    if (memo == nullptr) {
      memo = known_.Find(KeyOf(node.get(), kEveryScope));
      if (memo != nullptr) Pin(node);
    }
    if (memo != nullptr) return static_cast<void>(walker.results.push_back(memo->added));
    const std::size_t first_operand = walker.operands.size();
    Outline outline(node, walker.operands);
    const std::uint32_t index = outline.binds ? BinderOf(std::move(outline)) : Intern(std::move(outline));
    walker.frames.push_back({std::move(node), scope, index, first_operand, walker.results.size()});
    for (const Id operand : outlines[index]->bound) walker.results.push_back({operand, true});
  }

  void Leave(Walker& walker) {
    const Frame frame = std::move(walker.frames.back());
    walker.frames.pop_back();
    Operator& op = *outlines[frame.outline];
    LeanVector<Id> operands;
    bool is_exact = true;
    bool is_impure = op.hides_effect || HasEffect(frame.node.get());
    for (const Added& operand : std::span(walker.results).subspan(frame.first_result)) {
      operands.push_back(operand.id);
      is_exact = is_exact && operand.is_exact;
      is_impure = is_impure || nodes[operand.id].is_impure;
    }
    if (op.hides_effect) Pin(frame.node);
    if (op.binds && !is_impure && op.sample.same_as(frame.node) && op.bound.empty()) {
      op.bound = operands;
      binders_.emplace(HashOfBinder(op.sample), frame.outline);
    }
    walker.results.resize(frame.first_result);
    walker.operands.resize(frame.first_operand);
    const Added added = Place(frame, operands, is_exact, is_impure);
    walker.results.push_back(added);
    walker.remembered.push_back(KeyOf(frame.node.get(), frame.scope));
    known_[walker.remembered.back()] = {frame.node, added};
    if (is_impure) known_[KeyOf(frame.node.get(), kEveryScope)] = {frame.node, added};
  }

  /// To explain, each distinct term needs a node of its own, even if that is dead from the start.
  Added Place(const Frame& frame, const LeanVector<Id>& operands, bool is_exact, bool is_impure) {
    const Id twin = is_impure ? kNone : Lookup(frame.outline, frame.scope, operands);
    if (twin != kNone && !explains) {
      return {twin,
              is_exact && origins[twin].is_exact && std::ranges::equal(SlotsOf(twin), operands, {}, &Slot::given)};
    }
    LeanVector<Id> key;
    if (explains && !is_impure) {
      key = operands;
      key.push_back(frame.outline), key.push_back(frame.scope);
      if (const auto same = exact_.find(key); same != exact_.end()) return {same->second, true};
    }
    const Operator& op = *outlines[frame.outline];
    terms_.resize(size() + 1);
    origins.MakeRoom(1);
    const Id id = Insert({frame.outline, frame.scope, 0, 0, false, is_impure}, *op.type, operands, op.needs, twin);
    origins.push_back({id & ((1U << 29) - 1), true, is_exact, false});
    SetTerm(id, op.binds ? op.sample : frame.node);
    if (!key.empty()) exact_.emplace(std::move(key), id);
    return {id, is_exact};
  }

  void SetTerm(Id id, const ObjectRef& term) {
    if (id >= terms_.size()) terms_.resize(id + 1);
    terms_[id] = term;
    origins[id].has_term = true;
  }

  std::uint32_t NewOperator(Outline outline) {
    auto op = std::make_unique<Operator>(std::move(outline));
    op->type_rank = type_ranks_.try_emplace(op->type->hash(), type_ranks_.size()).first->second;
    features |= FeaturesOf(*op->type);
    for (const Part& part : op->parts) {
      if (ChildOf(part.value) == nullptr || op->hides_effect) continue;
      op->hides_effect = !Walk(Share(part.value.object()), [&](const ObjectRef& node) {
        return HasEffect(node.get()) ? WalkAction::kStop : WalkAction::kContinue;
      });
    }
    outlines.push_back(std::move(op));
    return static_cast<std::uint32_t>(outlines.size() - 1);
  }

  /// It is looked up on the way down. On the way up, each in a nest would be compared to the bottom.
  std::uint32_t BinderOf(Outline outline) {
    hashed_.push_back(outline.sample);
    for (auto [at, end] = binders_.equal_range(HashOfBinder(outline.sample)); at != end; ++at) {
      const ObjectRef& known = outlines[at->second]->sample;
      if (known.same_as(outline.sample) || StructuralEqual(known, outline.sample)) return at->second;
    }
    return NewOperator(std::move(outline));
  }

  std::uint64_t HashOfBinder(const ObjectRef& node) {
    return HandsUp(node.get()) ? 0 : HashMix(hasher_(node.get()), variables_.Exact(node.get()).value_or(0));
  }

  void Pin(const ObjectRef& root) {
    hashed_.push_back(root);
    Walk(root,
         [&](const ObjectRef& node) { return pinned_.Add(node.get()) ? WalkAction::kContinue : WalkAction::kSkip; });
  }

  LeanVector<ObjectRef> terms_;
  PointerMap<Memo, PointerPair> known_;
  AddressSet<> old_;
  AddressSet<> pinned_;
  IdTable<> by_hash_;
  std::unordered_multimap<std::uint64_t, std::uint32_t> binders_;
  std::unordered_map<std::uint64_t, std::uint32_t> type_ranks_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::uint32_t> apart_;
  std::map<LeanVector<Id>, Id> exact_;
  LeanVector<ObjectRef> hashed_;  ///< Whatever else is known by its address.
  RememberingHasher<> hasher_;
  VariableHashes<> variables_;
  std::uint32_t scopes_ = 0;
};

}  // namespace reflir::detail::egraph
