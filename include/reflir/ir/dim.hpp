// The size of a tensor along one axis: a number, a name, or arithmetic over them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <reflir/algo/equal.hpp>
#include <reflir/algo/repr.hpp>
#include <reflir/algo/walk.hpp>
#include <reflir/core/process_wide.hpp>
#include <reflir/impl/node/hash.hpp>
#include <reflir/impl/tensor/ir/dim_algebra.hpp>
#include <reflir/impl/tensor/ir/size_formula.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir {

// So that substituting for a name gives a canonical form again.
REFLIR_REGISTER_NODE(DimExprNode).set_creator([](const Ref<DimExprNode>& dim) {
  return detail::CombineDims(dim->op, dim->lhs, dim->rhs);
});

/// These give a canonical form, so that `FloorDiv(n * 12 * 64, 768)` is `n`. They throw a ValueError on overflow
/// and on division by zero. Division rounds down and a remainder has the divisor's sign, as in Python.
inline Dim operator+(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kAdd, a, b); }
inline Dim operator-(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kSub, a, b); }
inline Dim operator*(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kMul, a, b); }
inline Dim FloorDiv(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kFloorDiv, a, b); }
inline Dim FloorMod(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kFloorMod, a, b); }
inline Dim Minimum(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kMin, a, b); }
inline Dim Maximum(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kMax, a, b); }
/// The size that two sizes broadcast to: 0 if either is 0, and otherwise the larger.
inline Dim BroadcastDim(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kBroadcast, a, b); }
/// `a`, or `b` where `a` is 0. A size of 0 in the target of a Reshape stands for the input's size in this way.
inline Dim NonzeroOr(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kNonzeroOr, a, b); }

/// Whether the two are known to be the same size.
[[nodiscard]] inline bool ProvablyEqual(const Dim& a, const Dim& b) {
  if (a.same_as(b)) return true;
  const std::int64_t* left = as_const_int(a);
  const std::int64_t* right = as_const_int(b);
  if (left != nullptr || right != nullptr) return left != nullptr && right != nullptr && *left == *right;
  return StructuralEqual(a, b);
}

/// Whether `a <= b` is known to hold for all sizes.
[[nodiscard]] inline bool ProvablyAtMost(const Dim& a, const Dim& b) { return detail::DimProver(0).AtMost(a, b); }

/// Whether the two are known to differ for all sizes, as `n` and `n + 1` do.
[[nodiscard]] inline bool ProvablyDifferent(const Dim& a, const Dim& b) {
  if (ProvablyEqual(a, b)) return false;
  if (as_const_int(a) != nullptr && as_const_int(b) != nullptr) return true;
  const auto less = [](const Dim& x, const Dim& y) { return ProvablyAtMost(detail::RawDim(DimOp::kAdd, x, 1), y); };
  return less(a, b) || less(b, a);
}

/// The symbol for a size that has no name or formula, such as one that depends on data: "?owner.index". The owner
/// is the name of a value, which is unique in its function.
[[nodiscard]] inline Dim FreshDim(std::string_view owner, std::size_t index) {
  // Each size holds its name, so a long one is cut, and a hash tells it from others.
  constexpr std::size_t kLongest = 512;
  if (owner.size() <= kLongest) return String(StrCat('?', owner, '.', index));
  detail::SpendSteps(owner.size() / kLongest);
  return String(StrCat('?', owner.substr(0, kLongest), '#', detail::HashBytes(owner), '.', index));
}

namespace detail {

struct FreshDims {
  static constexpr std::string_view kStateName = "reflir.fresh_dims";
  std::atomic<std::uint64_t> count{0};
};

}  // namespace detail

/// One that no other call in this process gives.
[[nodiscard]] inline Dim FreshDim() { return String(StrCat('?', ++ProcessWide<detail::FreshDims>().count)); }

/// Whether inference made this symbol up, for a size that has no name or depends on data.
[[nodiscard]] inline bool IsFreshDim(const ObjectRef& dim) {
  const DimVarNode* var = dim.as<DimVarNode>();
  return var != nullptr && var->name.view().starts_with('?');
}

/// Values for named sizes.
using DimBindings = Map<String, std::int64_t>;

