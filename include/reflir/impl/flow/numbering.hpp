// Dominator-based value numbering, which removes an instruction that repeats one that dominates it.
//
// A walk of the dominator tree keeps a hash table of the instructions so far. The uses of a repeat are replaced at
// once, so equal values have the same id, and comparing operands is comparing ids. An instruction that reads memory
// also has the state of memory in its key. That is a number which changes at each write, allocation or instruction with
// regions, and at the start of a block unless that has exactly one predecessor in its region.
//
//     %a = load(%p)       It reads some state of memory.
//     %b = load(%p)       The state is the same, so %b is replaced by %a.
//     store(%q, %a)       A new state begins.
//     %c = load(%p)       The state differs, so this load stays.
#pragma once

#include <reflir/algo/equal.hpp>
#include <reflir/algo/hash.hpp>
#include <reflir/impl/flow/work.hpp>
#include <reflir/impl/structure/id_table.hpp>

namespace reflir::detail::flow {

class ValueNumbering : public BlockVisitor {
 public:
  explicit ValueNumbering(Work& work)
      : work_(work), cfg_(work.cfg()), memory_of_(work.instructions.size()), memory_after_(cfg_.count) {}

  void Run() {
    table_.Reset(std::bit_ceil(2 * work_.instructions.size() + 16));
    cfg_.Walk(*this);
  }

  // For Cfg::Walk.

  void Enter(Id block) {
    const bool is_only_way = !work_.IsEntry(block) && cfg_.predecessors[block].size() == 1;
    memory_ = is_only_way ? memory_after_[cfg_.tree.ParentOf(block)] : ++states_;
  }

  void After(Id id) {
    const Instruction& own = work_.instructions[id];
    const bool changes_memory = own.effects.writes || own.effects.allocates || !own.regions.empty();
    if (changes_memory) memory_ = ++states_;
    memory_after_[own.block] = memory_;
    if (changes_memory || !own.is_plain() || !work_.IsComputation(id)) return;
    const bool may_copy =
        own.operands.count == 1 && own.results.count == 1 && !own.effects.any() && work_.hooks.is_copy;
    if (may_copy && work_.hooks.is_copy(Borrowed<>(own.node).handle)) {
      work_.ReplaceUses(work_.ResultsOf(id)[0], work_.ValueAt(own.operands.first));
      return work_.Erase(id);
    }
    memory_of_[id] = own.effects.reads ? memory_ : 0;
    const std::uint64_t hash = HashOf(id);
    Id* const earlier = table_.Find(hash, [&](Id other) { return IsSame(id, other); });
    if (earlier == nullptr) return table_.Add(hash, id);
    // An earlier instruction that does not dominate this one is in a finished subtree, so this one takes its entry.
    if (!cfg_.tree.IsAncestor(work_.instructions[*earlier].block, own.block)) return void(*earlier = id);
    for (const Id i : Ids{0, own.results.count})
      work_.ReplaceUses(work_.ResultsOf(id)[i], work_.ResultsOf(*earlier)[i]);
    work_.Erase(id);
  }

 private:
  /// Hashes an instruction apart from its variables.
  struct Hasher : PartVisitor {
    void Node(const Object* node) {
      const FieldTable& table = FieldsOf(node->GetTypeInfo());
      if (BuiltinOf(node) != Builtin::kNone) return void(hash = HashMix(hash, StructuralHash(Share(node))));
      if (node->GetTypeInfo().hash() == TypeInfoOf<SpanNode>().hash()) return;
      hash = HashMix(hash, node->GetTypeInfo().hash());
      for (const FieldInfo& field : table.compared()) {
        const FieldType& type = *field.type;
        if (type.kind <= FieldKind::kDataType) {
          hash = HashMix(hash, ScalarAt(type, field.In(node)).bits());
        } else if (!type.may_hold_nodes || (type.kind == FieldKind::kAny && ChildOf(field.Read(node)) == nullptr)) {
          hash = HashMix(hash, StructuralHash(field.Read(node)));
        }
      }
    }
    std::uint64_t hash = 0;
  };

  /// With exactly two operands, the hash does not depend on their order, since they may commute.
  std::uint64_t HashOf(Id id) {
    const Instruction& own = work_.instructions[id];
    Hasher hasher;
    PartWalk(hasher).Run(own.node);
    std::uint64_t operands = memory_of_[id];
    for (const Id use : own.operands)
      operands =
          own.operands.count == 2 ? operands + HashMix(1, work_.ValueAt(use)) : HashMix(operands, work_.ValueAt(use));
    return HashMix(hasher.hash, operands);
  }

