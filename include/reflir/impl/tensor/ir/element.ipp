// Defines what <reflir/ir/element.hpp> declares.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/ir/element.hpp>

namespace reflir {

REFLIR_TENSOR_API Element Element::OfNumber(double number) {
  if (!detail::IsFinite(number)) return {};
  const bool whole = std::abs(number) < 0x1p53 && number == std::floor(number);
  return whole ? Element{static_cast<std::int64_t>(number)} : Element{1, number};
}

REFLIR_TENSOR_API std::optional<double> Element::number() const {
  const std::int64_t* constant = as_const_int(value);
  return constant != nullptr ? std::optional(static_cast<double>(*constant) * scale) : std::nullopt;
}

namespace detail {

REFLIR_TENSOR_API Elements ReadElements(const NDArrayNode& tensor) {
  Elements elements(tensor.size());
  const DataType dtype = tensor.dtype();
  const std::size_t width = dtype.bytes();
  const bool whole_bytes = dtype.lanes() == 1 && std::has_single_bit(width) && 8 * width == std::size_t(dtype.bits());
  for (std::size_t i = 0; whole_bytes && i < elements.size(); ++i) {
    const void* item = tensor.bytes().data() + i * width;
    if (dtype.is_int()) {
      elements[i].value = ReadInteger<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(item, width);
    } else if (dtype.is_uint() || dtype.is_bool()) {
      const auto value = ReadInteger<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(item, width);
      if (value <= INT64_MAX) elements[i].value = value;
    } else if (dtype == DataType::Float(32) || dtype == DataType::Float(64)) {
      elements[i] = Element::OfNumber(width == 4 ? ReadAs<float>(item) : ReadAs<double>(item));
    }
  }
  return elements;
}

}  // namespace detail
}  // namespace reflir
