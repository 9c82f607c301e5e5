// E-nodes, their classes and congruence closure. It knows nothing of terms.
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

/// Types are numbered as they are met.
using TypeId = std::uint16_t;

/// Touching memory for the first time is much of a large graph's time, and room that is never touched costs none.
struct GrowingFast : InScratch {
  static std::size_t Growth(std::size_t bytes) { return bytes < 32 * kHugePage ? 8 : 2; }
};
template <class T>
using Column = LeanVector<T, GrowingFast>;

struct ENode {
  std::uint32_t op_id;
  std::uint32_t first_slot;
  std::uint32_t arity : 28;
  bool is_dead : 1;     ///< An older node is congruent to it.
  bool is_impure : 1;   ///< It stays alone in its class.
  bool is_pruned : 1;   ///< It is still found by Lookup, but is no member of its class.
  bool is_touched : 1;  ///< It is in Classes::touched.
};

/// A class is named by its oldest node. So the oldest nodes make a finite term for each class, whatever cycles it has.
class Classes {
 public:
  explicit Classes(bool explains) : explains(explains) {
    TypeIdOf(TypeInfoOf<Object>());
    Resize();
  }

  const bool explains;
  ProofForest proof;
  Column<ENode> nodes;
  /// For each operand of each node, its class as of the last Rebuild.
  Column<Id> operands;
  LeanVector<const TypeInfo*> types;  ///< By rank.
  /// Each class that has gone into another, in order.
  Column<Id> merged;
  /// Members has seen the nodes before `listed`. These of them have changed since.
  Stack<Id> touched;
  Id listed = 0;
  std::size_t pruned = 0;

  [[nodiscard]] Id size() const { return static_cast<Id>(nodes.size()); }
  [[nodiscard]] std::size_t live_count() const { return live_; }
  [[nodiscard]] std::size_t class_count() const { return nodes.size() - merged.size(); }
  /// It grows with every change.
  [[nodiscard]] std::size_t version() const { return nodes.size() + merged.size() + pruned; }
  [[nodiscard]] bool is_rebuilt() const { return repaired_ == merged.size(); }
  [[nodiscard]] std::span<Id> ClassesIn(Id id) const { return {&operands[nodes[id].first_slot], nodes[id].arity}; }
  /// The nodes that it was made with, which are older.
  [[nodiscard]] std::span<const Id> GivenTo(Id id) const { return {&given_[nodes[id].first_slot], nodes[id].arity}; }
  /// All the class's nodes are of this type.
  [[nodiscard]] const TypeInfo& CommonTypeOf(Id root) const { return *types[links_[root].common]; }
  /// All the fields that read the class take this type.
  [[nodiscard]] const TypeInfo& NeededTypeOf(Id root) const { return *types[links_[root].needs]; }

