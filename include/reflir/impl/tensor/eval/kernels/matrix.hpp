// Kernels of matrix multiplications.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/tensor/eval/arithmetic.hpp>
#include <reflir/impl/tensor/eval/eigen_product.hpp>
#include <string_view>

namespace reflir::detail::kernels {

/// Multiplies matrices of 64-bit integers. Unsigned arithmetic wraps, and gives the right bits for signed numbers too.
inline void MultiplyIntegers(const MatrixProduct& product) {
  const auto* a = static_cast<const std::uint64_t*>(product.a);
  const auto* b = static_cast<const std::uint64_t*>(product.b);
  for (std::int64_t row = 0; row < product.rows; ++row) {
    for (std::int64_t column = 0; column < product.columns; ++column) {
      std::uint64_t sum = 0;
      for (std::int64_t i = 0; i < product.depth; ++i) {
        sum += a[row * product.depth + i] *
               b[product.b_transposed ? column * product.depth + i : i * product.columns + column];
      }
      static_cast<std::uint64_t*>(product.out)[row * product.out_stride + column] = sum;
    }
  }
}

/// Multiplies two matrices of `dtype`, which must be a compute type. A large multiplication is done in bands of rows,
/// so that it can be interrupted.
inline void RunMatMul(DataType dtype, const MatrixProduct& whole) {
  constexpr std::int64_t kMostWork = std::int64_t{1} << 31;
  const std::int64_t band =
      std::max<std::int64_t>(kMostWork / std::max<std::int64_t>(whole.depth * whole.columns, 1), 64);
  auto* faster = ProcessWide<FloatProduct>().faster.load();
  for (std::int64_t row = 0; row < whole.rows; row += band) {
    CheckInterrupt();
    MatrixProduct product = whole;
    product.a = static_cast<const char*>(whole.a) + row * whole.depth * dtype.bytes();
    product.out = static_cast<char*>(whole.out) + row * whole.out_stride * dtype.bytes();
    product.rows = std::min(band, whole.rows - row);
    if (dtype.is_integer()) {
      MultiplyIntegers(product);
    } else if (dtype == kFloat64) {
      MultiplyWithEigen<double>(product);
    } else if (faster != nullptr) {
      faster(product);
    } else {
      MultiplyWithEigen<float>(product);
    }
  }
}

/// A writable pointer to an element. `x` must be a new tensor that nothing else shares.
inline void* NewElementAt(NDArray& x, std::int64_t offset) {
  return static_cast<char*>(x.mutable_data()) + offset * x->dtype().bytes();
}

enum class RightSide : std::uint8_t { kAsStored, kTransposed };

/// Multiplies the last two axes and broadcasts the others. Both operands must have a rank of at least 2.
inline NDArray MultiplyMatrices(NDArray a, NDArray b, RightSide side = RightSide::kAsStored) {
  const DataType dtype = ComputeType(a->dtype());
  a = Convert(a, dtype);
  b = Convert(b, dtype);
  const bool transposed = side == RightSide::kTransposed;
  const std::int64_t rows = a->shape()[AxisOf(a, -2)];
  const std::int64_t depth = a->shape().back();
  const std::int64_t columns = b->shape()[AxisOf(b, transposed ? -2 : -1)];
  if (const std::int64_t other = b->shape()[AxisOf(b, transposed ? -1 : -2)]; other != depth) {
    throw TypeError("cannot multiply rows of ", depth, " by columns of ", other);
  }
  const Ints a_batch(a->shape().begin(), a->shape().end() - 2);
  const Ints b_batch(b->shape().begin(), b->shape().end() - 2);
  Ints shape = BroadcastShape(a_batch, b_batch);
  const Ints a_strides = BroadcastStrides(a_batch, shape.size());
  const Ints b_strides = BroadcastStrides(b_batch, shape.size());
  Ints index(shape.size());
  shape.insert(shape.end(), {rows, columns});
  NDArray result = NDArray::Empty(shape, dtype);
  for (std::int64_t done = 0; std::cmp_less(done, result->size()); done += rows * columns, Next(index, shape)) {
    RunMatMul(dtype, {ElementAt(a, Offset(index, a_strides) * rows * depth),
                      ElementAt(b, Offset(index, b_strides) * depth * columns), NewElementAt(result, done), rows, depth,
                      columns, columns, transposed});
  }
  return result;
}

/// `x` as a matrix, whose columns are the axes from `axis` on.
inline NDArray AsMatrix(const NDArray& x, std::int64_t axis) {
  if (axis != Rank(x)) axis = AxisOf(x, axis);
  return x.Reshaped({Count(x, 0, axis), Count(x, axis, Rank(x))});
}

/// The elements of `MatMul(a, b)`, in the right order but not necessarily in the right shape.
inline NDArray MultiplyAsMatMul(const NDArray& a, NDArray b) {
  if (b->ndim() == 1) b = AsMatrix(b, 1);
  // If `b` is a single matrix, the rows of the whole batch of `a` go through one multiplication.
  return MultiplyMatrices(b->ndim() == 2 || a->ndim() == 1 ? AsMatrix(a, -1) : a, b);
}

/// `x * factor`. Integers are converted to float64 unless the factor is 1, which keeps them exact.
inline NDArray Scaled(const NDArray& x, double factor) {
  return factor == 1 ? x : Multiply(x->dtype().is_float() ? x : AsFloat64(x), NDArray::Scalar(factor));
}

inline NDArray Gemm(Context c) {
  const NDArray a = FlagAttr(c, "transA") ? Transpose(c.input(0), {1, 0}) : c.input(0);
  const RightSide side = FlagAttr(c, "transB") ? RightSide::kTransposed : RightSide::kAsStored;
  NDArray product = Scaled(MultiplyMatrices(a, c.input(1), side), FloatAttr(c, "alpha"));
  if (!c.has_input(2) || FloatAttr(c, "beta") == 0) return product;
  return Add(product, Scaled(c.input(2), FloatAttr(c, "beta")));
}

inline NDArray Dense(Context c) {
  NDArray product = MultiplyMatrices(AsMatrix(c.input(0), IntAttr(c, "axis")),
                                     AsMatrix(c.input(1), IntAttr(c, "weight_axis")), RightSide::kTransposed);
  return c.has_input(2) ? Add(product, AsMatrix(c.input(2), 0)) : product;
}

inline constexpr Builtin kMatrixKernels[] = {
    {"Dense", DataTypes::kNumbers, &Dense},
    {"Gemm", DataTypes::kNumbers, &Gemm},
    {"MatMul", DataTypes::kNumbers, [](Context c) { return MultiplyAsMatMul(c.input(0), c.input(1)); }},
};
REFLIR_REGISTRATION = FamilyRegistration{REFLIR_SITE, kMatrixKernels};

}  // namespace reflir::detail::kernels
