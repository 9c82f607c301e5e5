// A faster matrix product, which a package for any x86-64 CPU can only choose at run time.
#pragma once

#include <reflir/impl/tensor/eval/eigen_product.hpp>

namespace reflir::python {

[[gnu::visibility("default")]] void MultiplyWithAvx2(const detail::kernels::MatrixProduct& product);

}  // namespace reflir::python
