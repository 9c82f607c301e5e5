// What inference knows about the elements of a small tensor, such as a shape that a model computes.
#pragma once

#include <cstddef>
#include <optional>
#include <reflir/core/ndarray.hpp>
#include <reflir/ir/dim.hpp>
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
  /// It rests on a symbolic size being exact in a float or in 32 bits. Types use it, and no pass folds it.
  bool is_assumed = false;

  /// An element that is the given number.
  [[nodiscard]] REFLIR_TENSOR_API static Element OfNumber(double number);

  /// False if inference could not follow it.
  [[nodiscard]] bool known() const { return value.defined(); }
  /// Null unless it is known to be a whole number.
  [[nodiscard]] Dim integer() const { return scale == 1 ? value : Dim(); }
  /// Nothing unless it is a constant.
  [[nodiscard]] REFLIR_TENSOR_API std::optional<double> number() const;
};

/// Those of a small tensor, in row-major order.
using Elements = std::vector<Element>;

namespace detail {

/// Floats of fewer than 32 bits, complex numbers and strings are unknown.
REFLIR_TENSOR_API Elements ReadElements(const NDArrayNode& tensor);

}  // namespace detail
}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/element.ipp>
#endif
