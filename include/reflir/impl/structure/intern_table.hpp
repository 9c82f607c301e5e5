// Hash-consing: the table behind Interner, which holds one representative of each class of equal nodes.
#pragma once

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

/// The representatives are called members. Run rebuilds a graph bottom-up, and replaces each vertex by the member that
/// equals it, or makes the vertex a member if there is none. For `(a + 1) * (a + 1)`, in which only `a` is shared:
///
///     Vertex          What happens
///     a               A variable equals only itself, and becomes a member as it is.
///     1, a + 1        Neither is found, so both become members.
///     second 1        It is found, and replaced by the first.
///     second a + 1    It is rebuilt with the first `1`, found, and replaced by the first sum.
///     the product     It is rebuilt with the first sum as both operands, and becomes a member.
///
/// There are three ways to find a member:
///
/// - Intern is the usual one. The children are members already, so it hashes their addresses.
/// - FindByContent is for binders, since `fn x => x` equals `fn y => y` although their children differ. It goes by the
///   StructuralHash of the whole term, and tells terms with the same one apart by VariableHashes.
/// - InternImpure is for terms with effects, where equal children are not enough: they must be the very same nodes.
REFLIR_LAZY
class InternTable {
 public:
  /// kToMerge is for Interner. kToCompare is for a caller that only wants to know whether terms are equal: impure nodes
  /// then merge like any others, and the table remembers the member of every vertex that it has been given.
  enum Purpose : bool { kToMerge, kToCompare };

  explicit InternTable(Purpose purpose = kToMerge) : compares_(purpose == kToCompare) {}

  ObjectRef Run(const ObjectRef& root) {
    binders_.PopTo(0);
    const bool has_old_binders = by_content_.size() != 0;
    reused_binder_ = false;
    if (compares_) held_.push_back(root);
    ObjectRef result = RunRewrite(root, Policy{this});
    if (compares_ || by_content_.size() == 0 || !result.defined()) return result;
    // A binder that was taken from an earlier graph may bind the same variable as another binder in this graph.
    ObjectRef& given = results_[result.get()];
    if (!given.defined())
      given = has_old_binders && reused_binder_ ? SeparateBinders<Late>(result, root.get()) : result;
    return given;
  }
  [[nodiscard]] std::size_t size() const { return members_.size(); }

 private:
  struct Policy {
    REFLIR_INLINE bool Enter(const Object* node, Outcome& outcome, ChildList& children) const {
      // The table owns each member, so a vertex with a single owner cannot be one.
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
      // A binder is looked up on the way down. On the way up, each of a chain of nested binders would be compared all
      // the way to the leaves, which is quadratic.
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
      // The vertex is held, since it may be a temporary whose address would be reused.
      if (self->compares_) self->members_of_[self->held_.push_back(Share(node)).get()] = member;
      if (member != node) outcome = {Share(member), true};
    }

    InternTable* self;
  };

  /// Whether the node is impure or contains an impure node. Its children must be members, and are left in `compared_`.
  REFLIR_NOINLINE bool HoldsEffect(const Object* node) {
    compared_.nodes.PopTo(0);
    compared_.temporaries.PopTo(0);
    compared_.AddChildrenOf(node);
    const auto holds_one = [&](const Object* child) { return with_effects_.Contains(child); };
    return (has_effects_ && AnyOf(compared_.nodes, holds_one)) || IsImpure(node);
  }

  /// Interns a node for which HoldsEffect has just returned true. An impure node equals no other. A pure node that
  /// contains impure ones equals only a node with the very same children.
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
    // The node goes into `with_effects_` first, so that no member is missing there if memory runs out.
    const Object* member = held_.push_back(node).get();
    with_effects_.Add(member);
    const std::uint32_t position = AddMember(std::move(node));
    if (may_merge) over_effects_.Add(hash, position);
    return member;
  }

  /// Returns the member that equals a node without effects. Equal children are already the same node, so their
  /// addresses serve as their hashes. That does not hold for a binder, or for children that are temporaries from
  /// StructuralKey or FieldTraits, so those go by content.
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

  /// The members that were added by content and have one StructuralHash. They may differ in which variable appears
  /// where.
  struct Shape {
    std::uint64_t hash;
    /// The original of the first member, until a look-up needs it in `by_hash_`. Hashing its variables takes a walk,
    /// and most shapes are never looked up again.
    const Object* unindexed = nullptr;
    LeanVector<std::uint32_t> members{};
    /// The members for which VariableHashes::Exact gave no hash. They are searched one by one.
    LeanVector<std::uint32_t> without_exact_hash{};
  };

  [[nodiscard]] Shape* ShapeWith(std::uint64_t hash) const {
    const std::uint32_t* id = by_content_.Find(hash, [&](std::uint32_t one) { return shapes_[one].hash == hash; });
    return id != nullptr ? &shapes_[*id] : nullptr;
  }

  /// Returns the member that equals the node, or null. The node's children need not be members.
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

  /// Makes `node` a member. It is the rebuilt form of `original`, for which FindByContent has found nothing.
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
    // Allocate first, since nothing may fail once the node is a member.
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

  /// Returns the new member's index. It also makes room in `by_hash_`, so that the caller's Add cannot fail.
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
  IdTable<> by_hash_;  ///< Indices into `members_`.
  LeanVector<Shape> shapes_;
  IdTable<> by_content_;                      ///< Indices into `shapes_`, by StructuralHash.
  Lazily<LeanVector<ObjectRef>, Late> held_;  ///< Keeps alive the other vertices that a table knows by address.
  RememberingHasher<Late> hasher_;
  VariableHashes<Late> variables_;
  bool compares_;
  Lazily<PointerMap<const Object*>, Late> members_of_;  ///< With kToCompare, the member of each vertex so far.
  bool reused_binder_ = false;                          ///< Whether this Run has replaced a binder by a member.
  Lazily<PointerMap<ObjectRef>, Late> results_;  ///< What Run has returned for each member, after SeparateBinders.
  bool has_effects_ = false;
  AddressSet<Late> with_effects_;  ///< The members that are impure or contain an impure node.
  IdTable<> over_effects_;         ///< The pure ones among those, as indices into `members_`.
  Stack<const Object*> binders_;   ///< The binders that have been entered but not left.
  ChildList compared_;             ///< Scratch space: the children of the node that is being looked up.
  Stack<std::uint64_t> addresses_;
};

}  // namespace reflir::detail
