// Arithmetic on whole tensors, with broadcasting. Integers wrap around, and dividing one by zero is an error.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <reflir/impl/tensor/eval/movement.hpp>
#include <type_traits>
#include <utility>

namespace reflir::detail::kernels {

/// The dtype in which arithmetic on `dtype` is done: float32 for it and narrower floats, and otherwise a 64-bit type.
inline DataType ComputeType(DataType dtype) { return dtype.is_float() && dtype != kFloat64 ? kFloat32 : Widest(dtype); }

/// Applies `Op` to integers as unsigned ones, so that overflow wraps around and is never undefined.
template <class Op>
struct Wrapping {
  template <class T>
  T operator()(T a, T b) const {
    using Number = std::conditional_t<std::integral<T>, std::uint64_t, T>;
    return static_cast<T>(Op()(static_cast<Number>(a), static_cast<Number>(b)));
  }
};
using Plus = Wrapping<std::plus<>>;
using Minus = Wrapping<std::minus<>>;
using Times = Wrapping<std::multiplies<>>;

/// Division. A quotient of integers is rounded towards zero.
struct Over {
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (std::integral<T>) {
      if (b == 0) throw ValueError("an integer is divided by zero");
      if (std::cmp_equal(b, -1)) return Minus()(T{0}, a);
    }
    return a / b;
  }
};

/// Larger and Smaller give NaN if either operand is NaN.
struct Larger {
  template <class T>
  T operator()(T a, T b) const {
    return a < b || std::isnan(b) ? b : a;
  }
};
struct Smaller {
  template <class T>
  T operator()(T a, T b) const {
    return b < a || std::isnan(b) ? b : a;
  }
};

/// The absolute value of the first operand. The second is ignored.
struct Magnitude {
  template <class T>
  T operator()(T a, T /*unused*/) const {
    return a <= 0 && std::is_signed_v<T> ? Minus()(T{0}, a) : a;
  }
};

/// The innermost loop of a broadcast operation, which writes `count` consecutive elements of the result. An operand's
/// step is 1, or 0 if the operand is broadcast over these elements.
struct InnerLoop {
  const void* a;
  const void* b;
  void* out;
  std::int64_t a_step;
  std::int64_t b_step;
  std::int64_t count;
};

template <class T, class Op>
void RunInnerLoop(const InnerLoop& inner) {
  const auto [a, b, out, a_step, b_step, count] = inner;
  for (std::int64_t i = 0; i < count; ++i) {
    static_cast<std::invoke_result_t<Op, T, T>*>(out)[i] =
        Op()(static_cast<const T*>(a)[i * a_step], static_cast<const T*>(b)[i * b_step]);
  }
}

inline Ints BroadcastShape(const Ints& a, const Ints& b) {
  Ints shape = Padded(a, b.size());
  const Ints other = Padded(b, a.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) shape[axis] = other[axis];
    if (other[axis] != 1 && other[axis] != shape[axis]) {
      throw TypeError('[', StrJoin(a), "] and [", StrJoin(b), "] do not broadcast");
    }
  }
  return shape;
}

/// The strides with which a tensor of `shape` is read when it is broadcast to `rank` axes. An axis of size 1 gets 0.
inline Ints BroadcastStrides(const Ints& shape, std::size_t rank) {
  const Ints padded = Padded(shape, rank);
  Ints strides = Strides(padded);
  for (std::size_t axis = 0; axis < rank; ++axis) strides[axis] = padded[axis] == 1 ? 0 : strides[axis];
  return strides;
}

inline std::int64_t Offset(const Ints& index, const Ints& strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(), std::int64_t{0});
}

/// Broadcasts `a` and `b`, which have the same dtype, and calls `combine` for each inner loop of a result of `dtype`.
inline NDArray CombineWith(const NDArray& a, const NDArray& b, DataType dtype, void (*combine)(const InnerLoop&)) {
  const Ints shape = BroadcastShape(a->shape(), b->shape());
  NDArray result = NDArray::Empty(shape, dtype);
  if (result->size() == 0) return result;
  const Ints a_strides = BroadcastStrides(a->shape(), shape.size());
  const Ints b_strides = BroadcastStrides(b->shape(), shape.size());
  // The last axes are merged into one inner loop for as long as both operands keep a constant step. For [2, 3, 4] + [3,
  // 4] the inner loop has 12 elements, and runs twice.
  InnerLoop inner{nullptr, nullptr, result.mutable_data(), 0, 0, 1};
  std::size_t outer = shape.size();
  for (; outer > 0; inner.count *= shape[--outer]) {
    if (inner.count == 1) {
      inner.a_step = a_strides[outer - 1];
      inner.b_step = b_strides[outer - 1];
    } else if (shape[outer - 1] != 1 && (a_strides[outer - 1] != inner.a_step * inner.count ||
                                         b_strides[outer - 1] != inner.b_step * inner.count)) {
      break;
    }
  }
  Ints index(outer);
  do {
    inner.a = ElementAt(a, Offset(index, a_strides));
    inner.b = ElementAt(b, Offset(index, b_strides));
    combine(inner);
    inner.out = static_cast<char*>(inner.out) + inner.count * dtype.bytes();
  } while (Next(index, shape));
  return result;
}

