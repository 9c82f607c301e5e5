// Converts terms to e-nodes, and e-nodes back to terms. See state.hpp for the overview.
//
// Add walks a term bottom-up. It splits each node into an operator and operands (operator.hpp), interns the operator,
// and finds or inserts the e-node. An e-node that comes from a term keeps that term. An e-node that a Recipe inserts
// has none, and Term builds one on demand from the terms of its given operands:
//
//     Step                               E-nodes                      Terms
//     Add(x + 1)                         0: x   1: 1   2: Add(0, 1)   `x`, `1` and `x + 1`
//     InsertWithoutTerm(Add, [1, 0])     3: Add(1, 0)                 None
//     Term(3)                                                         `1 + x`, from the terms of e-nodes 1 and 0
//
// Three kinds of node need more care:
//
// - A binder is an ordinary e-node whose variables are part of its operator. That is sound, since terms that are equal
//   for all values of a variable are also equal under its binder. A class may then hold `v - v` beside `0`, and
//   smallest.hpp decides which of its members are in scope wherever the class is used. Binders that differ only in
//   their variables have different operators, so alpha_index.hpp finds them by comparing their terms.
// - A node that is impure, or contains an impure node, is identified by its address and equals nothing else. Only its
//   pure operands can be rewritten.
// - An operand's class may already hold a node that the field cannot take, as when `a` has been merged with `a * 1` and
//   is now added in a `Ref<Var>` field. That field gets a separate copy of the e-node, in a class of its own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/algo/walk.hpp>
#include <reflir/impl/egraph/alpha_index.hpp>
#include <reflir/impl/egraph/classes.hpp>
#include <reflir/impl/egraph/operator.hpp>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/rules/inherit.hpp>
#include <reflir/impl/structure/features.hpp>
#include <span>
#include <utility>

namespace reflir::detail::egraph {

/// Whether the node itself has an effect, whatever its operands do. A declaration whose variable is visible to the
/// items after it counts as an effect too.
inline bool HasEffect(const Object* node) { return IsImpure(node) || HandsUp(node); }

inline void CheckTerm(const ObjectRef& term) {
  if (!term.defined() || !IsNode(term.get())) ThrowWrongNode("a node", term.get());
}

/// An operator as the graph stores it: once, however many e-nodes have it.
struct InternedOperator : Operator, Classes::Signature {
  explicit InternedOperator(Operator op) : Operator(std::move(op)) {}

  /// Whether an impure node lies in a part that is not an operand, such as the key of a map.
  bool hides_effect = false;
  /// If not null, the e-nodes of this operator are the separate copies for fields of this type. Having their own
  /// operator keeps hash-consing from identifying them with the originals.
  const TypeInfo* copy_for = nullptr;
};

/// The e-graph together with its operators and the terms of its e-nodes.
class Terms : public Classes {
 public:
  /// The result of adding one node of a term.
  struct Added {
    Id id = kNone;
    bool is_exact = false;  ///< The e-node's term is StructuralEqual to the added node, and not only congruent.
  };
  /// How an e-node relates to its term. An e-node without a term takes its span from the term of the e-node `id`, which
  /// goes back to the node that the rule matched.
  struct Origin {
    Id id : 29;
    bool is_root : 1;   ///< The e-node is the root of a rule's result, so it inherits the other ignored fields too.
    bool is_exact : 1;  ///< The operands of its term are StructuralEqual to the terms of its given operands.
    bool has_term : 1;
  };

  using Classes::Classes;

  LeanVector<Box<InternedOperator>> operators;
  Column<Origin> origins;  ///< One for each e-node.
  /// The union of FeaturesOf for the types of all operators.
  unsigned features = 0;
  /// The e-nodes that bind variables, in ascending order.
  LeanVector<Id> binders;
  /// The number of steps that Add has taken. Saturation counts them against `max_steps`.
  std::size_t visits = 0;

