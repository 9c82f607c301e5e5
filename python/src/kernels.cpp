// Links the kernels and the target "cpu", and picks the fastest matrix product.
#include <reflir/eval/cpu.hpp>
#include <reflir/eval/global_funcs.hpp>

#ifdef REFLIR_HAS_AVX2_PRODUCT
#include "avx2/product.hpp"

namespace reflir::python {
namespace {

struct FastestProduct {
  static detail::Registration Finish() {
    return [](detail::UndoLog& /*undo*/) {
      if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        ProcessWide<detail::kernels::FloatProduct>().faster = &MultiplyWithAvx2;
      }
    };
  }
};
REFLIR_REGISTRATION = FastestProduct();

}  // namespace
}  // namespace reflir::python
#endif
