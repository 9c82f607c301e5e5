// A snapshot of the e-nodes of each class, grouped by type, with the time at which each last changed.
//
// Classes does not keep the members of a class together, so searches and extraction read this snapshot. It stays as it
// is while rules add e-nodes and merge classes, which is why all rules of an iteration see the same graph.
//
// Each class has one range of `all`, in which the members of one type form a run. A search for a type skips other runs
// in one step. For example, a class with two additions and a multiplication may have this range:
//
//     Index in `all`   4     5     6
//     Type             Add   Add   Mul
//     run_end          6     6     7
//
// Each Update that finds a change starts a new epoch. It lists only the changed classes again, at the end of `all`, and
// stamps their new or changed members with the epoch. Their old ranges become garbage, which is dropped once `all` is
// about twice as large as the graph.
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
    std::uint32_t first_slot;  ///< The index of its first operand in Members::operands.
    std::uint32_t run_end;     ///< The index in `all` after the last member of the same class and type.
    std::uint32_t stamp;       ///< The epoch in which the e-node joined its class, or was last touched.
  };

  /// Rebuilds the graph and brings the snapshot up to date. If the graph has changed, a new epoch begins.
  void Update(Terms& graph) {
    graph.Rebuild();
    if (is_consistent_ && graph.listed == graph.size() && merged_ == graph.merged.size() && graph.touched.empty())
      return;
    ++epoch;
    // If an exception ended the last Update, the lists cannot be trusted, so everything is listed again.
    if (!Exchange(is_consistent_, false)) {
      all.clear();
      operands.clear();
      ranges_.clear();
      graph.listed = 0;
    }
    ranges_.resize(graph.size());
    const std::size_t first_change = changed.size();
    Stack<Member> moving;
    // Moves the live members of a class from its old range to `moving`, the members that are to be listed again.
    const auto take = [&](Id root, bool has_moved) {
      for (const Member& member : Of(root)) {
        const ENode& node = graph.nodes[member.id];
        if (node.is_dead || node.is_pruned) continue;
        moving.push_back(member).stamp = has_moved || node.is_touched ? epoch : member.stamp;
        if (node.is_touched) graph.nodes[member.id].is_touched = false;
      }
      ranges_[root] = {};
    };
    // Marks the class of an e-node as changed, once. Until List runs, its range begins with kNone.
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
      // An e-node that `take` has not seen was in no range, as when it was pruned and no longer is.
      if (graph.nodes[id].is_touched && id < graph.listed) add(id);
      graph.nodes[id].is_touched = false;
    }
    for (Id id = graph.listed; id < graph.size(); ++id) {
      open(id);
      add(id);
    }
    const std::size_t last_change = changed.size();
    // Drop the garbage by listing all classes again. The unchanged ones are taken off `changed` afterwards.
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
  /// A copy of the members' operand classes. Those in the graph cannot serve, since each Rebuild changes them.
  Stack<Id> operands;
  std::uint32_t epoch = 0;
  /// The classes that changed in each epoch, one epoch after the other.
  Stack<Id> changed;

  /// The number of e-nodes that the graph had at the last Update.
  [[nodiscard]] Id size() const { return static_cast<Id>(ranges_.size()); }
  [[nodiscard]] std::uint32_t begin(Id root) const { return ranges_[root].begin; }
  [[nodiscard]] std::uint32_t end(Id root) const { return ranges_[root].end; }
  /// The members of a class. The result is empty for an id that was not a root at the last Update.
  [[nodiscard]] std::span<const Member> Of(Id root) const {
    return {all.begin() + begin(root), all.begin() + end(root)};
  }

 private:
  struct Range {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
  };

  /// Appends `moving` to `all` and gives each of `roots` its new range. It makes two counting sorts, first by type and
  /// then by class.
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

  /// Sets `run_end` for the members of a class. Until this call, List keeps each member's TypeId in that field.
  void MarkRuns(Id root) {
    std::uint32_t type = kNone;
    for (std::uint32_t at = end(root), run_end = at; at > begin(root); --at) {
      if (Exchange(type, all[at - 1].run_end) != all[at - 1].run_end) run_end = at;
      all[at - 1].run_end = run_end;
    }
  }

  Stack<Range> ranges_;
  std::size_t merged_ = 0;     ///< How many entries of Classes::merged have been read.
  bool is_consistent_ = true;  ///< False during an Update, and after one that has thrown.
};

}  // namespace reflir::detail::egraph
