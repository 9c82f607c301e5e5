// Simplifying the operations on dimensions that are no polynomials, and proving inequalities between them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <reflir/impl/tensor/ir/polynomial.hpp>
#include <vector>

namespace reflir::detail {

/// The expression that is the term's only factor, or null.
inline const DimExprNode* SoleFactor(const Polynomial::Term& term) {
  return term.factors.size() == 1 ? term.factors[0].as<DimExprNode>() : nullptr;
}

/// The divisor of a division or remainder by a positive number, or 0.
inline std::int64_t ConstantDivisor(const DimExprNode* expr, DimOp op) {
  const std::int64_t* divisor = expr != nullptr && expr->op == op ? as_const_int(expr->rhs) : nullptr;
  return divisor != nullptr && *divisor > 0 ? *divisor : 0;
}

/// Proves what it can in a bounded number of steps. "No" means only that it found no proof.
class DimProver {
 public:
  /// Every named size is taken to be at least `least_size`.
  explicit DimProver(std::int64_t least_size) : least_size_(least_size) {}

  bool AtMost(const Dim& a, const Dim& b) {
    if (as_const_int(a) != nullptr && as_const_int(b) != nullptr) return *as_const_int(a) <= *as_const_int(b);
    if (a.same_as(b)) return true;
    if (IsLongDim(a.get()) || IsLongDim(b.get())) return false;
    try {
      return NotNegative(Polynomial::Of(b).Add(Polynomial::Of(a), {-1, {}}));
    } catch (const ValueError&) {
      return false;  // A coefficient overflowed.
    }
  }

 private:
  using Bound = std::optional<std::int64_t>;

  [[nodiscard]] Bound LowerBoundOfFactor(const Dim& factor) const {
    if (factor->IsInstance<DimVarNode>()) return least_size_;
    const DimExprNode* expr = factor.as<DimExprNode>();
    if (expr == nullptr) return std::nullopt;
    const Bound left = LowerBound(Polynomial::Of(expr->lhs));
    const Bound right = LowerBound(Polynomial::Of(expr->rhs));
    if (expr->op == DimOp::kMax) return std::max(left, right);
    if (expr->op == DimOp::kMin || expr->op == DimOp::kBroadcast) return std::min(left, right);
    if (expr->op == DimOp::kNonzeroOr) return std::min(left == 0 ? Bound(1) : left, right);
    if (const std::int64_t divisor = ConstantDivisor(expr, DimOp::kFloorDiv); divisor != 0 && left) {
      return FoldDims(DimOp::kFloorDiv, *left, divisor);
    }
    return right >= 0 && (expr->op == DimOp::kFloorMod || left >= 0) ? Bound(0) : std::nullopt;
  }

  [[nodiscard]] Bound LowerBound(const Polynomial& sum) const {
    std::int64_t total = 0;
    for (const Polynomial::Term& term : sum.terms()) {
      std::int64_t product = term.coefficient;
      for (const Dim& factor : term.factors) {
        const Bound lowest = term.coefficient > 0 ? LowerBoundOfFactor(factor) : std::nullopt;
        if (!lowest || (*lowest < 0 && term.factors.size() > 1)) return std::nullopt;
        product = FoldDims(DimOp::kMul, product, *lowest);
      }
      total = FoldDims(DimOp::kAdd, total, product);
    }
    return total;
  }

  /// Tries the lowest value of each term, and then replaces one factor at a time by something that bounds it.
  bool NotNegative(const Polynomial& sum) {
    if (LowerBound(sum) >= 0) return true;
    for (const Polynomial::Term& term : sum.terms()) {
      const DimExprNode* expr = SoleFactor(term);
      if (expr == nullptr || --steps_ < 0) continue;
      const bool added = term.coefficient > 0;
      const auto with = [&](const Dim& part, std::int64_t offset, std::int64_t times) {
        const Polynomial bound = Polynomial::Of(part).Add({offset, {}});
        return NotNegative(sum.Without(term, times).Add(bound, {term.coefficient, {}}).Add({times - 1, {}}));
      };
      if (expr->op == DimOp::kNonzeroOr && added && LowerBound(Polynomial::Of(expr->rhs)) >= 0 &&
          with(expr->lhs, 0, 1)) {
        return true;
      }
      if (expr->op >= DimOp::kMin) {  // Its value is that of one of its operands.
        const bool either = expr->op == (added ? DimOp::kMax : DimOp::kMin);
        if (either ? with(expr->lhs, 0, 1) || with(expr->rhs, 0, 1) : with(expr->lhs, 0, 1) && with(expr->rhs, 0, 1)) {
          return true;
        }
      } else if (const std::int64_t divisor = ConstantDivisor(expr, DimOp::kFloorDiv)) {
        if (with(expr->lhs, added ? 1 - divisor : 0, divisor)) return true;
      } else if (ConstantDivisor(expr, DimOp::kFloorMod) != 0 && !added && with(expr->rhs, -1, 1)) {
        return true;
      }
    }
    return false;
  }

