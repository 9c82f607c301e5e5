// What inference knows about the elements of a small tensor, such as a shape that a model computes.
#pragma once

#include <cstddef>
#include <optional>
#include <reflir/core/ndarray.hpp>
#include <reflir/ir/dim.hpp>
#include <vector>

namespace reflir {

namespace detail {

/// Inference tracks the elements of a tensor only if it has at most this many.
inline constexpr std::size_t kMaxElements = 64;

}  // namespace detail

/// What inference knows about one element of a tensor: it is the number `value * scale`, or unknown if `value` is null.
/// For example, half of the dimension `n` as a float is `{n, 0.5}`. Only a floating-point element has a scale other
/// than 1, and a bool is 0 or 1.
struct Element {
  Dim value{};
  double scale = 1;
  /// The element came from a shape, so it is not negative, even if its formula could be.
  bool is_size = false;
  /// The element is right only if some symbolic dimension is exact in a float, or fits in 32 bits. Inference uses such
  /// an element for types, but no pass folds it into a constant.
  bool is_assumed = false;

  /// An element that is the given number.
  [[nodiscard]] REFLIR_TENSOR_API static Element OfNumber(double number);

  /// False if inference could not work out the element.
  [[nodiscard]] bool known() const { return value.defined(); }
  /// The element as a dimension. Null unless it is known to be a whole number.
  [[nodiscard]] Dim integer() const { return scale == 1 ? value : Dim(); }
  /// The element as a number. Nothing unless it is a constant.
  [[nodiscard]] REFLIR_TENSOR_API std::optional<double> number() const;
};

/// The elements of a small tensor, in row-major order.
using Elements = std::vector<Element>;

namespace detail {

/// The elements of a constant tensor. Floats of fewer than 32 bits, complex numbers and strings give unknown elements.
REFLIR_TENSOR_API Elements ReadElements(const NDArrayNode& tensor);

}  // namespace detail
}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/element.ipp>
#endif