  [[nodiscard]] const InternedOperator& OperatorOf(Id id) const { return *operators[nodes[id].op_id]; }
  /// Whether this very node was added to the graph or built by it, as opposed to newly built by a rule.
  [[nodiscard]] bool IsOld(const Object* node) { return old_.Contains(node); }
  /// Whether the e-node is impure and its term also appears in a part that is not an operand. Extraction cannot change
  /// that part, so it must keep the same term everywhere else too.
  [[nodiscard]] bool IsPinned(Id id) { return nodes[id].is_impure && pinned_.Contains(Term(id).get()); }

  /// Returns the e-node that is remembered for this very node, or kNone.
  [[nodiscard]] Id Known(const Object* node) {
    const Memo* memo = known_.Find(node);
    return memo != nullptr ? memo->added.id : kNone;
  }

  enum AddMode : std::uint8_t {
    /// For the result of a rule. Most results add no e-node, and are then forgotten so that they do not pile up.
    kResult,
    kKept,     ///< The term is kept alive and remembered by its address.
    kExactly,  ///< As kKept, and a binder gets its own e-node even if an alpha-equivalent one exists.
  };

  /// Adds a term with all its subterms, and returns the e-node of its root. It uses an explicit stack.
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
        // The operand's class holds a node that this field cannot take, so the field gets a copy that no rule has
        // merged with anything.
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

  /// Returns the index of an operator in `operators`, and adds the operator if it is new.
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

  /// Inserts an e-node for a rule that has matched the e-node `matched`. Its term is built only if Term asks for it.
  /// `is_root` says that it is the root of the rule's result.
  REFLIR_INLINE Id InsertWithoutTerm(std::uint32_t op_id, std::span<const Id> given, Id matched, bool is_root) {
    const Origin from = origins[matched];
    origins.MakeRoom(1);
    const Id id = Insert(op_id, *operators[op_id], given);
    origins.push_back({from.id, is_root && from.is_root, true, false});
    return id;
  }

  /// Records that the graph has built `term` for this e-node. With explanations the term is only kept alive, since Add
  /// must give each distinct term its own e-node.
  void Remember(const ObjectRef& term, Id id) {
    explains ? void(kept_.push_back(term)) : void(known_[term.get()] = {term, {id, false}});
    old_.Add(term.get());
  }

  /// Merges the pure binder `id` with any binder whose term is alpha-equivalent to `term`, which is a term of `id`. If
  /// there is none, the term is indexed for later searches.
  void MergeAlphaEquivalent(const ObjectRef& term, Id id) {
    const Id other = alpha_index_.Find(term, [&](Id known) { return Find(known) == Find(id); });
    if (other != kNone && Find(other) == Find(id)) return;
    if (explains) id = Add(term, kExactly);
    if (other == kNone) return alpha_index_.Add(term, id);
    if (MayJoin(id, other)) Union(id, other, ProofForest::kRenaming);
  }

  /// Returns the term of an e-node: the one that was added, or else its operator over the terms of its given operands.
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

  /// Builds a node with the operator of this e-node and `parts` as its operands. Its span and other ignored fields come
  /// from the e-node's term, or else from its Origin.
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

  /// The operands of the e-node's term, in the order of its slots.
  LeanVector<ObjectRef> OperandsOf(Id id) { return egraph::OperandsOf(Term(id)); }

 private:
  struct Memo {
    ObjectRef node;
    Added added;
  };
  /// A node whose operands Add is working on, with their start in Walker::operands and in Walker::results.
  struct Frame {
    ObjectRef node;
    std::uint32_t op_id;
    std::size_t first_operand;
    std::size_t first_result;
  };
  /// The stacks of one call of Add. `remembered` lists the nodes that this call has put in `known_`.
  struct Walker {
    AddMode mode;
    LeanVector<Frame> frames{};
    LeanVector<ObjectRef> operands{};
    LeanVector<Added> results{};
    LeanVector<const Object*> remembered{};
  };