  std::int64_t least_size_;
  int steps_ = 24;
};

/// Splits `sum` into `divisor * whole + rest`, where each coefficient of `rest` is in [0, divisor).
inline void SplitByDivisor(const Polynomial& sum, std::int64_t divisor, Polynomial& quotient, Polynomial& remainder) {
  for (const auto& [coefficient, factors] : sum.terms()) {
    quotient.Add({FoldDims(DimOp::kFloorDiv, coefficient, divisor), factors});
    remainder.Add({FoldDims(DimOp::kFloorMod, coefficient, divisor), factors});
  }
}

inline Polynomial DivideByNumber(const Polynomial& sum, std::int64_t divisor) {
  if (divisor < 0) return DivideByNumber(Polynomial().Add(sum, {-1, {}}), FoldDims(DimOp::kSub, 0, divisor));
  Polynomial quotient;
  Polynomial remainder;
  SplitByDivisor(sum, divisor, quotient, remainder);
  if (remainder.AsConstant()) return quotient;
  std::int64_t common = divisor;
  for (const Polynomial::Term& term : remainder.terms()) {
    if (!term.factors.empty()) common = std::gcd(common, term.coefficient);
  }
  if (common > 1) {
    Polynomial reduced;
    for (const auto& [coefficient, factors] : remainder.terms()) reduced.Add({coefficient / common, factors});
    return quotient.Add(DivideByNumber(reduced, divisor / common), {1, {}});
  }
  for (const Polynomial::Term& term : remainder.terms()) {
    // (x//inner + y)//divisor is (x + inner*y)//(inner*divisor). The limit leaves room to go on computing.
    constexpr std::int64_t kLargest = std::int64_t{1} << 32;
    const std::int64_t inner = ConstantDivisor(SoleFactor(term), DimOp::kFloorDiv);
    if (term.coefficient != 1 || inner == 0 || inner > kLargest / divisor) continue;
    const Polynomial merged = remainder.Without(term, inner).Add(Polynomial::Of(SoleFactor(term)->lhs), {1, {}});
    return quotient.Add(DivideByNumber(merged, inner * divisor), {1, {}});
  }
  return quotient.Add({1, {RawDim(DimOp::kFloorDiv, remainder.ToDim(), divisor)}});
}

/// The greatest term that divides every term of both.
inline Polynomial CommonFactor(const Polynomial& a, const Polynomial& b) {
  Polynomial::Term common{0, b.terms().at(0).factors};
  for (const Polynomial* sum : {&a, &b}) {
    for (const Polynomial::Term& term : sum->terms()) {
      common.coefficient = term.coefficient == INT64_MIN ? 1 : std::gcd(common.coefficient, term.coefficient);
      std::vector<Dim> shared;
      std::set_intersection(common.factors.begin(), common.factors.end(), term.factors.begin(), term.factors.end(),
                            std::back_inserter(shared), DimLess);
      common.factors = std::move(shared);
    }
  }
  return Polynomial(std::move(common));
}

inline Dim DivideDims(const Polynomial& a, const Polynomial& b) {
  if (const std::optional<std::int64_t> divisor = b.AsConstant()) return DivideByNumber(a, *divisor).ToDim();
  if (const std::optional<Polynomial> exact = a.DividedBy(b)) return exact->ToDim();
  const Polynomial common = CommonFactor(a, b);
  const std::optional<Polynomial> top = a.DividedBy(common);
  const std::optional<Polynomial> bottom = b.DividedBy(common);
  if (common.AsConstant() != 1 && top && bottom) return DivideDims(*top, *bottom);
  return RawDim(DimOp::kFloorDiv, a.ToDim(), b.ToDim());
}

inline Dim RemainderOfDims(const Polynomial& a, const Polynomial& b) {
  const std::int64_t divisor = b.AsConstant().value_or(0);
  if (divisor <= 0) return a.DividedBy(b) ? Dim(0) : RawDim(DimOp::kFloorMod, a.ToDim(), b.ToDim());
  Polynomial quotient;
  Polynomial remainder;
  SplitByDivisor(a, divisor, quotient, remainder);
  Dim reduced = remainder.ToDim();
  if (DimProver(0).AtMost(0, reduced) && DimProver(0).AtMost(reduced, divisor - 1)) return reduced;
  return RawDim(DimOp::kFloorMod, reduced, divisor);
}

inline Dim CombineDims(DimOp op, const Dim& a, const Dim& b);

/// Whether `b` is surely 0 wherever `a` is.
inline bool VanishesWith(const Dim& a, const Dim& b) {
  const Polynomial other = Polynomial::Of(b);
  const auto settles = [&](const Dim& factor) {
    return DimProver(0).AtMost(1, factor) || other.DividedBy(Polynomial::Of(factor)).has_value();
  };
  const Polynomial own = Polynomial::Of(a);
  if (own.terms().size() == 1 && std::ranges::all_of(own.terms()[0].factors, settles)) return true;
  return DimProver(0).AtMost(0, b) && DimProver(0).AtMost(RawDim(DimOp::kMin, b, 1), a);
}

/// `dim`, which must not be long, with 0 in place of its part `zero`.
inline Dim WithZero(const Dim& dim, const Dim& zero) {
  if (std::is_eq(CompareDims(dim, zero))) return 0;
  const DimExprNode* expr = dim.as<DimExprNode>();
  if (expr == nullptr) return dim;
  const Dim lhs = WithZero(expr->lhs, zero);
  const Dim rhs = WithZero(expr->rhs, zero);
  const bool divides = expr->op == DimOp::kFloorDiv || expr->op == DimOp::kFloorMod;
  if (divides && as_const_int(rhs) != nullptr && *as_const_int(rhs) == 0) return dim;
  return lhs.same_as(expr->lhs) && rhs.same_as(expr->rhs) ? dim : CombineDims(expr->op, lhs, rhs);
}

inline Dim NonzeroOrOfDims(const Dim& a, const Dim& b) {
  if (const std::int64_t* number = as_const_int(a)) return *number != 0 ? a : b;
  if (std::is_eq(CompareDims(a, b)) || DimProver(0).AtMost(1, a)) return a;
  const Dim other = WithZero(b, a);
  return !IsLongDim(other.get()) && VanishesWith(a, other) ? a : RawDim(DimOp::kNonzeroOr, a, other);
}

/// Whether broadcasting the two surely gives `a`.
inline bool WinsBroadcast(const Dim& a, const Dim& b) {
  if (as_const_int(a) != nullptr && *as_const_int(a) == 0) return true;
  if (std::is_eq(CompareDims(a, b)) || (as_const_int(b) != nullptr && *as_const_int(b) == 1)) return true;
  const DimExprNode* choice = b.as<DimExprNode>();
  if (choice != nullptr && choice->op == DimOp::kNonzeroOr && std::is_eq(CompareDims(choice->lhs, a))) return true;
  return DimProver(0).AtMost(b, a) && (DimProver(0).AtMost(1, b) || VanishesWith(b, a));
}

/// The operands of nested minima, maxima or broadcasts, sorted, without those that cannot win.
inline Dim MinMaxOfDims(DimOp op, const Dim& a, const Dim& b) {
  int proofs = 256;  // Their number would grow as the square of the operands'.
  const auto beats = [&](const Dim& x, const Dim& y) {
    if (--proofs < 0) return std::is_eq(CompareDims(x, y));
    if (op == DimOp::kBroadcast) return WinsBroadcast(x, y);
    return op == DimOp::kMax ? DimProver(0).AtMost(y, x) : DimProver(0).AtMost(x, y);
  };
  std::vector<Dim> kept;
  for (std::vector<Dim> pending{a, b}; !pending.empty();) {
    const Dim next = std::move(pending.back());
    pending.pop_back();
    if (const DimExprNode* expr = next.as<DimExprNode>(); expr != nullptr && expr->op == op) {
      pending.insert(pending.end(), {expr->lhs, expr->rhs});
    } else if (std::none_of(kept.begin(), kept.end(), [&](const Dim& other) { return beats(other, next); })) {
      std::erase_if(kept, [&](const Dim& other) { return beats(next, other); });
      kept.insert(std::upper_bound(kept.begin(), kept.end(), next, DimLess), next);
    }
  }
  Dim result;
  for (const Dim& operand : kept) result = result ? RawDim(op, result, operand) : operand;
  return result;
}

inline Dim CombineDims(DimOp op, const Dim& a, const Dim& b) {
  if (!a.defined() || !b.defined()) ThrowNull("Dim");
  const std::int64_t* left = as_const_int(a);
  const std::int64_t* right = as_const_int(b);
  if (left != nullptr && right != nullptr) return FoldDims(op, *left, *right);
  if (right != nullptr && *right == 0 && (op == DimOp::kFloorDiv || op == DimOp::kFloorMod)) {
    throw ValueError("a size is divided by zero");
  }
  const std::int64_t identity = op == DimOp::kAdd || op == DimOp::kSub ? 0 : 1;
  if (right != nullptr && *right == identity && op <= DimOp::kFloorDiv) return a;
  if (left != nullptr && *left == identity && (op == DimOp::kAdd || op == DimOp::kMul)) return b;
  if (IsLongDim(a.get()) || IsLongDim(b.get())) return RawDim(op, a, b);
  if (op == DimOp::kFloorDiv) return DivideDims(Polynomial::Of(a), Polynomial::Of(b));
  if (op == DimOp::kFloorMod) return RemainderOfDims(Polynomial::Of(a), Polynomial::Of(b));
  if (op == DimOp::kNonzeroOr) return NonzeroOrOfDims(a, b);
  if (op == DimOp::kBroadcast && DimProver(0).AtMost(1, a) && DimProver(0).AtMost(1, b)) op = DimOp::kMax;
  return op >= DimOp::kMin ? MinMaxOfDims(op, a, b) : Polynomial::Of(RawDim(op, a, b)).ToDim();
}

}  // namespace reflir::detail
