// Dominators on numbered vertices.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <reflir/impl/structure/adjacency.hpp>

namespace reflir::detail {

/// Each vertex's immediate dominator, by Lengauer and Tarjan's algorithm with path compression. The root's is itself.
/// The vertices are numbered in the order of a depth-first search, and the first predecessor is the parent in that.
REFLIR_LAZY
LeanVector<std::uint32_t> ImmediateDominators(const Adjacency& predecessors, std::uint32_t count) {
  LeanVector<std::uint32_t> semi(count);
  std::iota(semi.begin(), semi.end(), 0);
  // The vertices that are done form a forest. `least` has the lowest semidominator between each and its `ancestor`.
  LeanVector<std::uint32_t> least = semi;
  LeanVector<std::uint32_t> ancestor(count);
  LeanVector<std::uint32_t> dominator(count);
  // Lists of the vertices that wait for their semidominator, which end with 0.
  LeanVector<std::uint32_t> first_waiting(count);
  LeanVector<std::uint32_t> next_waiting(count);
  LeanVector<std::uint32_t> path;
  const auto lowest_above = [&](std::uint32_t vertex, std::uint32_t first_done) {
    for (std::uint32_t v = vertex; v >= first_done && ancestor[v] >= first_done; v = ancestor[v]) path.push_back(v);
    for (; !path.empty(); path.pop_back()) {
      const std::uint32_t v = path.back();
      if (semi[least[ancestor[v]]] < semi[least[v]]) least[v] = least[ancestor[v]];
      ancestor[v] = ancestor[ancestor[v]];
    }
    return least[vertex];
  };
  for (std::uint32_t v = count; v-- > 1;) {
    for (const std::uint32_t from : predecessors[v]) semi[v] = std::min(semi[v], semi[lowest_above(from, v + 1)]);
    next_waiting[v] = Exchange(first_waiting[semi[v]], v);
    const std::uint32_t parent = ancestor[v] = predecessors[v][0];
    for (std::uint32_t w = Exchange(first_waiting[parent], 0); w != 0; w = next_waiting[w]) {
      const std::uint32_t lowest = lowest_above(w, v);
      dominator[w] = semi[lowest] < semi[w] ? lowest : parent;
    }
  }
  for (std::uint32_t v = 1; v < count; ++v) {
    if (dominator[v] != semi[v]) dominator[v] = dominator[dominator[v]];
  }
  return dominator;
}

}  // namespace reflir::detail
