// The size of a tensor along one axis: a number, a name, or arithmetic over them.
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

/// These give a canonical form, so that `FloorDiv(n * 12 * 64, 768)` is `n`. They throw a ValueError on overflow
/// and on division by zero. Division rounds down and a remainder has the divisor's sign, as in Python.
REFLIR_TENSOR_API Dim operator+(const Dim& a, const Dim& b);
REFLIR_TENSOR_API Dim operator-(const Dim& a, const Dim& b);
REFLIR_TENSOR_API Dim operator*(const Dim& a, const Dim& b);
REFLIR_TENSOR_API Dim FloorDiv(const Dim& a, const Dim& b);
REFLIR_TENSOR_API Dim FloorMod(const Dim& a, const Dim& b);
REFLIR_TENSOR_API Dim Minimum(const Dim& a, const Dim& b);
REFLIR_TENSOR_API Dim Maximum(const Dim& a, const Dim& b);
/// The size that two sizes broadcast to: 0 if either is 0, and otherwise the larger.
REFLIR_TENSOR_API Dim BroadcastDim(const Dim& a, const Dim& b);
/// `a`, or `b` where `a` is 0. A size of 0 in the target of a Reshape stands for the input's size in this way.
REFLIR_TENSOR_API Dim NonzeroOr(const Dim& a, const Dim& b);

/// Whether the two are known to be the same size.
[[nodiscard]] REFLIR_TENSOR_API bool ProvablyEqual(const Dim& a, const Dim& b);

/// Whether `a <= b` is known to hold for all sizes.
[[nodiscard]] REFLIR_TENSOR_API bool ProvablyAtMost(const Dim& a, const Dim& b);

/// Whether the two are known to differ for all sizes, as `n` and `n + 1` do.
[[nodiscard]] REFLIR_TENSOR_API bool ProvablyDifferent(const Dim& a, const Dim& b);

/// The symbol for a size that has no name or formula, such as one that depends on data: "?owner.index". The owner
/// is the name of a value, which is unique in its function.
[[nodiscard]] REFLIR_TENSOR_API Dim FreshDim(std::string_view owner, std::size_t index);

/// One that no other call in this process gives.
[[nodiscard]] REFLIR_TENSOR_API Dim FreshDim();

/// Whether inference made this symbol up, for a size that has no name or depends on data.
[[nodiscard]] REFLIR_TENSOR_API bool IsFreshDim(const ObjectRef& dim);

/// Values for named sizes.
using DimBindings = Map<String, std::int64_t>;

/// The size when the names have these values, or nothing if it needs another name. A name without a value that reads
/// as arithmetic on the others, such as "past + seq", counts as that. Throws a ValueError for a
/// negative binding, an overflow or a division by zero.
[[nodiscard]] REFLIR_TENSOR_API std::optional<std::int64_t> EvaluateDim(const Dim& dim, const DimBindings& bindings);

/// EvaluateDim of each.
[[nodiscard]] REFLIR_TENSOR_API std::vector<std::optional<std::int64_t>> EvaluateShape(const Array<Dim>& shape,
                                                                                       const DimBindings& bindings);

/// Throws a ValueError that names the first dimension that is not a constant.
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
