// What folding costs, and how much of that one run of passes may spend.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/ir/allowance.hpp>
#include <reflir/ir/module.hpp>
#include <reflir/reflect/attrs.hpp>
#include <string_view>
#include <vector>

namespace reflir::detail {

class FoldWork : public SharedAllowance {
 public:
  FoldWork() : SharedAllowance(&ThreadAllowances::folding, &Limits::max_fold_work, "folding takes too long") {}

  /// The allowance grows with the bytes of the module's constants, so that all of a large model's weights can be
  /// folded.
  explicit FoldWork(const Module& module) : FoldWork() {
    if (!is_outermost()) return;
    (*this)->reserve = [module] {
      constexpr std::size_t kPerByte = 8;
      std::size_t bytes = 0;
      Walk(module, [&](const ObjectRef& node) {
        if (const NDArrayNode* tensor = node.as<NDArrayNode>()) bytes += tensor->nbytes();
      });
      return kPerByte * bytes;
    };
  }

  /// Spends `work` if the allowance has that much left. It is a double because an estimate may be huge.
  [[nodiscard]] bool Affords(double work) const {
    return work < static_cast<double>(PTRDIFF_MAX) && (*this)->TrySpend(static_cast<std::size_t>(work));
  }
};

/// Estimates the multiplications of a call, for the operators where they can far outnumber the elements of the tensors.
/// `results` is the number of elements that the call gives.
inline double Multiplications(const CallNode& call, const std::vector<NDArray>& inputs, double results) {
  const OpNode& op = *call.op.as<OpNode>();
  const auto size = [&](std::size_t i) {
    return i < inputs.size() && inputs[i].defined() ? static_cast<double>(inputs[i]->size()) : 0;
  };
  const auto attr = [&](std::string_view name) { return GetAttr(call.attrs ? call.attrs : op.DefaultAttrs(), name); };
  if (op.name == "MatMul" || op.name == "Gemm" || op.name == "Dense") return std::sqrt(size(0) * size(1) * results);
  if ((op.name == "Conv" || op.name == "ConvTranspose") && size(1) != 0 && inputs[1]->ndim() != 0) {
    // Each multiplication may need a cell in the matrix of unfolded windows (im2col), so it is charged for those bytes.
    constexpr double kCell = 16;
    return kCell * (op.name == "Conv" ? results : size(0)) * size(1) / static_cast<double>(inputs[1]->shape()[0]);
  }
  constexpr std::array kCostly{"Attention",     "ConvInteger", "Einsum",        "GRU", "LSTM",
                               "MatMulInteger", "QLinearConv", "QLinearMatMul", "RNN", "STFT"};
  if (std::ranges::find(kCostly, op.name.view()) != kCostly.end()) {  // These get only a bound.
    double bound = results + 1;
    for (std::size_t i = 0; i < inputs.size(); ++i) bound = std::min(bound * std::max(size(i), 1.0), 0x1p64);
    return bound;
  }
  if (op.name == "LRN") return size(0) * std::min(attr("size").cast<double>(), size(0));
  if (op.name != "MaxPool" && op.name != "AveragePool" && op.name != "LpPool") return 0;
  double taps = 1;
  for (const double extent : attr("kernel_shape").cast<std::vector<double>>()) taps = std::min(taps * extent, size(0));
  return results * taps;
}

}  // namespace reflir::detail
