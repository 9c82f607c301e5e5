// The few generic algorithms that the engines need, as plain loops over contiguous ranges.
//
// The standard library's versions instantiate several layers of functions or concepts for each type of item and of
// predicate. In a header-only program that was a tenth of the compile time.
#pragma once

#include <cstddef>

namespace reflir::detail {

/// The first item of a contiguous range that passes the test, or null.
template <class Range, class Test>
auto* FindIf(Range&& items, Test test) {
  auto* item = items.data();
  for (auto* const end = item + items.size(); item != end; ++item) {
    if (test(*item)) return item;
  }
  return static_cast<decltype(item)>(nullptr);
}

template <class Range, class Test>
bool AnyOf(const Range& items, Test test) {
  for (auto *item = items.data(), *end = item + items.size(); item != end; ++item) {
    if (test(*item)) return true;
  }
  return false;
}

template <class Range, class Test>
bool AllOf(const Range& items, Test test) {
  for (auto *item = items.data(), *end = item + items.size(); item != end; ++item) {
    if (!test(*item)) return false;
  }
  return true;
}

template <class Range, class Value>
bool Contains(const Range& items, const Value& value) {
  for (auto *item = items.data(), *end = item + items.size(); item != end; ++item) {
    if (*item == value) return true;
  }
  return false;
}

template <class A, class B>
bool SameItems(const A& a, const B& b) {
  bool is_same = a.size() == b.size();
  for (std::size_t i = 0; is_same && i != a.size(); ++i) is_same = a.data()[i] == b.data()[i];
  return is_same;
}

/// Whether the two have one length, and `same` holds for each pair of items.
template <class A, class B, class Same>
bool SameItems(const A& a, const B& b, Same same) {
  bool is_same = a.size() == b.size();
  for (std::size_t i = 0; is_same && i != a.size(); ++i) is_same = same(a.data()[i], b.data()[i]);
  return is_same;
}

/// Binary search: the number of items at the front of a sorted range for which `is_before` holds.
template <class Range, class Test>
std::size_t CountBefore(const Range& items, Test is_before) {
  std::size_t low = 0;
  for (std::size_t high = items.size(); low != high;) {
    const std::size_t middle = low + (high - low) / 2;
    if (is_before(items.data()[middle])) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

template <class T, class U = T>
constexpr T Exchange(T& place, U&& value) {
  T old = static_cast<T&&>(place);
  place = static_cast<U&&>(value);
  return old;
}

template <class T>
void Reverse(T* first, T* last) {
  for (; last - first > 1; ++first) {
    T item = static_cast<T&&>(*first);
    *first = static_cast<T&&>(*--last);
    *last = static_cast<T&&>(item);
  }
}

/// Puts `item` into a binary max-heap of `size` items, at the position `hole` or below it.
template <class T, class Less>
void SiftDown(T* heap, std::size_t size, std::size_t hole, T item, Less less) {
  for (std::size_t child = 2 * hole + 1; child < size; hole = child, child = 2 * child + 1) {
    if (child + 1 < size) child += static_cast<std::size_t>(less(heap[child], heap[child + 1]));  // No branch.
    if (!less(item, heap[child])) break;
    heap[hole] = heap[child];
  }
  heap[hole] = item;
}

/// A heapsort, so equal items may change places.
template <class Range, class Less>
void Sort(Range& range, Less less) {
  auto* const items = range.data();
  for (std::size_t i = range.size() / 2; i-- != 0;) SiftDown(items, range.size(), i, items[i], less);
  for (std::size_t last = range.size(); last-- > 1;) {
    const auto item = items[last];
    items[last] = items[0];
    SiftDown(items, last, 0, item, less);
  }
}

template <class Range>
void Sort(Range& range) {
  Sort(range, [](const auto& a, const auto& b) { return a < b; });
}

/// Sorts a LeanVector and removes duplicates. The comparison `less` is optional.
template <class Vector, class... Less>
void SortUnique(Vector& items, Less... less) {
  Sort(items, less...);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if constexpr (sizeof...(Less) == 0) {
      if (kept == 0 || items[kept - 1] < items[i]) items[kept++] = items[i];
    } else if (kept == 0 || (less(items[kept - 1], items[i]) && ...)) {
      items[kept++] = items[i];
    }
  }
  items.PopTo(kept);
}

/// A std::span that is quicker to compile. Nothing is checked.
template <class T>
class LeanSpan {
 public:
  LeanSpan() = default;
  LeanSpan(T* first, std::size_t count) : first_(first), count_(count) {}
  template <class Last>
  LeanSpan(T* first, Last* last) : first_(first), count_(last - first) {}
  template <class Range>
    requires requires(Range& range, T* first) { first = range.data(); }
  LeanSpan(Range&& range)  // NOLINT(bugprone-forwarding-reference-overload): it also copies one.
      : first_(range.data()), count_(range.size()) {}

  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] T* data() const { return first_; }
  [[nodiscard]] T* begin() const { return first_; }
  [[nodiscard]] T* end() const { return first_ + count_; }
  [[nodiscard]] T& front() const { return *first_; }
  [[nodiscard]] T& back() const { return first_[count_ - 1]; }
  T& operator[](std::size_t index) const { return first_[index]; }
  [[nodiscard]] LeanSpan From(std::size_t first) const { return {first_ + first, count_ - first}; }

 private:
  T* first_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace reflir::detail
