// Which variables correspond to each other while two graphs are compared. See comparer.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/scopes.hpp>
#include <utility>

namespace reflir::detail {

/// Two bound variables correspond if they resolve to the same binding. A free variable corresponds only to itself,
/// unless `map_free_vars` is set: free variables are then paired one to one as they are met.
template <std::size_t kSides = 2>
class VariablePairs : public Scopes<kSides> {
 public:
  enum class Verdict : std::uint8_t { kSame, kDifferent, kNewlyPaired };
  using Mark = Pair<typename Scopes<kSides>::Mark, std::size_t>;

  explicit VariablePairs(bool map_free_vars) : map_free_vars_(map_free_vars) {}

  /// Whether a node is sure to equal itself. Inside a scope it need not, since the two sides may bind its variables
  /// differently, as in `fn x, y => t` and `fn y, x => t`.
  [[nodiscard]] bool identity_suffices() const { return this->depth() == 0 && !map_free_vars_; }

  [[nodiscard]] bool maps_free_variables() const { return map_free_vars_; }

  Verdict Compare(const Object* left, const Object* right) {
    const auto* definition = this->Use(left, 0);
    if (definition != this->Use(right, 1)) return Verdict::kDifferent;
    if (definition != nullptr) return Verdict::kSame;
    if (!map_free_vars_) return left == right ? Verdict::kSame : Verdict::kDifferent;
    const Object*& of_left = partners_[0][left];
    const Object*& of_right = partners_[1][right];
    if (of_left != nullptr || of_right != nullptr) return of_left == right ? Verdict::kSame : Verdict::kDifferent;
    of_left = right;
    of_right = left;
    free_pairs_.push_back({left, right});
    return Verdict::kNewlyPaired;
  }

  /// Returns the only variable that `left` can equal, or null if `left` is free and has not been paired yet.
  const Object* PartnerOf(const Object* left) {
    if (const auto* definition = this->Peek(left)) return definition->variables[1];
    return map_free_vars_ ? partners_[0][left] : left;
  }

  [[nodiscard]] Mark mark() const { return {Scopes<kSides>::mark(), free_pairs_.size()}; }

  /// Backtracks after a failed attempt. Undoing a pair of free variables invalidates all memoised results.
  void ReturnTo(const Mark& mark) {
    Scopes<kSides>::ReturnTo(mark.first);
    for (; free_pairs_.size() > mark.second; free_pairs_.pop_back()) {
      partners_[0][free_pairs_.back()[0]] = nullptr;
      partners_[1][free_pairs_.back()[1]] = nullptr;
      this->InvalidateAll();
    }
  }

 private:
  bool map_free_vars_;
  LeanArray<PointerMap<const Object*>, 2> partners_;
  LeanVector<typename Scopes<kSides>::Variables> free_pairs_;
};

}  // namespace reflir::detail
