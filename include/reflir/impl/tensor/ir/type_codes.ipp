// Defines what <reflir/ir/type_codes.hpp> declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/ir/type_codes.hpp>

namespace reflir {

REFLIR_TENSOR_API DataType DataTypeFromOnnx(std::int64_t code) {
  if (code < 0 || code >= std::ssize(detail::kOnnxDataTypes))
    throw ValueError("ONNX has no dtype with the number ", code);
  return detail::kOnnxDataTypes[static_cast<std::size_t>(code)];
}

REFLIR_TENSOR_API std::int64_t DataTypeToOnnx(DataType dtype) {
  const auto found = std::find(detail::kOnnxDataTypes.begin(), detail::kOnnxDataTypes.end(), dtype);
  if (found == detail::kOnnxDataTypes.end()) throw ValueError("ONNX has no dtype ", dtype.name());
  return found - detail::kOnnxDataTypes.begin();
}

}  // namespace reflir
