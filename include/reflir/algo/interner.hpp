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

template <class = void>
class InternTable {
 public:
  ObjectRef Run(const ObjectRef& root) { return RunRewrite(root, Policy{this}); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  struct Policy {
    bool Enter(const Object* node, Outcome& outcome, ChildList& children) const {
      if (self->members_.Find(node) != nullptr) return false;
      // Rebuilding a variable would make it a different one.
      if (node->GetTypeInfo().kind == NodeKind::kVariable || IsSingleton(node)) {
        self->Admit(self->held_.emplace_back(Share(node)));
        return false;
      }
      // A binder is looked up on the way down. On the way up, each in a nest would be compared to the bottom.
      if (ObjectRef found = Binds(node) ? self->FindByContent(node) : nullptr) {
        outcome.Set(node, std::move(found));
        return false;
      }
      children.AddChildrenOf(node);
      return true;
    }
    void Leave(const Object* node, Outcome& outcome, std::span<Outcome> results) const {
      ObjectRef rebuilt = AnyChanged(results) ? Rebuilder<>(results).Copy(node) : Share(node);
      outcome.Set(node, Binds(node) ? self->AddByContent(node, rebuilt) : self->Intern(rebuilt));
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

  static bool Binds(const Object* node) {
    if (Binds(FieldsOf(node->GetTypeInfo()))) return true;
    ChildList children;
    children.AddChildrenOf(node);
    // As a root, an array passes on what its items hand up.
    const bool is_array = BuiltinOf(node) == Builtin::kArray;
    return std::any_of(children.nodes.begin(), children.nodes.end(),
                       [&](const Object* child) { return !(is_array && IsNode(child)) && HasOuterDefinitions(child); });
  }

  /// Equal children are already the same node, so their addresses will do as their hashes. That fails under a binder,
  /// and for children that StructuralKey or FieldTraits made up.
  ObjectRef Intern(const ObjectRef& node) {
    ChildList children;
    std::uint64_t hash = LocalHash<>::Of(node.get(), children);
    std::vector<std::uint64_t> results;
    for (const Object* child : children.nodes) {
      if (members_.Find(child) == nullptr) {
        ObjectRef found = FindByContent(node.get());
        return found.defined() ? found : AddByContent(node.get(), node);
      }
      results.push_back(HashAddress(child));
    }
    HashPolicy<>::Leave(node.get(), hash, results);
    if (ObjectRef found = Find(hash, node.get())) return found;
    return table_.emplace(hash, Admit(node))->second;
  }

  ObjectRef Find(std::uint64_t hash, const Object* node) const {
    for (auto [entry, end] = table_.equal_range(hash); entry != end; ++entry) {
      if (StructuralEqual(entry->second, Share(node))) return entry->second;
    }
    return nullptr;
  }

  /// The first node of a shape waits in shapes_, since telling variables apart takes a walk that is seldom needed.
  ObjectRef FindByContent(const Object* node) {
    const std::uint64_t hash = hasher_(held_.emplace_back(Share(node)).get());
    const auto shape = shapes_.find(hash);
    if (shape == shapes_.end()) return nullptr;
    if (auto& [original, first] = shape->second; first.defined()) {
      table_.emplace(HashMix(hash, variables_(original)), first);
      first = nullptr;
    }
    return Find(HashMix(hash, variables_(node)), node);
  }

  /// `node` is what became of `original`, which FindByContent has not found.
  ObjectRef AddByContent(const Object* original, const ObjectRef& node) {
    const std::uint64_t hash = hasher_(original);
    if (!shapes_.try_emplace(hash, original, node).second) table_.emplace(HashMix(hash, variables_(original)), node);
    return Admit(node);
  }

  const ObjectRef& Admit(const ObjectRef& node) {
    size_ += std::exchange(members_[node.get()], true) ? 0 : 1;
    return node;
  }

  std::unordered_multimap<std::uint64_t, ObjectRef> table_;
  std::unordered_map<std::uint64_t, std::pair<const Object*, ObjectRef>> shapes_;
  PointerMap<bool> members_;
  std::size_t size_ = 0;
  std::vector<ObjectRef> held_;  ///< Whatever else is known by its address.
  RememberingHasher<> hasher_;
  VariableHashes<> variables_;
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
