// A graph flattened into numbered entries, children first, for files and drawings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/structure/bottom_up.hpp>

namespace reflir::detail {

struct AllChildren {
  REFLIR_INLINE void operator()(const Object* node, ChildList& children) const { children.AddChildrenOf(node); }
};

/// Numbers the vertices of a graph in post-order. The numbering depends only on the graph, and not on addresses. A
/// container that is used once and holds no other container gets no entry, and is written in place. So in
/// `Call(f, [a, b])` the entries are f = 0, a = 1, b = 2 and the call = 3.
///
/// `Lister` adds a vertex's children to a ChildList.
template <class Lister = AllChildren>
class NodeTable {
 public:
  struct Vertex {
    const Object* node;
    std::uint32_t first_edge;
    /// The number of the entry, or kInPlace. During the traversal it is a state instead: a container starts as kUnused
    /// and becomes kInPlace at its first use, and 0 marks any vertex that needs an entry.
    std::uint32_t id;

    [[nodiscard]] bool in_place() const { return id == kInPlace; }
  };

  /// Gives a vertex's children one by one, in the order of its fields.
  class Cursor {
   public:
    Cursor() = default;
    Cursor(const NodeTable& table, const Vertex& vertex) : table_(&table), edge_(vertex.first_edge) {}
    const Vertex& Next() {
      CheckIndex(edge_, table_->edges_.size(), "a graph's edges");
      return table_->vertices_[table_->edges_[edge_++]];
    }

   private:
    const NodeTable* table_ = nullptr;
    std::size_t edge_ = 0;
  };

  /// `root` may be null, and must outlive the table.
  explicit NodeTable(const Object* root, Lister lister = {}) : lister_(lister) {
    if (root == nullptr) return;
    bottom_up_.Run(root, *this);
    for (Vertex& vertex : vertices_) {
      if (!vertex.in_place()) vertex.id = size_++;
    }
  }

  [[nodiscard]] std::uint32_t size() const { return size_; }

  /// Visits the entries in the order of their ids. The root is last.
  template <class Visit>
  void ForEachEntry(Visit visit) const {
    for (const Vertex& vertex : vertices_) {
      if (!vertex.in_place()) visit(vertex);
    }
  }

  // The policy for BottomUp. A vertex's value is its position in `vertices_`.
  REFLIR_INLINE bool Enter(const Object* node, std::uint32_t& /*position*/, ChildList& children) {
    lister_(node, children);
    return true;
  }

  REFLIR_INLINE void Leave(const Object* node, std::uint32_t& position, LeanSpan<std::uint32_t> children) {
    if (edges_.size() + children.size() >= kUnused) ThrowTooLarge();
    Vertex vertex{node, static_cast<std::uint32_t>(edges_.size()), IsContainer(node) ? kUnused : 0};
    for (const std::uint32_t child : children) {
      edges_.push_back(child);
      Vertex& used = vertices_[child];
      if (used.id != 0) used.id = used.id == kUnused ? kInPlace : 0;
      if (vertex.id != 0 && IsContainer(used.node)) vertex.id = 0;
    }
    position = static_cast<std::uint32_t>(vertices_.size());
    vertices_.push_back(vertex);
  }

 private:
  static constexpr std::uint32_t kUnused = UINT32_MAX - 1;
  static constexpr std::uint32_t kInPlace = UINT32_MAX;

  [[noreturn]] REFLIR_COLD static void ThrowTooLarge() {
    throw ValueError("a graph with ", kUnused, " edges or more cannot be saved or drawn");
  }

  Lister lister_;
  BottomUp<std::uint32_t> bottom_up_;  ///< A member, since it owns the temporaries among the vertices.
  Stack<Vertex> vertices_;
  Stack<std::uint32_t> edges_;
  std::uint32_t size_ = 0;
};

}  // namespace reflir::detail
