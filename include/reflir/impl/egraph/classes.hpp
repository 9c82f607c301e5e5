// E-nodes, their classes and congruence closure. This layer has only numbers; terms.hpp connects them to terms.
//
// Three structures hold the graph (state.hpp has the vocabulary):
//
// - A union-find forest with path halving maps an e-node to its class. The oldest e-node is always the root.
// - A hash table maps an operator and its operand classes to an e-node, so that none is stored twice (hash-consing).
// - Each class has a linked list of its uses.
//
// Two e-nodes are congruent if they have the same operator and the same operand classes. Union only links two roots,
// which leaves the users of the absorbed class with stale operands. Rebuild repairs those later, as in egg:
//
//     Step          E-nodes                           merged   What happens
//     Insert four   0: a   1: b   2: f(0)   3: f(1)   []
//     Union(0, 1)   0: a   1: b   2: f(0)   3: f(1)   [1]      E-node 3 is stale, so a look-up of f(0) finds only 2.
//     Rebuild       0: a   1: b   2: f(0)   3: dead   [1, 3]   3 becomes f(0), which the table has. Their classes are
//                                                              merged, and the newer e-node dies.
//
// Invariants:
//
// - After Rebuild, the operands of each live e-node are roots, and congruent pure e-nodes are in one class unless
//   MayJoin forbids it.
// - An e-node also keeps its given operands: the e-nodes that it was inserted with. They never change and are older
//   than it, so following them always gives a finite term, even if the classes form a cycle.
// - Any member of a class may be extracted into any field that uses the class. So a class tracks the common base type
//   of its members and the narrowest type that its users need, and the first is always a subtype of the second.
// - An impure e-node is not in the hash table, and stays alone in its class.
//
// Insert, Union and RepairAll reserve their memory first, so that a failed allocation leaves the graph valid.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <reflir/core/error.hpp>
#include <reflir/core/ref.hpp>
#include <reflir/core/type_info.hpp>
#include <reflir/impl/egraph/proof.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/hash.hpp>
#include <reflir/impl/structure/id_table.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/structure/stack.hpp>
#include <span>
#include <utility>

namespace reflir::detail::egraph {

/// A small number for a node type. Types are numbered as they are met, a parent before its subtypes. Object is 0.
using TypeId = std::uint16_t;

/// A growth policy that makes a list eight times as large until it is huge. Much of the time for a large graph goes
/// into touching memory for the first time, which each copy does again, whereas capacity that is never touched is free.
struct GrowingFast : InScratch {
  static std::size_t Growth(std::size_t bytes) { return bytes < 32 * kHugePage ? 8 : 2; }
};
template <class T>
using Column = LeanVector<T, GrowingFast>;

/// The flags and the operator of an e-node. Its operands are stored in Classes::operands.
struct ENode {
  std::uint32_t op_id;       ///< The index of its operator in Terms::operators.
  std::uint32_t first_slot;  ///< The index of its first operand in Classes::operands.
  std::uint32_t arity : 28;
  bool is_dead : 1;     ///< An older e-node is congruent to this one, and replaces it.
  bool is_impure : 1;   ///< The term has an effect, or contains one. The e-node stays alone in its class.
  bool is_pruned : 1;   ///< A fact's action has dropped it from its class, though Lookup still finds it.
  bool is_touched : 1;  ///< The e-node is listed in Classes::touched.
};

/// The e-graph proper. A parameter called `root` must be the id of a class, as Find returns it.
class Classes {
 public:
  explicit Classes(bool explains) : explains(explains) {
    TypeIdOf(TypeInfoOf<Object>());
    Resize();
  }

  /// Whether each union is recorded in `proof`.
  const bool explains;
  ProofForest proof;
  Column<ENode> nodes;
  /// The class of each operand of each e-node, as of the last Rebuild. An index into this list is called a slot.
  Column<Id> operands;
  LeanVector<const TypeInfo*> types;  ///< Indexed by TypeId.
  /// The former root of each class that was absorbed by another, in the order of the unions.
  Column<Id> merged;
  /// Members has listed the e-nodes whose ids are below `listed`. `touched` has those that have changed since then.
  Stack<Id> touched;
  Id listed = 0;
  std::size_t pruned = 0;  ///< The number of calls of Prune.

