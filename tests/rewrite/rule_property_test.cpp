// The decision tree and the sweep, against plain recursion that tries every rule on every node.
#include <array>
#include <optional>
#include <random>
#include <reflir/rewrite.hpp>
#include <unordered_map>

#include "support/check.hpp"

namespace rule_property_test {

using namespace reflir;
using namespace reflir::pattern;

struct TermNode {
  REFLIR_DECLARE_NODE(TermNode, "rule_property.Term", Object);
};
using Term = Ref<TermNode>;
struct Leaf {
  std::int64_t number = 0;
  std::string word{};
  float real = 0;
  std::uint8_t small = 0;
  REFLIR_DECLARE_NODE(Leaf, "rule_property.Leaf", TermNode);
};
struct Pair {
  Term a, b;
  REFLIR_DECLARE_NODE(Pair, "rule_property.Pair", TermNode);
};
struct Twin {
  REFLIR_DECLARE_NODE(Twin, "rule_property.Twin", Pair);
};
struct Many {
  std::vector<Term> items{};
  Array<Term> more{};
  std::optional<Term> last{};
  REFLIR_DECLARE_NODE(Many, "rule_property.Many", TermNode);
};

struct Maker {
  std::mt19937 random;
  std::vector<Term> made{};
  std::array<Capture<Term>, 3> captures{Capture<Term>(), Capture<Term>(), Capture<Term>({.equal_terms = true})};

  int Below(int count) { return static_cast<int>(random() % count); }
  Term NewLeaf() {
    return Make(Leaf{Below(3), Below(2) == 0 ? "a" : "b", Below(2) == 0 ? 0.1F : 1.0F, std::uint8_t(Below(2))});
  }

  Term NewTerm(int depth) {
    if (!made.empty() && Below(8) == 0) return made[Below(static_cast<int>(made.size()))];
    const auto part = [&] { return NewTerm(depth - 1); };
    switch (depth == 0 ? 0 : Below(6)) {
      case 0: return made.emplace_back(NewLeaf());
      case 1:
      case 2: return made.emplace_back(Make(Pair{part(), part()}));
      case 3: return made.emplace_back(Make<Twin>(Pair{part(), part()}));
      case 4: return made.emplace_back(Make(Many{.items = {part()}, .last = part()}));
      default: return made.emplace_back(Make(Many{.items = {part(), part()}, .more = {part()}}));
    }
  }

  Pattern<Term> NewPattern(int depth) {
    const auto part = [&] { return NewPattern(depth - 1); };
    const auto two = [&](auto make) -> Pattern<Term> {
      const Pattern<Term> first = part();
      return make(first, part());
    };
    switch (depth == 0 ? Below(8) : 3 + Below(15)) {
      case 0:
      case 1:
      case 2: return captures[Below(3)];
      case 3: return Of<Leaf>(Below(3));
      case 4: return Field(&Leaf::word, "a");
      case 5: return Below(2) == 0 ? Field(&Leaf::real, 0.1) : Field(&Leaf::real, 1);
      case 6: return Field(&Leaf::small, Below(2));
      case 7: return Is<Term>(NewLeaf());
      case 8:
      case 9: return two([](auto a, auto b) { return Of<Pair>(a, b); });
      case 10: return two([](auto a, auto b) { return Of<Twin>(a, b); });
      case 11: return two([](auto a, auto b) { return Commutative<Pair>(a, b); });
      case 12: return two([](auto a, auto b) { return a | b; });
      case 13: return two([](auto a, auto b) { return a & b; });
      case 14: return two([](auto a, auto b) { return Of<Many>(Items(a, Optional(b))); });
      case 15: return Field(&Many::more, Items(part()));
      case 16: return Field("rule_property.Many", "last", part()) & Is<Term>();
      default: return part().Where([](const Term& term) { return StructuralHash(term) % 4 != 0; });
    }
  }
};
REFLIR_REGISTER_NODES(Leaf, Pair, Twin, Many);

/// Each rule's result is smaller, or a leaf that no pattern tells from others, so they settle.
Term Replacement(const Term& term, std::size_t rule) {
  const Pair* pair = term.as<Pair>();
  if (pair != nullptr && rule % 3 == 0) return pair->b;
  if (pair != nullptr && rule % 3 == 1 && pair->a.as<Pair>() != nullptr) {
    return Make(Many{.items = {pair->a.as<Pair>()->b, pair->b}});
  }
  if (term.as<Leaf>() != nullptr && term.as<Leaf>()->number >= 100) return nullptr;
  return rule % 5 == 4 ? nullptr : Make<Leaf>(static_cast<std::int64_t>(100 + rule));
}

Term Naively(const Term& term, const std::vector<Rule>& rules, std::unordered_map<Term, Term>& memo) {
  if (memo.contains(term)) return memo[term];
  Term node = MapChildren(term, [&](const ObjectRef& child) { return Naively(Downcast<Term>(child), rules, memo); });
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const Term replacement = rules[i].pattern.Match(node) ? Replacement(node, i) : nullptr;
    if (!replacement.defined()) continue;
    node = Naively(replacement, rules, memo);
    break;
  }
  return memo[term] = node;
}

TEST_CASE("random rules give what trying each in turn gives") {
  std::size_t fired = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    Maker maker{std::mt19937(seed)};
    std::vector<Rule> rules;
    for (std::size_t i = 0; i < 1 + seed % 24; ++i) {
      const Pattern<Term> pattern = maker.NewPattern(2 + maker.Below(2));
      rules.push_back({StrCat(i), pattern, [i](const Matched& m) { return Replacement(Downcast<Term>(m.root()), i); }});
    }
    const Rewriter rewriter(rules);
    for (int round = 0; round < 10; ++round) {
      maker.made.clear();
      const Term term = maker.NewTerm(4);
      maker.made.clear();
      const std::uint64_t hash = StructuralHash(term);
      const Rewritten<Term> result = rewriter(term);
      std::unordered_map<Term, Term> memo;
      REQUIRE(StructuralEqual(result.root, Naively(term, rules, memo)));
      REQUIRE(StructuralHash(term) == hash);
      fired += result.fired.size();
    }
  }
  CHECK(fired > 2000);
}

}  // namespace rule_property_test
