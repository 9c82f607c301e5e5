// The work of the short benchmarks, which every contender does with its own types. It includes none of them.
//
// A benchmark is named "work/who" and does its work kNodes times in an iteration. It reports the sum of the results
// as the counter "sum", which must be the same for all who do that work.
#pragma once

#include <benchmark/benchmark.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace bench {

inline constexpr std::size_t kNodes = 4096;

/// Has main call `add`, once every library has finished its static initialisation.
class Contender {
 public:
  explicit Contender(void (*add)());
};

void Add(const std::string& work, const std::string& who, std::function<void(benchmark::State&)> run, int threads = 1);

/// Times `pass`, which does the work kNodes times and returns the sum.
template <class Pass>
void Time(benchmark::State& state, Pass pass) {
  std::int64_t last = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const std::int64_t sum = pass();
    benchmark::DoNotOptimize(sum);
    benchmark::ClobberMemory();
    last = sum;
  }
  state.counters["sum"] = static_cast<double>(last);
}

/// Sums `step(item)`. The items are made before any timing, so that they lie in memory as they are read.
template <class Item, class Step>
void AddSum(const std::string& work, const std::string& who, std::vector<Item> items, Step step) {
  Add(work, who, [shared = std::make_shared<std::vector<Item>>(std::move(items)), step](benchmark::State& state) {
    Time(state, [&items = *shared, &step] {
      std::int64_t sum = 0;
      for (Item& item : items) sum += step(item);
      return sum;
    });
  });
}

template <class Make>
auto Generate(Make make) {
  std::vector<decltype(make(0))> items;
  items.reserve(kNodes);
  for (std::int64_t i = 0; i < std::int64_t{kNodes}; ++i) items.push_back(make(i));
  return items;
}

// Type tests and dispatch use a hierarchy of 16 leaf types under 4 groups. A Family has `New<kIndex>()` for a leaf.

inline constexpr std::size_t kLeaves = 16;
inline constexpr std::size_t kPerGroup = 4;
inline constexpr std::size_t kSoughtLeaf = 5;
inline constexpr std::size_t kSoughtGroup = 1;
using Leaves = std::make_index_sequence<kLeaves>;

/// A type key for a member of a family of templates.
template <char kKind, std::size_t kIndex>
inline constexpr std::array<char, 3> kKey{kKind, static_cast<char>('a' + kIndex), '\0'};

/// Shuffled: each type equally often, in the same random order for every family. Uniform: all of one type.
enum class Order : std::uint8_t { kShuffled, kUniform };
const std::vector<std::size_t>& LeafNumbers(Order order);

/// Adds "<work>, shuffled", and "<work>, uniform" unless it is left out.
template <class Family, class Step>
void AddOrders(const std::string& work, const std::string& who, Step step,
               std::initializer_list<Order> orders = {Order::kShuffled, Order::kUniform}) {
  const auto makers = []<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array{&Family::template New<kIndex>...};
  }(Leaves{});
  for (const Order order : orders) {
    AddSum(work + (order == Order::kShuffled ? ", shuffled" : ", uniform"), who,
           Generate([&](std::int64_t i) { return makers[LeafNumbers(order)[i]](); }), step);
  }
}

/// The process has had a second thread, or has not. That cannot be undone, so the two kinds need separate runs.
void RequireThreads(benchmark::State& state, bool wanted);

/// `leaf()` makes a child, and `pair(a, b)` a node that shares both, as `lhs` and `rhs`.
template <class Leaf, class Pair>
void AddMakeAndDrop(const std::string& who, Leaf leaf, Pair pair) {
  const auto one_by_one = [=](bool threads) {
    return [=](benchmark::State& state) {
      RequireThreads(state, threads);
      const auto a = leaf();
      const auto b = leaf();
      Time(state, [&] {
        std::int64_t sum = 0;
        for (std::size_t i = 0; i < kNodes; ++i) {
          const auto node = pair(a, b);
          benchmark::DoNotOptimize(node.get());
          sum += node->lhs.get() != node->rhs.get();
        }
        return sum;
      });
    };
  };
  Add("Make and drop, no thread yet", who, one_by_one(false));
  Add("Make and drop, threads: one has existed", who, one_by_one(true));
  Add("Make and drop, threads: two at once", who, one_by_one(true), 2);
  Add("Make 4,096 and then drop them", who, [=](benchmark::State& state) {
    RequireThreads(state, false);
    const auto a = leaf();
    const auto b = leaf();
    Time(state, [&] { return std::ssize(Generate([&](std::int64_t /*i*/) { return pair(a, b); })); });
  });
}

// Reflection uses the type "bench.Range", with the 64-bit integers line, column and length. The node numbered i holds
// i, 2i and 3i.

/// Its key and its fields' names, where the compiler cannot see them.
struct Names {
  std::string key;
  std::array<std::string, 3> fields;
};
const Names& RunTimeNames();

inline std::vector<std::int64_t> Numbers() {
  return Generate([](std::int64_t i) { return i; });
}

/// `get(node, name)` reads a field, with the three names taking turns. `get_column(node)` spells one name out.
template <class Make, class Get, class GetColumn>
void AddFieldByName(const std::string& who, Make make, Get get, GetColumn get_column) {
  AddSum("Field by name", who,
         Generate([&](std::int64_t i) { return std::pair(make(i), &RunTimeNames().fields[i % 3]); }),
         [get](auto& item) { return get(item.first, *item.second); });
  AddSum("Field by literal name", who, Generate(make), get_column);
}

/// Each makes the node numbered i, and returns the sum of its fields: `make(names, i)`, and `make_literal(i)`.
template <class Make, class MakeLiteral>
void AddMakeByKey(const std::string& who, Make make, MakeLiteral make_literal) {
  AddSum("Make by key", who, Numbers(), [make, &names = RunTimeNames()](std::int64_t i) { return make(names, i); });
  AddSum("Make by literal key", who, Numbers(), make_literal);
}

template <class Range>
std::int64_t SumOf(const Range& range) {
  benchmark::DoNotOptimize(&range);
  return range.line + range.column + range.length;
}

}  // namespace bench