  /// Whether two instructions compute the same results: they read the same values and memory, are alike in all other
  /// fields, and their result variables have equal fields, such as a type.
  bool IsSame(Id id, Id other) {
    const Instruction &a = work_.instructions[id], &b = work_.instructions[other];
    if (a.operands.count != b.operands.count || a.results.count != b.results.count ||
        memory_of_[id] != memory_of_[other])
      return false;
    const auto is_same = [&](Id i, Id j) {
      return work_.ValueAt(a.operands.first + i) == work_.ValueAt(b.operands.first + j);
    };
    bool in_order = true;
    for (const Id i : Ids{0, a.operands.count}) in_order = in_order && is_same(i, i);
    if (!in_order && !(a.operands.count == 2 && is_same(0, 1) && is_same(1, 0) && work_.hooks.commutes &&
                       work_.hooks.commutes(Borrowed<>(a.node).handle)))
      return false;
    for (const Id i : Ids{0, a.results.count}) {
      if (!HasSameFields(work_.values[work_.ResultsOf(id)[i]].node, work_.values[work_.ResultsOf(other)[i]].node))
        return false;
    }
    return IsAlike(a.node, b.node);
  }

  static bool HasSameFields(const Object* a, const Object* b) {
    return a->GetTypeInfo().hash() == b->GetTypeInfo().hash() &&
           AllOf(FieldsOf(a->GetTypeInfo()).compared(), [&](const FieldInfo& field) {
             const Any left = field.Read(a), right = field.Read(b);
             return left == right || StructuralEqual(left, right);
           });
  }

  /// Whether two nodes are equal apart from their variables. The recursion is shallow, since an instruction that is too
  /// deep for PartWalk is never compared.
  static bool IsAlike(const Object* a, const Object* b) {
    if (a == b) return true;
    if (a == nullptr || b == nullptr) return false;
    if (IsVariable(a) || IsVariable(b)) return IsVariable(a) && IsVariable(b);
    const TypeInfo& type = a->GetTypeInfo();
    if (type.hash() != b->GetTypeInfo().hash()) return false;
    if (type.builtin == Builtin::kArray)
      return SameItems(ItemsOf(a), ItemsOf(b), [](const Any& x, const Any& y) { return IsAlike(x, y); });
    if (type.builtin != Builtin::kNone || type.kind == NodeKind::kSingleton || type.structural_key != nullptr)
      return StructuralEqual(Share(a), Share(b));
    return IsAlike(FieldsOf(type), a, b);
  }
  static bool IsAlike(const Any& a, const Any& b) {
    return ChildOf(a) != nullptr && ChildOf(b) != nullptr ? IsAlike(a.object(), b.object()) : StructuralEqual(a, b);
  }
  static bool IsAlike(const FieldTable& table, const void* a, const void* b) {
    return AllOf(table.compared(),
                 [&](const FieldInfo& field) { return IsAlike(*field.type, field.In(a), field.In(b)); });
  }
  static bool IsAlike(const FieldType& type, const void* a, const void* b) {
    if (type.kind <= FieldKind::kDataType) return ScalarAt(type, a).bits() == ScalarAt(type, b).bits();
    if (type.kind == FieldKind::kRef)
      return IsAlike(static_cast<const ObjectRef*>(a)->get(), static_cast<const ObjectRef*>(b)->get());
    if (type.kind == FieldKind::kStruct) return IsAlike(type.fields(), a, b);
    if (type.kind != FieldKind::kSequence) return IsAlike(type.get(a), type.get(b));
    const FieldType::Contents left = type.open(a), right = type.open(b);
    bool is_alike = left.count == right.count;
    for (std::size_t i = 0; is_alike && i < left.count; ++i)
      is_alike = IsAlike(*type.parts[0], ItemAt(type, left, i), ItemAt(type, right, i));
    return is_alike;
  }

  Work& work_;
  const Cfg& cfg_;
  IdTable<> table_;
  /// The current state of memory, and the number of states so far.
  Id memory_ = 0, states_ = 0;
  LeanVector<Id> memory_of_;     ///< For each instruction, the state that it reads, or 0 if it reads none.
  LeanVector<Id> memory_after_;  ///< For each block, the state at its end.
};

}  // namespace reflir::detail::flow
