// What inference knows about the elements of a small tensor, such as a shape that a model computes.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/core/ndarray.hpp>
#include <reflir/ir/dim.hpp>
#include <utility>
#include <vector>

namespace reflir {

namespace detail {

/// The most elements that inference follows in one tensor.
inline constexpr std::size_t kMaxElements = 64;

}  // namespace detail

/// The number `value * scale`, or an unknown one if `value` is null. Only a floating-point element has a scale other
/// than 1, and a bool is 0 or 1.
struct Element {
  Dim value{};
  double scale = 1;
  /// It came from a shape, so it is not negative, whatever its formula allows.
  bool is_size = false;

  /// An element that is the given number.
  [[nodiscard]] static Element OfNumber(double number) {
    if (!detail::IsFinite(number)) return {};
    const bool whole = std::abs(number) < 0x1p53 && number == std::floor(number);
    return whole ? Element{static_cast<std::int64_t>(number)} : Element{1, number};
  }

  /// False if inference could not follow it.
  [[nodiscard]] bool known() const { return value.defined(); }
  /// Null unless it is known to be a whole number.
  [[nodiscard]] Dim integer() const { return scale == 1 ? value : Dim(); }
  /// Nothing unless it is a constant.
  [[nodiscard]] std::optional<double> number() const {
    const std::int64_t* constant = as_const_int(value);
    return constant != nullptr ? std::optional(static_cast<double>(*constant) * scale) : std::nullopt;
  }
};

/// Those of a small tensor, in row-major order.
using Elements = std::vector<Element>;

namespace detail {

/// Floats of fewer than 32 bits, complex numbers and strings are unknown.
inline Elements ReadElements(const NDArrayNode& tensor) {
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
