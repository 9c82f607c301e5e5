// Comparing the commonest part of two graphs in one tight loop: trees of nodes that hold only Refs and integers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/structure/children.hpp>

namespace reflir::detail {

inline WordPlan PlanOf(const TypeInfo& type) { return type.words.load(std::memory_order_relaxed); }

/// The two roots have one type, which has a WordPlan. Each pair below that needs more care goes to `defer`, in no
/// particular order.
///
/// Where a child lies follows from predicted branches, and not from a chain of loads through the field table. The last
/// child comes first, which leads straight back through a graph that was built in order.
template <class Defer>
REFLIR_NOINLINE bool CompareWords(const Object* left, const Object* right, Defer defer) {
  struct Pair {
    const Object* left;
    const Object* right;
  };
  constexpr std::size_t kMostChildren = 4 * sizeof(WordPlan);
  constexpr std::size_t kRoom = 64;
  Pair waiting[kRoom + kMostChildren];
  Pair* top = waiting;
  for (WordPlan words = PlanOf(left->GetTypeInfo());;) {
    PrefetchBefore(left);
    PrefetchBefore(right);
    const char* a = reinterpret_cast<const char*>(left + 1);
    const char* b = reinterpret_cast<const char*>(right + 1);
    for (; words != 1; words >>= 2, a += sizeof(void*), b += sizeof(void*)) {
      if ((words & kRefWord) != 0) {
        *top++ = {reinterpret_cast<const ObjectRef*>(a)->get(), reinterpret_cast<const ObjectRef*>(b)->get()};
      } else if ((words & kNumberWord) != 0 && ReadAs<std::uintptr_t>(a) != ReadAs<std::uintptr_t>(b)) {
        return false;
      }
    }
    for (;;) {
      if (top == waiting) return true;
      left = (--top)->left;
      right = top->right;
      if (left == nullptr || right == nullptr) [[unlikely]] {
        if (left != right) return false;
        continue;
      }
      const TypeInfo& type = left->GetTypeInfo();
      words = PlanOf(type);
      const bool is_tree = (Lifetime::Count(*left) | Lifetime::Count(*right)) == 1 && left != right;
      if (&type == &right->GetTypeInfo() && words != 0 && is_tree && top < waiting + kRoom) [[likely]] {
        break;
      }
      defer(left, right);
    }
  }
}

}  // namespace reflir::detail
