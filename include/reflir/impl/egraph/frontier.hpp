// The classes at which a rule may have a new match: those that have changed, and their users.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <reflir/impl/egraph/members.hpp>
#include <span>
#include <tuple>

namespace reflir::detail::egraph {

/// Rules share its answers, which hold for one epoch.
class Frontier {
 public:
  Frontier(Terms& graph, const Members& members) : graph_(graph), members_(members) {}

  struct Roots {
    LeanSpan<const Id> classes;
    /// By node, or null for all: it is Members::epoch for each that lies above a change.
    const std::uint32_t* reached = nullptr;
  };

  /// In order, the pure classes that have a node of this type and lie at most `depth` levels above a change. That is
  /// one from `first_change` on in Members::changed. All classes will do if `since` is 0, or if most have changed.
  Roots Find(std::uint32_t since, std::size_t first_change, std::uint32_t depth, const TypeInfo* type) {
    if (Exchange(epoch_, members_.epoch) != members_.epoch) {
      answers_.clear();
      classes_ = graph_.class_count();
    }
    const std::size_t changes = members_.changed.size() - first_change;
    if (since == 0 || (changes != 0 && depth == kNone) || (depth != 0 && 8 * changes > classes_))
      return {Answer(SIZE_MAX, 0, type)};
    reached_.resize(members_.size());
    return {Answer(first_change, changes != 0 ? depth : 0, type), reached_.data()};
  }

 private:
  const LeanVector<Id>& Answer(std::size_t first_change, std::uint32_t depth, const TypeInfo* type) {
    const std::tuple key(first_change, depth, type);
    if (const auto known = answers_.find(key); known != answers_.end()) return known->second;
    LeanVector<Id> roots;
    marks_.resize(members_.size());
    const auto add = [&](Id root) {
      const bool is_pure = root < members_.size() && !members_.Of(root).empty() && !graph_.nodes[root].is_impure;
      if (is_pure && Exchange(marks_[root], mark_) != mark_) roots.push_back(root);
    };
    if (type != nullptr) {
      for (const Id root : Answer(first_change, depth, nullptr)) {
        if (Has(root, *type)) roots.push_back(root);
      }
    } else if (first_change == SIZE_MAX) {
      ++mark_;
      for (Id root = 0; root < members_.size(); ++root) add(root);
    } else {
      const std::span<const Id> seeds = depth != 0 ? std::span<const Id>(Answer(first_change, depth - 1, nullptr))
                                                   : std::span<const Id>(members_.changed).subspan(first_change);
      ++mark_;
      for (const Id root : seeds) {
        add(root);
        if (depth != 0)
          graph_.ForEachUse(root, [&](Id user) {
            if (user < reached_.size()) {
              reached_[user] = epoch_;
              add(graph_.Find(user));
            }
          });
      }
      std::ranges::sort(roots);
    }
    return answers_[key] = std::move(roots);
  }

  [[nodiscard]] bool Has(Id root, const TypeInfo& type) const {
    for (std::uint32_t at = members_.begin(root); at != members_.end(root); at = members_.all[at].run_end) {
      if (graph_.operators[members_.all[at].op_id]->type->IsSubtypeOf(type)) return true;
    }
    return false;
  }

  Terms& graph_;
  const Members& members_;
  std::map<std::tuple<std::size_t, std::uint32_t, const TypeInfo*>, LeanVector<Id>> answers_;
  std::uint32_t epoch_ = 0;
  std::size_t classes_ = 0;
  Stack<std::size_t> marks_;  ///< By class: the last answer that has had it.
  std::size_t mark_ = 0;
  Stack<std::uint32_t> reached_;
};

}  // namespace reflir::detail::egraph
