// The iterator of Array and Map, whose items are converted as they are read.
#pragma once

#include <compare>
#include <cstddef>
#include <iterator>

namespace reflir::detail {

/// `Read(node, position)` gives an item by value and checks the position. Changing the container through the
/// handle that an iterator came from invalidates the iterator.
template <class Item, class Holder, Item (*Read)(const Holder*, std::size_t)>
class IndexIterator {
 public:
  // NOLINTBEGIN(readability-identifier-naming): the standard library's names.
  using iterator_category = std::random_access_iterator_tag;
  using value_type = Item;
  using difference_type = std::ptrdiff_t;
  using reference = Item;
  struct pointer {
    Item item;
    const Item* operator->() const { return &item; }
  };
  // NOLINTEND(readability-identifier-naming)

  IndexIterator() = default;
  IndexIterator(const Holder* holder, std::size_t position)
      : holder_(holder), position_(static_cast<difference_type>(position)) {}

  Item operator*() const { return Read(holder_, position_); }
  pointer operator->() const { return {**this}; }
  Item operator[](difference_type n) const { return Read(holder_, position_ + n); }

  IndexIterator& operator+=(difference_type n) {
    position_ += n;
    return *this;
  }
  IndexIterator& operator-=(difference_type n) { return *this += -n; }
  IndexIterator& operator++() { return *this += 1; }
  IndexIterator& operator--() { return *this -= 1; }
  IndexIterator operator++(int) { return (*this += 1) - 1; }
  IndexIterator operator--(int) { return (*this -= 1) + 1; }
  friend IndexIterator operator+(IndexIterator it, difference_type n) { return it += n; }
  friend IndexIterator operator+(difference_type n, IndexIterator it) { return it += n; }
  friend IndexIterator operator-(IndexIterator it, difference_type n) { return it -= n; }
  friend difference_type operator-(IndexIterator a, IndexIterator b) { return a.position_ - b.position_; }
  friend bool operator==(IndexIterator a, IndexIterator b) { return a.position_ == b.position_; }
  friend std::strong_ordering operator<=>(IndexIterator a, IndexIterator b) { return a.position_ <=> b.position_; }

 private:
  const Holder* holder_ = nullptr;
  difference_type position_ = 0;
};

}  // namespace reflir::detail
