// A rewriter's rules, compiled, and the count of their firings.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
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
  explicit RuleFacts(const Rule& given) : rule(&given) {
#if defined(__cpp_rtti) || defined(__GLIBCXX__)  // Without either, every rule is taken for a function.
    right = given.replace.target<RightSide>();
#endif
    may_bind = right == nullptr || right->has_scopes();
  }

  const Rule* rule;
  const RightSide* right = nullptr;  ///< Null for a function.
  bool may_bind;                     ///< Its result may have a binder or a variable that it did not capture.
};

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

/// How often the rules have fired. A short job pays only for those that did.
class Tallies {
 public:
  struct Tally {
    std::uint32_t rule;
    std::size_t count;
    std::size_t refused;
    std::size_t last;  ///< The position of its latest firing among all, from 1.
  };

  REFLIR_INLINE Tally& Of(std::uint32_t rule) {
    if (rule < positions_.size() && positions_[rule] != 0) return list[positions_[rule] - 1];
    for (std::size_t i = 0; i < std::min(list.size(), kSearched); ++i) {
      if (list[i].rule == rule) return list[i];
    }
    if (list.size() >= kSearched) {
      positions_.resize(std::max<std::size_t>(positions_.size(), rule + 1));
      positions_[rule] = static_cast<std::uint32_t>(list.size() + 1);
    }
    return list.push_back({rule, 0, 0, 0});
  }

  Stack<Tally> list;

 private:
  static constexpr std::size_t kSearched = 12;
  LeanVector<std::uint32_t> positions_;  ///< By rule, for those past the first few.
};

}  // namespace reflir::detail
