// Indexes that take a search straight to the e-nodes that have a given class as an operand. matcher.hpp uses them.
//
// A capture that appears twice in a pattern is a join, as in a database. In `?a * ?b + ?a * ?c`, the class of `?a` is
// known by the time the second multiplication is chosen. So the matcher need not try each multiplication of that class:
// it sorts them once by their left operands, and finds those with `?a` by binary search.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/egraph/members.hpp>
#include <reflir/impl/egraph/query.hpp>
#include <utility>

namespace reflir::detail::egraph {

class Joins {
 public:
  /// The least number of members for which a class is indexed. A smaller class is quicker to scan.
  static constexpr std::uint32_t kLeastIndexed = 16;

  Joins(Terms& graph, const Members& members) : graph_(graph), members_(members) {}

  /// The indexes, each a sorted range. An entry has the class of an operand, and its user's index in Members::all.
  Stack<std::pair<Id, std::uint32_t>> entries;

  /// Sets `range` to the entries for the members of `root` that have the step's type, and have `operand` where the join
  /// says. The index is made on first use, and lasts for one epoch. Returns false if some member of that type has no
  /// operand there, in which case the caller must scan the class.
  bool Narrow(const Instruction& step, Id root, const Query::Join& join, Id operand,
              std::pair<std::uint32_t, std::uint32_t>& range) {
    if (Exchange(epoch_, members_.epoch) != members_.epoch) {
      indexes_ = {};
      entries.clear();
    }
    const PointerPair key{&join, &members_.all[members_.begin(root)]};
    const auto* known = indexes_.Find(key);
    const auto [first, last] = known != nullptr ? *known : Index(key, *step.node->type, root, join);
    if (first != last && entries[last - 1].first == kNone) return false;
    const LeanSpan<const std::pair<Id, std::uint32_t>> index(entries.begin() + first, last - first);
    range = {first + CountBefore(index, [&](const auto& entry) { return entry.first < operand; }),
             first + CountBefore(index, [&](const auto& entry) { return entry.first <= operand; })};
    return true;
  }

  /// Appends to `found` the classes that lie exactly `levels` levels above `root`, sorted and without repeats. Classes
  /// that are newer than the snapshot are left out.
  void AddUsers(Id root, std::uint32_t levels, Stack<Id>& found) {
    const std::size_t first = found.size();
    for (found.push_back(root); levels-- > 0;) {
      const std::size_t end = found.size();
      for (std::size_t i = first; i < end; ++i)
        graph_.ForEachUse(found[i], [&](Id user) { found.push_back(graph_.Find(user)); });
      found.erase(&found[first], &found[end]);
      SortUnique(found, Ascending(), first);
      while (found.size() > first && found.back() >= members_.size()) found.pop_back();
    }
  }

 private:
  /// Builds the index of one class for one join, and returns its range. A member without that operand gets kNone, which
  /// sorts last.
  std::pair<std::uint32_t, std::uint32_t> Index(PointerPair key, const TypeInfo& type, Id root,
                                                const Query::Join& join) {
    const auto first = static_cast<std::uint32_t>(entries.size());
    for (std::uint32_t at = members_.begin(root); at != members_.end(root); ++at) {
      const InternedOperator& op = *graph_.operators[members_.all[at].op_id];
      if (!op.type->IsSubtypeOf(type)) continue;
      const Part* part = op.PartAt(join.offset);
      if (part != nullptr && join.item != kNone) part = part->kind == Part::kList ? part->ItemAt(join.item) : nullptr;
      const bool is_operand = part != nullptr && part->kind == Part::kOperand;
      entries.push_back({is_operand ? members_.operands[members_.all[at].first_slot + part->operand] : kNone, at});
    }
    Sort(entries.begin() + first, entries.end());
    return indexes_[key] = {first, entries.size()};
  }

  Terms& graph_;
  const Members& members_;
  PointerMap<std::pair<std::uint32_t, std::uint32_t>, PointerPair> indexes_;
  std::uint32_t epoch_ = 0;
};

}  // namespace reflir::detail::egraph
