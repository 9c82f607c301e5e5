// The variables of every subterm, against a walk of each.
#include <algorithm>
#include <random>
#include <reflir/algo/walk.hpp>
#include <reflir/impl/structure/renamer.hpp>
#include <reflir/impl/structure/scope_summary.hpp>
#include <set>

#include "support/check.hpp"
#include "support/random_terms.hpp"
#include "support/scoped.hpp"

namespace summary_test {

using namespace reflir;
using detail::IdSets;

TEST_CASE("sets of numbers agree with std::set") {
  std::mt19937 random(0);
  IdSets sets;
  std::vector<std::pair<IdSets::Set, std::set<std::uint32_t>>> made;
  for (int i = 0; i < 60; ++i) {
    const std::uint32_t id = random() >> (i % 2 == 0 ? 24 : random() % 32);
    made.emplace_back(sets.Single(id), std::set{id});
  }
  for (int i = 0; i < 3000; ++i) {
    const auto [a, x] = made[random() % made.size()];
    const auto [b, y] = made[random() % made.size()];
    std::set<std::uint32_t> expected = x;
    if (i % 4 < 2) expected.insert(y.begin(), y.end());
    if (i % 4 >= 2) std::erase_if(expected, [&y = y, i](std::uint32_t id) { return y.contains(id) == (i % 4 == 2); });
    const IdSets::Set set = i % 4 < 2 ? sets.Union(a, b) : (i % 4 == 2 ? sets.Without(a, b) : sets.Common(a, b));
    std::vector<std::uint32_t> found;
    sets.All(set, [&](std::uint32_t id) {
      found.push_back(id);
      return true;
    });
    REQUIRE((std::ranges::equal(found, expected) && (set == 0) == expected.empty()));
    if (set != 0) made.emplace_back(set, expected);
  }
}

TEST_CASE("a plan from the cache is the plan that a new planner makes") {
  using detail::ScopeOp, detail::ScopeStep;
  const auto is_same = [](const ScopeStep& a, const ScopeStep& b) {
    return a.op == b.op && a.outward == b.outward && a.index == b.index;
  };
  for (const bool compared : {false, true}) {
    detail::VertexPlanner<> warm(compared);
    for (std::uint32_t seed = 0; seed < 100; ++seed) {
      PostOrderVisit(test::RandomTerms("scoped.", seed).Next<scoped::Term>(), [&](const ObjectRef& node) {
        for (int role = 0; role < static_cast<int>(ScopeOp::kOpen); ++role) {
          detail::VertexPlanner<> fresh(compared);
          const auto expected = fresh.Plan(node.get(), static_cast<ScopeOp>(role));
          REQUIRE(detail::SameItems(warm.Plan(node.get(), static_cast<ScopeOp>(role)), expected, is_same));
          REQUIRE(warm.edges().size() == fresh.edges().size());
        }
      });
    }
  }
}

TEST_CASE("a summary has the variables that a walk finds, for each kind of binder") {
  const detail::KeepAlive keep = [](const Object* /*vertex*/) {};
  for (std::uint32_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    const scoped::T root = test::RandomTerms("scoped.", seed).Next<scoped::Term>();
    detail::ScopeSummaries<> summaries(keep);
    PostOrderVisit(root, [&](const ObjectRef& node) {
      const detail::ScopeSummary summary = summaries.Of(node.get());
      detail::VariableCensus<> census(node.get());
      const auto agrees = [&](IdSets::Set set, auto flag) {
        std::set<const Object*> found, expected;
        summaries.sets.All(set, [&](std::uint32_t id) {
          found.insert(summaries.VariableOf(id).get());
          return true;
        });
        for (const Object* variable : census.variables) {
          if (census.Of(variable).*flag) expected.insert(variable);
        }
        return found == expected;
      };
      using Entry = detail::VariableCensus<>::Entry;
      CHECK(agrees(summary.free, &Entry::is_free));
      CHECK(agrees(summary.bound, &Entry::is_bound));
      CHECK(agrees(summary.handed_up, &Entry::is_handed_up));
    });
  }
}

}  // namespace summary_test
