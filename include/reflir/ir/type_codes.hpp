// The numbers by which ONNX names dtypes, in files and in attributes such as Cast's `to`.
#pragma once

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

/// The dtype that has this number in ONNX. 0 gives void. Throws a ValueError for a number that names no dtype.
[[nodiscard]] REFLIR_TENSOR_API DataType DataTypeFromOnnx(std::int64_t code);

/// ONNX's number for `dtype`. Throws a ValueError for a dtype that ONNX lacks.
[[nodiscard]] REFLIR_TENSOR_API std::int64_t DataTypeToOnnx(DataType dtype);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/type_codes.ipp>
#endif
