#include <random>
#include <reflir/algo/rewrite.hpp>
#include <reflir/algo/walk.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <set>
#include <unordered_map>

#include "support/check.hpp"
#include "support/nodes.hpp"

namespace reflir::sharing_test {

using namespace test;

/// Layers of sums whose structure depends on `seed` alone. Each node has `copies` equal twins, and `sharing` picks
/// which one a parent uses. Handles to some nodes stay in `outside`.
Ref<Term> Layers(unsigned seed, unsigned sharing, std::size_t copies, std::vector<Ref<Term>>& outside) {
  constexpr std::size_t kWidth = 12;
  std::mt19937 structure(seed);
  std::mt19937 random(sharing);
  std::vector<Ref<Term>> layer;
  for (std::size_t i = 0; i < kWidth * copies; ++i) layer.push_back(N(static_cast<std::int64_t>(i / copies)));
  for (int depth = 0; depth < 70; ++depth) {
    std::vector<Ref<Term>> next;
    for (std::size_t i = 0; i < kWidth; ++i) {
      const std::size_t lhs = structure() % kWidth * copies;
      const std::size_t rhs = structure() % kWidth * copies;
      for (std::size_t k = 0; k < copies; ++k)
        next.push_back(Plus(layer[lhs + random() % copies], layer[rhs + random() % copies]));
    }
    outside.push_back(next[random() % next.size()]);
    layer = std::move(next);
  }
  return layer[0];
}

/// Found without the library's traversal.
std::size_t CountDistinct(const Ref<Term>& root) {
  std::set<const Object*> seen;
  for (std::vector<Ref<Term>> pending{root}; !pending.empty();) {
    const Ref<Term> node = pending.back();
    pending.pop_back();
    const Add* add = node.as<Add>();
    if (seen.insert(node.get()).second && add != nullptr) pending.insert(pending.end(), {add->lhs, add->rhs});
  }
  return seen.size();
}

TEST_CASE("equality and hashing stay linear between graphs that share in different ways") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::vector<Ref<Term>> outside;
    const Ref<Term> a = Layers(seed, 1, 1 + seed % 3, outside);
    const Ref<Term> b = Layers(seed, 2, 1 + seed % 4, outside);
    if (seed % 2 == 0) outside.clear();
    CHECK(StructuralEqual(a, b));
    CHECK(StructuralHash(a) == StructuralHash(b));
    CHECK_FALSE(StructuralEqual(Plus(a, N(1)), Plus(b, N(2))));
    CHECK_FALSE(StructuralEqual(a, Layers(seed + 1, 2, 2, outside)));
  }
}

TEST_CASE("each node is visited and copied once, whoever else holds or drops it meanwhile") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::vector<Ref<Term>> outside;
    const Ref<Term> graph = Layers(seed, seed, 2, outside);
    const std::size_t count = CountDistinct(graph);
    CHECK(CountDistinct(DeepCopy(graph)) == count);
    std::size_t visits = 0;
    Walk(graph, [&](const ObjectRef& node) {
      if (++visits % 3 == 0) {
        outside.clear();
      } else {
        outside.push_back(Downcast<Term>(node));
      }
    });
    CHECK(visits == count);
  }
}

TEST_CASE("PointerMap agrees with a standard map through additions and removals") {
  const std::vector<std::int64_t> objects(3000);
  detail::PointerMap<int> map;
  std::unordered_map<const void*, int> expected;
  std::mt19937 random(1);
  int wrong = 0;
  for (int step = 0; step < 100'000; ++step) {
    const void* key = &objects[random() % (step < 50'000 ? objects.size() : 40)];
    int* found = map.Find(key);
    if ((found != nullptr) != expected.contains(key)) {
      ++wrong;
    } else if (found != nullptr) {
      wrong += map.Take(found) != expected.extract(key).mapped() ? 1 : 0;
    } else {
      wrong += std::exchange(map[key], expected[key] = step) != 0 ? 1 : 0;
    }
  }
  CHECK(wrong == 0);
}

}  // namespace reflir::sharing_test
