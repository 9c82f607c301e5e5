// Checks and shape arithmetic that many type rules share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <reflir/impl/tensor/ir/dim_algebra.hpp>
#include <reflir/ir/op.hpp>
#include <reflir/ir/type_codes.hpp>
#include <string_view>
#include <vector>

namespace reflir::detail {

inline Type SameAsFirstInput(const TypeContext& context) { return GetRef(&context.tensor(0)); }

/// Turns an axis that may count from the end into one in [0, rank).
inline std::size_t ResolveAxis(std::int64_t axis, std::size_t rank) {
  const auto limit = static_cast<std::int64_t>(rank);
  if (axis < -limit || axis >= limit) throw TypeError("axis ", axis, " is out of range for rank ", rank);
  return static_cast<std::size_t>(axis < 0 ? axis + limit : axis);
}

inline std::vector<std::size_t> ResolveAxes(const std::vector<std::int64_t>& axes, std::size_t rank) {
  std::vector<std::size_t> resolved;
  std::vector<bool> met(rank);
  for (const std::int64_t axis : axes) {
    resolved.push_back(ResolveAxis(axis, rank));
    if (met[resolved.back()]) throw TypeError("axis ", axis, " occurs twice in [", StrJoin(axes), "]");
    met[resolved.back()] = true;
  }
  return resolved;
}

/// The axes 0 to `count - 1`.
inline std::vector<std::int64_t> FirstAxes(std::size_t count) {
  std::vector<std::int64_t> axes(count);
  for (std::size_t i = 0; i < count; ++i) axes[i] = static_cast<std::int64_t>(i);
  return axes;
}

inline void CheckMinRank(const TypeContext& context, std::size_t input, std::size_t rank) {
  if (context.shape(input).size() < rank) throw TypeError("input ", input, " must have a rank of at least ", rank);
}

inline const Array<Dim>& ShapeOfRank(const TypeContext& context, std::size_t input, std::size_t rank) {
  if (context.shape(input).size() != rank) throw TypeError("input ", input, " must have rank ", rank);
  return context.shape(input);
}

inline void CheckSameSize(const Dim& a, std::string_view what_a, const Dim& b, std::string_view what_b) {
  if (ProvablyDifferent(a, b)) throw TypeError(what_a, " is ", Repr(a), " but ", what_b, " is ", Repr(b));
}

inline void CheckCount(std::string_view what, std::size_t found, std::size_t needed) {
  if (found != needed) throw TypeError(what, " has ", found, " values but needs ", needed);
}

inline void CheckChoice(std::string_view what, std::string_view value,
                        std::initializer_list<std::string_view> choices) {
  if (std::find(choices.begin(), choices.end(), value) != choices.end()) return;
  throw ValueError(what, " is ", Quoted(value), ", not one of ", StrJoin(choices));
}

/// Of two dimensions that must be equal, the more informative one: a constant beats a symbol, and a symbol with a real
/// name beats a fresh one.
inline Dim BetterKnown(const Dim& a, const Dim& b) {
  return as_const_int(a) == nullptr && (as_const_int(b) != nullptr || (IsFreshDim(a) && !IsFreshDim(b))) ? b : a;
}

/// `size` divided by `parts`. Throws a TypeError if the division provably leaves a remainder, or `parts` is 0.
inline Dim DivideEvenly(const Dim& size, const Dim& parts, std::string_view what) {
  if (ProvablyEqual(parts, 0) || ProvablyDifferent(FloorMod(size, parts), 0)) {
    throw TypeError(what, " is ", Repr(size), ", which does not divide by ", Repr(parts));
  }
  return FloorDiv(size, parts);
}

/// The dtype that the present inputs in [first, last) must share. Void means unknown, and so agrees with any dtype.
inline DataType CommonDataType(const TypeContext& context, std::size_t first, std::size_t last) {
  std::size_t model = first;
  for (std::size_t i = first + 1; i < last; ++i) {
    if (!context.has_input(i) || context.dtype(i).is_void()) continue;
    if (context.dtype(model).is_void()) model = i;
    if (context.dtype(i) != context.dtype(model)) {
      throw TypeError("input ", model, " is ", context.dtype(model).name(), " but input ", i, " is ",
                      context.dtype(i).name());
    }
  }
  return context.dtype(model);
}

inline DataType CommonDataType(const TypeContext& context) { return CommonDataType(context, 0, context.num_inputs()); }

inline void CheckIntegers(const TypeContext& context, std::size_t input) {
  const DataType dtype = context.dtype(input);
  if (!dtype.is_integer() && !dtype.is_void())
    throw TypeError("input ", input, " must hold integers, not ", dtype.name());
}

inline void CheckBools(const TypeContext& context, std::size_t input) {
  const DataType dtype = context.dtype(input);
  if (!dtype.is_bool() && !dtype.is_void()) throw TypeError("input ", input, " must be bool, not ", dtype.name());
}

inline Dim Product(const Array<Dim>& shape, std::size_t first, std::size_t last) {
  Dim product = 1;
  for (std::size_t i = first; i < last; ++i) product = product * shape[i];
  return product;
}

inline Dim Product(const Array<Dim>& shape) { return Product(shape, 0, shape.size()); }

/// Checks that the input, if it is present, holds one element. It may have any rank.
inline void CheckOneElement(const TypeContext& context, std::size_t input) {
  if (context.has_input(input) && context.tensor(input).ranked && ProvablyDifferent(Product(context.shape(input)), 1)) {
    throw TypeError("input ", input, " must have one element");
  }
}

/// The dimensions of the axes in [first, last).
inline Array<Dim> SubShape(const Array<Dim>& shape, std::size_t first, std::size_t last) {
  Array<Dim> part;
  for (std::size_t i = first; i < last; ++i) part.push_back(shape[i]);
  return part;
}

inline Array<Dim> JoinShapes(Array<Dim> front, const Array<Dim>& back) {
  for (const Dim& dim : back) front.push_back(dim);
  return front;
}

inline Array<Dim> WithSize(Array<Dim> shape, std::size_t axis, const Dim& size) {
  shape.Set(axis, size);
  return shape;
}

inline Array<Dim> FreshShape(const TypeContext& context, std::size_t rank) {
  Array<Dim> shape;
  for (std::size_t i = 0; i < rank; ++i) shape.push_back(context.FreshSize());
  return shape;
}

/// Whether `a <= b` can be proved on the assumption that no named dimension is zero.
inline bool AtMostUnlessEmpty(const Dim& a, const Dim& b) { return DimProver(1).AtMost(a, b); }

/// Whether `least <= size` can be proved, given that a tensor of this `shape` exists. No dimension is negative, so a
/// dimension such as `2*n - 1` in the shape shows that `n` is not 0.
inline bool IsAtLeast(const Dim& size, std::int64_t least, const Array<Dim>& shape) {
  if (ProvablyAtMost(least, size)) return true;
  return AtMostUnlessEmpty(least, size) && Walk(size, [&](const ObjectRef& node) {
           const auto rules_out_zero = [&](const Dim& own) {
             return !IsLongDim(own.get()) && ProvablyAtMost(WithZero(own, Downcast<Dim>(node)), -1);
           };
           const bool is_safe = !node->IsInstance<DimVarNode>() || std::ranges::any_of(shape, rules_out_zero);
           return is_safe ? WalkAction::kContinue : WalkAction::kStop;
         });
}

/// A dimension that is 1 if `size` is negative, and 0 otherwise.
inline Dim OneIfNegative(const Dim& size) { return Minimum(Maximum(0 - size, 0), 1); }

/// The shape that `a` and `b` broadcast to, by NumPy's rules.
inline Array<Dim> Broadcast(const Array<Dim>& a, const Array<Dim>& b) {
  const Array<Dim>& shorter = a.size() < b.size() ? a : b;
  Array<Dim> result = a.size() < b.size() ? b : a;
  if (a.same_as(b)) return result;
  for (std::size_t i = 0, offset = result.size() - shorter.size(); i < shorter.size(); ++i) {
    const Dim left = result[offset + i];
    const Dim right = shorter[i];
    const std::int64_t* left_size = as_const_int(left);
    const std::int64_t* right_size = as_const_int(right);
    if (ProvablyEqual(left, right) || (right_size != nullptr && *right_size == 1)) continue;
    if (left_size == nullptr) {
      result.Set(offset + i, right_size != nullptr ? right : BroadcastDim(left, right));
    } else if (*left_size == 1) {
      result.Set(offset + i, right);
    } else if (right_size != nullptr) {
      throw TypeError(Repr(a), " and ", Repr(b), " do not broadcast");
    }
  }
  return result;
}

/// Checks that the input, if it is present, can be broadcast to `target` without changing `target`.
inline void CheckBroadcastsTo(const TypeContext& context, std::size_t input, const Array<Dim>& target) {
  if (!context.has_input(input) || !context.tensor(input).ranked) return;
  const Array<Dim>& shape = context.shape(input);
  bool fits = shape.size() <= target.size();
  for (std::size_t i = 0; fits && i < shape.size(); ++i) {
    fits = !ProvablyDifferent(shape[i], target[target.size() - shape.size() + i]) || !ProvablyDifferent(shape[i], 1);
  }
  if (!fits) throw TypeError(Repr(shape), " does not broadcast to ", Repr(target));
}

/// The elements of an input that must be a list or a scalar. A constant list may be longer than kMaxElements. Returns
/// nothing if not even the length is known.
inline std::optional<Elements> ListInput(const TypeContext& context, std::size_t input) {
  if (context.tensor(input).ranked && context.shape(input).size() > 1) {
    throw TypeError("input ", input, " must be a list, not a tensor of rank ", context.shape(input).size());
  }
  if (!context.input(input).IsInstance<ConstantNode>()) return context.elements(input);
  // Such a list has one or two entries for each axis, or one for each output, which bounds its length.
  const std::size_t length = static_cast<const ConstantNode&>(context.input(input)).data->size();
  if (length > context.num_outputs()) CheckRank((length + 1) / 2);
  return context.elements(input, length);
}

/// The integers of a list input, or nothing unless all of them are constants. An absent input gives `absent`.
inline std::optional<std::vector<std::int64_t>> IntegersInput(const TypeContext& context, std::size_t input,
                                                              std::vector<std::int64_t> absent = {}) {
  if (!context.has_input(input)) return absent;
  CheckIntegers(context, input);
  const std::optional<Elements> elements = ListInput(context, input);
  if (!elements) return std::nullopt;
  std::vector<std::int64_t> integers;
  for (const Element& element : *elements) {
    if (as_const_int(element.value) == nullptr) return std::nullopt;
    integers.push_back(*as_const_int(element.value));
  }
  return integers;
}

/// The integers of a list input, some of which may be unknown. Throws an UnknownTypeError if the length is unknown.
inline Elements KnownLengthInput(const TypeContext& context, std::size_t input) {
  CheckIntegers(context, input);
  std::optional<Elements> elements = ListInput(context, input);
  if (!elements) throw UnknownTypeError("its rank depends on data");
  return std::move(*elements);
}

inline Dim SizeOrFresh(const TypeContext& context, const Dim& size) {
  if (!size.defined()) return context.FreshSize();
  if (as_const_int(size) != nullptr && *as_const_int(size) < 0)
    throw TypeError("the size ", Repr(size), " is negative");
  return size;
}

/// A list input as dimensions, with a fresh symbol for each element that is unknown.
inline Array<Dim> SizesInput(const TypeContext& context, std::size_t input) {
  Array<Dim> sizes;
  for (const Element& element : KnownLengthInput(context, input)) sizes.push_back(SizeOrFresh(context, element.value));
  return sizes;
}

inline Element ScalarInput(const TypeContext& context, std::size_t input) {
  CheckOneElement(context, input);
  const std::optional<Elements> elements = context.elements(input);
  return elements ? elements->at(0) : Element{};
}

/// An input with one element as a dimension, or a fresh symbol if the element is unknown.
inline Dim SizeInput(const TypeContext& context, std::size_t input) {
  return SizeOrFresh(context, ScalarInput(context, input).integer());
}

}  // namespace reflir::detail
