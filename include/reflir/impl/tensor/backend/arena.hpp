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

/// A first-fit allocator for blocks whose live ranges are known. If 64 bytes are allocated for each of the times [0,
/// 1], [1, 2] and [2, 3], in that order, the offsets are 0, 64 and 0.
///
/// It is a segment tree over time, in which node `n` has the children `2n` and `2n + 1`. Each node holds merged ranges
/// of addresses. So a request consults O(log times) nodes, however many blocks are live with it.
class Arena {
 public:
  explicit Arena(std::size_t times) : leaves_(std::bit_ceil(times + 1)) {}

  /// Returns the lowest offset at which `bytes` are free from `first` to `last`, both inclusive, and reserves them.
  std::int64_t Allocate(std::size_t first, std::size_t last, std::int64_t bytes) {
    // `covered` gets the nodes that tile the interval exactly, and `above` the ancestors of its first and last leaf.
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
    // An earlier block overlaps in time if it covers a node in `above`, or any of the time of a node in `covered`.
    std::vector<const Ranges*> taken;
    const auto consult = [&](const auto& table, std::size_t node) {
      if (const auto found = table.find(node); found != table.end()) taken.push_back(&found->second);
    };
    for (const std::size_t node : covered) consult(sometimes_, node);
    for (const std::size_t node : above) consult(always_, node);
    // Move the offset past each range that it collides with, until no set of ranges moves it.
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
  /// Disjoint ranges of addresses, as a map from the end of each to its start.
  using Ranges = std::map<std::int64_t, std::int64_t>;

  /// Adds a range, and merges it with those that it touches.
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
  /// For each node, the addresses that are taken for all of its time, and those that are taken for any of it.
  std::unordered_map<std::size_t, Ranges> always_;
  std::unordered_map<std::size_t, Ranges> sometimes_;
};

}  // namespace reflir::detail
