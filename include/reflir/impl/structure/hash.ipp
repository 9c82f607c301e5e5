// Defines what <reflir/algo/hash.hpp> declares.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <reflir/algo/hash.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/structure/hasher.hpp>
#include <utility>

namespace reflir {
namespace detail {

/// Computes the same hash as HashPolicy (see hasher.hpp), with a fast path. Over unshared nodes that have a WordPlan it
/// recurses, to a fixed depth, which is about three times as fast as BottomUp's explicit stack. Any other child goes
/// back to the BottomUp. It visits two operands in the same order as WordComparer, for the same reason.
REFLIR_LAZY
class TreeHasher : public HashPolicy<Late> {
 public:
  std::uint64_t Run(const Object* root) { return bottom_up_.Run(root, *this); }

  REFLIR_INLINE bool Enter(const Object* node, std::uint64_t& hash, ChildList& children) {
    const WordPlan words = depth_left_ != 0 ? PlanOf(node->GetTypeInfo()) : 0;
    if (words == 0) return HashPolicy<Late>::Enter(node, hash, children);
    hash = words == kTwoRefs ? OfPairs(node, depth_left_) : OfAnyWords(node, words, depth_left_);
    return false;
  }

 private:
  /// Hashes a node that has just two Refs. The order that suits its operands also serves the levels that are inlined.
  REFLIR_NOINLINE std::uint64_t OfPairs(const Object* node, unsigned depth_left) {
    if (depth_left == 0) return ByBottomUp(node, 0);
    const auto* pair = reinterpret_cast<const ObjectRef*>(node + 1);
    const bool is_left_first = LiesBelow(pair[1].get(), pair[0].get());
    return is_left_first ? OfPair<0, 2>(node, depth_left - 1) : OfPair<1, 2>(node, depth_left - 1);
  }

  /// Takes the operand `kFirst` first. `kLevels` levels are inlined, as a compiler would do for a small recursive
  /// function. Below those, only a pair of numbers is hashed without a call.
  template <int kFirst, int kLevels>
  REFLIR_INLINE std::uint64_t OfPair(const Object* node, unsigned depth_left) {
    const auto* pair = reinterpret_cast<const ObjectRef*>(node + 1);
    const Object* const first = pair[kFirst].get();
    const Object* const second = pair[1 - kFirst].get();
    if (first == nullptr || second == nullptr) [[unlikely]] {
      return OfAnyWords(node, kTwoRefs, depth_left);
    }
    PrefetchBefore(node);
    std::uint64_t hashes[2];
    if (PlanOf(first->GetTypeInfo()) == kOneNumber && PlanOf(second->GetTypeInfo()) == kOneNumber) [[likely]] {
      hashes[kFirst] = OfNumber(first);
      hashes[1 - kFirst] = OfNumber(second);
    } else if constexpr (kLevels == 0) {
      return OfPairs(node, depth_left);
    } else {
      hashes[kFirst] = OfChild<kFirst, kLevels - 1>(first, depth_left);
      hashes[1 - kFirst] = OfChild<kFirst, kLevels - 1>(second, depth_left);
    }
    return MixChildren(node->GetTypeInfo().hash(), hashes[0], hashes[1]);
  }

  REFLIR_INLINE static std::uint64_t OfNumber(const Object* node) {
    return MixWord(node->GetTypeInfo().hash(), ReadAs<std::uint64_t>(node + 1));
  }

  REFLIR_NOINLINE std::uint64_t OfAnyWords(const Object* node, WordPlan words, unsigned depth_left) {
    if (depth_left == 0) return ByBottomUp(node, 0);
    std::uint64_t hashes[4 * sizeof(WordPlan)];
    std::size_t count = 0;
    std::uint64_t state = node->GetTypeInfo().hash();
    for (const char* word = reinterpret_cast<const char*>(node + 1); words != 1; words >>= 2, word += sizeof(void*)) {
      if ((words & kRefWord) != 0) {
        if (const Object* child = reinterpret_cast<const ObjectRef*>(word)->get()) {
          hashes[count++] = OfChild<0, 0>(child, depth_left - 1);
        } else {
          state = HashMix(state, count);
        }
      } else if ((words & kNumberWord) != 0) {
        state = MixWord(state, ReadAs<std::uint64_t>(word));
        words >>= 2 * (kNumberWords - 1);
        word += sizeof(std::int64_t) - sizeof(void*);
      }
    }
    return MixAll(state, {hashes, count});
  }

  template <int kFirst, int kLevels>
  REFLIR_INLINE std::uint64_t OfChild(const Object* child, unsigned depth_left) {
    const WordPlan words = PlanOf(child->GetTypeInfo());
    if (words == kOneNumber) return OfNumber(child);
    if (words != kTwoRefs || IsShared(child)) [[unlikely]] {
      return words != 0 && !IsShared(child) ? OfAnyWords(child, words, depth_left) : ByBottomUp(child, depth_left);
    }
    return OfPair<kFirst, kLevels>(child, depth_left);
  }

  /// Hashes a child by a nested run of the BottomUp, which may recurse only as deep as `depth_left` still allows.
  REFLIR_NOINLINE std::uint64_t ByBottomUp(const Object* child, unsigned depth_left) {
    const unsigned outer = detail::Exchange(depth_left_, depth_left);
    const std::uint64_t hash = bottom_up_.RunBelow(child, *this);
    depth_left_ = outer;
    return hash;
  }

  Lazily<BottomUp<std::uint64_t>, Late> bottom_up_;
  unsigned depth_left_ = 32;
};

}  // namespace detail

REFLIR_ENGINE std::uint64_t StructuralHash(const Any& value) {
  const Object* root = detail::ChildOf(value);
  return root != nullptr ? detail::TreeHasher<Late>().Run(root) : value.hash();
}

}  // namespace reflir