  /// Pushes the result for a node if it is known already, and otherwise a frame for it.
  void Enter(ObjectRef node, Walker& walker, const TypeInfo* copy_for = nullptr) {
    const Memo* memo = copy_for == nullptr ? known_.Find(node.get()) : nullptr;
    if (memo != nullptr) return static_cast<void>(walker.results.push_back(memo->added));
    const std::size_t first_operand = walker.operands.size();
    Operator op(node, walker.operands);
    // A binder is looked up on the way down, where a hit skips all that is in it. On the way up, each of several nested
    // binders would be compared all the way to the leaves.
    const Id equivalent = op.binds && walker.mode != kExactly && copy_for == nullptr ? alpha_index_.Find(node) : kNone;
    if (equivalent == kNone) {
      const std::uint32_t index = Intern(std::move(op), copy_for);
      return static_cast<void>(walker.frames.push_back({std::move(node), index, first_operand, walker.results.size()}));
    }
    walker.operands.resize(first_operand);
    Give(walker, node,
         {equivalent, origins[equivalent].is_exact && (explains || StructuralEqual(terms_[equivalent], node))});
  }

  /// Pushes the result for a node, and remembers it by the node's address.
  void Give(Walker& walker, const ObjectRef& node, Added added) {
    walker.results.push_back(added);
    walker.remembered.push_back(node.get());
    known_[node.get()] = {node, added};
  }

  /// Pops the top frame, whose operands have all been added, and pushes the result for its node.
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

  /// Hash-conses one node. With explanations, each distinct term needs an e-node of its own, even if a congruent one
  /// exists and the new one is therefore dead from the start.
  Added FindOrInsert(const Frame& frame, const LeanVector<Id>& given, bool is_exact, bool is_impure) {
    LeanVector<Id> key = given;
    for (Id& operand : key) operand = Find(operand);
    const Id* found = is_impure ? nullptr : Lookup(HashOf(frame.op_id, key), frame.op_id, key);
    const Id congruent = found != nullptr ? *found : kNone;
    if (congruent != kNone && !explains) {
      return {congruent, is_exact && origins[congruent].is_exact && SameItems(GivenTo(congruent), given)};
    }
    const bool is_noted = explains && !is_impure;
    if (is_noted) {
      key = given;
      key.push_back(frame.op_id);
      if (const Id* same = exact_.Find(key)) return {*same, true};
    }
    const InternedOperator& op = *operators[frame.op_id];
    terms_.resize(size() + 1);
    origins.MakeRoom(1);
    binders.MakeRoom(1);
    const Id id = Insert(frame.op_id, op, given, is_impure, congruent);
    origins.push_back({id & ((1U << 29) - 1), true, is_exact, false});
    SetTerm(id, frame.node);
    if (op.binds) binders.push_back(id);
    if (is_noted) exact_[key] = id;
    return {id, is_exact};
  }

  void SetTerm(Id id, const ObjectRef& term) {
    if (id >= terms_.size()) terms_.resize(id + 1);
    terms_[id] = term;
    origins[id].has_term = true;
  }

  std::uint32_t NewOperator(Operator source, const TypeInfo* copy_for) {
    auto op = Box(new InternedOperator(std::move(source)));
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

  /// Pins every node in the parts of `holder` that are not operands. See IsPinned.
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

  LeanVector<ObjectRef> terms_;  ///< The term of each e-node whose Origin has `has_term`.
  PointerMap<Memo> known_;       ///< The e-node of a term, by the term's address.
  AddressSet<> old_;
  AddressSet<> pinned_;
  IdTable<> by_hash_;  ///< The table in which operators are interned.
  AlphaIndex alpha_index_;
  LeanMap<LeanVector<Id>, Id> exact_;  ///< With explanations: the e-node for given operands and an operator.
  LeanVector<ObjectRef> kept_;         ///< Keeps alive the other nodes that are known by their addresses.
};

}  // namespace reflir::detail::egraph
