// A dimension as a polynomial, which is the form that the algebra in dim_algebra.hpp works on.
#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <optional>
#include <reflir/impl/node/arithmetic.hpp>
#include <reflir/impl/tensor/ir/allowance.hpp>
#include <reflir/ir/dim_node.hpp>
#include <utility>
#include <vector>

namespace reflir::detail {

/// Applies `op` to two constants. Returns nothing if the divisor is zero or the result overflows.
inline std::optional<std::int64_t> TryFoldDims(DimOp op, std::int64_t a, std::int64_t b) {
  switch (op) {
    case DimOp::kAdd: return SumOverflows(a, b) ? std::nullopt : std::optional(a + b);
    case DimOp::kSub: return DifferenceOverflows(a, b) ? std::nullopt : std::optional(a - b);
    case DimOp::kMul: return ProductOverflows(a, b) ? std::nullopt : std::optional(a * b);
    case DimOp::kMin: return std::min(a, b);
    case DimOp::kMax: return std::max(a, b);
    case DimOp::kBroadcast: return a == 0 || b == 0 ? 0 : std::max(a, b);
    case DimOp::kNonzeroOr: return a != 0 ? a : b;
    case DimOp::kFloorDiv:
    case DimOp::kFloorMod: break;
  }
  if (b == 0) return std::nullopt;
  if (b == -1) return op == DimOp::kFloorMod ? 0 : TryFoldDims(DimOp::kSub, 0, a);
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  return op == DimOp::kFloorDiv ? a / b - (rounded_up ? 1 : 0) : a % b + (rounded_up ? b : 0);
}

/// Like TryFoldDims, but throws a ValueError on failure.
inline std::int64_t FoldDims(DimOp op, std::int64_t a, std::int64_t b) {
  if (const std::optional<std::int64_t> result = TryFoldDims(op, a, b)) return *result;
  if (b == 0) throw ValueError("the size ", a, " is divided by zero");
  throw ValueError("a size computed from ", a, " and ", b, " overflows 64 bits");
}

inline const DimExprNode* AsDimExpr(const Object* dim) {
  return dim != nullptr && dim->IsInstance<DimExprNode>() ? static_cast<const Node<DimExprNode>*>(dim) : nullptr;
}

/// Whether `dim`, written out as a tree, has at most `budget` operations. Those that it has are taken from `budget`.
inline bool HasAtMostOperations(const Object* dim, int& budget) {
  const DimExprNode* expr = AsDimExpr(dim);
  return expr == nullptr || (--budget >= 0 && HasAtMostOperations(expr->lhs.get(), budget) &&
                             HasAtMostOperations(expr->rhs.get(), budget));
}

/// Whether `dim` is "long": written out as a tree, it has more than 128 operations. The algebra does not simplify a
/// long dimension or prove anything about it, which bounds both its time and the depth of its recursion.
inline bool IsLongDim(const Object* dim) {
  int budget = 128;
  return !HasAtMostOperations(dim, budget);
}

/// A total order on the structure of dimensions, which says nothing about their values. Names come first, then
/// expressions, then numbers, then dimension types that users have added.
inline std::strong_ordering CompareDims(const Dim& a, const Dim& b) {
  if (a.same_as(b)) return std::strong_ordering::equal;
  const auto rank = [](const Dim& dim) {
    if (dim->IsInstance<DimVarNode>()) return 0;
    return dim->IsInstance<DimExprNode>() ? 1 : (dim->IsInstance<IntImmNode>() ? 2 : 3);
  };
  if (rank(a) != rank(b)) return rank(a) <=> rank(b);
  if (const DimVarNode* var = a.as<DimVarNode>()) return var->name <=> b.as<DimVarNode>()->name;
  if (const std::int64_t* number = as_const_int(a)) return *number <=> *as_const_int(b);
  const DimExprNode* left = a.as<DimExprNode>();
  const DimExprNode* right = b.as<DimExprNode>();
  if (left == nullptr) return std::compare_three_way()(a.get(), b.get());
  if (left->op != right->op) return left->op <=> right->op;
  const std::strong_ordering first = CompareDims(left->lhs, right->lhs);
  return std::is_neq(first) ? first : CompareDims(left->rhs, right->rhs);
}

inline bool DimLess(const Dim& a, const Dim& b) { return std::is_lt(CompareDims(a, b)); }

/// Makes the node for `a op b` without simplifying it.
inline Dim RawDim(DimOp op, const Dim& a, const Dim& b) { return Make<DimExprNode>(op, a, b); }

/// A sum of terms, each an integer coefficient times a product of factors. A factor is a name, or an operation other
/// than +, - and *, such as `n//2`, which is treated as one more variable.
///
/// The terms are in graded lexicographic order, from the highest degree down. No two have the same factors, and no
/// coefficient is zero, so equal polynomials have equal lists. For example:
///
///     (n + 1) * (m - 2)    has the terms    {1, [m, n]}, {1, [m]}, {-2, [n]}, {-2, []}
class Polynomial {
 public:
  struct Term {
    std::int64_t coefficient;
    std::vector<Dim> factors;  ///< Sorted by DimLess. A power repeats its factor, and the constant term has none.
  };

  Polynomial() = default;
  explicit Polynomial(Term term) { Add(std::move(term)); }

