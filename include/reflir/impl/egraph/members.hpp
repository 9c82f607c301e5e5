// The nodes of each class at one moment, grouped by their types, and when each last changed.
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
    std::uint32_t op_id;
    std::uint32_t first_slot;  ///< In `operands`.
    std::uint32_t run_end;     ///< Where those of its class and type end.
    std::uint32_t stamp;       ///< The epoch in which it came to its class, or was last touched.
  };

  /// Rebuilds the graph. If that has changed, an epoch begins, and the classes with a change are listed anew.
  void Update(Terms& graph) {
    graph.Rebuild();
    if (is_consistent_ && graph.listed == graph.size() && merged_ == graph.merged.size() && graph.touched.empty())
      return;
    ++epoch;
    // After an exception nothing is known of the lists.
    if (!Exchange(is_consistent_, false)) {
      all.clear();
      operands.clear();
      ranges_.clear();
      graph.listed = 0;
    }
    ranges_.resize(graph.size());
    const std::size_t first_change = changed.size();
    Stack<Member> moving;
    const auto take = [&](Id root, bool has_moved) {
      for (const Member& member : Of(root)) {
        const ENode& node = graph.nodes[member.id];
        if (node.is_dead || node.is_pruned) continue;
        moving.push_back(member).stamp = has_moved || node.is_touched ? epoch : member.stamp;
        if (node.is_touched) graph.nodes[member.id].is_touched = false;
      }
      ranges_[root] = {};
    };
    const auto open = [&](Id id) {
      const Id root = graph.Find(id);
      if (ranges_[root].begin != kNone) {
        take(root, false);
        ranges_[root] = {kNone, 0};
        changed.push_back(root);
      }
    };
    const auto add = [&](Id id) {
      const ENode& node = graph.nodes[id];
      if (!node.is_dead && !node.is_pruned) moving.Emplace(id, node.op_id, 0U, 0U, epoch);
    };
    for (std::size_t at = merged_; at < graph.merged.size(); ++at) {
      open(graph.merged[at]);
      take(graph.merged[at], true);
    }
    for (const Id id : graph.touched) open(id);
    for (const Id id : graph.touched) {
      // One that is no longer pruned was in no list.
      if (graph.nodes[id].is_touched && id < graph.listed) add(id);
      graph.nodes[id].is_touched = false;
    }
    for (Id id = graph.listed; id < graph.size(); ++id) {
      open(id);
      add(id);
    }
    const std::size_t last_change = changed.size();
    if (all.size() > 2 * graph.live_count() + 64) {
      for (Id id = 0; id < graph.listed; ++id) open(id);
      all.clear();
      operands.clear();
    }
    List(graph, moving, {&changed[first_change], changed.size() - first_change});
    changed.PopTo(last_change);
    graph.touched.clear();
    graph.listed = graph.size();
    merged_ = graph.merged.size();
    is_consistent_ = true;
  }

  Stack<Member> all;
  /// The graph's own change with each Rebuild.
  Stack<Id> operands;
  std::uint32_t epoch = 0;
  /// The classes that each epoch has changed, one epoch after the other.
  Stack<Id> changed;

  /// How many ids there were.
  [[nodiscard]] Id size() const { return static_cast<Id>(ranges_.size()); }
  [[nodiscard]] std::uint32_t begin(Id root) const { return ranges_[root].begin; }
  [[nodiscard]] std::uint32_t end(Id root) const { return ranges_[root].end; }
  /// Empty for an id that names no class.
  [[nodiscard]] std::span<const Member> Of(Id root) const {
    return {all.begin() + begin(root), all.begin() + end(root)};
  }

 private:
  struct Range {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
  };

  /// Sorts by counting, first by type and then by class.
  void List(Terms& graph, Stack<Member>& moving, std::span<const Id> roots) {
    LeanVector<std::uint32_t> types(graph.types.size() + 1);
    const bool operands_are_gone = all.empty();
    Stack<Id> owners;
    owners.MakeRoom(moving.size());
    for (Member& member : moving) {
      member.run_end = graph.operators[member.op_id]->type_id;
      ++types[member.run_end + 1];
      ++ranges_[owners.push_back(graph.Find(member.id))].end;
      if (member.stamp != epoch && !operands_are_gone) continue;
      member.first_slot = static_cast<std::uint32_t>(operands.size());
      for (const Id operand : graph.ClassesIn(member.id)) operands.push_back(operand);
    }
    for (std::size_t i = 1; i < types.size(); ++i) types[i] += types[i - 1];
    Stack<std::uint32_t> by_type(moving.size());
    for (std::uint32_t i = 0; i < moving.size(); ++i) by_type[types[moving[i].run_end]++] = i;
    auto next = static_cast<std::uint32_t>(all.size());
    all.Extend(moving.size());
    for (const Id root : roots) next += Exchange(ranges_[root], Range{next, next}).end;
    for (const std::uint32_t i : by_type) all[ranges_[owners[i]].end++] = moving[i];
    for (const Id root : roots) MarkRuns(root);
  }

  /// Until now, `run_end` has held the rank of the type.
  void MarkRuns(Id root) {
    std::uint32_t type = kNone;
    for (std::uint32_t at = end(root), run_end = at; at > begin(root); --at) {
      if (Exchange(type, all[at - 1].run_end) != all[at - 1].run_end) run_end = at;
      all[at - 1].run_end = run_end;
    }
  }

  Stack<Range> ranges_;
  std::size_t merged_ = 0;
  bool is_consistent_ = true;
};

}  // namespace reflir::detail::egraph