  TypeId TypeIdOf(const TypeInfo& type) {
    // Modules may each have a TypeInfo for one type.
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

  [[nodiscard]] REFLIR_INLINE bool Fits(Id root, TypeId needs) const { return IsSubtype(links_[root].common, needs); }

  /// Calls `visit(user)` for each operand of a live node that is this class.
  template <class Visit>
  void ForEachUse(Id root, Visit visit) const {
    for (std::uint32_t at = first_uses_[root]; at != kNone; at = uses_[at].next) {
      if (!nodes[uses_[at].user].is_dead) visit(uses_[at].user);
    }
  }

  /// Rules are to look at it again.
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

  // A look-up waits for memory twice. Many of them can wait together, by calling each of these for all first.
  REFLIR_INLINE void PrefetchEntry(std::uint32_t hash) const { table_.Prefetch(hash); }
  REFLIR_INLINE void PrefetchNode(std::uint32_t hash) const {
    const Id* found = table_.Find(hash, [](Id /*id*/) { return true; });
    if (found != nullptr) {
      REFLIR_PREFETCH(&nodes[*found]);
      REFLIR_PREFETCH(&links_[*found]);
    }
  }

  /// The table's entry for a live node over these classes, or null. Until the next Rebuild it may miss one.
  REFLIR_INLINE Id* Lookup(std::uint32_t hash, std::uint32_t op_id, std::span<const Id> roots) {
    return table_.Find(hash, [&](Id id) {
      const ENode& node = nodes[id];
      bool is_same = node.op_id == op_id && !node.is_dead;
      for (std::size_t i = 0; is_same && i < roots.size(); ++i) is_same = operands[node.first_slot + i] == roots[i];
      return is_same;
    });
  }

  /// The live node that is congruent to this one, in a rebuilt graph.
  Id LiveNodeOf(Id id) {
    if (!nodes[id].is_dead) return id;
    for (Id& operand : ClassesIn(id)) operand = Find(operand);
    const Id* found = Lookup(HashOf(id), nodes[id].op_id, ClassesIn(id));
    return found != nullptr ? *found : id;
  }

  /// What Insert has to know of an operator.
  struct Signature {
    TypeId type_id = 0;
    LeanVector<TypeId> operand_type_ids{};
  };

  /// A new node in a class of its own, or in that of its congruent `twin`. The operands must fit the signature.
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

  /// Whether the nodes of each class fit the fields that read the other.
  [[nodiscard]] REFLIR_INLINE bool MayJoin(Id a, Id b) {
    const Link& one = links_[Find(a)];
    const Link& other = links_[Find(b)];
    return IsSubtype(one.common, other.needs) && IsSubtype(other.common, one.needs);
  }

  /// For nodes that MayJoin. False if they were equal.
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

  /// Merges what the unions have made congruent.
  void Rebuild() {
    while (!is_rebuilt()) {
      // The users of several classes are repaired together, so that they wait for memory together.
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
      for (; repaired_ != end; ++repaired_) first_uses_[merged[repaired_]] = kNone;
      for (const std::uint32_t at : stale_) {
        if (!nodes[uses_[at].user].is_dead) uses_[at].next = Exchange(first_uses_[operands[at]], at);
      }
    }
  }

 private:
  static constexpr std::size_t kBatch = 32;

  /// An entry of the union-find forest. The rest is of a root: see CommonTypeOf and NeededTypeOf.
  struct Link {
    Id parent;
    TypeId common;
    TypeId needs;
  };
  /// A link in the list of a class's uses, which has the position of its operand.
  struct Use {
    Id user;
    std::uint32_t next;
  };

  [[nodiscard]] REFLIR_INLINE bool IsSubtype(TypeId type, TypeId base) const {
    while (type > base) type = parent_type_ids_[type];  // A parent has the lower rank.
    return type == base;
  }
  /// One of the two is a subtype of the other.
  REFLIR_INLINE static void Narrow(TypeId& needs, TypeId other) { needs = std::max(needs, other); }

  [[nodiscard]] REFLIR_INLINE std::uint32_t HashOf(Id id) const { return HashOf(nodes[id].op_id, ClassesIn(id)); }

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

  /// For a batch more.
  REFLIR_INLINE void MakeRoom() {
    if (3 * table_.size() >= 2 * table_.capacity()) Resize();
  }

  REFLIR_NOINLINE void Resize() {
    table_.Reset(std::max(table_.capacity(), std::bit_ceil(2 * live_ + 4 * kBatch)));
    for (Id id = 0; id < nodes.size(); ++id) {
      if (id + kBatch / 2 < nodes.size()) PrefetchEntry(HashOf(id + kBatch / 2));
      if (!nodes[id].is_dead && !nodes[id].is_impure) table_.Add(HashOf(id), id);
    }
  }

  Column<Link> links_;
  Column<std::uint32_t> first_uses_;
  Column<Id> given_;
  Column<Use> uses_;
  LeanVector<TypeId> parent_type_ids_;
  PointerMap<TypeId> type_ids_;
  /// An entry is not removed when its node changes or dies. It then matches nothing, and goes with the next Resize.
  IdTable<> table_;
  std::size_t live_ = 0;
  std::size_t repaired_ = 0;
  Stack<std::uint32_t> stale_;
  Stack<std::pair<Id, std::uint32_t>> changed_;
};

}  // namespace reflir::detail::egraph