  [[nodiscard]] Id size() const { return static_cast<Id>(nodes.size()); }
  [[nodiscard]] std::size_t live_count() const { return live_; }
  [[nodiscard]] std::size_t class_count() const { return nodes.size() - merged.size(); }
  /// A number that grows with every insertion, union and pruning.
  [[nodiscard]] std::size_t version() const { return nodes.size() + merged.size() + pruned; }
  [[nodiscard]] bool is_rebuilt() const { return repaired_ == merged.size(); }
  /// The classes of an e-node's operands, as of the last Rebuild.
  [[nodiscard]] std::span<Id> ClassesIn(Id id) const { return {&operands[nodes[id].first_slot], nodes[id].arity}; }
  /// The given operands of an e-node: the older e-nodes that it was inserted with.
  [[nodiscard]] std::span<const Id> GivenTo(Id id) const { return {&given_[nodes[id].first_slot], nodes[id].arity}; }
  /// The nearest common base type of all the e-nodes in the class.
  [[nodiscard]] const TypeInfo& CommonTypeOf(Id root) const { return *types[links_[root].common]; }
  /// The narrowest type among the fields that use the class. A node of this type fits them all.
  [[nodiscard]] const TypeInfo& NeededTypeOf(Id root) const { return *types[links_[root].needs]; }

  /// Returns the number of a type. A type that is new is numbered now, after its ancestors.
  TypeId TypeIdOf(const TypeInfo& type) {
    // Each shared library may have its own TypeInfo for one type, so a new address is also compared by hash.
    if (const TypeId* known = type_ids_.Find(&type)) return *known;
    const auto* same = FindIf(types, [&](const TypeInfo* other) { return other->hash() == type.hash(); });
    if (same != nullptr) return type_ids_[&type] = static_cast<TypeId>(same - types.begin());
    const TypeId parent = type.parent != nullptr ? TypeIdOf(*type.parent) : 0;
    if (types.size() > UINT16_MAX) throw ValueError("an e-graph cannot hold more types");
    types.MakeRoom(1);
    parent_type_ids_.push_back(parent);
    types.push_back(&type);
    return type_ids_[&type] = static_cast<TypeId>(types.size() - 1);
  }

  REFLIR_INLINE Id Find(Id id) {
    while (links_[id].parent != id) id = links_[id].parent = links_[links_[id].parent].parent;
    return id;
  }

  /// Whether every e-node of the class can be stored in a field of the type `needs`.
  [[nodiscard]] REFLIR_INLINE bool Fits(Id root, TypeId needs) const { return IsSubtype(links_[root].common, needs); }

  /// Calls `visit(user)` once for each operand of a live e-node that refers to this class.
  template <class Visit>
  void ForEachUse(Id root, Visit visit) const {
    for (std::uint32_t at = first_uses_[root]; at != kNone; at = uses_[at].next) {
      if (!nodes[uses_[at].user].is_dead) visit(uses_[at].user);
    }
  }

  /// Marks an e-node as changed, so that rules are tried on it again.
  REFLIR_INLINE void Touch(Id id) {
    if (id < listed && !nodes[id].is_touched) {
      touched.push_back(id);
      nodes[id].is_touched = true;
    }
  }

  void Prune(Id id) {
    Touch(id);
    nodes[id].is_pruned = true;
    ++pruned;
  }

  REFLIR_INLINE static std::uint32_t HashOf(std::uint32_t op_id, std::span<const Id> roots) {
    std::uint64_t hash = op_id;
    for (const Id root : roots) {
      hash = (hash + root + 1) * 0x9E3779B97F4A7C15U;
      hash ^= hash >> 29;
    }
    return static_cast<std::uint32_t>(hash * 0x9E3779B97F4A7C15U >> 32);
  }

  // A look-up has two cache misses: the table's entry, and then the e-node. To overlap the misses of a batch, call
  // PrefetchEntry for all its hashes, then PrefetchNode for all, and only then Lookup.
  REFLIR_INLINE void PrefetchEntry(std::uint32_t hash) const { table_.Prefetch(hash); }
  REFLIR_INLINE void PrefetchNode(std::uint32_t hash) const {
    const Id* found = table_.Find(hash, [](Id /*id*/) { return true; });
    if (found != nullptr) {
      REFLIR_PREFETCH(&nodes[*found]);
      REFLIR_PREFETCH(&links_[*found]);
    }
  }

  /// Returns the table's entry for the live e-node with this operator and these operand classes, or null. Between a
  /// Union and the next Rebuild, it may miss an e-node whose operands are stale.
  REFLIR_INLINE Id* Lookup(std::uint32_t hash, std::uint32_t op_id, std::span<const Id> roots) {
    return table_.Find(hash, [&](Id id) {
      const ENode& node = nodes[id];
      bool is_same = node.op_id == op_id && !node.is_dead;
      for (std::size_t i = 0; is_same && i < roots.size(); ++i) is_same = operands[node.first_slot + i] == roots[i];
      return is_same;
    });
  }

