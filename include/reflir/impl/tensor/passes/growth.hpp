// How much larger one run of passes may make a module's constants.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/structure/use_counts.hpp>
#include <reflir/impl/tensor/ir/allowance.hpp>
#include <reflir/impl/tensor/ir/model_attrs.hpp>
#include <reflir/rewrite/pattern.hpp>
#include <utility>
#include <vector>

namespace reflir::detail {

/// The fewest bytes that a file needs for one element. Elements narrower than a byte are packed.
inline double StoredBytes(DataType dtype) { return dtype.is_string() ? 2 : dtype.bits() * dtype.lanes() / 8.0; }

inline double StoredBytes(const Type& type) {
  const TupleTypeNode* tuple = type.as<TupleTypeNode>();
  double total = 0;
  for (const Type& field : tuple != nullptr ? tuple->fields : Array<Type>{type}) {
    const TensorTypeNode* tensor = field.as<TensorTypeNode>();
    if (tensor == nullptr || !tensor->ranked) continue;
    double bytes = StoredBytes(tensor->dtype);
    for (const Dim& size : tensor->shape) bytes *= Element{size}.number().value_or(0);
    total += bytes;
  }
  return total;
}

/// Returns the total length of the strings. Copies of a string share its text in memory, but not when they are hashed
/// or saved.
inline double TextBytesOf(const std::vector<NDArray>& tensors) {
  double total = 0;
  for (const NDArray& tensor : tensors) {
    if (!tensor.defined() || !tensor->dtype().is_string()) continue;
    for (const String& text : tensor->values<String>()) total += static_cast<double>(text.size());
  }
  return total;
}

/// Lets the constants grow by 64 KiB plus 2% of their bytes. Only the outermost GrowthBudget on a thread is active.
/// Rules reach it through the static members.
class GrowthBudget {
 public:
  explicit GrowthBudget(const Module& module)
      : module_(module), sparse_(AttrOr<Map<String, std::int64_t>>(module->attrs, kSparseConstants)) {
    if (Current() == nullptr) Current() = this;
  }
  GrowthBudget(const GrowthBudget&) = delete;
  GrowthBudget& operator=(const GrowthBudget&) = delete;
  ~GrowthBudget() {
    if (Current() == this) Current() = nullptr;
  }

  /// The bytes that these constants take in a file.
  static double BytesOf(const Array<Expr>& constants) {
    double total = 0;
    for (const Any& item : constants.items()) total += Current()->Weigh(*item.as<ConstantNode>());
    return total;
  }

  /// Whether a call may be replaced at a cost of this many more bytes of constants.
  static bool Allows(double growth) {
    GrowthBudget& self = *Current();
    const double spent = self.spent_ + growth - kBytesOfCall;
    return growth <= kBytesOfCall || spent <= kAllowance || spent <= kAllowance + kShare * self.Total();
  }

  /// Spends `growth` if it is allowed. A negative growth refunds earlier spending, but never more than was spent.
  static bool TrySpend(double growth) {
    if (!Allows(growth)) return false;
    Current()->spent_ = std::max(Current()->spent_ + growth - kBytesOfCall, 0.0);
    return true;
  }

 private:
  static constexpr double kShare = 0.02;
  static constexpr double kAllowance = 64 << 10;
  static constexpr double kBytesOfCall = 16;

  static GrowthBudget*& Current() { return AllowancesOfThread().growth; }

  [[nodiscard]] double Weigh(const ConstantNode& constant) const {
    if (const auto bytes = sparse_.Get(constant.name)) return static_cast<double>(*bytes);
    const DataType dtype = constant.data->dtype();
    const double text = dtype.is_string() ? TextBytesOf({constant.data}) : 0;
    return StoredBytes(dtype) * static_cast<double>(constant.data->size()) + text;
  }

  double Total() {
    if (total_) return *total_;
    double total = 0;
    Walk(module_, [&](const ObjectRef& node) {
      if (const ConstantNode* constant = node.as<ConstantNode>()) total += Weigh(*constant);
    });
    return total_.emplace(total);
  }

  Module module_;
  Map<String, std::int64_t> sparse_;
  std::optional<double> total_;
  double spent_ = 0;
};

/// Matches any call, and captures those of its arguments that are a T and have no other user.
template <class T>
pattern::Pattern<Call> UnsharedOperands(const pattern::Capture<Array<Expr>>& capture) {
  const auto unshared = [](const Any& call, const MatchContext& context) -> Any {
    Array<Expr> operands;
    for (const Any& arg : call.as<CallNode>()->args.items()) {
      if (arg.as<T>() != nullptr && context.uses->IsSingle(arg.object())) operands.push_back(arg.cast<Expr>());
    }
    return operands;
  };
  return pattern::Is<Call>(pattern::Pattern<Any>(NewPattern(
      {.kind = PatternNode::kComputed, .parts = {capture.search()}, .function = unshared, .counts_uses = true})));
}

}  // namespace reflir::detail
