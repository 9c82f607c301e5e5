// Terms into an e-graph, and a term for each e-node.
//
// A binder is a node like any other, whose variables are part of its operator. That is sound, since terms that are
// equal for all values of a variable are equal under its binder. A class may then hold `v - v` beside `0`, and
// smallest.hpp says which of its nodes can stand everywhere. Binders that differ only in their variables are found by
// their terms. A node that is or holds something impure is known by its address and equals nothing else; only its pure
// operands can change.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <reflir/algo/walk.hpp>
#include <reflir/impl/egraph/alpha_index.hpp>
#include <reflir/impl/egraph/classes.hpp>
#include <reflir/impl/egraph/operator.hpp>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/rules/inherit.hpp>
#include <reflir/impl/structure/features.hpp>
#include <span>
#include <utility>

namespace reflir::detail::egraph {

/// By the node's own word. To declare a variable for what follows is an effect too.
inline bool HasEffect(const Object* node) { return IsImpure(node) || HandsUp(node); }

inline void CheckTerm(const ObjectRef& term) {
  if (!term.defined() || !IsNode(term.get())) ThrowWrongNode("a node", term.get());
}

struct InternedOperator : Operator, Classes::Signature {
  explicit InternedOperator(Operator op) : Operator(std::move(op)) {}

  /// Something impure lies in a part that is no operand.
  bool hides_effect = false;
  /// If not null, its nodes are copies for the fields of this type.
  const TypeInfo* copy_for = nullptr;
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

  LeanVector<std::unique_ptr<InternedOperator>> operators;
  Column<Origin> origins;
  /// Of all the operators' types.
  unsigned features = 0;
  /// The nodes that bind variables.
  LeanVector<Id> binders;
  /// How many nodes of terms it has looked at.
  std::size_t visits = 0;

  [[nodiscard]] const InternedOperator& OperatorOf(Id id) const { return *operators[nodes[id].op_id]; }
  /// Whether it was given to the graph or made by it.
  [[nodiscard]] bool IsOld(const Object* node) { return old_.Contains(node); }
  /// An impure node that also lies where nothing may change must stay as it is.
  [[nodiscard]] bool IsPinned(Id id) { return nodes[id].is_impure && pinned_.Contains(Term(id).get()); }

  [[nodiscard]] Id Known(const Object* node) {
    const Memo* memo = known_.Find(node);
    return memo != nullptr ? memo->added.id : kNone;
  }

  enum AddMode : std::uint8_t {
    kResult,  ///< Most of what rules give is known already, and must not pile up.
    kKept,
    kExactly,  ///< A binder gets a node for its own variables, though another may be equal to it.
  };

  Id Add(const ObjectRef& root, AddMode mode) {
    const Id first = size();
    Walker walker{mode};
    Enter(root, walker);
    while (!walker.frames.empty()) {
      if (++visits % 4096 == 0) CheckInterrupt();
      const Frame& frame = walker.frames.back();
      const InternedOperator& op = *operators[frame.op_id];
      const std::size_t done = walker.results.size() - frame.first_result;
      if (done != 0 && !Fits(Find(walker.results.back().id), op.operand_type_ids[done - 1])) {
        // Its class already holds what this field cannot take, so the field gets a copy that has met no rule.
        walker.results.pop_back();
        Enter(walker.operands[frame.first_operand + done - 1], walker, op.operand_types[done - 1]);
      } else if (done != op.arity()) {
        Enter(walker.operands[frame.first_operand + done], walker);
      } else {
        Leave(walker);
      }
    }
    for (const Object* node : walker.remembered) {
      if (size() != first || mode != kResult) {
        old_.Add(node);
      } else {
        known_.Take(known_.Find(node));
      }
    }
    return walker.results.back().id;
  }

  std::uint32_t Intern(Operator op, const TypeInfo* copy_for = nullptr) {
    const std::uint64_t hash = op.Hash();
    const auto is_same = [&](std::uint32_t id) {
      return operators[id]->copy_for == copy_for && static_cast<const Operator&>(*operators[id]) == op;
    };
    if (const std::uint32_t* found = by_hash_.Find(hash, is_same)) return *found;
    by_hash_.MakeRoom();
    const std::uint32_t id = NewOperator(std::move(op), copy_for);
    by_hash_.Add(hash, id);
    return id;
  }

