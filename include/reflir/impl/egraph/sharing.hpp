// Improves the choices of an extraction, given that a class which several e-nodes use is paid for once.
//
// The best choice is NP-hard to find. This is a local search with reference counts, as in the area recovery of
// technology mapping. A class is in use while its count is above 0. A move gives one class another e-node. Its price is
// that of the e-nodes that come into use, less that of those that fall out of use. Only those classes are visited, so
// the saving is exact however large the rest of the graph is.
//
// In the example of extraction.hpp, the move from `g(y)` to `f(h(h(x)))` goes as follows:
//
//     Use         The count of `h(h(x))` rises from 1 to 2, so only `f` is added: 1.
//     Free        The count of `y` falls to 0, so `g` and `y` are freed: 2.
//     LiesBelow   The new operand does not lead back to the class, so the move is kept.
//
// A move must not close a cycle. To check that cheaply, each class in use has a height, and no operand is higher than
// its user.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/egraph/reachable.hpp>
#include <utility>

namespace reflir::detail::egraph {

class SharingSearch {
 public:
  /// Both lists are indexed by e-node: `own` has its own price, and `trees` that of its cheapest tree. Between choices
  /// of equal price, the one with the cheaper tree wins.
  SharingSearch(const ReachableGraph& reachable, const LeanVector<Price>& own, const LeanVector<Price>& trees)
      : reachable_(reachable), own_(own), trees_(trees) {}

  /// Improves `choices`, which must have no cycle, until it finds no more to save. Returns their price.
  Price Run(Choices& choices) {
    choices_ = choices;
    work_ = 0;
    most_work_ = 100 * reachable_.nodes.size() + 50'000;
    Price best = Descend();
    choices = choices_;
    // A shared class is freed only if all its users move, and the first of those moves may be a loss. So in a small
    // graph each move is also forced, and kept if the search from there ends at a lower price.
    for (bool has_saved = reachable_.nodes.size() < kSmall; Exchange(has_saved, false);) {
      for (LocalId node = 0; node < reachable_.nodes.size() && work_ < most_work_; ++node) {
        const LocalId own = reachable_.nodes[node].owner;
        if (uses_[own] == 0 || choices_[own] == node || !Move(own, node, true)) continue;
        locked_ = own;
        Descend();
        locked_ = kNone;
        if (const Price price = Descend(); price.IsBelow(best)) {
          best = price;
          choices = choices_;
          has_saved = true;
        }
        choices_ = choices;
        Count();
      }
    }
    return best;
  }

 private:
  /// Forced moves are tried only in a graph with fewer e-nodes than this.
  static constexpr std::size_t kSmall = 2000;
  /// A move is given up if it visits more operands than this before it is sure to save.
  static constexpr std::size_t kMostVisits = 1000;

  /// Recomputes the order, the reference counts and the heights from `choices_`, and returns the total price.
  Price Count() {
    reachable_.Order(choices_, order_);
    uses_.assign(reachable_.classes.size(), 0);
    heights_.assign(reachable_.classes.size(), 0);
    is_open_.assign(reachable_.classes.size(), false);
    Price total;
    for (const LocalId root : reachable_.roots) ++uses_[root];
    for (std::uint32_t i = 0; i < order_.size(); ++i) {
      total += own_[choices_[order_[i]]];
      heights_[order_[i]] = i;
      for (const LocalId operand : reachable_.OperandsOf(choices_[order_[i]])) ++uses_[operand];
    }
    work_ += reachable_.classes.size();
    return total;
  }

  /// Makes the moves that pay, in rounds, until two rounds in a row find none or the work is used up. Every other round
  /// starts with ChooseAtTheMargin. Returns the total price.
  Price Descend() {
    Price total = Count();
    for (int round = 0, idle = 0; idle < 2 && round < 16 && (round < 2 || work_ < most_work_); ++round) {
      CheckInterrupt();
      if (round % 2 == 1) ChooseAtTheMargin();
      bool has_moved = false;
      for (auto own = order_.rbegin(); own != order_.rend(); ++own) {
        const ReachableGraph::Class& all = reachable_.classes[*own];
        for (LocalId node = all.first; node != all.end && uses_[*own] != 0 && *own != locked_; ++node)
          has_moved = (node != choices_[*own] && Move(*own, node, false)) || has_moved;
      }
      idle = has_moved ? 0 : idle + 1;
      if (has_moved) total = Count();
    }
    return total;
  }

  /// Chooses again for the classes that are not in use, as if those in use cost nothing.
  void ChooseAtTheMargin() {
    LeanVector<Price> prices(reachable_.classes.size());
    for (LocalId own = 0; own < choices_.size(); ++own) choices_[own] = uses_[own] != 0 ? choices_[own] : kNone;
    const auto price_of = [&](LocalId node) {
      Price price = own_[node];
      for (const LocalId operand : reachable_.OperandsOf(node)) price += prices[operand];
      return price;
    };
    reachable_.Choose(choices_, price_of,
                      [&](LocalId node, const Price& price) { prices[reachable_.nodes[node].owner] = price; });
    work_ += reachable_.nodes.size();
  }

