// A dimension, which is the size of a tensor along one axis: a number, a name, or arithmetic over them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/algo/equal.hpp>
#include <reflir/algo/repr.hpp>
#include <reflir/algo/walk.hpp>
#include <reflir/core/process_wide.hpp>
#include <reflir/ir/dim_node.hpp>
#include <reflir/ir/limits.hpp>
#include <string_view>
#include <vector>

namespace reflir {

/// Arithmetic on dimensions. The result is simplified to a canonical form:
///
///     const Dim n = "n";
///     const Dim same = FloorDiv(n * 12 * 64, 768);  // n
///     const Dim square = (n + 1) * (n - 1) + 1;     // n*n
///
/// Division rounds down and a remainder has the divisor's sign, as in Python. These functions throw a ValueError on
/// overflow and on division by zero.
REFLIR_TENSOR_API Dim operator+(const Dim& a, const Dim& b);
REFLIR_TENSOR_API Dim operator-(const Dim& a, const Dim& b);
REFLIR_TENSOR_API Dim operator*(const Dim& a, const Dim& b);
REFLIR_TENSOR_API Dim FloorDiv(const Dim& a, const Dim& b);
REFLIR_TENSOR_API Dim FloorMod(const Dim& a, const Dim& b);
REFLIR_TENSOR_API Dim Minimum(const Dim& a, const Dim& b);
REFLIR_TENSOR_API Dim Maximum(const Dim& a, const Dim& b);
/// The dimension that `a` and `b` broadcast to: 0 if either is 0, and otherwise the larger.
REFLIR_TENSOR_API Dim BroadcastDim(const Dim& a, const Dim& b);
/// `a` if that is not 0, and otherwise `b`. This is how a 0 in the target shape of a Reshape stands for the input's
/// dimension.
REFLIR_TENSOR_API Dim NonzeroOr(const Dim& a, const Dim& b);

/// Whether `a` and `b` are known to be equal, because they have the same canonical form. False does not mean that they
/// differ.
[[nodiscard]] REFLIR_TENSOR_API bool ProvablyEqual(const Dim& a, const Dim& b);

/// Whether `a <= b` is known to hold for all values of the names, 0 included. False means only that no proof was found.
///
///     ProvablyAtMost(FloorMod("n", 4), 3);  // true
///     ProvablyAtMost(1, "n");               // false, since n may be 0
[[nodiscard]] REFLIR_TENSOR_API bool ProvablyAtMost(const Dim& a, const Dim& b);

/// Whether `a` and `b` are known to differ for all values of the names, as `n` and `n + 1` do.
[[nodiscard]] REFLIR_TENSOR_API bool ProvablyDifferent(const Dim& a, const Dim& b);

/// A symbol for a dimension that has no name or formula, such as one that depends on data. It is named "?owner.index",
/// where `owner` is the name of a value, which is unique in its function.
[[nodiscard]] REFLIR_TENSOR_API Dim FreshDim(std::string_view owner, std::size_t index);

/// A symbol such as "?17" that no other call of FreshDim in this process returns.
[[nodiscard]] REFLIR_TENSOR_API Dim FreshDim();

/// Whether `dim` is a symbol from FreshDim, which inference made up for a dimension that has no name or depends on
/// data.
[[nodiscard]] REFLIR_TENSOR_API bool IsFreshDim(const ObjectRef& dim);

/// Values for named dimensions.
using DimBindings = Map<String, std::int64_t>;

/// The value of `dim` when the names have these values, or nothing if it needs a name that has none.
///
///     EvaluateDim(FloorDiv(Dim("h") + 1, 2), {{"h", 7}});  // 4
///
/// A name without a value that reads as a formula over the others, such as "past + seq", is evaluated as that formula.
/// Throws a ValueError for a negative binding, an overflow or a division by zero.
[[nodiscard]] REFLIR_TENSOR_API std::optional<std::int64_t> EvaluateDim(const Dim& dim, const DimBindings& bindings);

/// Applies EvaluateDim to each dimension of `shape`.
[[nodiscard]] REFLIR_TENSOR_API std::vector<std::optional<std::int64_t>> EvaluateShape(const Array<Dim>& shape,
                                                                                       const DimBindings& bindings);

/// The dimensions of `shape` as numbers. Throws a ValueError that names the first one that is not a constant.
[[nodiscard]] REFLIR_TENSOR_API std::vector<std::int64_t> ConvertToConstants(const Array<Dim>& shape);

namespace detail {

REFLIR_TENSOR_API void PrintDim(const Dim& dim, ReprPrinter* p);

}  // namespace detail

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/dim.ipp>
#endif
