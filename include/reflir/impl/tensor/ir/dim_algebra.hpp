// The algebra of symbolic dimensions: simplifying them to a canonical form, and proving inequalities between them.
//
// A dimension is an integer, a name such as `n`, or an operation on two dimensions. A name stands for any integer from
// 0 up. Every operation in <reflir/ir/dim.hpp> goes through CombineDims, at the end of this file, which simplifies as
// it builds:
//
//     +  -  *                  Multiplied out into a Polynomial, with like terms collected.
//     //  %                    Multiples of the divisor are taken out. What is left becomes a factor of a polynomial.
//     min, max, broadcast_dim  Nested calls are flattened and sorted, without the operands that cannot be the result.
//     nonzero_or(a, b)         Becomes `a` if `a` is never 0, or if `b` is 0 whenever `a` is.
//
// For example, FloorDiv(6*n + 5, 4) takes these steps in DivideByNumber:
//
//     Split each coefficient by 4          6*n + 5 is 4*(n + 1) + (2*n + 1), which gives n + 1 + (2*n + 1)//4
//     Cancel the common factor 2           (2*n + 1)//4 is n//2
//     No rule applies to n//2              The result is n + n//2 + 1
//
// Three things hold throughout:
//
//   - A simplification keeps the value for all values of the names, 0 included, wherever no divisor is 0.
//   - The form is canonical for polynomials, but not in general. Dimensions of the same structure are equal, which is
//     all that ProvablyEqual tests, while two of different structure may still be equal.
//   - The work is bounded. A long dimension (see IsLongDim) is left as it is, DimProver gives up after a fixed number
//     of attempts, and each term is charged to the budget of the running inference (see allowance.hpp).
//
// The code relies on the order of DimOp: the polynomial operations come first, then division and remainder, and from
// kMin on the operations whose value is that of one of their operands.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <reflir/impl/tensor/ir/polynomial.hpp>
#include <vector>

namespace reflir::detail {

/// The term's factor, if it has exactly one and that is an operation. Otherwise null.
inline const DimExprNode* SoleFactor(const Polynomial::Term& term) {
  return term.factors.size() == 1 ? term.factors[0].as<DimExprNode>() : nullptr;
}

/// The right operand of `expr`, if `expr` applies `op` and that operand is a positive constant. Otherwise 0.
inline std::int64_t ConstantDivisor(const DimExprNode* expr, DimOp op) {
  const std::int64_t* divisor = expr != nullptr && expr->op == op ? as_const_int(expr->rhs) : nullptr;
  return divisor != nullptr && *divisor > 0 ? *divisor : 0;
}

/// Proves `a <= b` by showing that the polynomial `b - a` is never negative. The prover is sound but incomplete: false
/// means only that it found no proof. Make a new one for each question, since its count of attempts is not reset.
///
/// The prover first bounds each term from below, as in interval arithmetic. If the total is negative or unknown, it
/// replaces one min, max, division or remainder by a bound on it, and tries again. For `n//2 <= n`:
///
///     n - n//2       The term -(n//2) has no lower bound.
///     2*n - n + 1    Doubled, with n in place of 2*(n//2), which is at most n. See NotNegative for the + 1.
///     n + 1          Its lower bound is 1, so the inequality holds.
class DimProver {
 public:
  /// Every named dimension is assumed to be at least `least_size`.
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
  /// A lower bound, or nothing for minus infinity. std::optional orders an empty value below every number, so std::min,
  /// std::max and `>= 0` treat it correctly.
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

  /// The sum of a lower bound of each term. No upper bounds are known, so a variable term with a negative coefficient
  /// has no bound, and neither has a product with a factor that may be negative.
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

