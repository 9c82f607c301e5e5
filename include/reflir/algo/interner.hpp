// Merging equal subgraphs, within one graph and across several.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/algo/detail/variable_hash.hpp>
#include <reflir/algo/rewrite.hpp>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

template <class Late = void>
class InternTable {
 public:
  ObjectRef Run(const ObjectRef& root) {
    binders_.PopTo(0);
    return RunRewrite(root, Policy{this});
  }
  [[nodiscard]] std::size_t size() const { return members_.size(); }

 private:
  struct Policy {
    REFLIR_INLINE bool Enter(const Object* node, Outcome& outcome, ChildList& children) const {
      // A member has two owners, as the table is one.
      if (IsShared(node) && self->is_member_.Contains(node)) return false;
      // Rebuilding a variable would make it a different one.
      if (node->GetTypeInfo().kind >= NodeKind::kVariable) return self->Admit(Share(node)), false;
      const std::size_t first = children.nodes.size();
      children.AddChildrenOf(node);
      if (!self->Binds(node, {children.nodes.begin() + first, children.nodes.end()})) return true;
      // A binder is looked up on the way down. On the way up, each in a nest would be compared to the bottom.
      const Object* found = self->FindByContent(node);
      if (found == nullptr) return self->binders_.Push(node), true;
      outcome.Set(node, Share(found));
      children.nodes.PopTo(first);
      return false;
    }

    REFLIR_INLINE void Leave(const Object* node, Outcome& outcome, std::span<Outcome> results) const {
      ObjectRef rebuilt = AnyChanged(results) ? Rebuilder<Late>(results).Copy(node) : Share(node);
      const bool binds = !self->binders_.empty() && self->binders_.back() == node;
      const Object* member =
          binds ? self->AddByContent(self->binders_.Pop(), std::move(rebuilt)) : self->Intern(std::move(rebuilt));
      if (member != node) outcome = {Share(member), true};
    }

    InternTable* self;
  };

  /// An open-addressing table of the members by their hashes, of which several may be equal.
  struct Slot {
    std::uint32_t hash;
    std::uint32_t member;  ///< Its position, plus one.
  };

  static bool Defines(const FieldTable& table, int depth = 0) {
    return std::any_of(table.links().begin(), table.links().end(),
                       [&](const FieldInfo& field) { return field.options.definition || Defines(*field.type, depth); });
  }
  static bool Defines(const FieldType& type, int depth) {
    if (type.kind == FieldKind::kStruct) return depth < 4 && Defines(type.fields(), depth + 1);
    return std::any_of(type.parts.begin(), type.parts.end(),
                       [&](const FieldType* part) { return Defines(*part, depth); });
  }

  REFLIR_INLINE bool Binds(const Object* node, std::span<const Object* const> children) {
    const TypeInfo& type = node->GetTypeInfo();
    if (&type != plain_type_) {
      if (type.builtin == Builtin::kNone && DefinesCached(type)) return true;
      plain_type_ = &type;
    }
    for (const Object* child : children) {
      // As a root, an array passes on what its items hand up.
      if (HasOuterDefinitions(child) && (type.builtin != Builtin::kArray || !IsNode(child))) return true;
    }
    return false;
  }

  bool DefinesCached(const TypeInfo& type) {
    if (const bool* known = defines_.Find(&type)) return *known;
    return defines_[&type] = Defines(FieldsOf(type));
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
      addresses_.Push(reinterpret_cast<std::uintptr_t>(child));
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
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(4 * slots_.size()));
    for (const Slot& slot : old) {
      if (slot.member != 0) Index(slot.hash, slot.member);
    }
  }

  /// The first node of a shape waits in shapes_, since telling variables apart takes a walk that is seldom needed.
  REFLIR_NOINLINE const Object* FindByContent(const Object* node) {
    const std::uint64_t hash = hasher_(held_.emplace_back(Share(node)).get());
    const auto shape = shapes_.find(hash);
    if (shape == shapes_.end()) return nullptr;
    if (auto& [original, member] = shape->second; member != 0) {
      const std::uint64_t whole = HashMix(hash, variables_(original));
      Index(whole, std::exchange(member, 0));
    }
    return Find(HashMix(hash, variables_(node)), node);
  }

  /// `node` is what became of `original`, which FindByContent has not found.
  REFLIR_NOINLINE const Object* AddByContent(const Object* original, const ObjectRef& node) {
    if (is_member_.Contains(node.get())) return node.get();
    const std::uint64_t hash = hasher_(original);
    const std::uint32_t member = Admit(node);
    if (!shapes_.try_emplace(hash, original, member).second) Index(HashMix(hash, variables_(original)), member);
    return node.get();
  }

  REFLIR_INLINE std::uint32_t Admit(ObjectRef node) {
    if (2 * members_.size() >= slots_.size()) Grow();
    members_.Reserve(1);
    is_member_.Add(node.get());
    members_.Push(std::move(node));
    return static_cast<std::uint32_t>(members_.size());
  }

  Stack<ObjectRef> members_;
  AddressSet<Late> is_member_;
  std::vector<Slot> slots_ = std::vector<Slot>(16);
  Lazily<std::unordered_map<std::uint64_t, std::pair<const Object*, std::uint32_t>>, Late> shapes_;
  Lazily<std::vector<ObjectRef>, Late> held_;  ///< Whatever else is known by its address.
  RememberingHasher<Late> hasher_;
  VariableHashes<Late> variables_;
  Lazily<PointerMap<bool>, Late> defines_;  ///< By type.
  const TypeInfo* plain_type_ = nullptr;
  Stack<const Object*> binders_;  ///< The open vertices that bind.
  ChildList compared_;
  Stack<std::uint64_t> addresses_;
};

}  // namespace detail

/// Gives graphs in which StructuralEqual nodes are the same node. The first one met is kept, with its ignored
/// fields. Distinct variables are never merged. It keeps every node alive until it is destroyed, and is not
/// for use from several threads at once.
class Interner {
 public:
  template <class T>
  [[nodiscard]] Ref<T> operator()(const Ref<T>& root) {
    return Downcast<T>(table_.Run(root));
  }

  /// The number of distinct nodes and containers held.
  [[nodiscard]] std::size_t size() const { return table_.size(); }

 private:
  detail::InternTable<> table_;
};

}  // namespace reflir
