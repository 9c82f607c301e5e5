// The fast path of comparer.hpp, for trees of nodes that hold only Refs and integers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/structure/children.hpp>

namespace reflir::detail {

/// Compares two trees by reading their nodes word by word, as their WordPlan says. It recurses, to a fixed depth. A
/// pair that is shared, lies deeper or has no WordPlan is passed to `defer`, in no particular order.
///
/// Two things make this fast. The offset of a child follows from predicted branches, and not from a chain of loads
/// through the field table. And of two operands, the one at the higher address is compared first. That reads memory
/// straight backwards in a graph that was built children first, whether from the left or, as GCC evaluates
/// `Make<Add>(Build(), Build())`, from the right.
template <class Defer>
class WordComparer {
 public:
  explicit WordComparer(Defer defer) : defer_(defer) {}

  /// Returns false if it finds a difference. Both nodes must have the same type, and that type must have a WordPlan.
  REFLIR_NOINLINE bool Run(const Object* left, const Object* right) {
    constexpr unsigned kDeepest = 32;
    return Words(left, right, PlanOf(left->GetTypeInfo()), kDeepest);
  }

 private:
  bool Words(const Object* left, const Object* right, WordPlan words, unsigned depth_left) {
    if (words != kTwoRefs) return AnyWords(left, right, words, depth_left);
    PrefetchBefore(left);
    PrefetchBefore(right);
    const auto* a = reinterpret_cast<const ObjectRef*>(left + 1);
    const auto* b = reinterpret_cast<const ObjectRef*>(right + 1);
    if (LiesBelow(a[1].get(), a[0].get())) {
      return Children(a[0].get(), b[0].get(), depth_left) && Children(a[1].get(), b[1].get(), depth_left);
    }
    return Children(a[1].get(), b[1].get(), depth_left) && Children(a[0].get(), b[0].get(), depth_left);
  }

  REFLIR_NOINLINE bool AnyWords(const Object* left, const Object* right, WordPlan words, unsigned depth_left) {
    const char* a = reinterpret_cast<const char*>(left + 1);
    const char* b = reinterpret_cast<const char*>(right + 1);
    for (; words != 1; words >>= 2, a += sizeof(void*), b += sizeof(void*)) {
      if ((words & kRefWord) != 0) {
        if (!Children(ReadAs<const Object*>(a), ReadAs<const Object*>(b), depth_left)) return false;
      } else if ((words & kNumberWord) != 0 && ReadAs<std::uintptr_t>(a) != ReadAs<std::uintptr_t>(b)) {
        return false;
      }
    }
    return true;
  }

  REFLIR_INLINE bool Children(const Object* left, const Object* right, unsigned depth_left) {
    if (left == nullptr || right == nullptr) [[unlikely]] {
      return left == right;
    }
    const TypeInfo& type = left->GetTypeInfo();
    if (&type == &right->GetTypeInfo()) [[likely]] {
      const WordPlan words = PlanOf(type);
      if (words == kOneNumber) return ReadAs<std::int64_t>(left + 1) == ReadAs<std::int64_t>(right + 1);
      const bool is_tree = (Lifetime::Count(*left) | Lifetime::Count(*right)) == 1 && left != right;
      if (words != 0 && is_tree && depth_left != 0) [[likely]] {
        return Words(left, right, words, depth_left - 1);
      }
    }
    defer_(left, right);
    return true;
  }

  Defer defer_;
};

}  // namespace reflir::detail
