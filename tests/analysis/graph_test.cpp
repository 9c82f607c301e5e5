#include <random>
#include <reflir/analysis/children.hpp>
#include <reflir/analysis/dominators.hpp>
#include <reflir/analysis/users.hpp>

#include "support/check.hpp"
#include "support/scoped.hpp"

namespace scoped::graph_test {

using namespace reflir;
using Nodes = std::vector<ObjectRef>;

TEST_CASE("ForEachChild goes one level down, through containers") {
  const T one = Num(1);
  const T sum = one + one;
  Nodes children;
  ForEachChild(Make<Do>(Array<T>{sum, nullptr, one}, sum), [&](const ObjectRef& child) { children.push_back(child); });
  CHECK(children == Nodes{sum, one, sum});
}

TEST_CASE("users and dominators see through arrays, also shared ones") {
  const T one = Num(1);
  const T twice = one + one;
  const Array<T> steps{twice, one};
  const T left = Make<Do>(steps, Num(2));
  const T right = Make<Branches>(steps, steps);
  const T root = left + right;
  const Users users(root);
  CHECK(users.Of(twice) == Nodes{left, right});
  CHECK(users.Of(one) == Nodes{left, twice, right});
  CHECK(users.UseCount(one) == 5);
  CHECK(users.UseCount(twice) == 3);
  CHECK(users.Of(root).empty());
  CHECK(users.Of(Num(1)).empty());
  CHECK(!users.contains(nullptr));

  const DominatorTree tree(root);
  CHECK(tree.ImmediateDominator(one).same_as(root));
  CHECK(!tree.ImmediateDominator(root).defined());
  CHECK(tree.Children(root) == Nodes{left, twice, one, right});
  CHECK(tree.nodes().size() == 6);
  CHECK(DominatorTree(left).ImmediateDominator(one).same_as(left));
  CHECK_ERROR(KeyError, tree.Dominates(root, Num(1)), "scoped.Int", "cannot be reached");
  CHECK_ERROR(ValueError, DominatorTree(one, [](const T& /*block*/) { return Terms{nullptr}; }), "successor", "null");
}

using Edges = std::vector<std::vector<int>>;

std::vector<bool> ReachedWithout(const Edges& edges, int removed) {
  std::vector<bool> reached(edges.size());
  for (std::vector<int> pending{0}; !pending.empty();) {
    const int next = pending.back();
    pending.pop_back();
    if (next == removed || reached[next]) continue;
    reached[next] = true;
    pending.insert(pending.end(), edges[next].begin(), edges[next].end());
  }
  return reached;
}

TEST_CASE("a block dominates those that cannot be reached without it, in random graphs with cycles") {
  for (unsigned seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const int count = 2 + seed % 24;
    Edges edges(count);
    std::vector<Ref<Int>> blocks;
    for (int i = 0; i < count; ++i) {
      blocks.push_back(Make<Int>(i));
      for (int k = 1 + random() % 2; k > 0; --k)
        edges[i].push_back((i + 1 + random() % (seed % 2 == 0 ? 3 : count)) % count);
    }
    const DominatorTree tree(blocks[0], [&](const Ref<Int>& block) {
      std::vector<Ref<Int>> next;
      for (const int to : edges[block->value]) next.push_back(blocks[to]);
      return next;
    });
    const std::vector<bool> reached = ReachedWithout(edges, -1);
    for (const Ref<Int>& block : blocks) REQUIRE(tree.contains(block) == reached[block->value]);
    for (const Ref<Int>& a : tree.nodes()) {
      const std::vector<bool> without = ReachedWithout(edges, a->value);
      for (const Ref<Int>& b : tree.nodes()) {
        REQUIRE(tree.Dominates(a, b) == !without[b->value]);
        if (!without[b->value] && !a.same_as(b)) REQUIRE(tree.Dominates(a, tree.ImmediateDominator(b)));
      }
      for (const Ref<Int>& child : tree.Children(a)) REQUIRE(tree.ImmediateDominator(child).same_as(a));
    }
  }
}

TEST_CASE("depth and sharing do not matter") {
  const T leaf = Num(1);
  T term = leaf;
  Array<Any> nest{leaf};
  for (int i = 0; i < 50'000; ++i) {
    term = leaf + term;
    nest = Array<Any>{nest, nest};
  }
  test::OnSmallStack([&] {
    CHECK(Users(term).Of(leaf).size() == 50'000);
    CHECK(Users(nest).Of(leaf).size() == 1);
    CHECK(DominatorTree(term).ImmediateDominator(leaf).same_as(term));
  });
}

}  // namespace scoped::graph_test
