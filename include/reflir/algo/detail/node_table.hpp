// A graph flattened into numbered entries, children first, for files and drawings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/algo/detail/fold.hpp>
#include <span>
#include <vector>

namespace reflir::detail {

/// The numbering depends only on the graph. A container that is used once and holds no other gets no entry, and is
/// written in place.
class NodeTable {
 public:
  struct Vertex {
    const Object* node;
    std::size_t first_edge;
    std::uint32_t id;
    std::uint8_t uses;  ///< Stops counting at 2.
    bool in_place;
  };

  /// Gives a vertex's children one by one, in the order of its fields.
  class Cursor {
   public:
    Cursor() = default;
    Cursor(const NodeTable& table, const Vertex& vertex) : table_(&table), edge_(vertex.first_edge) {}
    const Vertex& Next() { return table_->vertices_[table_->edges_.at(edge_++)]; }

   private:
    const NodeTable* table_ = nullptr;
    std::size_t edge_ = 0;
  };

  /// `root` may be null, and must outlive the table.
  explicit NodeTable(const Object* root) {
    if (root == nullptr) return;
    fold_.Run(root, *this);
    for (Vertex& vertex : vertices_) {
      vertex.in_place = vertex.in_place && vertex.uses == 1;
      if (!vertex.in_place) vertex.id = size_++;
    }
  }

  [[nodiscard]] std::uint32_t size() const { return size_; }

  /// In the order of their ids. The root is last.
  template <class Visit>
  void ForEachEntry(Visit visit) const {
    for (const Vertex& vertex : vertices_) {
      if (!vertex.in_place) visit(vertex);
    }
  }

  static bool Enter(const Object* node, std::uint32_t& /*position*/, ChildList& children) {
    children.AddChildrenOf(node);
    return true;
  }

  void Leave(const Object* node, std::uint32_t& position, std::span<std::uint32_t> children) {
    Vertex vertex{node, edges_.size(), 0, 0, IsContainer(node)};
    for (const std::uint32_t child : children) {
      edges_.push_back(child);
      if (vertices_[child].uses < 2) ++vertices_[child].uses;
      vertex.in_place = vertex.in_place && !IsContainer(vertices_[child].node);
    }
    position = static_cast<std::uint32_t>(vertices_.size());
    vertices_.push_back(vertex);
  }

 private:
  Fold<std::uint32_t> fold_;  ///< Kept for its temporaries.
  std::vector<Vertex> vertices_;
  std::vector<std::uint32_t> edges_;
  std::uint32_t size_ = 0;
};

}  // namespace reflir::detail
