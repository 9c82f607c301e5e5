// A rewriter's rules, compiled, and the count of their firings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/rules/blame.hpp>
#include <reflir/impl/rules/decision_tree.hpp>
#include <reflir/impl/rules/program.hpp>
#include <reflir/impl/rules/right_side.hpp>
#include <reflir/rewrite/rule.hpp>
#include <utility>
#include <vector>

namespace reflir::detail {

/// What the engines know of a rule before they run it.
struct RuleFacts {
  /// The right side is found through the type of `replace`.
  explicit RuleFacts(const Rule& given) : rule(&given) {
#if defined(__cpp_rtti) || defined(__GLIBCXX__)  // Without either, every rule is taken for a function.
    right = given.replace.target<RightSide>();
#endif
    may_bind = right == nullptr || right->has_scopes();
  }

  const Rule* rule;
  const RightSide* right = nullptr;  ///< Null if the rule's replacement is computed by a function.
  bool may_bind;                     ///< The result may have a binder or a variable that was not captured.
};

/// The rules of a Rewriter with their decision tree. All runs of the Rewriter share it, on any thread.
struct RuleSet {
  REFLIR_COLD explicit RuleSet(std::vector<Rule> given) : rules(std::move(given)), tree(PatternsOf(rules)) {
    for (const Rule& rule : rules) {
      if (!rule.replace) throw ValueError("the rule ", Quoted(rule.name), " has no function");
      Blaming("rule", rule.name, [&] { CheckMembers(*rule.pattern.search()); });
      facts.push_back(RuleFacts(rule));
      counts_uses = counts_uses || rule.pattern.search()->counts_uses;
    }
  }

  static LeanVector<Search> PatternsOf(const std::vector<Rule>& rules) {
    LeanVector<Search> patterns;
    patterns.MakeRoom(rules.size());
    for (const Rule& rule : rules) patterns.push_back(rule.pattern.search());
    return patterns;
  }

  std::vector<Rule> rules;
  LeanVector<RuleFacts> facts;
  DecisionTree tree;
  bool counts_uses = false;
};

/// How often each rule has fired. Only rules that fire or are refused get a tally, so a short run with many rules stays
/// cheap. The first few tallies are found by a linear search, and the others through `positions_`.
class Tallies {
 public:
  struct Tally {
    std::uint32_t rule;
    std::size_t count;
    std::size_t refused;
    std::size_t last;  ///< The number of the rule's latest firing among all firings, counted from 1.
  };

  REFLIR_INLINE Tally& Of(std::uint32_t rule) {
    if (rule < positions_.size() && positions_[rule] != 0) return list[positions_[rule] - 1];
    for (std::size_t i = 0; i < Min(list.size(), kSearched); ++i) {
      if (list[i].rule == rule) return list[i];
    }
    if (list.size() >= kSearched) {
      positions_.resize(Max<std::size_t>(positions_.size(), rule + 1));
      positions_[rule] = static_cast<std::uint32_t>(list.size() + 1);
    }
    return list.push_back({rule, 0, 0, 0});
  }

  Stack<Tally> list;

 private:
  static constexpr std::size_t kSearched = 12;
  LeanVector<std::uint32_t> positions_;  ///< By rule: the index in `list` plus one, or 0.
};

}  // namespace reflir::detail
