// E-nodes, their classes and congruence closure. It knows nothing of terms.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <reflir/core/error.hpp>
#include <reflir/core/type_info.hpp>
#include <reflir/impl/egraph/proof.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/hash.hpp>
#include <reflir/impl/structure/id_table.hpp>
#include <reflir/impl/structure/stack.hpp>
#include <span>
#include <utility>

namespace reflir::detail::egraph {

struct ENode {
  std::uint32_t outline;
  std::uint32_t scope;  ///< Nodes of different scopes are never congruent.
  std::uint32_t first_slot;
  std::uint32_t arity : 28;
  bool is_dead : 1;    ///< An older node is congruent to it.
  bool is_impure : 1;  ///< It stays alone in its class.
};

/// An operand of an e-node, and a link in the list of its class's uses.
struct Slot {
  Id now;    ///< Its class, as of the last Rebuild.
  Id given;  ///< The node that it was made with, which is older than the user.
  Id user;
  std::uint32_t next_use;
};

/// A class is named by its oldest node. So the oldest nodes make a finite term for each class, whatever cycles it has.
class Classes {
 public:
  /// All its nodes are of the type `common`, and all the fields that read it take the type `needs`.
  struct Fit {
    const TypeInfo* common;
    const TypeInfo* needs;
  };

  explicit Classes(bool explains) : explains(explains) { Resize(); }

  const bool explains;
  Proof proof;
  Stack<ENode> nodes;
  Stack<Slot> all_slots;
  /// Each class that has gone into another, in order.
  Stack<Id> merged;

  [[nodiscard]] Id size() const { return static_cast<Id>(nodes.size()); }
  [[nodiscard]] std::size_t live_count() const { return live_; }
  [[nodiscard]] std::size_t class_count() const { return nodes.size() - merged.size(); }
  /// It grows with every change.
  [[nodiscard]] std::size_t version() const { return nodes.size() + merged.size(); }
  [[nodiscard]] bool is_rebuilt() const { return repaired_ == merged.size(); }
  [[nodiscard]] const Fit& FitOf(Id root) const { return fits_[root]; }
  [[nodiscard]] std::span<Slot> SlotsOf(Id id) const {
    return {all_slots.begin() + nodes[id].first_slot, nodes[id].arity};
  }

  REFLIR_INLINE Id Find(Id id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }

  /// Calls `visit(user)` for each slot of a live node that holds this class.
  template <class Visit>
  void ForEachUse(Id root, Visit visit) const {
    for (std::uint32_t at = uses_[root]; at != kNone; at = all_slots[at].next_use) {
      if (!nodes[all_slots[at].user].is_dead) visit(all_slots[at].user);
    }
  }

  /// A live node that is congruent to this one, or kNone. Until the next Rebuild it may miss one.
  REFLIR_INLINE Id Lookup(std::uint32_t outline, std::uint32_t scope, std::span<const Id> operands) {
    const auto operand = [&](std::size_t i) { return Find(operands[i]); };
    const Id* found = Probe(HashOf(outline, scope, operands.size(), operand), outline, scope, operand);
    return found != nullptr ? *found : kNone;
  }

  /// A new node in a class of its own, or in that of its congruent `twin`. The operands must fit their `needs`.
  Id Insert(ENode node, const TypeInfo& type, std::span<const Id> operands, std::span<const TypeInfo* const> needs,
            Id twin = kNone) {
    constexpr std::size_t kMost = std::size_t{1} << 28;
    if (nodes.size() >= kMost || all_slots.size() + operands.size() >= 4 * kMost || operands.size() >= kMost) {
      throw ValueError("an e-graph cannot hold more nodes");
    }
    MakeRoom();
    nodes.MakeRoom(1), all_slots.MakeRoom(operands.size()), parents_.MakeRoom(1), uses_.MakeRoom(1), fits_.MakeRoom(1);
    const Id id = size();
    if (explains) proof.MakeRoomFor(id), merged.MakeRoom(1);
    node.first_slot = static_cast<std::uint32_t>(all_slots.size());
    node.arity = operands.size() & (kMost - 1);
    node.is_dead = twin != kNone;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const Id root = Find(operands[i]);
      if (needs[i]->depth > fits_[root].needs->depth) fits_[root].needs = needs[i];
      all_slots.Emplace(root, operands[i], id, Exchange(uses_[root], static_cast<std::uint32_t>(all_slots.size())));
    }
    nodes.push_back(node);
    parents_.push_back(id);
    uses_.push_back(kNone);
    const TypeInfo* any = &type;
    while (any->parent != nullptr) any = any->parent;
    fits_.Emplace(&type, any);
    if (twin != kNone) return Union(id, twin, Proof::kCongruence), id;
    ++live_;
    if (!node.is_impure) Enter(id);
    return id;
  }

