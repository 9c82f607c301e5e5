// The table behind Interner: one member for each class of equal nodes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/algo/rewrite.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/features.hpp>
#include <reflir/impl/structure/hasher.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/structure/renamer.hpp>
#include <reflir/impl/structure/run_rewrite.hpp>
#include <reflir/impl/structure/variable_hash.hpp>
#include <span>
#include <utility>

namespace reflir::detail {

REFLIR_LAZY
class InternTable {
 public:
  /// To compare terms, impure nodes merge like others, and each vertex that it has been given is remembered.
  enum Purpose : bool { kToMerge, kToCompare };

  explicit InternTable(Purpose purpose = kToMerge) : compares_(purpose == kToCompare) {}

  ObjectRef Run(const ObjectRef& root) {
    binders_.PopTo(0);
    const bool has_old_binders = by_content_.size() != 0;
    reused_binder_ = false;
    if (compares_) held_.push_back(root);
    ObjectRef result = RunRewrite(root, Policy{this});
    if (compares_ || by_content_.size() == 0 || !result.defined()) return result;
    // A binder from an earlier graph may have the variable of one that this graph keeps.
    ObjectRef& given = results_[result.get()];
    if (!given.defined())
      given = has_old_binders && reused_binder_ ? SeparateBinders<Late>(result, root.get()) : result;
    return given;
  }
  [[nodiscard]] std::size_t size() const { return members_.size(); }

 private:
  struct Policy {
    REFLIR_INLINE bool Enter(const Object* node, Outcome& outcome, ChildList& children) const {
      // A member has two owners, as the table is one.
      if (IsShared(node) && self->is_member_.Contains(node)) return false;
      if (const Object* const* known = self->compares_ ? self->members_of_.Find(node) : nullptr) {
        return outcome.Set(node, Share(*known)), false;
      }
      // Rebuilding a variable would make it a different one.
      if (node->GetTypeInfo().kind >= NodeKind::kVariable) return self->Admit(Share(node)), false;
      const std::size_t first = children.nodes.size();
      children.AddChildrenOf(node);
      if (!OpensScope(node, {children.nodes.begin() + first, children.nodes.end()})) return true;
      // A binder is looked up on the way down. On the way up, each in a nest would be compared to the bottom.
      const Object* found = self->FindByContent(node);
      if (found == nullptr) return self->binders_.push_back(node), true;
      self->reused_binder_ = true;
      if (self->compares_) self->members_of_[node] = found;
      outcome.Set(node, Share(found));
      children.nodes.PopTo(first);
      return false;
    }

    REFLIR_INLINE void Leave(const Object* node, Outcome& outcome, std::span<Outcome> results) const {
      ObjectRef rebuilt = AnyChanged(results) ? Rebuilder<Late>(results).Copy(node) : Share(node);
      const bool binds = !self->binders_.empty() && self->binders_.back() == node;
      const Object* original = binds ? self->binders_.Pop() : nullptr;
      const Object* member = nullptr;
      if (!self->compares_ && (self->has_effects_ || Has(node, kMayBeImpure)) && self->HoldsEffect(rebuilt.get())) {
        member = self->InternImpure(std::move(rebuilt));
      } else {
        member = binds ? self->AddByContent(original, std::move(rebuilt)) : self->Intern(std::move(rebuilt));
      }
      // The vertices that FieldTraits made up do not last.
      if (self->compares_) self->members_of_[self->held_.push_back(Share(node)).get()] = member;
      if (member != node) outcome = {Share(member), true};
    }

    InternTable* self;
  };

  /// An open-addressing table of the members by their hashes, of which several may be equal.
  struct Slot {
    std::uint32_t hash;
    std::uint32_t member;  ///< Its position, plus one.
  };

  /// For a node whose children are members. It leaves them in compared_.
  REFLIR_NOINLINE bool HoldsEffect(const Object* node) {
    compared_.nodes.PopTo(0);
    compared_.temporaries.PopTo(0);
    compared_.AddChildrenOf(node);
    const auto holds_one = [&](const Object* child) { return with_effects_.Contains(child); };
    return (has_effects_ && std::any_of(compared_.nodes.begin(), compared_.nodes.end(), holds_one)) || IsImpure(node);
  }

  /// An impure node equals no other. A pure one that holds such nodes equals one with the very same children.
  REFLIR_NOINLINE const Object* InternImpure(ObjectRef node) {
    has_effects_ = true;
    std::uint64_t hash = 0;
    for (const Object* child : compared_.nodes) hash = HashMix(hash, HashAddress(child));
    ChildList others;
    hash = HashMix(hash, LocalHash<Late>::Of(node.get(), others));
    const bool may_merge = !IsImpure(node.get());
    for (auto [at, end] = over_effects_.equal_range(hash); may_merge && at != end; ++at) {
      others.nodes.PopTo(0);
      others.AddChildrenOf(at->second);
      if (std::ranges::equal(others.nodes, compared_.nodes) && EqualNodes(at->second, node.get())) return at->second;
    }
    // It is noted first, so that no member lacks its note if memory runs out.
    const Object* member = held_.push_back(node).get();
    with_effects_.Add(member);
    Admit(std::move(node));
    if (may_merge) over_effects_.emplace(hash, member);
    return member;
  }