  /// Whether `sum >= 0` can be proved. If LowerBound does not show it, this replaces one term at a time by something
  /// that is no larger, and recurses. Only a term with a single factor is replaced.
  bool NotNegative(const Polynomial& sum) {
    if (LowerBound(sum) >= 0) return true;
    for (const Polynomial::Term& term : sum.terms()) {
      const DimExprNode* expr = SoleFactor(term);
      if (expr == nullptr || --steps_ < 0) continue;
      const bool added = term.coefficient > 0;
      // Tries the proof with `(part + offset) / times` in place of the factor. To stay in integers, the whole sum is
      // multiplied by `times`. An integer s is at least 0 exactly when `times * s + times - 1` is.
      const auto with = [&](const Dim& part, std::int64_t offset, std::int64_t times) {
        const Polynomial bound = Polynomial::Of(part).Add({offset, {}});
        return NotNegative(sum.Without(term, times).Add(bound, {term.coefficient, {}}).Add({times - 1, {}}));
      };
      // If b >= 0, then nonzero_or(a, b) >= a.
      if (expr->op == DimOp::kNonzeroOr && added && LowerBound(Polynomial::Of(expr->rhs)) >= 0 &&
          with(expr->lhs, 0, 1)) {
        return true;
      }
      if (expr->op >= DimOp::kMin) {  // The factor equals one of its operands.
        // An added max or a subtracted min is bounded by each operand, so one proof is enough. Otherwise both are
        // needed.
        const bool either = expr->op == (added ? DimOp::kMax : DimOp::kMin);
        if (either ? with(expr->lhs, 0, 1) || with(expr->rhs, 0, 1) : with(expr->lhs, 0, 1) && with(expr->rhs, 0, 1)) {
          return true;
        }
      } else if (const std::int64_t divisor = ConstantDivisor(expr, DimOp::kFloorDiv)) {
        // x - (divisor - 1) <= divisor * (x//divisor) <= x.
        if (with(expr->lhs, added ? 1 - divisor : 0, divisor)) return true;
      } else if (ConstantDivisor(expr, DimOp::kFloorMod) != 0 && !added && with(expr->rhs, -1, 1)) {
        return true;  // x % divisor <= divisor - 1.
      }
    }
    return false;
  }

  std::int64_t least_size_;
  int steps_ = 24;  ///< How many more terms NotNegative may try to replace, over all levels of its recursion.
};

/// Splits `sum` into `divisor * quotient + remainder`, where each coefficient of `remainder` is in [0, divisor).
inline void SplitByDivisor(const Polynomial& sum, std::int64_t divisor, Polynomial& quotient, Polynomial& remainder) {
  for (const auto& [coefficient, factors] : sum.terms()) {
    quotient.Add({FoldDims(DimOp::kFloorDiv, coefficient, divisor), factors});
    remainder.Add({FoldDims(DimOp::kFloorMod, coefficient, divisor), factors});
  }
}

/// `sum // divisor`, for a divisor that is not 0. The opening of this file has an example.
inline Polynomial DivideByNumber(const Polynomial& sum, std::int64_t divisor) {
  if (divisor < 0) return DivideByNumber(Polynomial().Add(sum, {-1, {}}), FoldDims(DimOp::kSub, 0, divisor));
  Polynomial quotient;
  Polynomial remainder;
  SplitByDivisor(sum, divisor, quotient, remainder);
  if (remainder.AsConstant()) return quotient;  // The constant is less than the divisor, so it adds nothing.
  // Cancel what the divisor shares with every variable term. The constant term may be rounded down in doing so.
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
    // Merge nested divisions: (x//inner + y)//divisor is (x + inner*y)//(inner*divisor). The limit on the new divisor
    // leaves room for later arithmetic within 64 bits.
    constexpr std::int64_t kLargest = std::int64_t{1} << 32;
    const std::int64_t inner = ConstantDivisor(SoleFactor(term), DimOp::kFloorDiv);
    if (term.coefficient != 1 || inner == 0 || inner > kLargest / divisor) continue;
    const Polynomial merged = remainder.Without(term, inner).Add(Polynomial::Of(SoleFactor(term)->lhs), {1, {}});
    return quotient.Add(DivideByNumber(merged, inner * divisor), {1, {}});
  }
  return quotient.Add({1, {RawDim(DimOp::kFloorDiv, remainder.ToDim(), divisor)}});
}

/// The greatest single term that divides every term of `a` and of `b`: `4*m` for `12*m*n` and `8*m`.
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

