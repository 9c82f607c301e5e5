// The one use of Eigen. It needs nothing else of reflir, so that it can also be built for another instruction set.
#pragma once

#include <Eigen/Core>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace reflir::detail::kernels {

/// `out = a * b`, all row-major. `a` is [rows, depth] and dense.
struct MatrixProduct {
  const void* a;
  const void* b;
  void* out;
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
  /// The distance between the rows of `out`.
  std::int64_t out_stride;
  /// `b` is stored as [columns, depth].
  bool b_transposed = false;
};

template <class T>
void MultiplyWithEigen(const MatrixProduct& product) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::Map<const Matrix> a(static_cast<const T*>(product.a), product.rows, product.depth);
  const T* b = static_cast<const T*>(product.b);
  Eigen::Map<Matrix, Eigen::Unaligned, Eigen::OuterStride<>> out(
      static_cast<T*>(product.out), product.rows, product.columns, Eigen::OuterStride<>(product.out_stride));
  out.setZero();
  if (product.b_transposed) {
    out.noalias() += a * Eigen::Map<const Matrix>(b, product.columns, product.depth).transpose();
  } else {
    out.noalias() += a * Eigen::Map<const Matrix>(b, product.depth, product.columns);
  }
}

/// A program that holds a faster build of the float32 product, and has checked that the CPU runs it, stores it here.
struct FloatProduct {
  static constexpr std::string_view kStateName = "reflir.float_product";
  std::atomic<void (*)(const MatrixProduct&)> faster{nullptr};
};

}  // namespace reflir::detail::kernels
