// The nodes of each class at one moment, grouped by their types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/egraph/terms.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <span>

namespace reflir::detail::egraph {

class Members {
 public:
  struct Member {
    Id id;
    std::uint32_t outline;
    std::uint32_t first_slot;
    std::uint32_t run_end;  ///< Where those of its class and type end.
  };

  /// Rebuilds the graph, and lists it anew if it has changed.
  void Update(Terms& graph) {
    graph.Rebuild();
    if (version_ == graph.version()) return;
    version_ = 0;
    LeanVector<std::uint32_t> types(graph.outlines.size() + 1);
    const auto type_of = [&](Id id) { return graph.outlines[graph.nodes[id].outline]->type_rank; };
    starts_.assign(graph.size() + 1, 0);
    for (Id id = 0; id < graph.size(); ++id) {
      if (!graph.nodes[id].is_dead) ++types[type_of(id)], ++starts_[graph.Find(id)];
    }
    for (std::size_t i = 1; i < types.size(); ++i) types[i] += types[i - 1];
    for (std::size_t i = 1; i < starts_.size(); ++i) starts_[i] += starts_[i - 1];
    LeanVector<Id> by_type(graph.live_count());
    for (Id id = graph.size(); id-- > 0;) {
      if (!graph.nodes[id].is_dead) by_type[--types[type_of(id)]] = id;
    }
    all.PopTo(0);
    all.Extend(by_type.size());
    for (auto id = by_type.rbegin(); id != by_type.rend(); ++id) {
      all[--starts_[graph.Find(*id)]] = {*id, graph.nodes[*id].outline, graph.nodes[*id].first_slot, type_of(*id)};
    }
    for (Id root = 0; root < graph.size(); ++root) MarkRuns(root);
    version_ = graph.version();
  }

  Stack<Member> all;

  /// How many ids there were.
  [[nodiscard]] Id size() const { return static_cast<Id>(starts_.size() - 1); }
  [[nodiscard]] std::uint32_t begin(Id root) const { return starts_[root]; }
  [[nodiscard]] std::uint32_t end(Id root) const { return starts_[root + 1]; }
  /// Empty for an id that names no class.
  [[nodiscard]] std::span<const Member> Of(Id root) const {
    return {all.begin() + begin(root), all.begin() + end(root)};
  }

 private:
  /// Until now, `run_end` has held the rank of the type.
  void MarkRuns(Id root) {
    std::uint32_t type = kNone;
    for (std::uint32_t at = end(root), run_end = at; at > begin(root); --at) {
      if (Exchange(type, all[at - 1].run_end) != all[at - 1].run_end) run_end = at;
      all[at - 1].run_end = run_end;
    }
  }

  LeanVector<std::uint32_t> starts_{0};
  std::size_t version_ = 0;
};

}  // namespace reflir::detail::egraph
