// If, Loop and Scan. Their subgraphs are Functions, which come last among the arguments and may read outer values.
#pragma once

#include <cstdint>
#include <reflir/ir/op.hpp>
#include <reflir/ir/type_codes.hpp>
#include <vector>

namespace reflir {

/// The attributes of ONNX's Scan, which is called as Scan(states..., scanned..., body).
struct ScanAttrs {
  std::int64_t num_scan_inputs = 1;
  std::vector<std::int64_t> scan_input_axes{};
  std::vector<std::int64_t> scan_input_directions{};
  std::vector<std::int64_t> scan_output_axes{};
  std::vector<std::int64_t> scan_output_directions{};
  static constexpr FieldNote kFieldNotes[] = {{"num_scan_inputs", {.required = true, .min = 1}}};
  REFLIR_DECLARE_NODE(ScanAttrs, "ScanAttrs", Object);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/control_flow.ipp>
#endif
