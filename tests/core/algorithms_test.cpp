// The engines' own algorithms give what the standard's do.
#include <algorithm>
#include <random>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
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

}  // namespace reflir::detail::algorithms_test