  /// Returns the live e-node that has replaced a dead one, and a live e-node itself. The graph must be rebuilt.
  Id LiveNodeOf(Id id) {
    if (!nodes[id].is_dead) return id;
    for (Id& operand : ClassesIn(id)) operand = Find(operand);
    const Id* found = Lookup(HashOf(id), nodes[id].op_id, ClassesIn(id));
    return found != nullptr ? *found : id;
  }

  /// The type of an operator's nodes, and the type that each of its operand fields needs.
  struct Signature {
    TypeId type_id = 0;
    LeanVector<TypeId> operand_type_ids{};
  };

  /// Adds an e-node in a class of its own, and returns its id. The operands must fit the signature. If `congruent`
  /// names an existing e-node, the new one is dead from the start and joins that class; only explanations need this.
  Id Insert(std::uint32_t op_id, const Signature& signature, std::span<const Id> given, bool is_impure = false,
            Id congruent = kNone) {
    constexpr std::size_t kMost = std::size_t{1} << 28;
    if (nodes.size() >= kMost || operands.size() + given.size() >= 4 * kMost || given.size() >= kMost) {
      throw ValueError("an e-graph cannot hold more nodes");
    }
    MakeRoom();
    nodes.MakeRoom(1);
    links_.MakeRoom(1);
    first_uses_.MakeRoom(1);
    operands.MakeRoom(given.size());
    given_.MakeRoom(given.size());
    uses_.MakeRoom(given.size());
    const Id id = size();
    if (explains) {
      proof.MakeRoomFor(id);
      merged.MakeRoom(1);
    }
    nodes.push_back({op_id, static_cast<std::uint32_t>(operands.size()),
                     static_cast<std::uint32_t>(given.size() & (kMost - 1)), congruent != kNone, is_impure, false,
                     false});
    for (std::size_t i = 0; i < given.size(); ++i) {
      const Id root = Find(given[i]);
      Narrow(links_[root].needs, signature.operand_type_ids[i]);
      uses_.Emplace(id, Exchange(first_uses_[root], static_cast<std::uint32_t>(operands.size())));
      operands.push_back(root);
      given_.push_back(given[i]);
    }
    links_.Emplace(id, signature.type_id, TypeId{0});
    first_uses_.push_back(kNone);
    if (congruent != kNone) {
      Union(id, congruent, ProofForest::kCongruence);
      return id;
    }
    ++live_;
    if (!is_impure) table_.Add(HashOf(id), id);
    return id;
  }

  /// Whether the classes of two e-nodes may be merged: the members of each must fit the fields that use the other.
  [[nodiscard]] REFLIR_INLINE bool MayJoin(Id a, Id b) {
    const Link& one = links_[Find(a)];
    const Link& other = links_[Find(b)];
    return IsSubtype(one.common, other.needs) && IsSubtype(other.common, one.needs);
  }

  /// Merges the classes of two e-nodes, for which MayJoin must hold. Returns false if they were in one class already.
  /// `reason` is an index into ProofForest::reasons.
  bool Union(Id a, Id b, std::uint32_t reason) {
    const Id a_root = Find(a);
    const Id b_root = Find(b);
    if (a_root == b_root) return false;
    const Id root = std::min(a_root, b_root);
    const Id other = std::max(a_root, b_root);
    merged.MakeRoom(1);
    if (explains) proof.Link(a, b, reason, other == a_root);
    merged.push_back(other);
    links_[other].parent = root;
    Link& link = links_[root];
    while (!IsSubtype(links_[other].common, link.common)) link.common = parent_type_ids_[link.common];
    Narrow(link.needs, links_[other].needs);
    return true;
  }

  /// Restores congruence: repairs the users of each absorbed class, which may merge further classes.
  void Rebuild() {
    while (!is_rebuilt()) {
      // The uses of several classes are repaired as one batch, so that their cache misses overlap.
      std::size_t end = repaired_;
      for (stale_.clear(); end != merged.size() && stale_.size() < kBatch; ++end) {
        for (std::uint32_t at = first_uses_[merged[end]]; at != kNone; at = uses_[at].next) {
          REFLIR_PREFETCH(&nodes[uses_[at].user]);
          REFLIR_PREFETCH(&operands[at]);
          stale_.push_back(at);
        }
      }
      for (std::size_t first = 0; first < stale_.size(); first += kBatch) {
        RepairAll({&stale_[first], std::min(kBatch, stale_.size() - first)});
      }
      // Move the uses of the absorbed classes to the lists of their new roots, leaving out those of dead e-nodes.
      for (; repaired_ != end; ++repaired_) first_uses_[merged[repaired_]] = kNone;
      for (const std::uint32_t at : stale_) {
        if (!nodes[uses_[at].user].is_dead) uses_[at].next = Exchange(first_uses_[operands[at]], at);
      }
    }
  }

