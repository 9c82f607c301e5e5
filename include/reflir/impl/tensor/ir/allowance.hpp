// Counting work against the limits that are totals.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <reflir/ir/limits.hpp>
#include <utility>

namespace reflir::detail {

/// What is left of a limit, and of whatever the size of the input has earned on top of it.
class Allowance {
 public:
  /// `what` is as for ThrowBeyond.
  Allowance(Limit limit, const char* what) : limit_(limit), what_(what), left_(ValueOfLimit(limit)) {}

  /// For a grant that is costly to work out. It is made only when the rest has run out.
  std::function<std::size_t()> reserve;

  void Grant(std::size_t amount) { left_ += std::min(amount, SIZE_MAX - left_); }

  /// Spends nothing if there is not enough.
  [[nodiscard]] bool TrySpend(std::size_t amount) {
    if (amount > left_ && reserve) Grant(std::exchange(reserve, nullptr)());
    if (amount > left_) return false;
    left_ -= amount;
    return true;
  }

  /// Once it has thrown it always does, so that a caller that catches the error cannot hide it.
  void Spend(std::size_t amount) {
    if (overdrawn_ || !TrySpend(amount)) Refuse();
  }

  /// Throws now if `amount` could not be spent later.
  void Expect(std::size_t amount) {
    Spend(amount);
    Grant(amount);
  }

 private:
  [[noreturn]] void Refuse() {
    overdrawn_ = true;
    ThrowBeyond(limit_, what_);
  }

  Limit limit_;
  const char* what_;
  std::size_t left_;
  bool overdrawn_ = false;
};

inline ThreadAllowances& AllowancesOfThread() { return ProcessWide<LimitTable>().on_this_thread(); }

/// Opens an allowance on this thread, unless a task further out has already. All that runs inside shares it.
class SharedAllowance {
 public:
  SharedAllowance(Allowance* ThreadAllowances::*kind, Limit limit, const char* what)
      : slot_(&(AllowancesOfThread().*kind)) {
    if (*slot_ == nullptr) *slot_ = &own_.emplace(limit, what);
  }
  SharedAllowance(const SharedAllowance&) = delete;
  SharedAllowance& operator=(const SharedAllowance&) = delete;
  ~SharedAllowance() {
    if (own_) *slot_ = nullptr;
  }

  [[nodiscard]] bool is_outermost() const { return own_.has_value(); }
  Allowance* operator->() const { return *slot_; }

 private:
  Allowance** slot_;
  std::optional<Allowance> own_;
};

struct InferenceSteps : SharedAllowance {
  static constexpr std::size_t kPerCall = 50;

  InferenceSteps()
      : SharedAllowance(&ThreadAllowances::inference, &Limits::max_inference_steps,
                        "the types and symbolic sizes take too long to work out") {}
};

/// A step is about one term of a formula, or one size, element or input. Outside inference, steps are free.
inline void SpendSteps(std::size_t steps) {
  if (Allowance* allowance = AllowancesOfThread().inference) allowance->Spend(steps);
}

inline Allowance ExpandedNodes() {
  return {&Limits::max_expanded_nodes, "the model's functions and loops expand to too many nodes"};
}

}  // namespace reflir::detail