  /// Equal children are already the same node, so their addresses will do as their hashes. That fails under a binder,
  /// and for children that StructuralKey or FieldTraits made up.
  REFLIR_INLINE const Object* Intern(ObjectRef node) {
    compared_.nodes.PopTo(0);
    compared_.temporaries.PopTo(0);
    std::uint64_t hash = LocalHash<Late>::Of(node.get(), compared_);
    addresses_.PopTo(0);
    for (const Object* child : compared_.nodes) {
      if (!is_member_.Contains(child)) [[unlikely]] {
        const Object* found = FindByContent(node.get());
        return found != nullptr ? found : AddByContent(node.get(), node);
      }
      addresses_.push_back(reinterpret_cast<std::uintptr_t>(child));
    }
    HashPolicy<Late>::Leave(node.get(), hash, {addresses_.begin(), addresses_.end()});
    if (const Object* found = Find(hash, node.get())) return found;
    const std::uint32_t member = Admit(std::move(node));
    Index(hash, member);
    return members_[member - 1].get();
  }

  REFLIR_INLINE const Object* Find(std::uint64_t hash, const Object* node) const {
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t at = hash & mask; slots_[at].member != 0; at = (at + 1) & mask) {
      if (slots_[at].hash != static_cast<std::uint32_t>(hash)) continue;
      const ObjectRef& member = members_[slots_[at].member - 1];
      if (EqualNodes(member.get(), node)) return member.get();
    }
    return nullptr;
  }

  /// Admit has made room.
  REFLIR_INLINE void Index(std::uint64_t hash, std::uint32_t member) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = hash & mask;
    while (slots_[at].member != 0) at = (at + 1) & mask;
    slots_[at] = {static_cast<std::uint32_t>(hash), member};
  }

  REFLIR_NOINLINE void Grow() {
    if (members_.size() >= UINT32_MAX / 4) throw ValueError("an Interner cannot hold more nodes");
    const LeanVector<Slot> old = std::exchange(slots_, LeanVector<Slot>(4 * slots_.size()));
    for (const Slot& slot : old) {
      if (slot.member != 0) Index(slot.hash, slot.member);
    }
  }

  /// Nodes with one StructuralHash, which may differ in which variable stands where.
  struct Shape {
    /// The first waits here, since telling variables apart takes a walk that is seldom needed.
    const Object* waiting = nullptr;
    LeanVector<std::uint32_t> members;
    /// Those whose variables have no hash. See VariableHashes::Exact.
    LeanVector<std::uint32_t> vague;
  };

  REFLIR_NOINLINE const Object* FindByContent(const Object* node) {
    const std::uint64_t hash = hasher_(held_.push_back(Share(node)).get());
    Shape* const found = by_content_.Find(hash);
    if (found == nullptr) return nullptr;
    Shape& shape = *found;
    if (shape.waiting != nullptr) {
      IndexByContent(hash, shape, variables_.Exact(shape.waiting), shape.members[0]);
      shape.waiting = nullptr;
    }
    const std::optional<std::uint64_t> exact = variables_.Exact(node);
    for (const std::uint32_t member : exact ? shape.vague : shape.members) {
      if (EqualNodes(members_[member - 1].get(), node)) return members_[member - 1].get();
    }
    return exact ? Find(HashMix(hash, *exact), node) : nullptr;
  }

  /// `node` is what became of `original`, which FindByContent has not found.
  REFLIR_NOINLINE const Object* AddByContent(const Object* original, const ObjectRef& node) {
    if (is_member_.Contains(node.get())) return node.get();
    const std::uint64_t hash = hasher_(original);
    Shape& shape = by_content_[hash];
    const bool is_first = shape.members.empty();
    const std::optional<std::uint64_t> exact = is_first ? std::nullopt : variables_.Exact(original);
    // Nothing may fail once it is a member.
    MakeRoom(shape.members);
    if (!is_first && !exact) MakeRoom(shape.vague);
    const std::uint32_t member = Admit(node);
    shape.members.push_back(member);
    if (is_first) {
      shape.waiting = original;
    } else {
      IndexByContent(hash, shape, exact, member);
    }
    return node.get();
  }

  static void MakeRoom(LeanVector<std::uint32_t>& members) { members.MakeRoom(1); }

  void IndexByContent(std::uint64_t hash, Shape& shape, std::optional<std::uint64_t> exact, std::uint32_t member) {
    if (exact) return Index(HashMix(hash, *exact), member);
    shape.vague.push_back(member);
  }

  REFLIR_INLINE std::uint32_t Admit(ObjectRef node) {
    if (2 * members_.size() >= slots_.size()) Grow();
    members_.MakeRoom(1);
    is_member_.Add(node.get());
    members_.push_back(std::move(node));
    return static_cast<std::uint32_t>(members_.size());
  }

  Stack<ObjectRef> members_;
  AddressSet<Late> is_member_;
  LeanVector<Slot> slots_ = LeanVector<Slot>(16);
  LeanMap<std::uint64_t, Shape> by_content_;
  Lazily<LeanVector<ObjectRef>, Late> held_;  ///< Whatever else is known by its address.
  RememberingHasher<Late> hasher_;
  VariableHashes<Late> variables_;
  bool compares_;
  Lazily<PointerMap<const Object*>, Late> members_of_;
  bool reused_binder_ = false;
  Lazily<PointerMap<ObjectRef>, Late> results_;  ///< What Run has given for a member.
  bool has_effects_ = false;
  AddressSet<Late> with_effects_;  ///< The members that are or hold an impure node.
  Lazily<std::unordered_multimap<std::uint64_t, const Object*>, Late> over_effects_;
  Stack<const Object*> binders_;  ///< The open vertices that bind.
  ChildList compared_;
  Stack<std::uint64_t> addresses_;
};

}  // namespace reflir::detail