/// `a // b`. A symbolic divisor is tried by exact division, and then by cancelling a common factor.
inline Dim DivideDims(const Polynomial& a, const Polynomial& b) {
  if (const std::optional<std::int64_t> divisor = b.AsConstant()) return DivideByNumber(a, *divisor).ToDim();
  if (const std::optional<Polynomial> exact = a.DividedBy(b)) return exact->ToDim();
  const Polynomial common = CommonFactor(a, b);
  const std::optional<Polynomial> top = a.DividedBy(common);
  const std::optional<Polynomial> bottom = b.DividedBy(common);
  if (common.AsConstant() != 1 && top && bottom) return DivideDims(*top, *bottom);
  return RawDim(DimOp::kFloorDiv, a.ToDim(), b.ToDim());
}

/// `a % b`. With a positive constant divisor each coefficient is reduced, so `(6*n + 7) % 3` is 1.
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

/// Whether it can be proved that `b` is 0 whenever `a` is 0.
inline bool VanishesWith(const Dim& a, const Dim& b) {
  const Polynomial other = Polynomial::Of(b);
  // A product is 0 only if a factor is. It is enough that each factor either is positive or divides `b`.
  const auto settles = [&](const Dim& factor) {
    return DimProver(0).AtMost(1, factor) || other.DividedBy(Polynomial::Of(factor)).has_value();
  };
  const Polynomial own = Polynomial::Of(a);
  if (own.terms().size() == 1 && std::ranges::all_of(own.terms()[0].factors, settles)) return true;
  // If 0 <= b and min(b, 1) <= a, then a == 0 forces b == 0.
  return DimProver(0).AtMost(0, b) && DimProver(0).AtMost(RawDim(DimOp::kMin, b, 1), a);
}

/// Substitutes 0 for each occurrence of `zero` in `dim`, and simplifies. A division whose divisor would become 0 is
/// left as it is. `dim` must not be long.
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

/// `nonzero_or(a, b)`. The value of `b` matters only when `a` is 0, so `b` is simplified under that assumption.
inline Dim NonzeroOrOfDims(const Dim& a, const Dim& b) {
  if (const std::int64_t* number = as_const_int(a)) return *number != 0 ? a : b;
  if (std::is_eq(CompareDims(a, b)) || DimProver(0).AtMost(1, a)) return a;
  const Dim other = WithZero(b, a);
  return !IsLongDim(other.get()) && VanishesWith(a, other) ? a : RawDim(DimOp::kNonzeroOr, a, other);
}

/// Whether it can be proved that broadcasting `a` with `b` gives `a`.
inline bool WinsBroadcast(const Dim& a, const Dim& b) {
  if (as_const_int(a) != nullptr && *as_const_int(a) == 0) return true;
  if (std::is_eq(CompareDims(a, b)) || (as_const_int(b) != nullptr && *as_const_int(b) == 1)) return true;
  const DimExprNode* choice = b.as<DimExprNode>();
  if (choice != nullptr && choice->op == DimOp::kNonzeroOr && std::is_eq(CompareDims(choice->lhs, a))) return true;
  return DimProver(0).AtMost(b, a) && (DimProver(0).AtMost(1, b) || VanishesWith(b, a));
}

/// `op(a, b)` for kMin, kMax or kBroadcast. Nested calls of `op` are flattened into one sorted list, without the
/// operands that another provably beats. So `max(max(n, m), max(m, 0))` is `max(m, n)`.
inline Dim MinMaxOfDims(DimOp op, const Dim& a, const Dim& b) {
  int proofs = 256;  // Comparing all pairs is quadratic, so after this many proofs only duplicates are dropped.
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

/// `a op b` in canonical form. Throws a ValueError on overflow, and on division by the constant 0.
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
  // A broadcast differs from a maximum only when an operand is 0.
  if (op == DimOp::kBroadcast && DimProver(0).AtMost(1, a) && DimProver(0).AtMost(1, b)) op = DimOp::kMax;
  return op >= DimOp::kMin ? MinMaxOfDims(op, a, b) : Polynomial::Of(RawDim(op, a, b)).ToDim();
}

}  // namespace reflir::detail
