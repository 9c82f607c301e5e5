// Fourier transforms, and the windows and filters that go with them.
#pragma once

#include <cstdint>
#include <reflir/ir/op.hpp>
#include <reflir/ir/type_codes.hpp>

namespace reflir {

struct DFTAttrs {
  bool inverse = false;
  bool onesided = false;
  REFLIR_DECLARE_NODE(DFTAttrs, "DFTAttrs", Object);
};

struct STFTAttrs {
  bool onesided = true;
  REFLIR_DECLARE_NODE(STFTAttrs, "STFTAttrs", Object);
};

/// The attributes of ONNX's BlackmanWindow, HammingWindow and HannWindow.
struct SignalWindowAttrs {
  std::int64_t output_datatype = 1;
  bool periodic = true;
  REFLIR_DECLARE_NODE(SignalWindowAttrs, "SignalWindowAttrs", Object);
};

struct MelWeightMatrixAttrs {
  std::int64_t output_datatype = 1;
  REFLIR_DECLARE_NODE(MelWeightMatrixAttrs, "MelWeightMatrixAttrs", Object);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/signal.ipp>
#endif
