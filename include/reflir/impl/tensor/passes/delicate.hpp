// Finding where a change in the last digit could change a result by much more.
#pragma once

#include <algorithm>
#include <cstddef>
#include <reflir/impl/tensor/ir/op_kinds.hpp>
#include <reflir/ir/module.hpp>
#include <reflir/ir/op.hpp>
#include <reflir/ir/operands.hpp>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::detail::passes {

/// A value is delicate if it reaches one of kRoundingSensitive with no product on the way. So is one that goes where it
/// is not followed: into an opaque call, a loop, a variable or another function. They are looked for at the first
/// question.
class DelicateValues {
 public:
  /// `root` is a module, or the function "main" of one.
  explicit DelicateValues(ObjectRef root) : root_(std::move(root)) {}

  /// Whether the result of this call, which is no product, may change by rounding. The call may have been rebuilt
  /// since, so its operands answer for it: those of a delicate call are all delicate.
  bool AllowsRounding(const Call& call) {
    if (!is_searched_) Search();
    return !has_any_ || IsSturdy(call.get()) ||
           std::ranges::any_of(call->args, [&](const Expr& arg) { return IsSturdy(arg.get()); });
  }

 private:
  [[nodiscard]] bool IsSturdy(const ExprNode* value) const {
    const auto found = delicate_.find(value);
    return value != nullptr && found != delicate_.end() && !found->second;
  }

  void Search() {
    std::vector<const ExprNode*> order;
    const auto add = [&](const Function& function) {
      OperandsFirst(
          function.get(), [&](const ExprNode* expr) { return delicate_.try_emplace(expr, false).second; },
          [&](const ExprNode* expr) { order.push_back(expr); });
    };
    if (const ModuleNode* module = root_.as<ModuleNode>()) {
      for (const auto& [name, function] : module->functions) {
        add(function);
        if (name != "main") Mark(function.get());
      }
    } else {
      add(Downcast<Function>(root_));
    }
    for (; !order.empty(); order.pop_back()) MarkOperands(GetRef(order.back()));
    is_searched_ = true;
  }

  void Mark(const ExprNode* value) { delicate_[value] = has_any_ = true; }

  void MarkOperands(const Expr& value) {
    bool marks = delicate_[value.get()];
    if (const LetNode* let = value.as<LetNode>()) Mark(let->value.get());
    if (const CallNode* call = value.as<CallNode>()) {
      const OpNode* op = call->op.as<OpNode>();
      if (op != nullptr && (IsAmong(op->name, kProducts) || IsAmong(op->name, "Shape Size"))) return;
      if (op != nullptr && !marks && IsAmong(op->name, "GridSample Resize")) {  // Only the coordinates are.
        for (std::size_t i = 1; i < call->args.size(); ++i) Mark(call->args[i].get());
        return;
      }
      marks = marks || op == nullptr || IsAmong(op->name, kRoundingSensitive) || IsAmong(op->name, "Loop Opaque Scan");
    }
    if (marks) ForEachOperand(*value, [&](const ExprNode* operand) { Mark(operand); });
  }

  ObjectRef root_;
  std::unordered_map<const ExprNode*, bool> delicate_;
  bool is_searched_ = false;
  bool has_any_ = false;
};

}  // namespace reflir::detail::passes