  /// A node that gets a term only if one is asked for. It is made by a rule from the node `matched`.
  REFLIR_INLINE Id InsertWithoutTerm(std::uint32_t op_id, std::span<const Id> given, Id matched, bool is_root) {
    const Origin from = origins[matched];
    origins.MakeRoom(1);
    const Id id = Insert(op_id, *operators[op_id], given);
    origins.push_back({from.id, is_root && from.is_root, true, false});
    return id;
  }

  /// For a term that the graph has made of this node.
  void Remember(const ObjectRef& term, Id id) {
    explains ? void(kept_.push_back(term)) : void(known_[term.get()] = {term, {id, false}});
    old_.Add(term.get());
  }

  /// For a term of this node, which is a pure binder. The node joins any that has the same term with other variables.
  void MergeAlphaEquivalent(const ObjectRef& term, Id id) {
    const Id other = alpha_index_.Find(term, [&](Id known) { return Find(known) == Find(id); });
    if (other != kNone && Find(other) == Find(id)) return;
    if (explains) id = Add(term, kExactly);
    if (other == kNone) return alpha_index_.Add(term, id);
    if (MayJoin(id, other)) Union(id, other, ProofForest::kRenaming);
  }

  /// What was added, or else the node over the terms of those that it was made with.
  ObjectRef Term(Id root) {
    if (origins[root].has_term) return terms_[root];
    for (LeanVector<Id> pending{root}; !pending.empty();) {
      const Id id = pending.back();
      LeanVector<ObjectRef> parts;
      for (const Id given : GivenTo(id)) {
        if (origins[given].has_term) {
          parts.push_back(terms_[given]);
        } else {
          pending.push_back(given);
        }
      }
      if (pending.back() != id) continue;
      pending.pop_back();
      if (origins[id].has_term) continue;
      const ObjectRef term = With(id, parts);
      old_.Add(term.get());
      known_[term.get()] = {term, {id, true}};
      SetTerm(id, term);
    }
    return terms_[root];
  }

  /// The node over other operands.
  ObjectRef With(Id id, std::span<const ObjectRef> parts) const {
    const InternedOperator& op = OperatorOf(id);
    const Origin origin = origins[id];
    if (origin.has_term) return parts.empty() ? terms_[id] : op.With(terms_[id], parts);
    ObjectRef node = op.With(op.sample, parts);
    const FieldTable& table = FieldsOf(*op.type);
    auto* own = const_cast<Object*>(node.get());
    for (const FieldInfo& field : table.carried()) field.type->set(field.In(own), table.DefaultOf(field));
    Completed(own, true, [&](const FieldInfo& field) {
      return origin.is_root || HoldsSpan(field) ? CarriedValue(terms_[origin.id].get(), field) : Carried();
    });
    return node;
  }

  /// Those of the node's term, in their order.
  LeanVector<ObjectRef> OperandsOf(Id id) { return egraph::OperandsOf(Term(id)); }

 private:
  struct Memo {
    ObjectRef node;
    Added added;
  };
  struct Frame {
    ObjectRef node;
    std::uint32_t op_id;
    std::size_t first_operand;
    std::size_t first_result;
  };
  struct Walker {
    AddMode mode;
    LeanVector<Frame> frames{};
    LeanVector<ObjectRef> operands{};
    LeanVector<Added> results{};
    LeanVector<const Object*> remembered{};
  };

  void Enter(ObjectRef node, Walker& walker, const TypeInfo* copy_for = nullptr) {
    const Memo* memo = copy_for == nullptr ? known_.Find(node.get()) : nullptr;
    if (memo != nullptr) return static_cast<void>(walker.results.push_back(memo->added));
    const std::size_t first_operand = walker.operands.size();
    Operator op(node, walker.operands);
    // It is looked up on the way down. On the way up, each in a nest would be compared to the bottom.
    const Id equivalent = op.binds && walker.mode != kExactly && copy_for == nullptr ? alpha_index_.Find(node) : kNone;
    if (equivalent == kNone) {
      const std::uint32_t index = Intern(std::move(op), copy_for);
      return static_cast<void>(walker.frames.push_back({std::move(node), index, first_operand, walker.results.size()}));
    }
    walker.operands.resize(first_operand);
    Give(walker, node,
         {equivalent, origins[equivalent].is_exact && (explains || StructuralEqual(terms_[equivalent], node))});
  }

  void Give(Walker& walker, const ObjectRef& node, Added added) {
    walker.results.push_back(added);
    walker.remembered.push_back(node.get());
    known_[node.get()] = {node, added};
  }

