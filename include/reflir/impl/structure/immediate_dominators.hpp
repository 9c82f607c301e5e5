// The Lengauer-Tarjan algorithm for immediate dominators, on numbered vertices.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <reflir/impl/structure/adjacency.hpp>

namespace reflir::detail {

/// Returns each vertex's immediate dominator, and 0 for the root. This is the simple version of the algorithm, with
/// path compression but no balancing. The vertices must be numbered in depth-first preorder, and the first predecessor
/// of each must be its parent in that search.
///
/// The semidominator of `v` is the lowest vertex from which a path reaches `v` through higher vertices than `v` alone.
/// The main loop finds these from the last vertex to the first, and derives the dominators from them. With the edges
/// 0-1, 1-2, 0-3 and 3-2, the parent of vertex 2 is 1, but the path through 3 makes 0 its semidominator and its
/// dominator.
REFLIR_LAZY
LeanVector<std::uint32_t> ImmediateDominators(const Adjacency& predecessors, std::uint32_t count) {
  LeanVector<std::uint32_t> semi(count);
  std::iota(semi.begin(), semi.end(), 0);
  // The finished vertices form a forest, linked by `ancestor`. `least[v]` is the vertex with the lowest semidominator
  // on the path from `v` up to `ancestor[v]`.
  LeanVector<std::uint32_t> least = semi;
  LeanVector<std::uint32_t> ancestor(count);
  LeanVector<std::uint32_t> dominator(count);
  // The buckets: for each vertex, a linked list of the vertices whose semidominator it is. A list ends with 0.
  LeanVector<std::uint32_t> first_waiting(count);
  LeanVector<std::uint32_t> next_waiting(count);
  LeanVector<std::uint32_t> path;
  // The algorithm's EVAL. The vertices from `first_done` on are in the forest.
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
  // Where the dominator is not the semidominator, the loop above has stored a vertex with the same dominator.
  for (std::uint32_t v = 1; v < count; ++v) {
    if (dominator[v] != semi[v]) dominator[v] = dominator[dominator[v]];
  }
  return dominator;
}

}  // namespace reflir::detail
