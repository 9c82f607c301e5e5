// Defines what <reflir/ir/dim.hpp> declares. The algebra behind it is in dim_algebra.hpp.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/node/hash.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/tensor/ir/dim_algebra.hpp>
#include <reflir/impl/tensor/ir/size_formula.hpp>
#include <reflir/ir/dim.hpp>
#include <string_view>
#include <vector>

namespace reflir {

// A rebuilt node is simplified again, so that substituting for a name gives a canonical form.
REFLIR_REGISTER_NODE(DimExprNode).set_creator([](const Ref<DimExprNode>& dim) {
  return detail::CombineDims(dim->op, dim->lhs, dim->rhs);
});

REFLIR_TENSOR_API Dim operator+(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kAdd, a, b); }

REFLIR_TENSOR_API Dim operator-(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kSub, a, b); }

REFLIR_TENSOR_API Dim operator*(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kMul, a, b); }

REFLIR_TENSOR_API Dim FloorDiv(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kFloorDiv, a, b); }

REFLIR_TENSOR_API Dim FloorMod(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kFloorMod, a, b); }

REFLIR_TENSOR_API Dim Minimum(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kMin, a, b); }

REFLIR_TENSOR_API Dim Maximum(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kMax, a, b); }

REFLIR_TENSOR_API Dim BroadcastDim(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kBroadcast, a, b); }

REFLIR_TENSOR_API Dim NonzeroOr(const Dim& a, const Dim& b) { return detail::CombineDims(DimOp::kNonzeroOr, a, b); }

REFLIR_TENSOR_API bool ProvablyEqual(const Dim& a, const Dim& b) {
  if (a.same_as(b)) return true;
  const std::int64_t* left = as_const_int(a);
  const std::int64_t* right = as_const_int(b);
  if (left != nullptr || right != nullptr) return left != nullptr && right != nullptr && *left == *right;
  return StructuralEqual(a, b);
}

REFLIR_TENSOR_API bool ProvablyAtMost(const Dim& a, const Dim& b) { return detail::DimProver(0).AtMost(a, b); }

REFLIR_TENSOR_API bool ProvablyDifferent(const Dim& a, const Dim& b) {
  if (ProvablyEqual(a, b)) return false;
  if (as_const_int(a) != nullptr && as_const_int(b) != nullptr) return true;
  const auto less = [](const Dim& x, const Dim& y) { return ProvablyAtMost(detail::RawDim(DimOp::kAdd, x, 1), y); };
  return less(a, b) || less(b, a);
}

REFLIR_TENSOR_API Dim FreshDim(std::string_view owner, std::size_t index) {
  // Each fresh dimension holds a copy of its owner's name. A long name is cut short, and a hash keeps it distinct.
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

REFLIR_TENSOR_API Dim FreshDim() { return String(StrCat('?', ++ProcessWide<detail::FreshDims>().count)); }

REFLIR_TENSOR_API bool IsFreshDim(const ObjectRef& dim) {
  const DimVarNode* var = dim.as<DimVarNode>();
  return var != nullptr && var->name.view().starts_with('?');
}

REFLIR_TENSOR_API std::optional<std::int64_t> EvaluateDim(const Dim& dim, const DimBindings& bindings) {
  if (const std::int64_t* size = as_const_int(dim)) return *size;
  detail::PointerMap<std::optional<std::int64_t>> values;
  PostOrderVisit(dim, [&](const ObjectRef& node) {
    std::optional<std::int64_t> value;
    if (const DimExprNode* expr = node.as<DimExprNode>()) {
      const std::optional<std::int64_t> left = values[expr->lhs.get()];
      const std::optional<std::int64_t> right = values[expr->rhs.get()];
      if (left && right) value = detail::FoldDims(expr->op, *left, *right);
      // The right operand need not be known unless the left one is 0.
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

REFLIR_TENSOR_API std::vector<std::optional<std::int64_t>> EvaluateShape(const Array<Dim>& shape,
                                                                         const DimBindings& bindings) {
  std::vector<std::optional<std::int64_t>> sizes;
  sizes.reserve(shape.size());
  for (const Dim& dim : shape) sizes.push_back(EvaluateDim(dim, bindings));
  return sizes;
}

REFLIR_TENSOR_API std::vector<std::int64_t> ConvertToConstants(const Array<Dim>& shape) {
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

/// Prints an operation in Python's syntax. PrintDim hands a long operand back to the ReprPrinter, which does not
/// recurse.
inline void PrintDimExpr(const DimExprNode& dim, ReprPrinter* p) {
  constexpr std::array<std::string_view, 9> kSigns{" + ", " - ",           "*",         "//", "%", "min",
                                                   "max", "broadcast_dim", "nonzero_or"};
  const std::string_view sign = kSigns.at(static_cast<std::size_t>(dim.op));
  const auto operand = [&](const Dim& part, bool first) {
    const DimExprNode* inner = part.as<DimExprNode>();
    // Whether the operand needs no parentheses.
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

REFLIR_TENSOR_API void PrintDim(const Dim& dim, ReprPrinter* p) {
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
