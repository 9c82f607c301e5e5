// Moving elements without looking at their values, for any dtype.
//
// Slices, pads, tiles, gathers and transposes all treat each axis independently. So each builds one table of source
// offsets for each axis of the result, and MoveByOffsets does the copying. For example, transposing a [2, 3] tensor
// uses the tables {0, 1, 2} and {0, 3}: element [i, j] of the result comes from offset i + 3*j.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <reflir/impl/tensor/eval/builtin.hpp>
#include <vector>

namespace reflir::detail::kernels {

/// Writes the elements of a new tensor. Offsets and counts are in elements.
class Mover {
 public:
  explicit Mover(NDArray& target)
      : out_(static_cast<char*>(target.mutable_data())),
        size_(static_cast<std::int64_t>(target->dtype().bytes())),
        strings_(target->dtype().is_string()) {}

  /// `source` holds elements of the target's dtype.
  void Copy(std::int64_t to, const void* source, std::int64_t from, std::int64_t count = 1) const {
    if (count == 0) return;
    char* out = out_ + to * size_;
    const char* in = static_cast<const char*>(source) + from * size_;
    if (strings_) {
      std::copy_n(reinterpret_cast<const String*>(in), count, reinterpret_cast<String*>(out));
    } else if (count * size_ == 4) {  // With a constant length, the compiler inlines memcpy.
      std::memcpy(out, in, 4);
    } else {
      std::memcpy(out, in, count * size_);
    }
  }