  /// Multiplies `dim` out. A product that could have more than kMaxTerms terms stays as one factor. `dim` must not be
  /// long, since this recurses over it.
  static Polynomial Of(const Dim& dim) {
    if (const std::int64_t* number = as_const_int(dim)) return Polynomial({*number, {}});
    const DimExprNode* expr = dim.as<DimExprNode>();
    if (expr == nullptr || expr->op > DimOp::kMul) return Polynomial({1, {dim}});
    Polynomial left = Of(expr->lhs);
    const Polynomial right = Of(expr->rhs);
    if (expr->op != DimOp::kMul) return std::move(left.Add(right, {expr->op == DimOp::kAdd ? 1 : -1, {}}));
    if (left.terms_.size() * right.terms_.size() > kMaxTerms) return Polynomial({1, {dim}});
    Polynomial product;
    for (const Term& term : left.terms_) product.Add(right, term);
    return product;
  }

  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }

  [[nodiscard]] std::optional<std::int64_t> AsConstant() const {
    if (terms_.empty()) return 0;
    return terms_[0].factors.empty() ? std::optional(terms_[0].coefficient) : std::nullopt;
  }

  /// Adds one term, and keeps the list sorted and free of zeros.
  Polynomial& Add(Term term) {
    if (term.coefficient == 0) return *this;
    SpendSteps(1 + term.factors.size() + terms_.size() / 4);
    auto place = terms_.begin();
    while (place != terms_.end() && std::is_lt(Order(*place, term))) ++place;
    if (place == terms_.end() || std::is_neq(Order(*place, term))) {
      terms_.insert(place, std::move(term));
    } else {
      place->coefficient = FoldDims(DimOp::kAdd, place->coefficient, term.coefficient);
      if (place->coefficient == 0) terms_.erase(place);
    }
    return *this;
  }

  /// Adds `other * times`.
  Polynomial& Add(const Polynomial& other, const Term& times) {
    for (const Term& term : other.terms_) {
      Term product{FoldDims(DimOp::kMul, term.coefficient, times.coefficient), term.factors};
      for (const Dim& factor : times.factors) {
        product.factors.insert(std::upper_bound(product.factors.begin(), product.factors.end(), factor, DimLess),
                               factor);
      }
      Add(std::move(product));
    }
    return *this;
  }

  /// The sum of all terms but `left_out`, multiplied by `times`. `left_out` must be a reference into terms().
  [[nodiscard]] Polynomial Without(const Term& left_out, std::int64_t times) const {
    Polynomial rest;
    for (const Term& term : terms_) {
      if (&term != &left_out) rest.Add({FoldDims(DimOp::kMul, term.coefficient, times), term.factors});
    }
    return rest;
  }

  /// The quotient by polynomial long division. Returns nothing if there is a remainder, or if the quotient grows beyond
  /// kMaxTerms. `divisor` must not be zero.
  [[nodiscard]] std::optional<Polynomial> DividedBy(const Polynomial& divisor) const {
    Polynomial quotient;
    const Term& lead = divisor.terms_.at(0);
    for (Polynomial rest = *this; !rest.terms_.empty();) {
      const Term& first = rest.terms_[0];
      Term part{FoldDims(DimOp::kFloorDiv, first.coefficient, lead.coefficient), {}};
      std::set_difference(first.factors.begin(), first.factors.end(), lead.factors.begin(), lead.factors.end(),
                          std::back_inserter(part.factors), DimLess);
      if (FoldDims(DimOp::kFloorMod, first.coefficient, lead.coefficient) != 0 ||
          part.factors.size() + lead.factors.size() != first.factors.size() || quotient.terms_.size() > kMaxTerms) {
        return std::nullopt;
      }
      quotient.Add(part);
      rest.Add(divisor, {FoldDims(DimOp::kSub, 0, part.coefficient), part.factors});
    }
    return quotient;
  }

  /// The polynomial as a tree of nodes. Positive terms come first, so that it reads as `4 - n` and not as `-1*n + 4`.
  [[nodiscard]] Dim ToDim() const {
    Dim sum;
    for (const bool positive : {true, false}) {
      for (const Term& term : terms_) {
        if ((term.coefficient > 0) != positive) continue;
        const bool subtract = !positive && sum.defined() && term.coefficient != INT64_MIN;
        const std::int64_t coefficient = subtract ? -term.coefficient : term.coefficient;
        Dim product = coefficient == 1 && !term.factors.empty() ? Dim() : Dim(coefficient);
        for (const Dim& factor : term.factors) product = product ? RawDim(DimOp::kMul, product, factor) : factor;
        sum = sum ? RawDim(subtract ? DimOp::kSub : DimOp::kAdd, sum, product) : product;
      }
    }
    return sum ? sum : Dim(0);
  }

 private:
  static constexpr std::size_t kMaxTerms = 64;

  /// Compares the factors of two terms, and ignores their coefficients.
  static std::strong_ordering Order(const Term& a, const Term& b) {
    std::strong_ordering order = b.factors.size() <=> a.factors.size();
    for (std::size_t i = 0; std::is_eq(order) && i < a.factors.size(); ++i)
      order = CompareDims(a.factors[i], b.factors[i]);
    return order;
  }

  std::vector<Term> terms_;
};

}  // namespace reflir::detail