  /// Whether the nodes of each class fit the fields that read the other.
  [[nodiscard]] bool MayJoin(Id a, Id b) {
    const Fit& one = fits_[Find(a)];
    const Fit& other = fits_[Find(b)];
    return one.common->IsSubtypeOf(*other.needs) && other.common->IsSubtypeOf(*one.needs);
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
    parents_[other] = root;
    Fit& fit = fits_[root];
    while (!fits_[other].common->IsSubtypeOf(*fit.common)) fit.common = fit.common->parent;
    if (fits_[other].needs->depth > fit.needs->depth) fit.needs = fits_[other].needs;
    return true;
  }

  /// Merges what the unions have made congruent.
  void Rebuild() {
    for (; repaired_ < merged.size(); ++repaired_) {
      const Id old = merged[repaired_];
      while (uses_[old] != kNone) {
        const std::uint32_t at = uses_[old];
        Slot& slot = all_slots[at];
        if (!nodes[slot.user].is_dead && slot.now != Find(slot.now)) Repair(slot.user);
        uses_[old] = slot.next_use;
        if (!nodes[slot.user].is_dead) slot.next_use = Exchange(uses_[slot.now], at);
      }
    }
  }

 private:
  template <class Operand>
  REFLIR_INLINE static std::uint32_t HashOf(std::uint32_t outline, std::uint32_t scope, std::size_t arity,
                                            const Operand& operand) {
    std::uint64_t hash = HashMix(0, std::uint64_t{scope} << 32 | outline);
    for (std::size_t i = 0; i < arity; ++i) hash = HashMix(hash, operand(i));
    return static_cast<std::uint32_t>(hash);
  }

  std::uint32_t HashOf(Id id) const {
    const std::span<const Slot> own = SlotsOf(id);
    return HashOf(nodes[id].outline, nodes[id].scope, own.size(), [&](std::size_t i) { return own[i].now; });
  }

  /// The table's entry for such a node, or null.
  template <class Operand>
  REFLIR_INLINE Id* Probe(std::uint32_t hash, std::uint32_t outline, std::uint32_t scope, const Operand& operand) {
    return table_.Find(hash, [&](Id id) {
      const ENode& node = nodes[id];
      bool is_same = node.outline == outline && node.scope == scope && !node.is_dead;
      for (std::size_t i = 0; is_same && i < node.arity; ++i)
        is_same = all_slots[node.first_slot + i].now == operand(i);
      return is_same;
    });
  }

  void Enter(Id id) { table_.Add(HashOf(id), id); }

  void Repair(Id id) {
    MakeRoom();
    const std::span<Slot> own = SlotsOf(id);
    for (Slot& slot : own) slot.now = Find(slot.now);
    if (nodes[id].is_impure) return;
    Id* entry = Probe(HashOf(id), nodes[id].outline, nodes[id].scope, [&](std::size_t i) { return own[i].now; });
    if (entry == nullptr || !MayJoin(id, *entry)) return Enter(id);
    if (*entry == id) return;
    Union(id, *entry, Proof::kCongruence);
    nodes[std::max(id, *entry)].is_dead = true;
    *entry = std::min(id, *entry);
    --live_;
  }

  void MakeRoom() {
    if (3 * table_.size() >= 2 * table_.capacity()) Resize();
  }

  REFLIR_NOINLINE void Resize() {
    table_.Reset(std::max(table_.capacity(), std::bit_ceil(2 * live_ + 64)));
    for (Id id = 0; id < nodes.size(); ++id) {
      if (!nodes[id].is_dead && !nodes[id].is_impure) Enter(id);
    }
  }

  Stack<Id> parents_;
  Stack<std::uint32_t> uses_;  ///< The first slot that holds each class.
  Stack<Fit> fits_;
  /// An entry is not removed when its node changes or dies. It then matches nothing, and goes with the next Resize.
  IdTable<> table_;
  std::size_t live_ = 0;
  std::size_t repaired_ = 0;
};

}  // namespace reflir::detail::egraph