 private:
  char* out_;
  std::int64_t size_;
  bool strings_;
};

/// An offset or a position that means "use the fill value".
inline constexpr std::int64_t kFill = -1;

/// Sets `result[i, j, ...]` to the element of `x` at `offsets[0][i] + offsets[1][j] + ...`, or to `fill` if any of
/// those offsets is kFill. The result must not be empty.
inline void MoveByOffsets(const NDArray& x, const std::vector<Ints>& offsets, const NDArray& fill, NDArray& result) {
  const Mover mover(result);
  if (offsets.empty()) return mover.Copy(0, x->data(), 0);
  const Ints& last = offsets.back();
  const bool contiguous = last[0] != kFill && last == Between(last[0], last[0] + std::ssize(last));
  Ints index(offsets.size() - 1);
  std::int64_t to = 0;
  do {
    std::int64_t row = 0;
    for (std::size_t axis = 0; axis < index.size() && row != kFill; ++axis) {
      row = offsets[axis][index[axis]] == kFill ? kFill : row + offsets[axis][index[axis]];
    }
    if (contiguous && row != kFill) {
      mover.Copy(to, x->data(), row + last[0], std::ssize(last));
      to += std::ssize(last);
      continue;
    }
    for (const std::int64_t offset : last) {
      const bool filled = row == kFill || offset == kFill;
      mover.Copy(to++, filled ? fill->data() : x->data(), filled ? 0 : row + offset);
    }
  } while (Next(index, result->shape()));
}

/// A tensor of `shape` in which position i of each axis comes from position `source(axis, i)` of `x`, which has the
/// same rank. If there is a `fill`, `source` may return kFill.
inline NDArray Pick(const NDArray& x, const Ints& shape,
                    const std::function<std::int64_t(std::size_t, std::int64_t)>& source, const NDArray& fill = {}) {
  if (shape.size() != x->ndim()) throw TypeError("expected a tensor of rank ", shape.size(), ", not ", x->ndim());
  NDArray result = NDArray::Empty(shape, x->dtype());
  if (result->size() == 0) return result;
  const Ints strides = Strides(x->shape());
  std::vector<Ints> offsets(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    for (std::int64_t i = 0; i < shape[axis]; ++i) {
      const std::int64_t position = source(axis, i);
      const bool filled = position == kFill && fill.defined();
      if (!filled) CheckIndex(position, x->shape()[axis], "an axis");
      offsets[axis].push_back(filled ? kFill : position * strides[axis]);
    }
  }
  MoveByOffsets(x, offsets, fill.defined() ? Convert(fill, x->dtype()) : fill, result);
  return result;
}

/// Axis i of the result is axis `order[i]` of `x`.
inline NDArray Transpose(const NDArray& x, const Ints& order) {
  const Ints identity = Between(0, Rank(x));
  if (order == identity) return x;
  if (!std::is_permutation(order.begin(), order.end(), identity.begin(), identity.end())) {
    throw ValueError('[', StrJoin(order), "] is no order of ", x->ndim(), " axes");
  }
  Ints shape;
  for (const std::int64_t axis : order) shape.push_back(x->shape()[axis]);
  NDArray result = NDArray::Empty(shape, x->dtype());
  if (result->size() == 0) return result;
  const Ints strides = Strides(x->shape());
  std::vector<Ints> offsets;
  for (const std::int64_t axis : order) {
    for (std::int64_t& offset : offsets.emplace_back(Between(0, x->shape()[axis]))) offset *= strides[axis];
  }
  MoveByOffsets(x, offsets, nullptr, result);
  return result;
}

/// `shape` with ones in front, up to `rank`.
inline Ints Padded(Ints shape, std::size_t rank) {
  if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

/// A tensor of `shape` with `element` everywhere. Each copy doubles the part that is written, so it needs no table of
/// offsets.
inline NDArray Filled(const NDArray& element, const Ints& shape) {
  NDArray result = NDArray::Empty(shape, element->dtype());
  const auto size = static_cast<std::int64_t>(result->size());
  const Mover mover(result);
  mover.Copy(0, element->data(), 0, std::min<std::int64_t>(size, 1));
  for (std::int64_t done = 1; done < size; done *= 2) mover.Copy(done, result->data(), 0, std::min(done, size - done));
  return result;
}

inline NDArray BroadcastTo(const NDArray& x, const Ints& shape) {
  if (x->shape() == shape) return x;
  if (x->size() == 1 && x->ndim() <= shape.size()) return Filled(x, shape);
  const Ints own = Padded(x->shape(), shape.size());
  return Pick(x.Reshaped(own), shape, [&](std::size_t axis, std::int64_t i) { return own[axis] == 1 ? 0 : i; });
}

/// The slice of `x` that has `count` positions of `axis`, from `first` on.
inline NDArray Part(const NDArray& x, std::int64_t axis, std::int64_t first, std::int64_t count) {
  Ints shape = x->shape();
  shape.at(axis) = count;
  return Pick(x, shape, [&](std::size_t a, std::int64_t i) { return std::cmp_equal(a, axis) ? first + i : i; });
}

/// Concatenates `parts` along `axis`. There must be at least one part.
inline NDArray Joined(const Tensors& parts, std::int64_t axis) {
  axis = AxisOf(parts[0], axis);
  Ints shape = parts[0]->shape();
  std::int64_t total = 0;
  for (const NDArray& part : parts) {
    if (part->ndim() == shape.size()) shape[axis] = part->shape()[axis];
    if (part->shape() != shape || part->dtype() != parts[0]->dtype() || shape[axis] > INT64_MAX - total) {
      throw TypeError(parts[0]->dtype().name(), '[', StrJoin(parts[0]->shape()), "] and ", part->dtype().name(), '[',
                      StrJoin(part->shape()), "] cannot be joined along axis ", axis);
    }
    total += shape[axis];
  }
  shape[axis] = total;
  NDArray result = NDArray::Empty(shape, parts[0]->dtype());
  const std::int64_t rows = result->size() != 0 ? Count(result, 0, axis) : 0;
  const Mover mover(result);
  for (std::int64_t row = 0, to = 0; row < rows; ++row) {
    for (const NDArray& part : parts) {
      const std::int64_t length = static_cast<std::int64_t>(part->size()) / rows;
      mover.Copy(to, part->data(), row * length, length);
      to += length;
    }
  }
  return result;
}

}  // namespace reflir::detail::kernels
