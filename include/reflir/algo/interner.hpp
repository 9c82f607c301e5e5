// Merging equal subgraphs, within one graph and across several.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/algo/rewrite.hpp>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

template <class = void>
class InternTable {
 public:
  ObjectRef Run(const ObjectRef& root) { return RunRewrite(root, Policy{this}); }
  [[nodiscard]] std::size_t size() const { return table_.size(); }

 private:
  struct Policy {
    bool Enter(const Object* node, Outcome& /*outcome*/, ChildList& children) const {
      if (self->members_.Find(node) != nullptr) return false;
      // Rebuilding a variable would make it a different one.
      if (node->GetTypeInfo().kind == NodeKind::kVariable || IsSingleton(node)) {
        self->Admit(HashAddress(node), Share(node));
        return false;
      }
      children.AddChildrenOf(node);
      return true;
    }
    void Leave(const Object* node, Outcome& outcome, std::span<Outcome> results) const {
      outcome.Set(node, self->Intern(AnyChanged(results) ? Rebuilder<>(results).Copy(node) : Share(node)));
    }

    InternTable* self;
  };

  static bool Binds(const FieldTable& table, int depth = 0) {
    return std::any_of(table.links().begin(), table.links().end(),
                       [&](const FieldInfo& field) { return field.options.definition || Binds(*field.type, depth); });
  }
  static bool Binds(const FieldType& type, int depth) {
    if (type.kind == FieldKind::kStruct) return depth < 4 && Binds(type.fields(), depth + 1);
    return std::any_of(type.parts.begin(), type.parts.end(),
                       [&](const FieldType* part) { return Binds(*part, depth); });
  }

  /// Equal children are already the same node, so their addresses will do, and unlike StructuralHash they tell
  /// variables apart. That fails under a binder, and for children that StructuralKey or FieldTraits made up.
  std::uint64_t HashOf(const ObjectRef& node) {
    if (Binds(FieldsOf(node->GetTypeInfo()))) return FullHash(node);
    ChildList children;
    std::uint64_t hash = LocalHash<>::Of(node.get(), children);
    std::vector<std::uint64_t> results;
    for (const Object* child : children.nodes) {
      if (members_.Find(child) == nullptr) return FullHash(node);
      results.push_back(HashAddress(child));
    }
    HashPolicy<>::Leave(node.get(), hash, results);
    return hash;
  }

  std::uint64_t FullHash(const ObjectRef& node) { return hasher_(hashed_.emplace_back(node).get()); }

  ObjectRef Intern(ObjectRef node) {
    const std::uint64_t hash = HashOf(node);
    for (auto [entry, end] = table_.equal_range(hash); entry != end; ++entry) {
      if (StructuralEqual(entry->second, node)) return entry->second;
    }
    Admit(hash, node);
    return node;
  }

  void Admit(std::uint64_t hash, const ObjectRef& node) {
    table_.emplace(hash, node);
    members_[node.get()] = true;
  }

  std::unordered_multimap<std::uint64_t, ObjectRef> table_;
  PointerMap<bool> members_;
  std::vector<ObjectRef> hashed_;
  RememberingHasher<> hasher_;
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
