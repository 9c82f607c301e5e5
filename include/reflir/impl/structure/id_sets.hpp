// Persistent sets of small integers. They share structure, so each node of a graph can afford to have one.
#pragma once

#include <bit>
#include <cstdint>
#include <reflir/core/error.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/structure/stack.hpp>
#include <utility>

namespace reflir::detail {

/// An arena of sets. A set is a binary trie whose leaves are bitmaps of 64 numbers. It is named by the index of its
/// root in `parts_`, and 0 is the empty set. For example, {3, 70} is a branch of height 1 whose low half is a leaf with
/// bit 3 and whose high half is a leaf with bit 6.
///
/// Parts are never changed or freed. An operation reuses every part that it leaves as it is, and stops where both
/// operands have the same part. So its time depends on how much the operands differ, and not on their sizes.
class IdSets {
 public:
  using Set = std::uint32_t;

  IdSets() { parts_.push_back({}); }

  Set Single(std::uint32_t id) {
    Set set = Add({std::uint64_t{1} << id % 64, 0});
    for (std::uint32_t rest = id / 64; rest != 0; rest &= rest - 1) set = Branch(std::countr_zero(rest) + 1, 0, set);
    return set;
  }

  Set Union(Set a, Set b) { return Combine(kUnion, a, b); }
  Set Common(Set a, Set b) { return Combine(kCommon, a, b); }
  Set Without(Set a, Set b) { return Combine(kWithout, a, b); }

  /// Calls `test(id)` for each member in ascending order. Stops and returns false as soon as `test` does.
  template <class Test>
  bool All(Set set, const Test& test, std::uint32_t first = 0) const {  // NOLINT(modernize-use-nodiscard)
    const Part part = parts_[set];
    if (part.height != 0) {
      const auto [low, high] = Halves(set, part.height);
      return All(low, test, first) && All(high, test, first + (std::uint32_t{32} << part.height));
    }
    for (std::uint64_t bits = part.bits; bits != 0; bits &= bits - 1) {
      if (!test(first + static_cast<std::uint32_t>(std::countr_zero(bits)))) return false;
    }
    return true;
  }

 private:
  enum Operation : std::uint8_t { kUnion, kCommon, kWithout };

  /// A node of the trie, which covers `64 << height` numbers. In a leaf, `bits` is the bitmap. In a branch, it holds
  /// the Sets of the two halves. The high half is never empty: the low half then takes the branch's place, so a part
  /// may be lower than its position in the trie.
  struct Part {
    std::uint64_t bits = 0;
    std::uint32_t height = 0;
  };

  Set Add(Part part) {
    if (parts_.size() == UINT32_MAX) throw ValueError("the graph has too many variables or effects");
    parts_.push_back(part);
    return static_cast<Set>(parts_.size() - 1);
  }

  Set Branch(std::uint32_t height, Set low, Set high) {
    return high == 0 ? low : Add({std::uint64_t{high} << 32 | low, height});
  }

  /// Returns the low and high halves of a set, taken as a trie of this height.
  [[nodiscard]] Pair<Set, Set> Halves(Set set, std::uint32_t height) const {
    const Part& part = parts_[set];
    if (part.height < height) return {set, 0};
    return {static_cast<Set>(part.bits), static_cast<Set>(part.bits >> 32)};
  }

  Set Combine(Operation operation, Set a, Set b) {
    if (a == b) return operation == kWithout ? 0 : a;
    if (a == 0 || b == 0) return operation == kUnion ? a | b : (operation == kWithout ? a : 0);
    const std::uint32_t height = Max(parts_[a].height, parts_[b].height);
    if (height == 0) {
      const std::uint64_t x = parts_[a].bits;
      const std::uint64_t y = parts_[b].bits;
      const std::uint64_t bits = operation == kUnion ? x | y : x & (operation == kCommon ? y : ~y);
      if (bits == x || bits == y) return bits == x ? a : b;
      return bits == 0 ? 0 : Add({bits, 0});
    }
    const Pair<Set, Set> x = Halves(a, height);
    const Pair<Set, Set> y = Halves(b, height);
    const Pair<Set, Set> both{Combine(operation, x.first, y.first), Combine(operation, x.second, y.second)};
    if (both == x || both == y) return both == x ? a : b;
    return Branch(height, both.first, both.second);
  }

  Stack<Part> parts_;
};

}  // namespace reflir::detail
