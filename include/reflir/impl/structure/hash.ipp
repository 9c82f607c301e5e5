// Defines what <reflir/algo/hash.hpp> declares.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <reflir/algo/hash.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/structure/hasher.hpp>
#include <utility>

namespace reflir {
namespace detail {

/// Gives what HashPolicy does. Over unshared nodes that have a WordPlan it recurses, to a fixed depth, which is about
/// three times as fast as the Fold's lists. It takes the children in the same order as WordComparer.
REFLIR_LAZY
class TreeHasher : public HashPolicy<Late> {
 public:
  std::uint64_t Run(const Object* root) { return fold_.Run(root, *this); }

  REFLIR_INLINE bool Enter(const Object* node, std::uint64_t& hash, ChildList& children) {
    const WordPlan words = depth_left_ != 0 ? PlanOf(node->GetTypeInfo()) : 0;
    if (words == 0) return HashPolicy<Late>::Enter(node, hash, children);
    hash = OfWords(node, words, depth_left_);
    return false;
  }

 private:
  std::uint64_t OfWords(const Object* node, WordPlan words, unsigned depth_left) {
    const auto* pair = reinterpret_cast<const ObjectRef*>(node + 1);
    if (words != kTwoRefs || !pair[0].defined() || !pair[1].defined()) return OfAnyWords(node, words, depth_left);
    PrefetchBefore(node);
    const bool is_left_first = LiesBelow(pair[1].get(), pair[0].get()) || IsShared(pair[0].get());
    std::uint64_t left = 0;
    std::uint64_t right = 0;
    if (is_left_first) {
      left = OfChild(pair[0].get(), depth_left - 1);
      right = OfChild(pair[1].get(), depth_left - 1);
    } else {
      right = OfChild(pair[1].get(), depth_left - 1);
      left = OfChild(pair[0].get(), depth_left - 1);
    }
    return HashMix(HashMix(std::rotl(node->GetTypeInfo().hash(), 2), left), right);
  }

  REFLIR_NOINLINE std::uint64_t OfAnyWords(const Object* node, WordPlan words, unsigned depth_left) {
    const Object* children[4 * sizeof(WordPlan)];
    std::size_t count = 0;
    std::uint64_t state = node->GetTypeInfo().hash();
    for (const char* word = reinterpret_cast<const char*>(node + 1); words != 1; words >>= 2, word += sizeof(void*)) {
      if ((words & kRefWord) != 0) {
        children[count] = reinterpret_cast<const ObjectRef*>(word)->get();
        state = children[count] != nullptr ? (++count, std::rotl(state, 1)) : HashMix(state, 0);
      } else if ((words & kNumberWord) != 0) {
        state = HashMix(state, ReadAs<std::uint64_t>(word));
        words >>= 2 * (kNumberWords - 1);
        word += sizeof(std::int64_t) - sizeof(void*);
      }
    }
    for (std::size_t i = 0; i < count; ++i) state = HashMix(state, OfChild(children[i], depth_left - 1));
    return state;
  }

  REFLIR_INLINE std::uint64_t OfChild(const Object* child, unsigned depth_left) {
    const TypeInfo& type = child->GetTypeInfo();
    const WordPlan words = PlanOf(type);
    if (words == kOneNumber) return HashMix(type.hash(), ReadAs<std::uint64_t>(child + 1));
    return words != 0 && depth_left != 0 && !IsShared(child) ? OfWords(child, words, depth_left)
                                                             : ByFold(child, depth_left);
  }

  REFLIR_NOINLINE std::uint64_t ByFold(const Object* child, unsigned depth_left) {
    const unsigned outer = std::exchange(depth_left_, depth_left);
    const std::uint64_t hash = fold_.RunBelow(child, *this);
    depth_left_ = outer;
    return hash;
  }

  Lazily<Fold<std::uint64_t>, Late> fold_;
  unsigned depth_left_ = 32;
};

}  // namespace detail

REFLIR_ENGINE std::uint64_t StructuralHash(const Any& value) {
  const Object* root = detail::ChildOf(value);
  return root != nullptr ? detail::TreeHasher<Late>().Run(root) : value.hash();
}

}  // namespace reflir
