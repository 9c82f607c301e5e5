// Data propagation: computing the elements of small tensors symbolically while inferring types.
//
// Models compute shapes with ordinary tensor operators, so the shape of a result may depend on the elements of another
// tensor. Inference therefore tracks the elements of each tensor that has a constant shape and at most kMaxElements of
// them. Each is an Element, which may be a number, a symbolic dimension or unknown. With `x: float32[n, 3, 4]`:
//
//     Call                   Type              Elements
//     s = Shape(x)           int64[3]          n, 3, 4
//     g = Gather(s, [0])     int64[1]          n
//     c = Concat(g, [-1])    int64[2]          n, -1
//     Reshape(x, c)          float32[n, 12]
//
// A rule records its result's elements with TypeContext::set_elements, and they are cached on the call's type. A known
// element must be what a kernel would compute, so a rule gives an unknown one where it cannot follow the rounding or
// the wrapping of a dtype. The one exception is marked by Element::is_assumed.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/tensor/ir/dim_algebra.hpp>
#include <reflir/impl/tensor/ops/family.hpp>
#include <span>
#include <vector>

namespace reflir::detail::ops {

/// A strided view of a small tensor's elements: the offset of the first, and the count and the stride along each axis.
/// Transposes, slices and broadcasts adjust these and then call Read.
struct ElementView {
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> strides;
  std::int64_t start = 0;

  /// The row-major view of a whole tensor. The shape must be constant.
  explicit ElementView(const Shape& shape) : sizes(ConvertToConstants(shape)), strides(sizes.size(), 1) {
    for (std::size_t i = sizes.size(); i-- > 1;) strides[i - 1] = strides[i] * sizes[i];
  }

