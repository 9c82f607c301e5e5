// The numbers by which ONNX names dtypes, in files and in attributes such as Cast's `to`.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <reflir/core/data_type.hpp>

namespace reflir {
namespace detail {

inline constexpr std::array<DataType, 27> kOnnxDataTypes{DataType::Void(),
                                                         DataType::Float(32),
                                                         DataType::UInt(8),
                                                         DataType::Int(8),
                                                         DataType::UInt(16),
                                                         DataType::Int(16),
                                                         DataType::Int(32),
                                                         DataType::Int(64),
                                                         DataType::String(),
                                                         DataType::Bool(),
                                                         DataType::Float(16),
                                                         DataType::Float(64),
                                                         DataType::UInt(32),
                                                         DataType::UInt(64),
                                                         DataType::Complex(64),
                                                         DataType::Complex(128),
                                                         DataType::BFloat(),
                                                         DataType(DataType::Code::kFloat8E4M3FN, 8),
                                                         DataType(DataType::Code::kFloat8E4M3FNUZ, 8),
                                                         DataType(DataType::Code::kFloat8E5M2, 8),
                                                         DataType(DataType::Code::kFloat8E5M2FNUZ, 8),
                                                         DataType::UInt(4),
                                                         DataType::Int(4),
                                                         DataType(DataType::Code::kFloat4E2M1FN, 4),
                                                         DataType(DataType::Code::kFloat8E8M0FNU, 8),
                                                         DataType::UInt(2),
                                                         DataType::Int(2)};

}  // namespace detail

/// 0 gives void. Throws a ValueError for a number that names no dtype.
[[nodiscard]] inline DataType DataTypeFromOnnx(std::int64_t code) {
  if (code < 0 || code >= std::ssize(detail::kOnnxDataTypes))
    throw ValueError("ONNX has no dtype with the number ", code);
  return detail::kOnnxDataTypes[static_cast<std::size_t>(code)];
}

/// Throws a ValueError for a dtype that ONNX lacks.
[[nodiscard]] inline std::int64_t DataTypeToOnnx(DataType dtype) {
  const auto found = std::find(detail::kOnnxDataTypes.begin(), detail::kOnnxDataTypes.end(), dtype);
  if (found == detail::kOnnxDataTypes.end()) throw ValueError("ONNX has no dtype ", dtype.name());
  return found - detail::kOnnxDataTypes.begin();
}

}  // namespace reflir