  void Leave(Walker& walker) {
    const Frame frame = walker.frames.Pop();
    const InternedOperator& op = *operators[frame.op_id];
    LeanVector<Id> given;
    bool is_exact = true;
    bool is_impure = op.hides_effect || HasEffect(frame.node.get());
    for (const Added& operand : std::span(walker.results).subspan(frame.first_result)) {
      given.push_back(operand.id);
      is_exact = is_exact && operand.is_exact;
      is_impure = is_impure || nodes[operand.id].is_impure;
    }
    if (op.hides_effect) Pin(frame.node);
    walker.results.resize(frame.first_result);
    walker.operands.resize(frame.first_operand);
    const Added added = FindOrInsert(frame, given, is_exact, is_impure);
    if (op.copy_for != nullptr) return static_cast<void>(walker.results.push_back(added));
    if (op.binds && !is_impure && walker.mode != kExactly) alpha_index_.Add(frame.node, added.id);
    Give(walker, frame.node, added);
  }

  /// To explain, each distinct term needs a node of its own, even if that is dead from the start.
  Added FindOrInsert(const Frame& frame, const LeanVector<Id>& given, bool is_exact, bool is_impure) {
    LeanVector<Id> key = given;
    for (Id& operand : key) operand = Find(operand);
    const Id* found = is_impure ? nullptr : Lookup(HashOf(frame.op_id, key), frame.op_id, key);
    const Id congruent = found != nullptr ? *found : kNone;
    if (congruent != kNone && !explains) {
      return {congruent, is_exact && origins[congruent].is_exact && std::ranges::equal(GivenTo(congruent), given)};
    }
    const bool is_noted = explains && !is_impure;
    if (is_noted) {
      key = given;
      key.push_back(frame.op_id);
      if (const auto same = exact_.find(key); same != exact_.end()) return {same->second, true};
    }
    const InternedOperator& op = *operators[frame.op_id];
    terms_.resize(size() + 1);
    origins.MakeRoom(1);
    binders.MakeRoom(1);
    const Id id = Insert(frame.op_id, op, given, is_impure, congruent);
    origins.push_back({id & ((1U << 29) - 1), true, is_exact, false});
    SetTerm(id, frame.node);
    if (op.binds) binders.push_back(id);
    if (is_noted) exact_.emplace(std::move(key), id);
    return {id, is_exact};
  }

  void SetTerm(Id id, const ObjectRef& term) {
    if (id >= terms_.size()) terms_.resize(id + 1);
    terms_[id] = term;
    origins[id].has_term = true;
  }

  std::uint32_t NewOperator(Operator source, const TypeInfo* copy_for) {
    auto op = std::make_unique<InternedOperator>(std::move(source));
    op->copy_for = copy_for;
    op->type_id = TypeIdOf(*op->type);
    for (const TypeInfo* type : op->operand_types) op->operand_type_ids.push_back(TypeIdOf(*type));
    features |= FeaturesOf(*op->type);
    for (const Part& part : op->parts) {
      if (ChildOf(part.value) == nullptr || op->hides_effect) continue;
      op->hides_effect = !Walk(Share(part.value.object()), [&](const ObjectRef& node) {
        return HasEffect(node.get()) ? WalkAction::kStop : WalkAction::kContinue;
      });
    }
    operators.push_back(std::move(op));
    return static_cast<std::uint32_t>(operators.size() - 1);
  }

  /// What lies in the parts that are no operands.
  void Pin(const ObjectRef& holder) {
    LeanVector<ObjectRef> unused;
    kept_.push_back(holder);
    const Operator op(holder, unused);
    for (const Part& part : op.parts) {
      if (ChildOf(part.value) == nullptr) continue;
      Walk(Share(part.value.object()),
           [&](const ObjectRef& node) { return pinned_.Add(node.get()) ? WalkAction::kContinue : WalkAction::kSkip; });
    }
  }

  LeanVector<ObjectRef> terms_;
  PointerMap<Memo> known_;
  AddressSet<> old_;
  AddressSet<> pinned_;
  IdTable<> by_hash_;
  AlphaIndex alpha_index_;
  std::map<LeanVector<Id>, Id> exact_;
  LeanVector<ObjectRef> kept_;  ///< Whatever else is known by its address.
};

}  // namespace reflir::detail::egraph
