// The float32 matrix product, built with AVX2 and FMA. Nothing here may run before kernels.cpp has checked the CPU.
//
// A linker keeps one copy of each inline function, and portable code must never get the copy that is built here. So
// this file is a shared library of its own, and exports.map hides all but one function.
#define EIGEN_NO_IO  // <iostream> would add code that runs when the library is loaded.
#include "product.hpp"

namespace reflir::python {

void MultiplyWithAvx2(const detail::kernels::MatrixProduct& product) {
  detail::kernels::MultiplyWithEigen<float>(product);
}

}  // namespace reflir::python