  [[nodiscard]] Elements Read(const Elements& source) const {
    std::int64_t count = 1;
    for (const std::int64_t size : sizes) count *= size;
    Elements result;
    for (std::int64_t i = 0; i < count; ++i) {
      std::int64_t position = start;
      std::int64_t rest = i;
      for (std::size_t axis = sizes.size(); axis-- > 0; rest /= sizes[axis])
        position += rest % sizes[axis] * strides[axis];
      result.push_back(source.at(static_cast<std::size_t>(position)));
    }
    return result;
  }
};

/// The elements of an input, or an empty list if nothing is known of them.
inline Elements InputElements(const TypeContext& context, std::size_t input) {
  return context.has_elements(input) ? context.elements(input).value_or(Elements()) : Elements();
}

inline Elements SameElements(const TypeContext& context, const TensorTypeNode& /*result*/) {
  return InputElements(context, 0);
}

/// An input's elements, repeated to fill `shape`.
inline Elements BroadcastElements(const TypeContext& context, std::size_t input, const Shape& shape) {
  const Elements source = InputElements(context, input);
  if (source.empty()) return Elements(SmallCount(shape).value_or(0));
  const ElementView own(context.shape(input));
  ElementView view(shape);
  const std::size_t added = view.sizes.size() - own.sizes.size();
  for (std::size_t i = 0; i < view.sizes.size(); ++i) {
    view.strides[i] = i < added || own.sizes[i - added] == 1 ? 0 : own.strides[i - added];
  }
  return view.Read(source);
}

inline bool NotNegative(const Element& element) {
  return element.known() && element.scale > 0 && (element.is_size || ProvablyAtMost(0, element.value));
}

/// `value * scale` rounded down or up, or null if that is not known. A symbolic value needs a scale that is a multiple
/// of 1/256, by which floating point multiplies exactly.
inline Dim Rounded(const Element& element, bool up) {
  constexpr std::int64_t kSteps = 256;
  if (!element.known() || element.scale == 1) return element.value;
  if (const std::optional<double> number = element.number()) {
    return Element::OfNumber(up ? std::ceil(*number) : std::floor(*number)).integer();
  }
  const Dim steps = Element::OfNumber(element.scale * kSteps).integer();
  return steps ? FloorDiv(element.value * steps + (up ? kSteps - 1 : 0), kSteps) : Dim();
}

inline Dim FloorOf(const Element& element) { return Rounded(element, false); }

/// The element as a tensor of `dtype` holds it. The result is unknown if storing would wrap or round it in a way that
/// this function does not model. Symbolic dimensions are assumed to fit in 32 bits, and to be exact in a float32.
inline Element StoredAs(const Element& element, DataType dtype) {
  const std::optional<double> number = element.number();
  if (!element.known()) return {};
  if (dtype.is_bool()) return number ? Element{*number != 0 ? 1 : 0} : Element{};
  if (dtype.bits() < 32 && (!number || !dtype.is_integer())) return {};
  if (dtype.is_float()) {
    if (!number) return FloorOf(element) ? element : Element{};
    return Element::OfNumber(dtype.bits() == 32 ? Narrow(*number) : *number);
  }
  if (!dtype.is_integer()) return {};
  if (!number)
    return NotNegative(element) || (element.scale == 1 && dtype.is_int())
               ? Element{FloorOf(element), 1, element.is_size}
               : Element{};
  const Element whole = element.scale == 1 ? element : Element::OfNumber(std::trunc(*number));
  const double limit = std::ldexp(1.0, dtype.is_int() ? dtype.bits() - 1 : dtype.bits());
  const bool fits = dtype == kInt64 || (*number >= (dtype.is_int() ? -limit : 0) && *number < limit);
  return fits && whole.scale == 1 ? whole : Element{};
}

/// Whether `stored`, a result of StoredAs, depends on that assumption about symbolic dimensions.
inline bool NeedsAssumption(const Element& stored, DataType dtype) {
  return stored.known() && !stored.number() && dtype.bits() < 64;
}

inline bool IsAssumed(std::span<const Element> elements) { return std::ranges::any_of(elements, &Element::is_assumed); }

/// Computes one element of an elementwise operator's result, from one element of each input and the first input's
/// dtype.
using ElementFunction = Element (*)(std::span<const Element>, DataType);

/// Broadcasts the inputs' elements to the result's shape, and applies `function` at each position.
inline Elements MapElements(const TypeContext& context, const TensorTypeNode& result, ElementFunction function) {
  bool any = false;
  for (std::size_t i = 0; i < context.num_inputs(); ++i) any = any || context.has_elements(i);
  if (!any) return {};
  std::vector<Elements> inputs;
  for (std::size_t i = 0; i < context.num_inputs(); ++i) inputs.push_back(BroadcastElements(context, i, result.shape));
  Elements results(inputs[0].size());
  Elements operands(inputs.size());
  for (std::size_t position = 0; position < results.size(); ++position) {
    for (std::size_t i = 0; i < inputs.size(); ++i) operands[i] = inputs[i][position];
    try {
      results[position] = StoredAs(function(operands, context.dtype(0)), result.dtype);
      results[position].is_assumed = IsAssumed(operands) || NeedsAssumption(results[position], result.dtype);
    } catch (const ValueError&) {
      results[position] = {};  // An overflow or a division by zero in a model's data is no type error.
    }
  }
  return results;
}

template <ElementFunction kFunction>
Elements Each(const TypeContext& context, const TensorTypeNode& result) {
  return MapElements(context, result, kFunction);
}

inline Element FloatArithmetic(DimOp op, const Element& a, const Element& b) {
  const std::optional<double> left = a.number();
  const std::optional<double> right = b.number();
  if (left && right) {
    switch (op) {
      case DimOp::kAdd: return Element::OfNumber(*left + *right);
      case DimOp::kSub: return Element::OfNumber(*left - *right);
      case DimOp::kMul: return Element::OfNumber(*left * *right);
      case DimOp::kFloorDiv: return *right != 0 ? Element::OfNumber(*left / *right) : Element{};
      case DimOp::kMin: return *left < *right ? a : b;
      case DimOp::kMax: return *left < *right ? b : a;
      case DimOp::kFloorMod:
      case DimOp::kBroadcast:
      case DimOp::kNonzeroOr: return {};
    }
  }
  const bool is_size = NotNegative(a) && NotNegative(b) && op != DimOp::kSub;
  if (op == DimOp::kMul) return {a.value * b.value, a.scale * b.scale, is_size};
  if (op == DimOp::kFloorDiv) return right && *right != 0 ? Element{a.value, a.scale / *right, is_size} : Element{};
  return op != DimOp::kFloorMod && a.integer() && b.integer() ? Element{CombineDims(op, a.value, b.value), 1, is_size}
                                                              : Element{};
}

/// `a op b` in `dtype`. Here kFloorDiv stands for ONNX's Div, which rounds integers towards zero and floats not at all.
inline Element Arithmetic(DimOp op, const Element& a, const Element& b, DataType dtype) {
  if (!a.known() || !b.known()) return {};
  if (dtype.is_float()) return FloatArithmetic(op, a, b);
  const bool natural = NotNegative(a) && NotNegative(b);
  if (natural || (op != DimOp::kFloorDiv && op != DimOp::kFloorMod)) {
    return {CombineDims(op, a.value, b.value), 1, natural && op != DimOp::kSub};
  }
  if (op == DimOp::kFloorMod || as_const_int(b.value) == nullptr) return {};
  // To round towards zero, divide the positive and the negative part of `a` separately.
  const Dim divisor = Maximum(b.value, 0 - b.value);
  const Dim quotient = FloorDiv(Maximum(a.value, 0), divisor) - FloorDiv(Maximum(0 - a.value, 0), divisor);
  return {*as_const_int(b.value) < 0 ? 0 - quotient : quotient};
}

template <DimOp kOp>
Element Combined(std::span<const Element> operands, DataType dtype) {
  Element result = operands[0];
  for (const Element& next : operands.subspan(1)) result = StoredAs(Arithmetic(kOp, result, next, dtype), dtype);
  result.is_assumed = IsAssumed(operands);
  return result;
}

/// Whether `a < b`, if that is known.
inline std::optional<bool> IsLess(const Element& a, const Element& b) {
  if (a.integer() && b.integer()) {
    if (ProvablyAtMost(b.value, a.value) || (a.is_size && ProvablyAtMost(b.value, 0))) return false;
    if (ProvablyAtMost(a.value + 1, b.value) || (b.is_size && ProvablyAtMost(a.value, -1))) return true;
  }
  return a.number() && b.number() ? std::optional(a.number() < b.number()) : std::nullopt;
}

inline Element Truth(std::optional<bool> truth, bool negated = false) {
  return truth ? Element{*truth != negated ? 1 : 0} : Element{};
}

inline Element LessElement(std::span<const Element> x, DataType /*dtype*/) { return Truth(IsLess(x[0], x[1])); }
inline Element GreaterElement(std::span<const Element> x, DataType /*dtype*/) { return Truth(IsLess(x[1], x[0])); }
inline Element AtMostElement(std::span<const Element> x, DataType /*dtype*/) { return Truth(IsLess(x[1], x[0]), true); }
inline Element AtLeastElement(std::span<const Element> x, DataType /*dtype*/) {
  return Truth(IsLess(x[0], x[1]), true);
}

inline Element EqualElement(std::span<const Element> x, DataType /*dtype*/) {
  const std::optional<bool> less = IsLess(x[0], x[1]);
  const std::optional<bool> greater = IsLess(x[1], x[0]);
  if (less == true || greater == true) return {0};
  return less && greater ? Element{1} : Element{};
}

inline Element AndElement(std::span<const Element> x, DataType /*dtype*/) {
  return x[0].number() == 0 || x[1].number() == 1 ? x[0]
                                                  : (x[1].number() == 0 || x[0].number() == 1 ? x[1] : Element{});
}
inline Element OrElement(std::span<const Element> x, DataType /*dtype*/) {
  return x[0].number() == 1 || x[1].number() == 0 ? x[0]
                                                  : (x[1].number() == 1 || x[0].number() == 0 ? x[1] : Element{});
}
inline Element NotElement(std::span<const Element> x, DataType dtype) {
  return Arithmetic(DimOp::kSub, {1}, x[0], dtype);
}

inline Element WhereElement(std::span<const Element> x, DataType dtype) {
  if (const std::optional<double> condition = x[0].number()) return *condition != 0 ? x[1] : x[2];
  return EqualElement(x.subspan(1), dtype).number() == 1 ? x[1] : Element{};
}

inline Element NegElement(std::span<const Element> x, DataType /*dtype*/) {
  return x[0].known() ? Element{0 - x[0].value, x[0].scale} : Element{};
}
inline Element AbsElement(std::span<const Element> x, DataType dtype) {
  return NotNegative(x[0]) ? x[0] : Arithmetic(DimOp::kMax, x[0], NegElement(x, dtype), dtype);
}
inline Element ReluElement(std::span<const Element> x, DataType dtype) {
  return Arithmetic(DimOp::kMax, x[0], {0}, dtype);
}
inline Element FloorElement(std::span<const Element> x, DataType /*dtype*/) { return {FloorOf(x[0]), 1, x[0].is_size}; }
inline Element CeilElement(std::span<const Element> x, DataType /*dtype*/) {
  return {Rounded(x[0], true), 1, x[0].is_size};
}
/// A power is known only where it is exact, since runtimes differ in the last bit of any other.
inline Element PowElement(std::span<const Element> x, DataType /*dtype*/) {
  if (x[1].number() == 1) return x[0];
  if (x[1].number() == 2 && x[0].integer()) return {x[0].value * x[0].value, 1, true};
  if (!x[0].number() || !x[1].number()) return {};
  const Element power = Element::OfNumber(std::pow(*x[0].number(), *x[1].number()));
  return power.integer() && std::abs(*power.number()) <= 0x1p24 ? power : Element{};
}
inline Element ReciprocalElement(std::span<const Element> x, DataType dtype) {
  return Arithmetic(DimOp::kFloorDiv, {1}, x[0], dtype);
}
inline Element RoundElement(std::span<const Element> x, DataType /*dtype*/) {
  if (x[0].integer()) return x[0];
  return x[0].number() ? Element::OfNumber(std::nearbyint(*x[0].number())) : Element{};
}
inline Element SqrtElement(std::span<const Element> x, DataType /*dtype*/) {
  const double number = x[0].number().value_or(-1);
  return number >= 0 ? Element::OfNumber(std::sqrt(number)) : Element{};
}

}  // namespace reflir::detail::ops