  /// Tries to choose `node` for the class `own`. The move is kept if it makes no cycle, and either pays or is forced by
  /// `at_any_price`. Otherwise the counts are restored. Returns whether it was kept.
  bool Move(LocalId own, LocalId node, bool at_any_price) {
    Price added = own_[node];
    Price freed = own_[choices_[own]];
    const std::size_t limit = work_ + (work_ < most_work_ ? kMostVisits : 16) + reachable_.nodes[node].arity;
    const bool is_complete = Use(own, node, added, limit) && Free(choices_[own], freed, added, limit);
    const auto rank = [&](LocalId one) {
      return Offer{trees_[one].infinite, trees_[one].finite, trees_[one].detail, reachable_.nodes[one].id, 0};
    };
    const bool pays =
        at_any_price || added.IsBelow(freed) ||
        (added.infinite == freed.infinite && added.finite <= freed.finite && rank(node) < rank(choices_[own]));
    const bool moves = is_complete && pays && LiesBelow(own, work_ + kMostVisits);
    if (moves) {
      choices_[own] = node;
      for (const LocalId local : lowered_) heights_[local] = heights_[own];
    } else {
      for (const LocalId local : used_) --uses_[local];
      for (const LocalId local : freed_) ++uses_[local];
    }
    used_.clear();
    freed_.clear();
    lowered_.clear();
    high_.clear();
    return moves;
  }

  /// Raises the counts for the operands of `first`, and for all that thereby comes into use, whose price goes to
  /// `added`. Returns false if those classes form a cycle or lack a choice, or if the work reaches `limit`.
  bool Use(LocalId own, LocalId first, Price& added, std::size_t limit) {
    bool is_good = true;
    is_open_[own] = true;
    for (path_.push_back({first, 0}); !path_.empty();) {
      const auto [node, next] = path_.back();
      if (!is_good || next == reachable_.nodes[node].arity) {
        is_open_[reachable_.nodes[node].owner] = false;
        path_.pop_back();
        continue;
      }
      const LocalId operand = reachable_.OperandsOf(node)[path_.back().second++];
      is_good = ++work_ < limit && !is_open_[operand] && choices_[operand] != kNone;
      if (!is_good) continue;
      used_.push_back(operand);
      if (uses_[operand]++ == 0) {
        added += own_[choices_[operand]];
        lowered_.push_back(operand);
        heights_[operand] = 0;
        is_open_[operand] = true;
        path_.push_back({choices_[operand], 0});
      } else if (heights_[operand] >= heights_[own]) {
        high_.push_back(operand);
      }
    }
    return is_good;
  }

  /// Lowers the counts for the operands of `first`, and for all that thereby falls out of use, whose price goes to
  /// `freed`. Returns false if the work reaches `limit` before the move is sure to save.
  bool Free(LocalId first, Price& freed, const Price& added, std::size_t limit) {
    limit += reachable_.nodes[first].arity;
    for (pending_.assign(1, first); !pending_.empty();) {
      for (const LocalId operand : reachable_.OperandsOf(pending_.Pop())) {
        if (++work_ >= limit && !added.IsBelow(freed)) return false;
        freed_.push_back(operand);
        if (--uses_[operand] == 0) freed += own_[pending_.push_back(choices_[operand])];
      }
    }
    return true;
  }

  /// Returns true if the move is sure to close no cycle through `own`. No operand is higher than its user, so only the
  /// classes in `high_` can lead back to it, and the search stops at any class that is lower than `own`.
  bool LiesBelow(LocalId own, std::size_t limit) {
    const std::size_t first = lowered_.size();
    while (!high_.empty() && high_.back() != own && ++work_ < limit) {
      const LocalId local = high_.Pop();
      if (heights_[local] < heights_[own] || Exchange(is_open_[local], true)) continue;
      lowered_.push_back(local);
      for (const LocalId operand : reachable_.OperandsOf(choices_[local])) high_.push_back(operand);
    }
    for (std::size_t i = first; i < lowered_.size(); ++i) is_open_[lowered_[i]] = false;
    return high_.empty();
  }

  const ReachableGraph& reachable_;
  const LeanVector<Price>& own_;
  const LeanVector<Price>& trees_;
  Choices choices_;
  LeanVector<LocalId> order_;
  // Indexed by class: the reference count, the height, and a mark for the search of Use or LiesBelow.
  LeanVector<std::uint32_t> uses_;
  LeanVector<std::uint32_t> heights_;
  LeanVector<bool> is_open_;
  LocalId locked_ = kNone;  ///< The class of a forced move, which Descend must not move back.
  std::size_t work_ = 0;
  std::size_t most_work_ = 0;
  // The scratch lists of one move. The first two are the stacks of Use and Free.
  LeanVector<std::pair<LocalId, std::uint32_t>> path_;
  LeanVector<LocalId> pending_;
  LeanVector<LocalId> used_;     ///< The classes whose counts were raised.
  LeanVector<LocalId> freed_;    ///< The classes whose counts were lowered.
  LeanVector<LocalId> lowered_;  ///< The classes that get the height of the moved class, if the move is kept.
  LeanVector<LocalId> high_;     ///< The new operands that were in use already, and are at least as high as that class.
};

}  // namespace reflir::detail::egraph
