// Adjacency lists in compressed sparse row form: the items of all keys in one array, and an array of offsets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>

namespace reflir::detail {

class Adjacency {
 public:
  Adjacency() = default;

  /// Builds the lists by a counting sort. `for_each(add)` must call `add(key, item)` for each entry, with keys below
  /// `count`. It is called twice: once to count and once to fill.
  template <class ForEach>
  Adjacency(std::size_t count, ForEach for_each) : begin_(count + 2) {
    for_each([&](std::uint32_t key, std::uint32_t /*item*/) { ++begin_[key + std::size_t{2}]; });
    for (std::size_t i = 1; i < begin_.size(); ++i) begin_[i] += begin_[i - 1];
    items_.resize(begin_.back());
    for_each([&](std::uint32_t key, std::uint32_t item) { items_[begin_[key + std::size_t{1}]++] = item; });
  }

  /// Returns the items of one key, in the order in which they were added.
  LeanSpan<const std::uint32_t> operator[](std::size_t key) const {
    return {items_.data() + begin_[key], begin_[key + 1] - begin_[key]};
  }

 private:
  LeanVector<std::size_t> begin_;  ///< The items of key `k` are those from `begin_[k]` up to `begin_[k + 1]`.
  LeanVector<std::uint32_t> items_;
};

}  // namespace reflir::detail
