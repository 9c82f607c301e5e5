// Which nodes lie on every path from the entry to another.
#pragma once

#include <concepts>
#include <memory>
#include <reflir/impl/node/callback.hpp>
#include <reflir/reflect/declare.hpp>
#include <vector>

namespace reflir {

namespace detail {

/// The part of a DominatorTree that does not depend on its type.
class Dominators {
 public:
  using Add = Callback<void(const ObjectRef&)>;

  /// Without `successors`, the edges are those of fields.
  REFLIR_API Dominators(const ObjectRef& entry, Callback<void(const ObjectRef&, Add)> successors);

  REFLIR_API [[nodiscard]] bool Contains(const ObjectRef& node) const;
  REFLIR_API void ForEachNode(Add add) const;
  REFLIR_API void ForEachChild(const ObjectRef& node, Add add) const;
  REFLIR_API [[nodiscard]] ObjectRef Parent(const ObjectRef& node) const;
  REFLIR_API [[nodiscard]] bool Dominates(const ObjectRef& dominator, const ObjectRef& node) const;

 private:
  template <class>
  struct Tree;
  std::shared_ptr<const Tree<void>> tree_;
};

}  // namespace detail

/// The dominator tree of a graph. A node dominates another if every path from the entry to the other node passes
/// through it.
///
///     const DominatorTree tree(entry, [](const Ref<Block>& block) { return block->successors; });
///     const Ref<Block> parent = tree.ImmediateDominator(last_block);
///
/// The tree keeps its nodes alive, and threads may share it. A query about a node that it does not contain throws a
/// KeyError.
template <class T = Object>
class DominatorTree {
 public:
  /// Builds the tree for the edges from each node to its children. In a dataflow graph, where children are operands, a
  /// node's immediate dominator is where all its uses meet.
  explicit DominatorTree(const ObjectRef& root)
    requires std::same_as<T, Object>
      : tree_(root, {}) {}

  /// Builds the tree of a control-flow graph. `successors(const Ref<T>&)` is called once for each block that the entry
  /// reaches, and returns a range of blocks.
  template <class Successors>
  DominatorTree(const Ref<T>& entry, Successors&& successors)
      : tree_(entry, [&](const ObjectRef& block, detail::Dominators::Add add) {
          const Ref<T> typed = Downcast<T>(block);
          for (const auto& next : successors(typed)) {
            if (!next.defined()) throw ValueError("a successor of a ", block->GetTypeKey(), " is null");
            add(Downcast<T>(next));
          }
        }) {}

  [[nodiscard]] bool contains(const ObjectRef& node) const { return tree_.Contains(node); }

  /// Returns all nodes. The entry is first, and each node comes after its dominators.
  [[nodiscard]] std::vector<Ref<T>> nodes() const {
    std::vector<Ref<T>> all;
    tree_.ForEachNode([&](const ObjectRef& node) { all.push_back(Downcast<T>(node)); });
    return all;
  }

  /// Returns the nearest dominator other than the node itself, or null for the entry.
  [[nodiscard]] Ref<T> ImmediateDominator(const ObjectRef& node) const { return Downcast<T>(tree_.Parent(node)); }

  /// Returns the nodes whose immediate dominator is `node`.
  [[nodiscard]] std::vector<Ref<T>> Children(const ObjectRef& node) const {
    std::vector<Ref<T>> children;
    tree_.ForEachChild(node, [&](const ObjectRef& child) { children.push_back(Downcast<T>(child)); });
    return children;
  }

  /// Whether `dominator` dominates `node`, in constant time. Each node dominates itself.
  [[nodiscard]] bool Dominates(const ObjectRef& dominator, const ObjectRef& node) const {
    return tree_.Dominates(dominator, node);
  }

 private:
  detail::Dominators tree_;
};

template <class T>
DominatorTree(const Ref<T>&) -> DominatorTree<Object>;
template <class T, class Successors>
DominatorTree(const Ref<T>&, Successors&&) -> DominatorTree<T>;

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/dominators.ipp>
#endif
