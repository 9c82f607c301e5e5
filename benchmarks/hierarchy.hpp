// One hierarchy of 16 leaf types under 4 bases, written as reflir nodes and as each baseline would have it.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <reflir/reflect/declare.hpp>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace bench {

inline constexpr std::size_t kLeaves = 16;
inline constexpr std::size_t kPerGroup = 4;
inline constexpr std::size_t kNodes = 4096;
using Leaves = std::make_index_sequence<kLeaves>;

template <char... kLetters>
inline constexpr std::array<char, sizeof...(kLetters)> kLetterArray{kLetters...};
template <char kKind, std::size_t kIndex>
inline constexpr std::string_view kKey{kLetterArray<kKind, static_cast<char>('a' + kIndex)>.data(), 2};

namespace ours {
struct Base {
  REFLIR_DECLARE_NODE(Base, "bench.Base", reflir::Object);
};
template <std::size_t kIndex>
struct Group {
  REFLIR_DECLARE_NODE(Group, (kKey<'G', kIndex>), Base);
};
template <std::size_t kIndex>
struct Leaf {
  std::int64_t value = 1;
  REFLIR_DECLARE_NODE(Leaf, (kKey<'L', kIndex>), Group<kIndex / kPerGroup>);
};
struct Family {
  using Pointer = reflir::Ref<Base>;
  template <std::size_t kIndex>
  static Pointer New() {
    return reflir::Make<Leaf<kIndex>>();
  }
};
}  // namespace ours

/// Classes with a virtual function, which also carry a kind for LLVM's way of casting.
namespace classic {
struct Base {
  explicit Base(unsigned kind) : kind(kind) {}
  virtual ~Base() = default;
  [[nodiscard]] virtual std::int64_t Weigh() const = 0;
  unsigned kind;
};
template <std::size_t kIndex>
struct Group : Base {
  using Base::Base;
  static bool classof(const Base* node) {
    return node->kind >= kIndex * kPerGroup && node->kind < (kIndex + 1) * kPerGroup;
  }
};
template <std::size_t kIndex>
struct Leaf : Group<kIndex / kPerGroup> {
  Leaf() : Group<kIndex / kPerGroup>(kIndex) {}
  static bool classof(const Base* node) { return node->kind == kIndex; }
  [[nodiscard]] std::int64_t Weigh() const override { return value + kIndex; }
  std::int64_t value = 1;
};
struct Family {
  using Pointer = std::unique_ptr<Base>;
  template <std::size_t kIndex>
  static Pointer New() {
    return std::make_unique<Leaf<kIndex>>();
  }
};
}  // namespace classic

/// On the heap, as the nodes of a graph have to be.
namespace tagged {
template <std::size_t kIndex>
struct Leaf {
  static constexpr std::size_t kNumber = kIndex;
  std::int64_t value = 1;
};
template <std::size_t... kIndex>
std::variant<Leaf<kIndex>...> VariantOf(std::index_sequence<kIndex...>);
struct Family {
  using Variant = decltype(VariantOf(Leaves{}));
  using Pointer = std::unique_ptr<Variant>;
  template <std::size_t kIndex>
  static Pointer New() {
    return std::make_unique<Variant>(Leaf<kIndex>{});
  }
};
}  // namespace tagged

enum class Order : std::uint8_t { kShuffled, kUniform };

/// Shuffled: each type equally often, in the same random order for every family. Uniform: all of one type.
template <class Family>
std::vector<typename Family::Pointer> MakeNodes(Order order) {
  const auto makers = []<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array{&Family::template New<kIndex>...};
  }(Leaves{});
  std::vector<std::size_t> kinds(kNodes);
  for (std::size_t i = 0; i < kNodes; ++i) kinds[i] = order == Order::kShuffled ? i % kLeaves : 5;
  std::shuffle(kinds.begin(), kinds.end(), std::mt19937(1));
  std::vector<typename Family::Pointer> nodes;
  nodes.reserve(kNodes);
  for (const std::size_t kind : kinds) nodes.push_back(makers[kind]());
  return nodes;
}

/// Times the sum of `work(item)` over all items.
template <class Items, class Work>
void TimeSum(benchmark::State& state, const Items& items, Work work) {
  for ([[maybe_unused]] auto iteration : state) {
    std::int64_t sum = 0;
    for (const auto& item : items) sum += work(item);
    benchmark::DoNotOptimize(sum);
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(items.size()));
}

/// Registers "<work>, shuffled/<who>" and "<work>, uniform/<who>".
template <class Family, class Work>
bool AddBothOrders(std::string_view work_name, std::string_view who, Work work) {
  for (const Order order : {Order::kShuffled, Order::kUniform}) {
    const std::string name = reflir::StrCat(work_name, order == Order::kShuffled ? ", shuffled/" : ", uniform/", who);
    // Made now, while the heap is fresh, so that every family lies in memory in the order in which it is read.
    const auto nodes = std::make_shared<std::vector<typename Family::Pointer>>(MakeNodes<Family>(order));
    benchmark::RegisterBenchmark(name.c_str(),
                                 [nodes, work](benchmark::State& state) { TimeSum(state, *nodes, work); });
  }
  return true;
}

}  // namespace bench
