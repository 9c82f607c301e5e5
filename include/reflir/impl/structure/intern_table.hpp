// The table behind Interner: one member for each class of equal nodes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/algo/rewrite.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/features.hpp>
#include <reflir/impl/structure/hasher.hpp>
#include <reflir/impl/structure/id_table.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/structure/renamer.hpp>
#include <reflir/impl/structure/run_rewrite.hpp>
#include <reflir/impl/structure/variable_hash.hpp>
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
        outcome.Set(node, Share(*known));
        return false;
      }
      // Rebuilding a variable would make it a different one.
      if (node->GetTypeInfo().kind >= NodeKind::kVariable) {
        self->AddMember(Share(node));
        return false;
      }
      const std::size_t first = children.nodes.size();
      children.AddChildrenOf(node);
      if (!OpensScope(node, {children.nodes.begin() + first, children.nodes.end()})) return true;
      // A binder is looked up on the way down. On the way up, each in a nest would be compared to the bottom.
      const Object* found = self->FindByContent(node);
      if (found == nullptr) {
        self->binders_.push_back(node);
        return true;
      }
      self->reused_binder_ = true;
      if (self->compares_) self->members_of_[node] = found;
      outcome.Set(node, Share(found));
      children.nodes.PopTo(first);
      return false;
    }

    REFLIR_INLINE void Leave(const Object* node, Outcome& outcome, LeanSpan<Outcome> results) const {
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

  /// For a node whose children are members. It leaves them in compared_.
  REFLIR_NOINLINE bool HoldsEffect(const Object* node) {
    compared_.nodes.PopTo(0);
    compared_.temporaries.PopTo(0);
    compared_.AddChildrenOf(node);
    const auto holds_one = [&](const Object* child) { return with_effects_.Contains(child); };
    return (has_effects_ && AnyOf(compared_.nodes, holds_one)) || IsImpure(node);
  }

  /// An impure node equals no other. A pure one that holds such nodes equals one with the very same children.
  REFLIR_NOINLINE const Object* InternImpure(ObjectRef node) {
    has_effects_ = true;
    std::uint64_t hash = 0;
    for (const Object* child : compared_.nodes) hash = HashMix(hash, HashAddress(child));
    ChildList others;
    hash = HashMix(hash, LocalHash<Late>::Of(node.get(), others));
    const bool may_merge = !IsImpure(node.get());
    const auto is_same = [&](std::uint32_t member) {
      others.nodes.PopTo(0);
      others.AddChildrenOf(members_[member].get());
      return SameItems(others.nodes, compared_.nodes) && EqualNodes(members_[member].get(), node.get());
    };
    if (const std::uint32_t* found = may_merge ? over_effects_.Find(hash, is_same) : nullptr)
      return members_[*found].get();
    over_effects_.MakeRoom();
    // It is noted first, so that no member lacks its note if memory runs out.
    const Object* member = held_.push_back(node).get();
    with_effects_.Add(member);
    const std::uint32_t position = AddMember(std::move(node));
    if (may_merge) over_effects_.Add(hash, position);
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
    const std::uint32_t member = AddMember(std::move(node));
    by_hash_.Add(hash, member);
    return members_[member].get();
  }

  REFLIR_INLINE const Object* Find(std::uint64_t hash, const Object* node) const {
    const std::uint32_t* found =
        by_hash_.Find(hash, [&](std::uint32_t member) { return EqualNodes(members_[member].get(), node); });
    return found != nullptr ? members_[*found].get() : nullptr;
  }

  /// Nodes with one StructuralHash, which may differ in which variable stands where.
  struct Shape {
    std::uint64_t hash;
    /// The first waits here, since telling variables apart takes a walk that is seldom needed.
    const Object* unindexed = nullptr;
    LeanVector<std::uint32_t> members{};
    /// Those whose variables have no hash. See VariableHashes::Exact.
    LeanVector<std::uint32_t> without_exact_hash{};
  };

  [[nodiscard]] Shape* ShapeWith(std::uint64_t hash) const {
    const std::uint32_t* id = by_content_.Find(hash, [&](std::uint32_t one) { return shapes_[one].hash == hash; });
    return id != nullptr ? &shapes_[*id] : nullptr;
  }

  REFLIR_NOINLINE const Object* FindByContent(const Object* node) {
    const std::uint64_t hash = hasher_(held_.push_back(Share(node)).get());
    Shape* const found = ShapeWith(hash);
    if (found == nullptr) return nullptr;
    Shape& shape = *found;
    if (shape.unindexed != nullptr) {
      by_hash_.MakeRoom();
      IndexByContent(hash, shape, variables_.Exact(shape.unindexed), shape.members[0]);
      shape.unindexed = nullptr;
    }
    const std::optional<std::uint64_t> exact = variables_.Exact(node);
    for (const std::uint32_t member : exact ? shape.without_exact_hash : shape.members) {
      if (EqualNodes(members_[member].get(), node)) return members_[member].get();
    }
    return exact ? Find(HashMix(hash, *exact), node) : nullptr;
  }

  /// `node` is what became of `original`, which FindByContent has not found.
  REFLIR_NOINLINE const Object* AddByContent(const Object* original, const ObjectRef& node) {
    if (is_member_.Contains(node.get())) return node.get();
    const std::uint64_t hash = hasher_(original);
    if (ShapeWith(hash) == nullptr) {
      by_content_.MakeRoom();
      shapes_.push_back({hash});
      by_content_.Add(hash, static_cast<std::uint32_t>(shapes_.size() - 1));
    }
    Shape& shape = *ShapeWith(hash);
    const bool is_first = shape.members.empty();
    const std::optional<std::uint64_t> exact = is_first ? std::nullopt : variables_.Exact(original);
    // Nothing may fail once it is a member.
    shape.members.MakeRoom(1);
    if (!is_first && !exact) shape.without_exact_hash.MakeRoom(1);
    const std::uint32_t member = AddMember(node);
    shape.members.push_back(member);
    if (is_first) {
      shape.unindexed = original;
    } else {
      IndexByContent(hash, shape, exact, member);
    }
    return node.get();
  }

  void IndexByContent(std::uint64_t hash, Shape& shape, std::optional<std::uint64_t> exact, std::uint32_t member) {
    if (exact) return by_hash_.Add(HashMix(hash, *exact), member);
    shape.without_exact_hash.push_back(member);
  }

  REFLIR_INLINE std::uint32_t AddMember(ObjectRef node) {
    if (members_.size() >= UINT32_MAX / 4) throw ValueError("an Interner cannot hold more nodes");
    by_hash_.MakeRoom();
    members_.MakeRoom(1);
    is_member_.Add(node.get());
    members_.push_back(std::move(node));
    return static_cast<std::uint32_t>(members_.size() - 1);
  }

  Stack<ObjectRef> members_;
  AddressSet<Late> is_member_;
  IdTable<> by_hash_;
  LeanVector<Shape> shapes_;
  IdTable<> by_content_;
  Lazily<LeanVector<ObjectRef>, Late> held_;  ///< Whatever else is known by its address.
  RememberingHasher<Late> hasher_;
  VariableHashes<Late> variables_;
  bool compares_;
  Lazily<PointerMap<const Object*>, Late> members_of_;
  bool reused_binder_ = false;
  Lazily<PointerMap<ObjectRef>, Late> results_;  ///< What Run has given for a member.
  bool has_effects_ = false;
  AddressSet<Late> with_effects_;  ///< The members that are or hold an impure node.
  IdTable<> over_effects_;
  Stack<const Object*> binders_;  ///< The open vertices that bind.
  ChildList compared_;
  Stack<std::uint64_t> addresses_;
};

}  // namespace reflir::detail
