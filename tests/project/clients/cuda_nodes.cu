// Declares and uses nodes beside a kernel, under nvcc.
#include <reflir/reflir.hpp>

#include "cuda_nodes.hpp"

using namespace reflir;

__global__ void Scale(float* values, float factor) { values[threadIdx.x] *= factor; }

Ref<gpu::Kernel> gpu::MakeKernel() {
  const Ref<Term> two = Make<Num>(2.0);
  const ObjectRef kernel = MakeNode(
      "gpu.Kernel", {{"body", Make<Apply>(Op::kMul, std::vector<Ref<Term>>{two, Make<Literal<bool>>(true)}, kShared)}});
  return Downcast<Kernel>(LoadBinary(SaveBinary(kernel)));
}

std::string gpu::Describe(const Ref<Kernel>& kernel) {
  static_assert(EnumName(Op::kMul) == "kMul");
  const auto op = Match(
      kernel->body, [](const Apply& apply) { return apply.op; }, [](const Term&) { return Op::kAdd; });
  return StrCat(EnumName(op), ' ', StructuralEqual(kernel, MakeKernel()), ' ', Repr(kernel), SaveJSON(kernel));
}
