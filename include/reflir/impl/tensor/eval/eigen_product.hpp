// Matrix multiplication by Eigen. It needs nothing else of reflir, so it can also be built for another instruction set.
#pragma once

#include <Eigen/Core>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace reflir::detail::kernels {

/// The arguments of the matrix multiplication `out = a * b`. All are row-major, and `a` is a contiguous [rows, depth].
struct MatrixProduct {
  const void* a;
  const void* b;
  void* out;
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
  /// The distance between the rows of `out`, in elements.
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

/// A process-wide slot for a faster build of MultiplyWithEigen<float>. A program that has one, such as the Python
/// package, stores it here after checking that the CPU can run it.
struct FloatProduct {
  static constexpr std::string_view kStateName = "reflir.float_product";
  std::atomic<void (*)(const MatrixProduct&)> faster{nullptr};
};

}  // namespace reflir::detail::kernels
