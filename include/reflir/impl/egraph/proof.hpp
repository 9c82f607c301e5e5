// Why nodes are in one class: a forest with an edge for each union.
#pragma once

#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <string>
#include <utility>

namespace reflir::detail::egraph {

/// The position of an e-node.
using Id = std::uint32_t;
inline constexpr Id kNone = UINT32_MAX;

class ProofForest {
 public:
  static constexpr std::uint32_t kCongruence = 0;
  static constexpr std::uint32_t kRenaming = 1;

  struct Edge {
    Id from = kNone;
    Id to = kNone;
    std::uint32_t reason = kCongruence;
    bool is_backwards = false;

    [[nodiscard]] Edge Reversed() const { return {to, from, reason, !is_backwards}; }
  };

  LeanVector<std::string> reasons{"", "renaming"};

  std::uint32_t AddReason(std::string text) {
    reasons.push_back(std::move(text));
    return static_cast<std::uint32_t>(reasons.size() - 1);
  }

  void MakeRoomFor(Id id) { up_.resize(id + 1); }

  /// The reason turns `from` into `to`. The tree of one of them is hung under the other.
  void Link(Id from, Id to, std::uint32_t reason, bool moves_from) {
    Edge edge{from, to, reason};
    for (edge = moves_from ? edge : edge.Reversed(); edge.from != kNone;) {
      edge = Exchange(up_[edge.from], edge).Reversed();
    }
  }

  /// For nodes of one class. The last edge comes first.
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

  LeanVector<Edge> up_;
};

}  // namespace reflir::detail::egraph
