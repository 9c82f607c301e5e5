// Records why e-nodes are in one class, for explanation.hpp.
//
// This is the proof forest of Nieuwenhuis and Oliveras. Each union adds one edge between the two e-nodes that were
// found equal, labelled with the reason. A class is thus a tree, and the path between two of its e-nodes is a proof of
// their equality. After a rule `r` turns e-node 0 into 1, and `s` turns 1 into 2, the proof of 2 = 0 is `s` backwards
// and then `r` backwards. Unlike the union-find forest, this one is never compressed.
#pragma once

#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <string>
#include <utility>

namespace reflir::detail::egraph {

/// The index of an e-node. The id of a class is that of its oldest e-node.
using Id = std::uint32_t;
inline constexpr Id kNone = UINT32_MAX;

class ProofForest {
 public:
  // The two built-in reasons: the operands of the e-nodes are equal, or they are alpha-equivalent binders.
  static constexpr std::uint32_t kCongruence = 0;
  static constexpr std::uint32_t kRenaming = 1;

  struct Edge {
    Id from = kNone;
    Id to = kNone;
    std::uint32_t reason = kCongruence;
    bool is_backwards = false;  ///< The reason turns `to` into `from`.

    [[nodiscard]] Edge Reversed() const { return {to, from, reason, !is_backwards}; }
  };

  /// The text of each reason, such as the name of a rule. Edge::reason is an index into this list.
  LeanVector<std::string> reasons{"", "renaming"};

  std::uint32_t AddReason(std::string text) {
    reasons.push_back(std::move(text));
    return static_cast<std::uint32_t>(reasons.size() - 1);
  }

  void MakeRoomFor(Id id) { up_.resize(id + 1); }

  /// Adds an edge which says that `reason` turns `from` into `to`. One end, which is `from` if `moves_from` is set,
  /// becomes the root of its tree by reversing the edges above it, and is then hung under the other end.
  void Link(Id from, Id to, std::uint32_t reason, bool moves_from) {
    Edge edge{from, to, reason};
    for (edge = moves_from ? edge : edge.Reversed(); edge.from != kNone;) {
      edge = Exchange(up_[edge.from], edge).Reversed();
    }
  }

  /// Returns the edges that lead from one e-node to another of its class, with the last edge first.
  [[nodiscard]] LeanVector<Edge> PathBetween(Id from, Id to) const {
    if (from == to) return {};
    LeanVector<Edge> rising = ToRoot(from);
    LeanVector<Edge> path = ToRoot(to);
    for (; !rising.empty() && !path.empty() && rising.back().from == path.back().from; path.pop_back())
      rising.pop_back();
    for (Edge& edge : path) edge = edge.Reversed();
    path.Append(rising.rbegin(), rising.rend());
    return path;
  }

 private:
  [[nodiscard]] LeanVector<Edge> ToRoot(Id id) const {
    LeanVector<Edge> edges;
    for (; up_[id].to != kNone; id = up_[id].to) edges.push_back(up_[id]);
    return edges;
  }

  LeanVector<Edge> up_;  ///< For each e-node, the edge to its parent.
};

}  // namespace reflir::detail::egraph
