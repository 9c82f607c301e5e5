// A list of numbers for each of a range of numbers, in two arrays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>

namespace reflir::detail {

class Adjacency {
 public:
  Adjacency() = default;

  /// `for_each(add)` calls `add(key, item)` for each entry, with keys below `count`. It runs twice.
  template <class ForEach>
  Adjacency(std::size_t count, ForEach for_each) : begin_(count + 2) {
    for_each([&](std::uint32_t key, std::uint32_t /*item*/) { ++begin_[key + std::size_t{2}]; });
    for (std::size_t i = 1; i < begin_.size(); ++i) begin_[i] += begin_[i - 1];
    items_.resize(begin_.back());
    for_each([&](std::uint32_t key, std::uint32_t item) { items_[begin_[key + std::size_t{1}]++] = item; });
  }

  /// In the order in which they were added.
  LeanSpan<const std::uint32_t> operator[](std::size_t key) const {
    return {items_.data() + begin_[key], begin_[key + 1] - begin_[key]};
  }

 private:
  LeanVector<std::size_t> begin_;
  LeanVector<std::uint32_t> items_;
};

}  // namespace reflir::detail
