// Checks and shape arithmetic that many type rules share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/ir/op.hpp>
#include <string_view>
#include <vector>

namespace reflir::detail {

inline Type SameAsFirstInput(const TypeContext& context) { return GetRef(&context.tensor(0)); }

/// An axis in [0, rank), from one that may count from the end.
inline std::size_t ResolveAxis(std::int64_t axis, std::size_t rank) {
  const auto limit = static_cast<std::int64_t>(rank);
  if (axis < -limit || axis >= limit) throw TypeError("axis ", axis, " is out of range for rank ", rank);
  return static_cast<std::size_t>(axis < 0 ? axis + limit : axis);
}

inline void CheckMinRank(const TypeContext& context, std::size_t input, std::size_t rank) {
  if (context.shape(input).size() < rank) throw TypeError("input ", input, " must have a rank of at least ", rank);
}

inline void CheckSameSize(const Dim& a, std::string_view what_a, const Dim& b, std::string_view what_b) {
  if (ProvablyDifferent(a, b)) throw TypeError(what_a, " is ", Repr(a), " but ", what_b, " is ", Repr(b));
}

/// The dtype of all inputs that are present.
inline DataType CommonDataType(const TypeContext& context) {
  for (std::size_t i = 1; i < context.num_inputs(); ++i) {
    if (context.has_input(i) && context.dtype(i) != context.dtype(0)) {
      throw TypeError("input 0 is ", context.dtype(0).name(), " but input ", i, " is ", context.dtype(i).name());
    }
  }
  return context.dtype(0);
}

inline Dim Product(const Array<Dim>& shape, std::size_t first, std::size_t last) {
  Dim product = 1;
  for (std::size_t i = first; i < last; ++i) product = product * shape[i];
  return product;
}

/// As NumPy broadcasts.
inline Array<Dim> Broadcast(const Array<Dim>& a, const Array<Dim>& b) {
  if (a.size() < b.size()) return Broadcast(b, a);
  Array<Dim> result = a;
  for (std::size_t i = 0, offset = a.size() - b.size(); i < b.size(); ++i) {
    const Dim left = a[offset + i];
    if (ProvablyEqual(left, b[i]) || ProvablyEqual(b[i], 1)) continue;
    if (!ProvablyEqual(left, 1) && ProvablyDifferent(left, b[i]))
      throw TypeError(Repr(a), " and ", Repr(b), " do not broadcast");
    if (ProvablyEqual(left, 1) || as_const_int(b[i]) != nullptr) {
      result.Set(offset + i, b[i]);
    } else if (as_const_int(left) == nullptr) {
      throw UnknownTypeError("either of ", Repr(left), " and ", Repr(b[i]), " may be 1");
    }
  }
  return result;
}

}  // namespace reflir::detail