 private:
  static constexpr std::size_t kBatch = 32;

  /// An entry of the union-find forest. `common` and `needs` are valid only at a root; see CommonTypeOf and
  /// NeededTypeOf.
  struct Link {
    Id parent;
    TypeId common;
    TypeId needs;
  };
  /// An entry in the linked list of a class's uses. Its index in `uses_` is the slot of the operand.
  struct Use {
    Id user;
    std::uint32_t next;
  };

  [[nodiscard]] REFLIR_INLINE bool IsSubtype(TypeId type, TypeId base) const {
    while (type > base) type = parent_type_ids_[type];  // A parent has a lower id than its subtypes.
    return type == base;
  }
  /// Sets `needs` to the narrower of two types. One must be a subtype of the other, and so has the higher id.
  REFLIR_INLINE static void Narrow(TypeId& needs, TypeId other) { needs = std::max(needs, other); }

  [[nodiscard]] REFLIR_INLINE std::uint32_t HashOf(Id id) const { return HashOf(nodes[id].op_id, ClassesIn(id)); }

  /// Updates the operands of the e-nodes that own these slots, and looks each e-node up again. If a congruent one is
  /// found, the two classes are merged and the newer e-node dies.
  void RepairAll(std::span<const std::uint32_t> stale) {
    touched.MakeRoom(3 * stale.size());
    merged.MakeRoom(stale.size());
    MakeRoom();
    changed_.clear();
    changed_.MakeRoom(stale.size());
    for (const std::uint32_t at : stale) {
      const Id id = uses_[at].user;
      if (nodes[id].is_dead || operands[at] == Find(operands[at])) continue;
      for (Id& operand : ClassesIn(id)) operand = Find(operand);
      Touch(id);
      if (!nodes[id].is_impure) PrefetchEntry(changed_.push_back({id, HashOf(id)}).second);
    }
    for (const auto& [id, hash] : changed_) PrefetchNode(hash);
    for (const auto& [id, hash] : changed_) {
      Id* entry = nodes[id].is_dead ? nullptr : Lookup(hash, nodes[id].op_id, ClassesIn(id));
      if (entry == nullptr || !MayJoin(id, *entry)) {
        if (!nodes[id].is_dead) table_.Add(hash, id);
      } else if (*entry != id) {
        Union(id, *entry, ProofForest::kCongruence);
        const Id newer = std::max(id, *entry);
        *entry = std::min(id, *entry);
        Touch(newer);
        Touch(*entry);
        nodes[*entry].is_pruned = nodes[*entry].is_pruned && nodes[newer].is_pruned;
        nodes[newer].is_dead = true;
        --live_;
      }
    }
  }

  /// Makes sure that the hash table can take another batch of entries.
  REFLIR_INLINE void MakeRoom() {
    if (3 * table_.size() >= 2 * table_.capacity()) Resize();
  }

  /// Fills the hash table afresh from the live e-nodes, and enlarges it if they need that.
  REFLIR_NOINLINE void Resize() {
    table_.Reset(std::max(table_.capacity(), std::bit_ceil(2 * live_ + 4 * kBatch)));
    for (Id id = 0; id < nodes.size(); ++id) {
      if (id + kBatch / 2 < nodes.size()) PrefetchEntry(HashOf(id + kBatch / 2));
      if (!nodes[id].is_dead && !nodes[id].is_impure) table_.Add(HashOf(id), id);
    }
  }

  Column<Link> links_;
  Column<std::uint32_t> first_uses_;  ///< For each class, the head of its list in `uses_`.
  Column<Id> given_;                  ///< The given operands, by slot.
  Column<Use> uses_;
  LeanVector<TypeId> parent_type_ids_;
  PointerMap<TypeId> type_ids_;
  /// The hash-consing table. An entry is not removed when its e-node changes or dies. Such an entry no longer matches
  /// its old key, and is dropped by the next Resize.
  IdTable<> table_;
  std::size_t live_ = 0;
  std::size_t repaired_ = 0;  ///< How many entries of `merged` Rebuild has dealt with.
  // Scratch lists of Rebuild: the slots to repair, and the e-nodes that have changed, each with its new hash.
  Stack<std::uint32_t> stale_;
  Stack<std::pair<Id, std::uint32_t>> changed_;
};

}  // namespace reflir::detail::egraph
