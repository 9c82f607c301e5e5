// Defines what <reflir/eval/cpu.hpp> declares.
#pragma once

#include <functional>
#include <memory>
#include <reflir/eval/cpu.hpp>
#include <reflir/impl/tensor/eval/kernels/attention.hpp>
#include <reflir/impl/tensor/eval/kernels/convolution.hpp>
#include <reflir/impl/tensor/eval/kernels/einsum.hpp>
#include <reflir/impl/tensor/eval/kernels/elementwise.hpp>
#include <reflir/impl/tensor/eval/kernels/fill.hpp>
#include <reflir/impl/tensor/eval/kernels/functions.hpp>
#include <reflir/impl/tensor/eval/kernels/indexing.hpp>
#include <reflir/impl/tensor/eval/kernels/matrix.hpp>
#include <reflir/impl/tensor/eval/kernels/normalization.hpp>
#include <reflir/impl/tensor/eval/kernels/pooling.hpp>
#include <reflir/impl/tensor/eval/kernels/quantization.hpp>
#include <reflir/impl/tensor/eval/kernels/recurrent.hpp>
#include <reflir/impl/tensor/eval/kernels/reduction.hpp>
#include <reflir/impl/tensor/eval/kernels/resize.hpp>
#include <reflir/impl/tensor/eval/kernels/shape.hpp>
#include <reflir/impl/tensor/eval/kernels/signal.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail {

/// The target "cpu". Weights are not copied out of `graph`, which is valid only during the call. So a result that
/// points into `graph` has to be copied.
inline Map<String, NDArray> RunOnCpu(std::string_view graph, const Map<String, NDArray>& feeds,
                                     const std::vector<std::string>& outputs) {
  const ObjectRef module = LoadBinary(FileBytes{graph, std::make_shared<char>()}, {.verify_tensors = false});
  Map<String, NDArray> results;
  for (const auto& [name, tensor] : Evaluate(Downcast<ModuleNode>(module), feeds, outputs)) {
    const char* data = tensor->bytes().data();
    const bool borrowed = std::less_equal()(graph.data(), data) && std::less()(data, graph.data() + graph.size());
    results.Set(name, borrowed ? NDArray(Make(*tensor)) : tensor);
  }
  return results;
}

REFLIR_REGISTER_TARGET("cpu", &RunOnCpu);

}  // namespace reflir::detail
