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
    hash = OfWords(node, words, depth_left_);
    return false;
  }

 private:
  std::uint64_t OfWords(const Object* node, WordPlan words, unsigned depth_left) {
    return words == kTwoRefs ? OfPair<1>(node, depth_left) : OfAnyWords(node, words, depth_left);
  }

  /// Hashes a node that has just two Refs. `kInlined` further levels are inlined, as a compiler would do for a small
  /// recursive function.
  template <int kInlined>
  REFLIR_INLINE std::uint64_t OfPair(const Object* node, unsigned depth_left) {
    const auto* pair = reinterpret_cast<const ObjectRef*>(node + 1);
    const Object* left = pair[0].get();
    const Object* right = pair[1].get();
    if (left == nullptr || right == nullptr) [[unlikely]] {
      return OfAnyWords(node, kTwoRefs, depth_left);
    }
    PrefetchBefore(node);
    const bool is_left_first = LiesBelow(right, left) || IsShared(left);
    const std::uint64_t first = OfChild<kInlined>(is_left_first ? left : right, depth_left - 1);
    const std::uint64_t second = OfChild<kInlined>(is_left_first ? right : left, depth_left - 1);
    const std::uint64_t state = std::rotl(node->GetTypeInfo().hash(), 2);
    return MixChild(MixChild(state, is_left_first ? first : second), is_left_first ? second : first);
  }

  REFLIR_NOINLINE std::uint64_t OfAnyWords(const Object* node, WordPlan words, unsigned depth_left) {
    const Object* children[4 * sizeof(WordPlan)];
    std::size_t count = 0;
    std::uint64_t state = node->GetTypeInfo().hash();
    for (const char* word = reinterpret_cast<const char*>(node + 1); words != 1; words >>= 2, word += sizeof(void*)) {
      if ((words & kRefWord) != 0) {
        children[count] = reinterpret_cast<const ObjectRef*>(word)->get();
        if (children[count] != nullptr) {
          ++count;
          state = std::rotl(state, 1);
        } else {
          state = HashMix(state, 0);
        }
      } else if ((words & kNumberWord) != 0) {
        state = HashMix(state, ReadAs<std::uint64_t>(word));
        words >>= 2 * (kNumberWords - 1);
        word += sizeof(std::int64_t) - sizeof(void*);
      }
    }
    for (std::size_t i = 0; i < count; ++i) state = MixChild(state, OfChild<0>(children[i], depth_left - 1));
    return state;
  }

  template <int kInlined>
  REFLIR_INLINE std::uint64_t OfChild(const Object* child, unsigned depth_left) {
    const TypeInfo& type = child->GetTypeInfo();
    const WordPlan words = PlanOf(type);
    if (words == kOneNumber) return HashMix(type.hash(), ReadAs<std::uint64_t>(child + 1));
    if (words == 0 || depth_left == 0 || IsShared(child)) [[unlikely]] {
      return ByBottomUp(child, depth_left);
    }
    if constexpr (kInlined != 0) {
      if (words == kTwoRefs) return OfPair<kInlined - 1>(child, depth_left);
    }
    return OfWords(child, words, depth_left);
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
