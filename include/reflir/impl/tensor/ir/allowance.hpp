// Budgets for the limits that bound the total work of a task, such as max_inference_steps.
//
// An Allowance is a counter that starts at the value of a limit. Work calls Spend, which throws a LimitError when the
// counter runs out. A task calls Grant in proportion to the size of its input, so a large model may do more work than a
// small one. For example, inference is granted 50 steps for each call that it types, and SpendSteps charges it for each
// term of a formula. Nested tasks on one thread share the budget of the outermost, through SharedAllowance.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <reflir/ir/limits.hpp>
#include <utility>

namespace reflir::detail {

/// The work that a task may still do: the value of a limit, plus what has been granted, minus what has been spent.
class Allowance {
 public:
  /// `what` starts the message of the LimitError, as in ThrowBeyond.
  Allowance(Limit limit, const char* what) : limit_(limit), what_(what), left_(ValueOfLimit(limit)) {}

  /// Computes a further grant that is costly to work out. It is called at most once, when the budget first falls short.
  std::function<std::size_t()> reserve;

  void Grant(std::size_t amount) { left_ += std::min(amount, SIZE_MAX - left_); }

  /// Spends `amount` and returns true, or spends nothing and returns false if too little is left.
  [[nodiscard]] bool TrySpend(std::size_t amount) {
    if (amount > left_ && reserve) Grant(std::exchange(reserve, nullptr)());
    if (amount > left_) return false;
    left_ -= amount;
    return true;
  }

  /// Spends `amount`, or throws a LimitError. After one failure every later call throws too, so that a caller that
  /// catches the error cannot hide it.
  void Spend(std::size_t amount) {
    if (overdrawn_ || !TrySpend(amount)) Refuse();
  }

  /// Throws now if `amount` could not be spent later. Nothing is spent.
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

/// While this object lives, the thread has an allowance of the given kind. The outermost such object owns the
/// allowance, and nested ones share it.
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

/// The thread's budget for type inference and the algebra of dimensions.
struct InferenceSteps : SharedAllowance {
  static constexpr std::size_t kPerCall = 50;  ///< The steps granted for each call that is typed.

  InferenceSteps()
      : SharedAllowance(&ThreadAllowances::inference, &Limits::max_inference_steps,
                        "the types and symbolic sizes take too long to work out") {}
};

/// Charges work to the running inference. A step is about one term of a formula, or one dimension, element or input. If
/// no InferenceSteps is alive on this thread, nothing is counted.
inline void SpendSteps(std::size_t steps) {
  if (Allowance* allowance = AllowancesOfThread().inference) allowance->Spend(steps);
}

/// A new budget for the nodes that an importer or exporter makes beyond those that the model lists.
inline Allowance ExpandedNodes() {
  return {&Limits::max_expanded_nodes, "the model's functions and loops expand to too many nodes"};
}

}  // namespace reflir::detail
