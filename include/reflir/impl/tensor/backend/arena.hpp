// Finding the lowest addresses that are free throughout a span of time.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <unordered_map>
#include <vector>

namespace reflir::detail {

/// A segment tree over time, whose nodes hold merged ranges of addresses. So a request looks at a few of those, however
/// many blocks live beside it.
class Arena {
 public:
  explicit Arena(std::size_t times) : leaves_(std::bit_ceil(times + 1)) {}

  /// The times are inclusive.
  std::int64_t Allocate(std::size_t first, std::size_t last, std::int64_t bytes) {
    std::vector<std::size_t> covered;
    std::vector<std::size_t> above;
    for (std::size_t low = first + leaves_, high = last + leaves_ + 1; low < high; low /= 2, high /= 2) {
      if (low % 2 != 0) covered.push_back(low++);
      if (high % 2 != 0) covered.push_back(--high);
    }
    for (std::size_t low = (first + leaves_) / 2, high = (last + leaves_) / 2; low != 0; low /= 2, high /= 2) {
      above.push_back(low);
      if (high != low) above.push_back(high);
    }
    // A block whose times meet these covers a node above, or has one at or below a node that these cover.
    std::vector<const Ranges*> taken;
    const auto consult = [&](const auto& table, std::size_t node) {
      if (const auto found = table.find(node); found != table.end()) taken.push_back(&found->second);
    };
    for (const std::size_t node : covered) consult(sometimes_, node);
    for (const std::size_t node : above) consult(always_, node);
    std::int64_t offset = 0;
    for (std::int64_t tried = -1; offset != tried;) {
      tried = offset;
      for (const Ranges* ranges : taken) {
        for (auto next = ranges->upper_bound(offset); next != ranges->end() && next->second < offset + bytes; ++next)
          offset = next->first;
      }
    }
    for (const std::size_t node : covered) {
      Take(always_[node], offset, offset + bytes);
      Take(sometimes_[node], offset, offset + bytes);
    }
    for (const std::size_t node : above) Take(sometimes_[node], offset, offset + bytes);
    return offset;
  }

 private:
  /// The start of each range, by its end.
  using Ranges = std::map<std::int64_t, std::int64_t>;

  static void Take(Ranges& ranges, std::int64_t start, std::int64_t end) {
    auto next = ranges.lower_bound(start);
    if (next != ranges.end() && next->second <= start && next->first >= end) return;
    for (; next != ranges.end() && next->second <= end; next = ranges.erase(next)) {
      start = std::min(start, next->second);
      end = std::max(end, next->first);
    }
    ranges.emplace_hint(next, end, start);
  }

  std::size_t leaves_;
  /// By node: what is taken for all of its time, and for any of it.
  std::unordered_map<std::size_t, Ranges> always_;
  std::unordered_map<std::size_t, Ranges> sometimes_;
};

}  // namespace reflir::detail
