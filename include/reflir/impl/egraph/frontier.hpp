// Finds the classes at which a rule may have a new match, so that it need not search the whole graph again.
//
// A match is new only if it includes a changed e-node. If the pattern looks `depth` levels below its root, the root of
// such a match is at most `depth` levels above a changed class. For example, take `g(f(a))`, where only the class of
// `a` has changed. A pattern of depth 0 is tried at the class of `a`, and one of depth 1 at that of `f(a)` too. Neither
// is tried at `g(f(a))`. This is the idea of semi-naive evaluation in Datalog. saturation.hpp is the caller.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/egraph/members.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <span>

namespace reflir::detail::egraph {

/// The answers are cached for one epoch of Members, so rules with the same depth and root type share them.
class Frontier {
 public:
  Frontier(Terms& graph, const Members& members) : graph_(graph), members_(members) {}

  struct Roots {
    LeanSpan<const Id> classes;
    /// Indexed by e-node. An entry equals Members::epoch if that e-node lies above a change. Null means that every
    /// e-node must be tried.
    const std::uint32_t* reached = nullptr;
  };

  /// Returns, in ascending order, the pure classes that have an e-node of `type` and lie at most `depth` levels above a
  /// changed class. The changed classes are those in Members::changed from `first_change` on. A null `type` allows any.
  ///
  /// Classes are not filtered by change if `since` is 0, which marks a first search, if the depth is unbounded, or if
  /// so many have changed that following their users would not pay.
  Roots Find(std::uint32_t since, std::size_t first_change, std::uint32_t depth, const TypeInfo* type) {
    if (Exchange(epoch_, members_.epoch) != members_.epoch) {
      answers_ = {};
      classes_ = graph_.class_count();
    }
    const std::size_t changes = members_.changed.size() - first_change;
    if (since == 0 || (changes != 0 && depth == kNone) || (depth != 0 && 8 * changes > classes_))
      return {Answer(SIZE_MAX, 0, type)};
    reached_.resize(members_.size());
    return {Answer(first_change, changes != 0 ? depth : 0, type), reached_.data()};
  }

 private:
  /// Computes or recalls one answer, from the answer without a type or from that for one level less. A `first_change`
  /// of SIZE_MAX stands for all classes.
  const LeanVector<Id>& Answer(std::size_t first_change, std::uint32_t depth, const TypeInfo* type) {
    const std::array<std::uint64_t, 3> key{first_change, depth, type != nullptr ? type->hash() : 0};
    if (const LeanVector<Id>* known = answers_.Find(key)) return *known;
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
      Sort(roots);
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
  LeanMap<std::array<std::uint64_t, 3>, LeanVector<Id>> answers_;  ///< By the arguments of Answer.
  std::uint32_t epoch_ = 0;
  std::size_t classes_ = 0;   ///< The number of classes at the first Find of this epoch.
  Stack<std::size_t> marks_;  ///< For each class, the `mark_` of the last answer that included it.
  std::size_t mark_ = 0;
  Stack<std::uint32_t> reached_;
};

}  // namespace reflir::detail::egraph
