// The engines' own algorithms give what the standard's do.
#include <algorithm>
#include <random>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <set>
#include <utility>
#include <vector>

#include "support/check.hpp"

namespace reflir::detail::algorithms_test {

TEST_CASE("sorting, searching and reversing agree with the standard library at every small size") {
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (std::size_t size = 0; size < 70; ++size) {
    std::vector<int> expected(size);
    for (int& item : expected) item = static_cast<int>(random() % 40);
    LeanVector<int> items(expected.begin(), expected.end());
    Reverse(items.begin(), items.end());
    CHECK(std::equal(items.begin(), items.end(), expected.rbegin(), expected.rend()));
    Sort(items);
    std::sort(expected.begin(), expected.end());
    CHECK(SameItems(items, expected));
    CHECK(std::cmp_equal(CountBefore(items, [](int item) { return item < 20; }),
                         std::lower_bound(expected.begin(), expected.end(), 20) - expected.begin()));
    CHECK(Contains(items, 20) == std::binary_search(expected.begin(), expected.end(), 20));
    Reverse(items.begin(), items.end());
    SortUnique(items);
    expected.erase(std::unique(expected.begin(), expected.end()), expected.end());
    CHECK(SameItems(items, expected));
  }
}

TEST_CASE("sorting keeps the order of equal items, and moves those that own memory") {
  std::minstd_rand random(2);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto by_first = [](const auto& a, const auto& b) { return a.first < b.first; };
  for (const std::size_t size : {0, 1, 16, 17, 33, 1000}) {
    std::vector<std::pair<int, std::vector<std::size_t>>> items;
    for (std::size_t i = 0; i < size; ++i) items.emplace_back(random() % 7, std::vector{i});
    auto expected = items;
    Sort(items, by_first);
    std::stable_sort(expected.begin(), expected.end(), by_first);
    CHECK(items == expected);
  }
}

TEST_CASE("a heap gives its least item, however pushes and pops are mixed") {
  std::minstd_rand random(3);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  LeanVector<int> heap;
  std::multiset<int> expected;
  for (int step = 0; step < 2000 || !expected.empty(); ++step) {
    if (step < 2000 && (expected.empty() || random() % 5 < 3)) {
      PushHeap(heap, *expected.insert(static_cast<int>(random() % 100)), Ascending());
    } else {
      REQUIRE(PopHeap(heap, Ascending()) == expected.extract(expected.begin()).value());
    }
  }
  CHECK(heap.empty());
}

}  // namespace reflir::detail::algorithms_test
