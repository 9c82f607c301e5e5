// Linked with cuda_nodes.cu. Both sources have to see the same types.
#include <iostream>
#include <reflir/reflir.hpp>

#include "cuda_nodes.hpp"

int main() {
  const reflir::Ref<gpu::Kernel> kernel = gpu::MakeKernel();
  std::cout << gpu::Describe(kernel);
  return kernel->body.as<gpu::Apply>()->operands.at(1)->IsInstance<gpu::Literal<bool>>() ? 0 : 1;
}
