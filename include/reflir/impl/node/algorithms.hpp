// The few generic algorithms that the engines need, as plain loops over contiguous ranges.
//
// The standard library's versions instantiate several layers of functions or concepts for each type of item and of
// predicate. In a header-only program that was a tenth of the compile time.
#pragma once

#include <cstddef>
#include <reflir/impl/node/config.hpp>
#include <reflir/impl/node/owned.hpp>

namespace reflir::detail {

/// The first item of a contiguous range that passes the test, or null.
template <class Range, class Test>
REFLIR_THIN inline auto* FindIf(Range&& items, Test test) {
  auto* item = items.data();
  for (auto* const end = item + items.size(); item != end; ++item) {
    if (test(*item)) return item;
  }
  return static_cast<decltype(item)>(nullptr);
}

template <class Range, class Test>
REFLIR_THIN inline auto* FindLast(Range&& items, Test test) {
  auto* const first = items.data();
  for (auto* item = first + items.size(); item != first;) {
    if (test(*--item)) return item;
  }
  return static_cast<decltype(items.data())>(nullptr);
}

template <class Range, class Test>
REFLIR_THIN inline bool AnyOf(const Range& items, Test test) {
  for (auto *item = items.data(), *end = item + items.size(); item != end; ++item) {
    if (test(*item)) return true;
  }
  return false;
}

template <class Range, class Test>
REFLIR_THIN inline bool AllOf(const Range& items, Test test) {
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

template <class T>
REFLIR_THIN constexpr T Min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
REFLIR_THIN constexpr T Max(T a, T b) {
  return a < b ? b : a;
}

template <class T, class U = T>
REFLIR_THIN constexpr T Exchange(T& place, U&& value) {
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

/// Adds an item to a LeanVector that is a binary heap, whose front is the item that comes `before` all others.
template <class Heap, class T, class Before>
void PushHeap(Heap& heap, T item, Before before) {
  std::size_t hole = heap.size();
  heap.push_back(item);
  for (; hole != 0 && before(item, heap[(hole - 1) / 2]); hole = (hole - 1) / 2) heap[hole] = heap[(hole - 1) / 2];
  heap[hole] = item;
}

/// Removes the front of such a heap, and returns it.
template <class Heap, class Before>
auto PopHeap(Heap& heap, Before before) {
  auto* const items = heap.data();
  const auto front = items[0], item = heap.Pop();
  std::size_t hole = 0;
  for (std::size_t child = 1, size = heap.size(); child < size; hole = child, child = 2 * child + 1) {
    if (child + 1 < size) child += static_cast<std::size_t>(before(items[child + 1], items[child]));  // No branch.
    if (!before(items[child], item)) break;
    items[hole] = items[child];
  }
  if (!heap.empty()) items[hole] = item;
  return front;
}

struct Ascending {
  template <class T>
  bool operator()(const T& a, const T& b) const {
    return a < b;
  }
};

inline constexpr std::ptrdiff_t kShortSort = 16;  ///< Up to this many items are sorted by insertion.

/// `spare` has room for half of the items.
template <class T, class Less>
void MergeSort(T* first, T* last, T* spare, Less& less) {
  if (last - first <= kShortSort) {
    for (T* next = first; next != last; ++next) {
      T item = static_cast<T&&>(*next);
      T* hole = next;
      for (; hole != first && less(item, hole[-1]); --hole) *hole = static_cast<T&&>(hole[-1]);
      *hole = static_cast<T&&>(item);
    }
    return;
  }
  T* middle = first + (last - first) / 2;
  MergeSort(first, middle, spare, less);
  MergeSort(middle, last, spare, less);
  if (!less(*middle, middle[-1])) return;
  T* end = spare;
  for (T* item = first; item != middle; ++item) *end++ = static_cast<T&&>(*item);
  while (spare != end) *first++ = static_cast<T&&>(middle != last && less(*middle, *spare) ? *middle++ : *spare++);
}

template <class T>
void DeleteItems(void* items) {
  delete[] static_cast<T*>(items);
}

/// A stable sort.
template <class T, class Less = Ascending>
void Sort(T* first, T* last, Less less = {}) {
  const Owned spare(last - first > kShortSort ? new T[(last - first) / 2] : nullptr, &DeleteItems<T>);
  MergeSort(first, last, static_cast<T*>(spare.get()), less);
}

template <class Range, class Less = Ascending>
  requires requires(Range& range) { range.data(); }
void Sort(Range& range, Less less = {}) {
  Sort(range.data(), range.data() + range.size(), less);
}

/// Sorts a LeanVector from the position `first` on, and removes the duplicates there.
template <class Vector, class Less = Ascending>
void SortUnique(Vector& items, Less less = {}, std::size_t first = 0) {
  Sort(items.begin() + first, items.end(), less);
  std::size_t kept = first;
  for (std::size_t i = first; i < items.size(); ++i) {
    if (kept == first || less(items[kept - 1], items[i])) items[kept++] = items[i];
  }
  items.PopTo(kept);
}

/// A std::pair that is an aggregate, and so needs no constructors.
template <class First, class Second>
struct Pair {
  First first;
  Second second;

  bool operator==(const Pair& other) const { return first == other.first && second == other.second; }
  bool operator<(const Pair& other) const { return first != other.first ? first < other.first : second < other.second; }
};

/// A std::array whose members are inlined even without the optimiser.
template <class T, std::size_t kSize>
struct LeanArray {
  T items[kSize];

  [[nodiscard]] REFLIR_THIN static constexpr std::size_t size() { return kSize; }
  [[nodiscard]] REFLIR_THIN constexpr T* data() { return items; }
  [[nodiscard]] REFLIR_THIN constexpr const T* data() const { return items; }
  [[nodiscard]] REFLIR_THIN constexpr T* begin() { return items; }
  [[nodiscard]] REFLIR_THIN constexpr const T* begin() const { return items; }
  [[nodiscard]] REFLIR_THIN constexpr T* end() { return items + kSize; }
  [[nodiscard]] REFLIR_THIN constexpr const T* end() const { return items + kSize; }
  REFLIR_THIN constexpr T& operator[](std::size_t index) { return items[index]; }
  REFLIR_THIN constexpr const T& operator[](std::size_t index) const { return items[index]; }
  bool operator==(const LeanArray& other) const { return SameItems(*this, other); }
};

/// A std::span that is quicker to compile. Nothing is checked.
template <class T>
class LeanSpan {
 public:
  LeanSpan() = default;
  REFLIR_THIN LeanSpan(T* first, std::size_t count) : first_(first), count_(count) {}
  template <class Last>
  REFLIR_THIN LeanSpan(T* first, Last* last) : first_(first), count_(last - first) {}
  template <class Range>
    requires requires(Range& range, T* first) { first = range.data(); }
  REFLIR_THIN LeanSpan(Range&& range)  // NOLINT(bugprone-forwarding-reference-overload): it also copies one.
      : first_(range.data()), count_(range.size()) {}

  [[nodiscard]] REFLIR_THIN std::size_t size() const { return count_; }
  [[nodiscard]] REFLIR_THIN bool empty() const { return count_ == 0; }
  [[nodiscard]] REFLIR_THIN T* data() const { return first_; }
  [[nodiscard]] REFLIR_THIN T* begin() const { return first_; }
  [[nodiscard]] REFLIR_THIN T* end() const { return first_ + count_; }
  [[nodiscard]] REFLIR_THIN T& front() const { return *first_; }
  [[nodiscard]] REFLIR_THIN T& back() const { return first_[count_ - 1]; }
  REFLIR_THIN T& operator[](std::size_t index) const { return first_[index]; }
  [[nodiscard]] REFLIR_THIN LeanSpan From(std::size_t first) const { return {first_ + first, count_ - first}; }

 private:
  T* first_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace reflir::detail
