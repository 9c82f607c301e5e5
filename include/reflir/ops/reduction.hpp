// Operators that sum, scan or search along axes, and the losses.
#pragma once

#include <cstdint>
#include <optional>
#include <reflir/ir/op.hpp>
#include <reflir/ir/type_codes.hpp>
#include <string>

namespace reflir {

/// The attributes of every operator whose name starts with Reduce. The axes are the operator's second input.
struct ReduceAttrs {
  bool keepdims = true;
  bool noop_with_empty_axes = false;
  REFLIR_DECLARE_NODE(ReduceAttrs, "ReduceAttrs", Object);
};

/// The attributes of ONNX's ArgMax and ArgMin.
struct ArgReduceAttrs {
  std::int64_t axis = 0;
  bool keepdims = true;
  bool select_last_index = false;
  REFLIR_DECLARE_NODE(ArgReduceAttrs, "ArgReduceAttrs", Object);
};

/// The attributes of ONNX's CumSum and CumProd.
struct CumulativeAttrs {
  bool exclusive = false;
  bool reverse = false;
  REFLIR_DECLARE_NODE(CumulativeAttrs, "CumulativeAttrs", Object);
};

/// The attributes of ONNX's NegativeLogLikelihoodLoss and SoftmaxCrossEntropyLoss.
struct LossAttrs {
  std::optional<std::int64_t> ignore_index{};
  std::string reduction = "mean";
  REFLIR_DECLARE_NODE(LossAttrs, "LossAttrs", Object);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/reduction.ipp>
#endif