/// The size when the names have these values, or nothing if it needs another name. A name without a value that reads
/// as arithmetic on the others, such as "past + seq", counts as that. Throws a ValueError for a
/// negative binding, an overflow or a division by zero.
[[nodiscard]] inline std::optional<std::int64_t> EvaluateDim(const Dim& dim, const DimBindings& bindings) {
  if (const std::int64_t* size = as_const_int(dim)) return *size;
  detail::PointerMap<std::optional<std::int64_t>> values;
  PostOrderVisit(dim, [&](const ObjectRef& node) {
    std::optional<std::int64_t> value;
    if (const DimExprNode* expr = node.as<DimExprNode>()) {
      const std::optional<std::int64_t> left = values[expr->lhs.get()];
      const std::optional<std::int64_t> right = values[expr->rhs.get()];
      if (left && right) value = detail::FoldDims(expr->op, *left, *right);
      if (expr->op == DimOp::kNonzeroOr && left != 0) value = left;
    } else if (const DimVarNode* var = node.as<DimVarNode>()) {
      value = bindings.Get(var->name);
      if (!value) value = detail::SizeFormula::Evaluate(var->name, bindings);
      if (value && *value < 0) throw ValueError("the size ", detail::Quoted(var->name), " cannot be ", *value);
    } else if (const std::int64_t* size = as_const_int(node)) {
      value = *size;
    }
    values[node.get()] = value;
  });
  return dim.defined() ? values[dim.get()] : std::nullopt;
}

/// EvaluateDim of each.
[[nodiscard]] inline std::vector<std::optional<std::int64_t>> EvaluateShape(const Array<Dim>& shape,
                                                                            const DimBindings& bindings) {
  std::vector<std::optional<std::int64_t>> sizes;
  sizes.reserve(shape.size());
  for (const Dim& dim : shape) sizes.push_back(EvaluateDim(dim, bindings));
  return sizes;
}

/// Throws a ValueError that names the first dimension that is not a constant.
[[nodiscard]] inline std::vector<std::int64_t> ConvertToConstants(const Array<Dim>& shape) {
  std::vector<std::int64_t> sizes;
  sizes.reserve(shape.size());
  for (const Dim& dim : shape) {
    const std::int64_t* size = as_const_int(dim);
    if (size == nullptr) {
      throw ValueError("dimension ", sizes.size(), " of ", Repr(shape), " is ", Repr(dim), ", not a constant");
    }
    sizes.push_back(*size);
  }
  return sizes;
}

namespace detail {

inline void PrintDim(const Dim& dim, ReprPrinter* p);

/// In Python's syntax. The parts of a long one are left to the printer, which does not recurse.
inline void PrintDimExpr(const DimExprNode& dim, ReprPrinter* p) {
  constexpr std::array<std::string_view, 9> kSigns{" + ", " - ",           "*",         "//", "%", "min",
                                                   "max", "broadcast_dim", "nonzero_or"};
  const std::string_view sign = kSigns.at(static_cast<std::size_t>(dim.op));
  const auto operand = [&](const Dim& part, bool first) {
    const DimExprNode* inner = part.as<DimExprNode>();
    const bool bare = inner == nullptr || inner->op >= DimOp::kMin || dim.op >= DimOp::kMin ||
                      (dim.op <= DimOp::kSub ? first || inner->op > DimOp::kSub : first && inner->op == DimOp::kMul);
    p->stream << (bare ? "" : "(");
    PrintDim(part, p);
    p->stream << (bare ? "" : ")");
  };
  if (dim.op >= DimOp::kMin) p->stream << sign << '(';
  operand(dim.lhs, true);
  p->stream << (dim.op >= DimOp::kMin ? ", " : sign);
  operand(dim.rhs, false);
  if (dim.op >= DimOp::kMin) p->stream << ')';
}

inline void PrintDim(const Dim& dim, ReprPrinter* p) {
  if (const std::int64_t* size = as_const_int(dim)) {
    p->stream << *size;
  } else if (const DimVarNode* var = dim.as<DimVarNode>()) {
    p->stream << Printable(var->name);
  } else if (dim.as<DimExprNode>() != nullptr && !IsLongDim(dim.get())) {
    PrintDimExpr(*dim.as<DimExprNode>(), p);
  } else {
    p->stream << Any(dim);
  }
}

}  // namespace detail

REFLIR_STATIC_FUNCTOR(ReprPrinter, vtable)
    .set_dispatch<IntImmNode>([](const IntImmNode& dim, ReprPrinter* p) { p->stream << dim.value; })
    .set_dispatch<DimVarNode>([](const DimVarNode& dim, ReprPrinter* p) { p->stream << Printable(dim.name); })
    .set_dispatch<DimExprNode>([](const DimExprNode& dim, ReprPrinter* p) { detail::PrintDimExpr(dim, p); });

}  // namespace reflir
