// The float32 matrix product, built with AVX2 and FMA. Nothing here may run before kernels.cpp has checked the CPU.
//
// The linker keeps one copy of each inline function, so this file must not offer a copy that portable code calls.
// Eigen's get other names here, and for any of the standard library's this object is linked last.
#define Eigen reflir_eigen_avx2  // NOLINT(readability-identifier-naming)
#define EIGEN_NO_IO
#include "product.hpp"

namespace reflir::python {
namespace {
struct Avx2 {};
}  // namespace

void MultiplyWithAvx2(const detail::kernels::MatrixProduct& product) {
  detail::kernels::MultiplyWithEigen<float, Avx2>(product);
}

}  // namespace reflir::python