/// Applies `Op` to each pair of elements, in the compute type of `a`. The result has that dtype, or bool for a
/// comparison.
template <class Op>
NDArray Combine(const NDArray& a, const NDArray& b) {
  const DataType dtype = ComputeType(a->dtype());
  auto* combine = dtype == kInt64 ? &RunInnerLoop<std::int64_t, Op> : &RunInnerLoop<std::uint64_t, Op>;
  if constexpr (std::invocable<Op, float, float>) {
    if (dtype.is_float()) combine = dtype == kFloat32 ? &RunInnerLoop<float, Op> : &RunInnerLoop<double, Op>;
  } else if (dtype.is_float()) {
    throw TypeError("expected integers but found ", a->dtype().name());
  }
  constexpr bool kCompares = std::same_as<std::invoke_result_t<Op, std::int64_t, std::int64_t>, bool>;
  return CombineWith(Convert(a, dtype), Convert(b, dtype), kCompares ? kBool : dtype, combine);
}

inline NDArray Add(const NDArray& a, const NDArray& b) { return Combine<Plus>(a, b); }
inline NDArray Subtract(const NDArray& a, const NDArray& b) { return Combine<Minus>(a, b); }
inline NDArray Multiply(const NDArray& a, const NDArray& b) { return Combine<Times>(a, b); }
inline NDArray Divide(const NDArray& a, const NDArray& b) { return Combine<Over>(a, b); }

inline NDArray AsFloat64(const NDArray& x) { return Convert(x, kFloat64); }

/// Applies `function` to each element, in row-major order. The result is float64.
inline NDArray MapReals(const NDArray& x, const std::function<double(double)>& function) {
  return MapElements<double>(AsFloat64(x), kFloat64, std::cref(function));
}

inline NDArray SquareRoot(const NDArray& x) {
  return MapReals(x, [](double v) { return std::sqrt(v); });
}
inline NDArray Exponential(const NDArray& x) {
  return MapReals(x, [](double v) { return std::exp(v); });
}
inline NDArray Logarithm(const NDArray& x) {
  return MapReals(x, [](double v) { return std::log(v); });
}

/// Calls `action` with a zero of the C++ type of `dtype`, which is float64, int64 or uint64.
template <class Action>
void WithWideType(DataType dtype, Action action) {
  if (dtype == kFloat64) return action(double{});
  if (dtype == kInt64) {
    action(std::int64_t{});
  } else {
    action(std::uint64_t{});
  }
}

/// Reduces `x` along `axes` with `Op`, from the initial value `start`. The reduced axes stay, with size 1. The result
/// has the dtype that Widest gives.
template <class Op>
NDArray FoldAxes(const NDArray& x, const Ints& axes, const NDArray& start) {
  Ints shape = x->shape();
  std::vector<bool> folded(shape.size());
  for (const std::int64_t axis : axes) {
    folded[AxisOf(x, axis)] = true;
    shape[AxisOf(x, axis)] = 1;
  }
  Ints order;
  for (const bool last : {false, true}) {
    for (std::int64_t axis = 0; axis < Rank(x); ++axis) {
      if (folded[axis] == last) order.push_back(axis);
    }
  }
  const NDArray rows = Widen(Transpose(x, order));
  NDArray result = NDArray::Empty(shape, rows->dtype());
  const NDArray first = Convert(start, rows->dtype());
  const std::size_t length = result->size() == 0 ? 0 : rows->size() / result->size();
  WithWideType(rows->dtype(), [&, out = result.mutable_data()]<class T>(T /*tag*/) {
    for (std::size_t i = 0; i < result->size(); ++i) {
      const T* row = static_cast<const T*>(rows->data()) + i * length;
      static_cast<T*>(out)[i] = std::accumulate(row, row + length, *static_cast<const T*>(first->data()), Op());
    }
  });
  return result;
}

inline NDArray SumOver(const NDArray& x, const Ints& axes) { return FoldAxes<Plus>(x, axes, NDArray::Scalar(0.0)); }

inline NDArray MeanOver(const NDArray& x, const Ints& axes) {
  const NDArray sum = SumOver(x, axes);
  return sum->size() == 0 ? sum : Divide(sum, NDArray::Scalar<std::uint64_t>(x->size() / sum->size()));
}

inline NDArray MaxOver(const NDArray& x, const Ints& axes) {
  const DataType dtype = x->dtype();
  const double lowest = dtype.is_float() ? -kInfinity : (dtype.is_int() ? -std::ldexp(1, dtype.bits() - 1) : 0);
  return FoldAxes<Larger>(x, axes, NDArray::Scalar(lowest));
}

inline NDArray MinOver(const NDArray& x, const Ints& axes) {
  const DataType dtype = x->dtype();
  if (dtype.is_float()) return FoldAxes<Smaller>(x, axes, NDArray::Scalar(kInfinity));
  return FoldAxes<Smaller>(x, axes, NDArray::Scalar(UINT64_MAX >> (64 - dtype.bits() + (dtype.is_int() ? 1 : 0))));
}

}  // namespace reflir::detail::kernels
